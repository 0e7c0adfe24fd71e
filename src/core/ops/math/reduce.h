// The reducers, by dtype, for the ops that combine elements. Each table covers DF_NUMBERS,
// and that of sums DF_SUMMABLE.
#ifndef DF_OPS_MATH_REDUCE_H
#define DF_OPS_MATH_REDUCE_H

#include "graph/op.h"
#include "kernels/reduce.h"

extern const df_reducer *const df_sum_reducers[],
    *const df_prod_reducers[], *const df_max_reducers[], *const df_min_reducers[];

// What the compiler needs to fuse a reduction.
typedef struct df_reduction {
  const df_op *combine;               // the elementwise op that combines two elements
  const df_reducer *const *reducers;  // by dtype
} df_reduction;

#endif
