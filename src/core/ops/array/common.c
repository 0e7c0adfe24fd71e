#include "ops/array/common.h"

_Static_assert(DF_MAX_WINDOW_RANK >= 2 * DF_MAX_RANK, "Tile splits every axis in two");

df_status df_require_count(const char *what, int64_t value) {
  if (value == DF_UNKNOWN_INT || (value >= 0 && value <= INT32_MAX)) return DF_OK;
  if (value < 0) return df_invalid("%s cannot be negative, got %lld", what, (long long)value);
  return df_fail(DF_RESOURCE_EXHAUSTED, "%s of %lld is too large: a tensor holds under 2 GiB", what,
                 (long long)value);
}

df_status df_in_per_axis(df_infer *c, int input, int each, df_spec *spec, df_ints *ints) {
  DF_TRY(df_in_ints(c, input, ints));
  if (ints->count == DF_UNKNOWN) {
    if (spec->rank != DF_UNKNOWN) ints->count = each * spec->rank;
    for (int i = 0; i < ints->count; i++) ints->items[i] = DF_UNKNOWN_INT;
    return DF_OK;
  }
  int rank = ints->count / each;
  if (spec->rank == DF_UNKNOWN && rank <= DF_MAX_RANK) *spec = df_spec_of_rank(spec->dtype, rank);
  if (spec->rank == rank) return DF_OK;
  return df_invalid("%s must have an entry for each axis of %s, got %d", c->op->inputs[input].name,
                    df_spec_text(spec), rank);
}

df_status df_in_axis(df_infer *c, int input, int rank, int *axis) {
  int64_t value;
  *axis = DF_UNKNOWN;
  DF_TRY(df_in_int(c, input, &value));
  if (value == DF_UNKNOWN_INT || rank == DF_UNKNOWN) return DF_OK;
  return df_normalize_axis(value, rank, axis);
}

df_status df_spec_insert(df_spec *spec, int axis, int32_t size) {
  DF_TRY(df_spec_append(spec, size));
  for (int i = spec->rank - 1; i > axis; i--) spec->dims[i] = spec->dims[i - 1];
  spec->dims[axis] = size;
  return DF_OK;
}

void df_spec_remove(df_spec *spec, int axis) {
  spec->rank--;
  for (int i = axis; i < spec->rank; i++) spec->dims[i] = spec->dims[i + 1];
}

int32_t df_size_between(const df_tensor *t, int first, int end) {
  int32_t size = 1;
  for (int i = first; i < end; i++) size *= t->spec.dims[i];
  return size;
}

df_window df_window_of(const df_tensor *t) {
  return df_window_dense(t->data, df_dtype_size(t->spec.dtype), t->spec.rank, t->spec.dims);
}

df_status df_take_window(df_tensor *to, const df_window *from) {
  if (to->size > 0) df_window_read(to->data, from);
  df_tensor_retain_elements(to);
  return DF_OK;
}

df_value df_size_along(df_builder *b, df_value x, df_value axis) {
  df_value one = df_int_vector(b, 1);
  df_value index = df_apply(b, "Reshape", df_cast(b, axis, DF_INT32), one);
  return df_apply_with(b, "StridedSlice", DF_SET(DF_INT("shrink_axis_mask", 1)), df_shape(b, x),
                       index, index, one);
}

df_value df_sum_all(df_builder *b, df_value x) {
  return df_sum(b, df_apply(b, "Reshape", x, df_int_vector(b, -1)), df_int(b, 0), false);
}

df_value df_positions(df_builder *b, df_value shape, df_value count) {
  df_value zero = df_int(b, 0);
  return df_apply(b, "Reshape", df_apply(b, "Range", zero, count, df_int(b, 1)), shape);
}

df_value df_grad_by_positions(df_builder *b, const df_node *node, df_value upstream) {
  df_value shape = df_shape(b, df_input(node, 0));
  df_value count = df_size(b, df_input(node, 0));
  df_value sources =
      df_apply_like(b, node->op->name, node, df_positions(b, shape, count), df_input(node, 1));
  return df_apply(b, "Reshape", df_apply(b, "UnsortedSegmentSum", upstream, sources, count), shape);
}
