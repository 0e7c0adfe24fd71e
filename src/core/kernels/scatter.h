// Loops that send rows of a dense array to the rows that indices name. The indices have been
// checked, every pointer is borrowed, and no output overlaps an input.
#ifndef DF_KERNELS_SCATTER_H
#define DF_KERNELS_SCATTER_H

#include "kernels/reduce.h"

// Row i of `count` rows goes to row `to[i]`, or nowhere if that is negative.
typedef struct df_scatter {
  const int32_t *to;
  int count;
  int width;  // of a row, in elements
  // For float32 sums, each may be NULL: which row of `in` each one is, or -1 for none; and what it
  // is multiplied by.
  const int32_t *from;
  const float *scales;
} df_scatter;

// Combines each row of `in` with its row of `out`, in order.
void df_scatter_fold(const df_reducer *reducer, void *out, const void *in, df_scatter s);
// Adds each row of `in` to its row of `out`, which has more precision.
void df_scatter_add_wide(double *out, const float *in, df_scatter s);

// Sparse times dense: for each of `count` entries, out[rows[i]] += values[i] * dense[columns[i]].
// Entries may come in any order, and are fastest when those of a row are adjacent. Integers wrap.
typedef struct df_sparse_product {
  const int32_t *rows, *columns;
  int count;
  int width;  // of `out` and `dense`
} df_sparse_product;

typedef void df_sparse_multiply(void *out, const void *values, const void *dense,
                                df_sparse_product p);
df_sparse_multiply df_sparse_multiply_f32, df_sparse_multiply_f64, df_sparse_multiply_i32,
    df_sparse_multiply_i64;

#endif
