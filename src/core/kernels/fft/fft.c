// Turns columns and real rows into rows of complex numbers, four at a time, and shares them among
// the threads.
#include "kernels/fft/fft.h"

#include "base/alloc.h"
#include "base/parallel.h"
#include "kernels/fft/rows.h"
#include "kernels/loops.h"

typedef struct job job;

// Transforms `count` lines from line `first` on. `rows` is set to transform as many in its buffer.
typedef void step(const job *j, size_t first, df_fft_rows rows, df_quad *scratch);

struct job {
  float *out;
  const float *in;
  int lines, length;
  size_t inner;  // for columns: how far apart their terms are
  bool inverse;
  step *step;
  const df_fft_plan *plan;
  df_quad *scratch;
  size_t quads;  // of scratch, for each part
};

static void complex_rows(const job *j, size_t first, df_fft_rows rows, df_quad *scratch) {
  rows.in_pitch = rows.out_pitch = 2 * (size_t)j->length;
  rows.in = j->in + first * rows.in_pitch;
  rows.out = j->out + first * rows.out_pitch;
  df_fft_transform(j->plan, &rows, scratch);
}

static DF_NO_INLINE void copy_terms(float *to, size_t to_step, const float *from, size_t from_step,
                                    size_t count) {
  DF_AS_WRITTEN
  for (size_t i = 0; i < count; i++) {
    memcpy(to + 2 * i * to_step, from + 2 * i * from_step, 2 * sizeof *to);
  }
}

static size_t column_start(const job *j, size_t column) {
  return 2 * (column / j->inner * j->inner * (size_t)j->length + column % j->inner);
}

static void columns(const job *j, size_t first, df_fft_rows rows, df_quad *scratch) {
  size_t length = (size_t)j->length, count = (size_t)rows.count;
  for (size_t i = 0; i < count; i++) {
    copy_terms(rows.out + i * rows.out_pitch, 1, j->in + column_start(j, first + i), j->inner,
               length);
  }
  df_fft_transform(j->plan, &rows, scratch);
  for (size_t i = 0; i < count; i++) {
    copy_terms(j->out + column_start(j, first + i), j->inner, rows.in + i * rows.in_pitch, 1,
               length);
  }
}

// A real row of even length, read as complex numbers, has its even terms in the real parts and its
// odd ones in the imaginary parts. This turns the transform of those numbers into the row's, or
// back. Each has one more term than the plan's length; in the first, that repeats term 0.
static DF_NO_INLINE void untangle(const df_fft_plan *plan, float *out, const float *in,
                                  bool inverse) {
  const size_t half = (size_t)plan->length;
  const float *twiddles = plan->untangling;
  const f32x4 signs = inverse ? (f32x4){1, -1, 1, -1} : f32x4_splat(1);
  DF_AS_WRITTEN
  for (size_t k = 0; k <= half / 2; k += 2) {
    size_t mirror = half - k - 1;
    c64x2 x = 0.5f * f32x4_load(in + 2 * k), y = f32x4_load(in + 2 * mirror);
    y = DF_SHUFFLE(y, y, 2, 3, 0, 1) * (f32x4){0.5f, -0.5f, 0.5f, -0.5f};
    c64x2 even = x + y, odd = c64x2_mul(x - y, f32x4_load(twiddles + 2 * k) * signs);
    c64x2 mirrored = c64x2_conj(even - odd);
    f32x4_store(out + 2 * mirror, DF_SHUFFLE(mirrored, mirrored, 2, 3, 0, 1));
    f32x4_store(out + 2 * k, even + odd);
  }
}

static void from_even_rows(const job *j, size_t first, df_fft_rows rows, df_quad *scratch) {
  size_t length = (size_t)j->length;
  rows.in = j->in + first * length;
  rows.in_pitch = length;
  df_fft_transform(j->plan, &rows, scratch);
  for (size_t i = 0; i < (size_t)rows.count; i++) {
    float *terms = rows.out + i * rows.out_pitch, *out = j->out + (first + i) * (length + 2);
    memcpy(terms + length, terms, 2 * sizeof *terms);
    untangle(j->plan, out, terms, false);
    out[1] = out[length + 1] = 0;
  }
}

static void to_even_rows(const job *j, size_t first, df_fft_rows rows, df_quad *scratch) {
  size_t length = (size_t)j->length;
  for (size_t i = 0; i < (size_t)rows.count; i++) {
    const float *in = j->in + (first + i) * (length + 2);
    float *terms = rows.out + i * rows.out_pitch;
    untangle(j->plan, terms, in, true);
    terms[0] = 0.5f * in[0] + 0.5f * in[length];
    terms[1] = 0.5f * in[0] - 0.5f * in[length];
  }
  rows.out = j->out + first * length;
  rows.out_pitch = length;
  df_fft_transform(j->plan, &rows, scratch);
}

static void from_odd_rows(const job *j, size_t first, df_fft_rows rows, df_quad *scratch) {
  size_t length = (size_t)j->length;
  for (size_t i = 0; i < (size_t)rows.count; i++) {
    const float *in = j->in + (first + i) * length;
    float *terms = rows.out + i * rows.out_pitch;
    DF_AS_WRITTEN
    for (size_t k = 0; k < length; k++) terms[2 * k] = in[k], terms[2 * k + 1] = 0;
  }
  df_fft_transform(j->plan, &rows, scratch);
  for (size_t i = 0; i < (size_t)rows.count; i++) {
    float *out = j->out + (first + i) * (length + 1);
    memcpy(out, rows.in + i * rows.in_pitch, (length + 1) * sizeof *out);
    out[1] = 0;
  }
}

static void to_odd_rows(const job *j, size_t first, df_fft_rows rows, df_quad *scratch) {
  size_t length = (size_t)j->length;
  for (size_t i = 0; i < (size_t)rows.count; i++) {
    const float *in = j->in + (first + i) * (length + 1);
    float *terms = rows.out + i * rows.out_pitch;
    memcpy(terms, in, (length + 1) * sizeof *in);
    terms[1] = 0;
    DF_AS_WRITTEN
    for (size_t k = 1; k <= length / 2; k++) {
      terms[2 * (length - k)] = in[2 * k];
      terms[2 * (length - k) + 1] = -in[2 * k + 1];
    }
  }
  df_fft_transform(j->plan, &rows, scratch);
  for (size_t i = 0; i < (size_t)rows.count; i++) {
    const float *terms = rows.in + i * rows.in_pitch;
    float *out = j->out + (first + i) * length;
    DF_AS_WRITTEN
    for (size_t k = 0; k < length; k++) out[k] = terms[2 * k];
  }
}

static void run_part(void *context, int part, int parts) {
  const job *j = context;
  df_quad *scratch = j->scratch + (size_t)part * j->quads;
  float *buffer = (float *)(scratch + 2 * (size_t)j->plan->lanes.length);
  size_t pitch = 2 * ((size_t)j->plan->length + 1);
  int end = df_part_start(j->lines, 4, part + 1, parts);
  for (int first = df_part_start(j->lines, 4, part, parts); first < end; first += 4) {
    df_fft_rows rows = {buffer, buffer, pitch, pitch, df_least(4, end - first), j->inverse};
    j->step(j, (size_t)first, rows, scratch);
  }
}

static DF_NO_INLINE df_status run(job *j, bool halves) {
  if (j->lines == 0 || j->length == 0) return DF_OK;
  df_fft_plan *plan = df_fft_plan_for(halves ? j->length / 2 : j->length, halves);
  if (!plan) return df_error_code();
  int64_t nanoseconds = (int64_t)j->lines * plan->length * (plan->method == DF_FFT_CHIRP ? 8 : 2);
  int parts = df_least(df_parallel_parts(nanoseconds), (j->lines - 1) / 4 + 1);
  uint64_t buffered = j->step == complex_rows ? 0 : (uint64_t)df_least(4, j->lines);
  uint64_t quads = 2 * (uint64_t)plan->lanes.length + buffered * ((uint64_t)plan->length / 4 + 1);
  j->plan = plan;
  j->quads = (size_t)quads;
  j->scratch = df_alloc((uint64_t)parts * quads * sizeof(df_quad));
  df_status status = j->scratch ? DF_OK : df_error_code();
  if (j->scratch) df_parallel_for(parts, run_part, j);
  df_free(j->scratch);
  df_release(plan);
  return status;
}

df_status df_fft(float *out, const float *in, df_axis axis, bool inverse) {
  job j = {.in = in,
           .lines = axis.outer * axis.inner,
           .length = axis.length,
           .inner = (size_t)axis.inner,
           .inverse = inverse,
           .step = axis.inner == 1 ? complex_rows : columns};
  j.out = out;
  return run(&j, false);
}

df_status df_fft_real(float *out, const float *in, int rows, int length, bool inverse) {
  static step *const steps[2][2] = {{from_even_rows, to_even_rows}, {from_odd_rows, to_odd_rows}};
  job j = {.in = in,
           .lines = rows,
           .length = length,
           .inverse = inverse,
           .step = steps[length % 2][inverse]};
  j.out = out;
  return run(&j, length % 2 == 0);
}
