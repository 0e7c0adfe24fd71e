// Reading values out of a fuzzer's bytes.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/fft/fft.h"
#include "targets.h"
#include "value/list.h"
#include "value/variable.h"

#define ONE_OF(in, items) ((items)[fuzz_below(in, (int)(sizeof(items) / sizeof *(items)))])

enum { MEMORY_LIMIT = 1 << 20 };

int fuzz_below(fuzz_input *in, int bound) {
  int value = in->next < in->end ? *in->next++ : 0;
  if (bound > 256 && in->next < in->end) value |= *in->next++ << 8;
  return value % bound;
}

int64_t fuzz_integer(fuzz_input *in) {
  static const int64_t usual[] = {1, 0, 2, 1, 0, 3, -1, 1, 2, 4, -2};
  static const int64_t edges[] = {13,        17,        255,       65536,    INT32_MAX,
                                  INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN};
  return fuzz_below(in, 16) < 15 ? ONE_OF(in, usual) : ONE_OF(in, edges);
}

df_dtype fuzz_dtype(fuzz_input *in, df_dtypes allowed) {
  int dtype = fuzz_below(in, DF_DTYPE_COUNT);
  while (!df_dtype_in((df_dtype)dtype, allowed)) dtype = (dtype + 1) % DF_DTYPE_COUNT;
  return (df_dtype)dtype;
}

df_spec fuzz_shape(fuzz_input *in, df_dtype dtype) {
  static const int ranks[] = {0, 1, 2, 1, 4, 0, 3, 2, 1, 4, 5, DF_MAX_RANK};
  static const int32_t sizes[] = {2, 1, 3, 2, 4, 1, 2, 0, 5, 9, 17};
  df_spec spec = {.dtype = dtype, .rank = ONE_OF(in, ranks)};
  for (int i = 0; i < spec.rank; i++) spec.dims[i] = i < 4 ? ONE_OF(in, sizes) : 1;
  if (df_dtype_in(dtype, DF_HANDLES)) spec.held = fuzz_dtype(in, DF_TENSORS);
  return spec;
}

df_spec fuzz_blur(fuzz_input *in, const df_spec *spec) {
  int mask = fuzz_below(in, 64);
  df_spec blurred = *spec;
  if (mask == 63) blurred.rank = DF_UNKNOWN;
  for (int i = 0; mask >= 32 && i < blurred.rank; i++) {
    if (mask >> i & 1) blurred.dims[i] = DF_UNKNOWN;
  }
  return blurred;
}

df_string *fuzz_string(fuzz_input *in) {
  static const char *const texts[] = {"",   " ",        "0",    "-1.5e3",    "a b",
                                      "%s", "\xc3\xa9", "\xff", "ij,jk->ik", "...i->i..."};
  static const char letters[] = "ijk.,->%s 1e";
  int length = fuzz_below(in, 24) - 12;
  if (length <= 0) return df_string_from(ONE_OF(in, texts));
  df_string *s = df_string_alloc((uint64_t)length);
  for (int i = 0; s && i < length; i++) s->bytes[i] = ONE_OF(in, letters);
  return s;
}

static df_tensor *handle_of(fuzz_input *in, const df_spec *spec) {
  if (spec->dtype == DF_VARIANT) return df_list_new(spec, fuzz_below(in, 4));
  df_spec content = spec->held ? df_spec_content(spec) : df_spec_scalar(DF_FLOAT32);
  df_tensor *initial = df_dtype_in(content.dtype, DF_TENSORS) ? fuzz_tensor(in, &content) : NULL;
  df_tensor *handle = initial ? df_variable_new(initial) : NULL;
  df_release(initial);
  return handle;
}

df_tensor *fuzz_tensor(fuzz_input *in, const df_spec *spec) {
  static const double floats[] = {0.5, -1, 0, 2.5, 1e30, -0.0, NAN, INFINITY, -INFINITY};
  if (df_dtype_in(spec->dtype, DF_HANDLES)) return handle_of(in, spec);
  df_spec known = spec->rank == DF_UNKNOWN ? fuzz_shape(in, spec->dtype) : *spec;
  for (int i = 0; i < known.rank; i++) {
    if (known.dims[i] == DF_UNKNOWN) known.dims[i] = fuzz_below(in, 5);
  }
  df_tensor *t = df_tensor_new(&known);
  // A large tensor repeats a few decisions.
  fuzz_input start = *in;
  for (int32_t i = 0; t && i < t->size; i++) {
    if (i % 8 == 0) *in = start;
    switch (known.dtype) {
      case DF_STRING: ((df_string **)t->data)[i] = fuzz_string(in); break;
      case DF_FLOAT32: ((float *)t->data)[i] = (float)ONE_OF(in, floats); break;
      case DF_FLOAT64: ((double *)t->data)[i] = ONE_OF(in, floats); break;
      case DF_COMPLEX64:
        for (int j = 0; j < 2; j++) df_tensor_parts(t, i)[j] = (float)ONE_OF(in, floats);
        break;
      case DF_BOOL: df_tensor_set_int(t, i, fuzz_below(in, 2)); break;
      default: df_tensor_set_int(t, i, fuzz_integer(in));
    }
  }
  return t;
}

void fuzz_fail(const char *what) {
  (void)fprintf(stderr, "%s. The last error was: %s\n", what, df_error_message());
  abort();
}

bool fuzz_checked(bool (*target)(fuzz_input *), const uint8_t *data, size_t size) {
  fuzz_input in = {data, data + size};
  size_t before = df_live_bytes();
  df_set_memory_limit(before + MEMORY_LIMIT);
  if (fuzz_below(&in, 8) == 7) df_fail_allocation((uint32_t)fuzz_below(&in, 512));
  bool finished = target(&in);
  df_fail_allocation(0);
  df_set_memory_limit(SIZE_MAX);
  df_fft_forget_plans();
  if (df_live_bytes() != before) fuzz_fail("Memory has leaked");
  return finished;
}
