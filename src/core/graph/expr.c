#include "graph/expr.h"

// Takes a new tensor.
static df_value constant_from(df_builder *b, df_tensor *tensor) {
  if (!tensor) df_builder_ok(b, df_error_code());
  df_value value = df_constant(b, tensor);
  df_release(tensor);
  return value;
}

df_value df_scalar(df_builder *b, df_dtype dtype, double value) {
  return b->status == DF_OK ? constant_from(b, df_tensor_scalar(dtype, value)) : DF_NO_VALUE;
}

df_value df_scalar_like(df_builder *b, df_value like, double value) {
  return df_scalar(b, df_spec_of(like)->dtype, value);
}

df_value df_text_constant(df_builder *b, const char *text) {
  df_string *string = df_builder_keep(b, df_string_from(text));
  df_tensor *tensor = string ? df_tensor_zeros(&(df_spec){.dtype = DF_STRING}) : NULL;
  if (tensor) *(df_string **)tensor->data = df_retain(string);
  return constant_from(b, tensor);
}

df_value df_int(df_builder *b, int64_t value) { return df_scalar(b, DF_INT32, (double)value); }

df_value df_int_array(df_builder *b, int count, const int64_t *values) {
  return b->status == DF_OK ? constant_from(b, df_tensor_ints(DF_INT32, count, values))
                            : DF_NO_VALUE;
}

df_value df_add(df_builder *b, df_value x, df_value y) { return df_apply(b, "AddV2", x, y); }
df_value df_sub(df_builder *b, df_value x, df_value y) { return df_apply(b, "Sub", x, y); }
df_value df_mul(df_builder *b, df_value x, df_value y) { return df_apply(b, "Mul", x, y); }
df_value df_div(df_builder *b, df_value x, df_value y) { return df_apply(b, "RealDiv", x, y); }
df_value df_neg(df_builder *b, df_value x) { return df_apply(b, "Neg", x); }
df_value df_square(df_builder *b, df_value x) { return df_apply(b, "Square", x); }

df_value df_conj(df_builder *b, df_value x) {
  return df_spec_of(x)->dtype == DF_COMPLEX64 ? df_apply(b, "Conj", x) : x;
}

df_value df_where(df_builder *b, df_value condition, df_value x, df_value y) {
  return df_apply(b, "SelectV2", condition, x, y);
}

df_value df_cast(df_builder *b, df_value x, df_dtype dtype) {
  if (df_spec_of(x)->dtype == dtype) return x;
  return df_apply_with(b, "Cast", DF_SET(DF_INT("DstT", dtype)), x);
}

df_value df_sum(df_builder *b, df_value x, df_value axes, bool keep_dims) {
  return df_apply_with(b, "Sum", DF_SET(DF_INT("keep_dims", keep_dims)), x, axes);
}

df_value df_static_shape(df_builder *b, const df_spec *spec) {
  if (spec->rank == DF_UNKNOWN) return df_int(b, -1);
  int64_t dims[DF_MAX_RANK];
  for (int i = 0; i < spec->rank; i++) dims[i] = spec->dims[i];
  return df_int_array(b, spec->rank, dims);
}

df_value df_shape(df_builder *b, df_value x) {
  const df_spec *spec = df_spec_of(x);
  return df_spec_is_defined(spec) ? df_static_shape(b, spec) : df_apply(b, "Shape", x);
}

df_value df_rank(df_builder *b, df_value x) {
  int rank = df_spec_of(x)->rank;
  return rank == DF_UNKNOWN ? df_apply(b, "Rank", x) : df_int(b, rank);
}

df_value df_size(df_builder *b, df_value x) {
  int64_t size = df_spec_size(df_spec_of(x));
  return size == DF_UNKNOWN ? df_apply(b, "Size", x) : df_int(b, size);
}

df_value df_ensure_shape(df_builder *b, df_value value, const df_spec *spec) {
  if (df_dtype_in(spec->dtype, DF_HANDLES) || df_spec_fits(df_spec_of(value), spec)) return value;
  df_specs *shape = df_builder_keep(b, df_specs_new(1, spec));
  return df_apply_with(b, "EnsureShape", DF_SET(DF_OBJECT("shape", shape)), value);
}

static bool has_shape_of(df_value x, df_value like) {
  df_spec shape = df_spec_as(df_spec_of(like), df_spec_of(x)->dtype);
  return df_spec_is_defined(&shape) && df_spec_fits(df_spec_of(x), &shape);
}

df_value df_zeros_like(df_builder *b, df_value x) {
  const df_spec *spec = df_spec_of(x);
  bool known = df_dtype_in(spec->dtype, DF_PLAIN) && df_spec_is_defined(spec);
  if (!known) return df_apply(b, "ZerosLike", x);
  df_value zero = df_scalar_like(b, x, 0);
  return spec->rank == 0 ? zero : df_apply(b, "Fill", df_shape(b, x), zero);
}

df_value df_flatten(df_builder *b, df_value x) {
  return df_spec_of(x)->rank == 1 ? x : df_apply(b, "Reshape", x, df_int_vector(b, -1));
}

df_value df_reshape_like(df_builder *b, df_value x, df_value like) {
  return has_shape_of(x, like) ? x : df_apply(b, "Reshape", x, df_shape(b, like));
}

df_value df_broadcast_like(df_builder *b, df_value x, df_value like) {
  return has_shape_of(x, like) ? x : df_apply(b, "BroadcastTo", x, df_shape(b, like));
}

// The axes of `wide` along which `narrow` was broadcast; DF_UNKNOWN if the specs do not tell.
static int broadcast_axes(const df_spec *wide, const df_spec *narrow, int64_t *axes) {
  if (narrow->rank == DF_UNKNOWN || wide->rank < narrow->rank) return DF_UNKNOWN;
  int count = 0;
  int extra = wide->rank - narrow->rank;
  for (int i = 0; i < wide->rank; i++) {
    int32_t size = i < extra ? 1 : narrow->dims[i - extra];
    if (size == DF_UNKNOWN && wide->dims[i] != 1) return DF_UNKNOWN;
    if (i < extra || (size == 1 && wide->dims[i] != 1)) axes[count++] = i;
  }
  return count;
}

df_value df_unbroadcast(df_builder *b, df_value gradient, df_value input) {
  int64_t axes[DF_MAX_RANK];
  int count = broadcast_axes(df_spec_of(gradient), df_spec_of(input), axes);
  if (count == 0) return gradient;
  if (count != DF_UNKNOWN) {
    return df_reshape_like(b, df_sum(b, gradient, df_int_array(b, count, axes), false), input);
  }
  df_value shape = df_shape(b, input);
  df_value reduced = df_apply(b, "BroadcastGradientArgs", shape, df_shape(b, gradient));
  return df_apply(b, "Reshape", df_sum(b, gradient, reduced, false), shape);
}
