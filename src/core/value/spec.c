#include "value/spec.h"

#include <stdio.h>
#include <string.h>

df_spec df_spec_of_rank(df_dtype dtype, int rank) {
  df_spec spec = {.dtype = dtype, .rank = rank};
  for (int i = 0; i < rank; i++) spec.dims[i] = DF_UNKNOWN;
  return spec;
}

df_spec df_spec_as(const df_spec *spec, df_dtype dtype) {
  df_spec result = *spec;
  result.dtype = dtype;
  result.held = DF_NO_DTYPE;
  return result;
}

df_spec df_spec_handle(df_dtype handle, const df_spec *content) {
  // A spec has room for one level: of a list of lists, only that much is known.
  bool nested = df_dtype_in(content->dtype, DF_HANDLES);
  df_spec result = nested ? df_spec_of_rank(handle, DF_UNKNOWN) : df_spec_as(content, handle);
  result.held = content->dtype;
  return result;
}

df_spec df_spec_content(const df_spec *handle) { return df_spec_as(handle, handle->held); }

df_status df_spec_append(df_spec *spec, int64_t size) {
  if (spec->rank == DF_MAX_RANK)
    return df_invalid("a tensor has at most %d dimensions", DF_MAX_RANK);
  if (size < DF_UNKNOWN) return df_invalid("a size cannot be negative, got %lld", (long long)size);
  if (size > INT32_MAX) {
    return df_fail(DF_RESOURCE_EXHAUSTED, "size %lld is too large: a tensor holds under 2 GiB",
                   (long long)size);
  }
  spec->dims[spec->rank++] = (int32_t)size;
  return DF_OK;
}

bool df_spec_is_defined(const df_spec *spec) {
  for (int i = 0; i < spec->rank; i++) {
    if (spec->dims[i] == DF_UNKNOWN) return false;
  }
  return spec->rank != DF_UNKNOWN;
}

// The product of the sizes that are at least `least`, held at INT32_MAX + 1.
static int64_t product_from(const df_spec *spec, int32_t least) {
  int64_t product = 1;
  for (int i = 0; i < spec->rank; i++) {
    if (spec->dims[i] >= least) product *= spec->dims[i];
    if (product > INT32_MAX) product = (int64_t)INT32_MAX + 1;
  }
  return product;
}

int64_t df_spec_size(const df_spec *spec) {
  return df_spec_is_defined(spec) ? product_from(spec, 0) : DF_UNKNOWN;
}

df_status df_spec_check_size(const df_spec *spec) {
  if (product_from(spec, 1) <= INT32_MAX) return DF_OK;
  return df_fail(DF_RESOURCE_EXHAUSTED, "%s is too large: a tensor holds under 2 GiB",
                 df_spec_text(spec));
}

bool df_spec_equal(const df_spec *a, const df_spec *b) {
  bool equal = a->dtype == b->dtype && a->held == b->held && a->rank == b->rank;
  for (int i = 0; equal && i < a->rank; i++) equal = a->dims[i] == b->dims[i];
  return equal;
}

bool df_spec_fits(const df_spec *specific, const df_spec *general) {
  if (specific->dtype != general->dtype) return false;
  if (general->held != DF_NO_DTYPE && specific->held != general->held) return false;
  if (general->rank == DF_UNKNOWN) return true;
  if (specific->rank != general->rank) return false;
  for (int i = 0; i < general->rank; i++) {
    if (general->dims[i] != DF_UNKNOWN && general->dims[i] != specific->dims[i]) return false;
  }
  return true;
}

bool df_spec_compatible(const df_spec *a, const df_spec *b) {
  if (a->dtype != b->dtype) return false;
  if (df_dtype_in(a->dtype, DF_HANDLES)) {
    if (a->held == DF_NO_DTYPE || b->held == DF_NO_DTYPE) return true;
    if (a->held != b->held) return false;
  }
  df_spec both = *a;
  return df_spec_refine(&both, b);
}

df_spec df_spec_join(const df_spec *a, const df_spec *b) {
  df_spec joined = *a;
  if (a->held != b->held) joined.held = DF_NO_DTYPE;
  if (a->rank != b->rank) joined.rank = DF_UNKNOWN;
  for (int i = 0; i < joined.rank; i++) {
    if (a->dims[i] != b->dims[i]) joined.dims[i] = DF_UNKNOWN;
  }
  return joined;
}

bool df_dim_refine(int32_t *size, int32_t other) {
  if (*size == DF_UNKNOWN) *size = other;
  return other == DF_UNKNOWN || other == *size;
}

bool df_spec_refine(df_spec *spec, const df_spec *other) {
  if (other->rank == DF_UNKNOWN) return true;
  df_spec refined = spec->rank == DF_UNKNOWN ? df_spec_of_rank(spec->dtype, other->rank) : *spec;
  if (refined.rank != other->rank) return false;
  for (int i = 0; i < other->rank; i++) {
    if (!df_dim_refine(&refined.dims[i], other->dims[i])) return false;
  }
  refined.held = spec->held;
  *spec = refined;
  return true;
}

df_status df_spec_broadcast(const df_spec *a, const df_spec *b, df_spec *result) {
  df_spec both = {.dtype = a->dtype, .rank = a->rank > b->rank ? a->rank : b->rank};
  if (a->rank == DF_UNKNOWN || b->rank == DF_UNKNOWN) both.rank = DF_UNKNOWN;
  for (int back = 1; back <= both.rank; back++) {
    int32_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
    int32_t y = back <= b->rank ? b->dims[b->rank - back] : 1;
    if (x == 1) x = y;
    if (y != 1 && !df_dim_refine(&x, y)) {
      return df_invalid("shapes do not broadcast, %s and %s", df_spec_text(a), df_spec_text(b));
    }
    both.dims[both.rank - back] = x;
  }
  *result = both;
  return DF_OK;
}

df_status df_normalize_axis(int64_t axis, int rank, int *result) {
  if (axis < -rank || axis >= rank) {
    return df_invalid("axis %lld is out of range for rank %d", (long long)axis, rank);
  }
  *result = (int)(axis < 0 ? axis + rank : axis);
  return DF_OK;
}

df_spec_name df_name_spec(const df_spec *spec) {
  df_spec_name name;
  char *at = name.text;
  char *end = at + sizeof name.text;
  bool handle = df_dtype_in(spec->dtype, DF_HANDLES);
  at += snprintf(at, (size_t)(end - at), "%s", df_dtype_name(spec->dtype));
  if (handle && spec->held == DF_NO_DTYPE) return name;
  if (handle) at += snprintf(at, (size_t)(end - at), "<%s", df_dtype_name(spec->held));
  at += snprintf(at, (size_t)(end - at), spec->rank == DF_UNKNOWN ? "[..." : "[");
  for (int i = 0; i < spec->rank; i++) {
    if (i > 0) *at++ = ',';
    at += spec->dims[i] == DF_UNKNOWN ? snprintf(at, (size_t)(end - at), "null")
                                      : snprintf(at, (size_t)(end - at), "%d", spec->dims[i]);
  }
  (void)snprintf(at, (size_t)(end - at), handle ? "]>" : "]");
  return name;
}

const df_class df_specs_class = {.name = "specs"};

df_specs *df_specs_new(int count, const df_spec *items) {
  uint64_t bytes = sizeof(df_specs) + (uint64_t)count * sizeof(df_spec);
  df_specs *specs = df_object_alloc(&df_specs_class, bytes, (size_t)bytes);
  if (!specs) return NULL;
  specs->count = count;
  if (items) memcpy(specs->items, items, (size_t)count * sizeof(df_spec));
  return specs;
}
