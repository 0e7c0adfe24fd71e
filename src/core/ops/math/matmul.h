// What the ops on batches of matrices share with the product. Every argument is borrowed.
#ifndef DF_OPS_MATH_MATMUL_H
#define DF_OPS_MATH_MATMUL_H

#include "graph/expr.h"
#include "graph/kernel.h"

// A spec without its last two axes.
df_spec df_batch_of(const df_spec *matrices);
// Checks that the first two inputs are matrices, and gives the batch that they broadcast to.
df_status df_broadcast_batches(const df_infer *c, df_spec *batch);

// The matrix of `operand` that is broadcast to matrix `index` of `product`.
void *df_matrix_for(const df_tensor *operand, const df_spec *product, int index);

df_value df_matmul(df_builder *b, df_value x, bool transpose_x, df_value y, bool transpose_y);

#endif
