// The reducers, by dtype, for the ops that combine elements. Each table covers DF_NUMBERS.
#ifndef DF_OPS_MATH_REDUCE_H
#define DF_OPS_MATH_REDUCE_H

#include "kernels/reduce.h"

extern const df_reducer *const df_sum_reducers[],
    *const df_prod_reducers[], *const df_max_reducers[], *const df_min_reducers[];

#endif
