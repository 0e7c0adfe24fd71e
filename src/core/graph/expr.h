// Shorthand for building expressions, so that gradient rules read as mathematics. Whatever is known
// while building becomes a constant, and a step that would change nothing is left out. Errors go to
// the builder, and every argument is borrowed.
#ifndef DF_GRAPH_EXPR_H
#define DF_GRAPH_EXPR_H

#include "graph/builder.h"

df_value df_scalar(df_builder *b, df_dtype dtype, double value);
// A scalar of the dtype of `like`.
df_value df_scalar_like(df_builder *b, df_value like, double value);
df_value df_text_constant(df_builder *b, const char *text);
// An int32 scalar, and an int32 vector: df_int_vector(b, 1, -1).
df_value df_int(df_builder *b, int64_t value);
df_value df_int_array(df_builder *b, int count, const int64_t *values);
#define df_int_vector(b, ...)                                                \
  df_int_array(b, (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), \
               (int64_t[]){__VA_ARGS__})

df_value df_add(df_builder *b, df_value x, df_value y);
df_value df_sub(df_builder *b, df_value x, df_value y);
df_value df_mul(df_builder *b, df_value x, df_value y);
df_value df_div(df_builder *b, df_value x, df_value y);
df_value df_neg(df_builder *b, df_value x);
df_value df_square(df_builder *b, df_value x);
// The complex conjugate; of a real tensor, itself.
df_value df_conj(df_builder *b, df_value x);
df_value df_where(df_builder *b, df_value condition, df_value x, df_value y);
df_value df_cast(df_builder *b, df_value x, df_dtype dtype);
df_value df_sum(df_builder *b, df_value x, df_value axes, bool keep_dims);

// The sizes of `spec` as a constant: -1 for one that is unknown, and alone for an unknown rank.
df_value df_static_shape(df_builder *b, const df_spec *spec);
// As int32.
df_value df_shape(df_builder *b, df_value x);
df_value df_rank(df_builder *b, df_value x);
df_value df_size(df_builder *b, df_value x);

// `value`, with a check at run time if it is a tensor that is not known to fit `spec`.
df_value df_ensure_shape(df_builder *b, df_value value, const df_spec *spec);

df_value df_zeros_like(df_builder *b, df_value x);
// The elements of `x` as a vector.
df_value df_flatten(df_builder *b, df_value x);
df_value df_reshape_like(df_builder *b, df_value x, df_value like);
df_value df_broadcast_like(df_builder *b, df_value x, df_value like);
// Sums `gradient` over the axes along which `input` was broadcast, giving the shape of `input`.
df_value df_unbroadcast(df_builder *b, df_value gradient, df_value input);

#endif
