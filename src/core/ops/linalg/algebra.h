// Shorthand for the gradients of linear algebra, on the terms of graph/expr.h. All of it works on
// the last two axes, of any sizes and under a batch of any rank.
#ifndef DF_OPS_LINALG_ALGEBRA_H
#define DF_OPS_LINALG_ALGEBRA_H

#include "grad/backprop.h"
#include "ops/math/matmul.h"

// x y, xᵀ y and x yᵀ.
df_value df_product(df_builder *b, df_value x, df_value y);
df_value df_transposed_product(df_builder *b, df_value x, df_value y);
df_value df_product_transposed(df_builder *b, df_value x, df_value y);

df_value df_transpose(df_builder *b, df_value x);
// x - xᵀ
df_value df_minus_transpose(df_builder *b, df_value x);
// The lower or upper triangle, with the diagonal.
df_value df_triangle(df_builder *b, df_value x, bool lower);
// The X of op(A) X = Y, where A is read as a triangle and op may transpose it.
df_value df_triangular_solve(df_builder *b, df_value a, bool lower, bool adjoint, df_value y);

df_value df_diagonal_of(df_builder *b, df_value x);
df_value df_with_diagonal(df_builder *b, df_value x, df_value diagonal);
df_value df_expand(df_builder *b, df_value x, int axis);

// Whether the matrices are sure to have at least as many rows as columns, or for `axis` -1 at least
// as many columns as rows.
bool df_is_longest(df_value x, int axis);

// Records the error that the further columns of a full decomposition have no gradient.
void df_refuse_full_matrices(df_builder *b, const df_node *node);

#endif
