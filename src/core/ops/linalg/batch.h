// Running a kernel on each matrix of a batch. Whatever the dtype, the work is on a copy in float64.
// So a float32 result is rounded only once, and no step on the way to it can overflow.
#ifndef DF_OPS_LINALG_BATCH_H
#define DF_OPS_LINALG_BATCH_H

#include "kernels/linalg/workspace.h"
#include "ops/math/matmul.h"

#define DF_MATRIX_ARG(name) DF_ARG(name, "T", DF_FLOATS)

// For shape rules.

// Checks that input 0 is matrices, and gives their batch. With `size`, they must be square.
df_status df_in_matrices(const df_infer *c, df_spec *batch, int32_t *size);
// Declare an output that has a vector, or a matrix, for each item of `batch`.
df_status df_out_vectors(df_infer *c, df_spec batch, int32_t size);
df_status df_out_matrices(df_infer *c, df_spec batch, int32_t rows, int32_t columns);
// Declares an output that an attribute has turned off: an empty vector, as in TensorFlow's graphs.
df_status df_out_unused(df_infer *c);
// The lesser size of the matrices of input 0.
int32_t df_lesser_size(const df_infer *c);

// The rule of an op from square matrices to others of their size.
df_status df_infer_square(df_infer *c);
// The rule for the X of A X = B. `traits` says whether A is square, and whether batches broadcast.
enum { DF_SQUARE_SYSTEM = 1, DF_BROADCAST_SYSTEM = 2 };
df_status df_infer_solution(df_infer *c, int traits);

// For kernels.

// One item of the batch. The kernel's matrices belong to the workspace.
typedef struct df_item {
  const df_kernel *k;
  int index, count;
  df_workspace work;
} df_item;

typedef enum df_verdict {
  DF_SOLVED,
  DF_NOT_FINITE,  // not an error: the float outputs of this item become NaN
  DF_SINGULAR,
  DF_INDEFINITE,
  DF_UNCONVERGED,
} df_verdict;

// Once the workspace has failed, it may return at once, with any verdict.
typedef df_verdict df_item_kernel(df_item *item);

// `inner_axes` is how many axes of output 0 are not the batch's.
df_status df_for_each_item(df_kernel *k, int inner_axes, df_item_kernel *kernel);

// A copy of the item's matrix of an input, stored by columns or by rows.
df_matrix df_read_columns(df_item *item, int input);
df_matrix df_read_rows(df_item *item, int input);
// Zeros in the shape of the item's matrix of an output; no rows or columns if that is unused.
df_matrix df_take_output(df_item *item, int output);
// Writes the item's share of a float output, row by row.
void df_write(const df_item *item, int output, df_matrix from);

// Whether the kernel can go on with `a`: the workspace has not failed, and `a` is finite.
bool df_is_usable(const df_item *item, df_matrix a);
// The `tolerance` of kernels/linalg/elimination.h for this dtype.
double df_pivot_tolerance(const df_item *item);

#endif
