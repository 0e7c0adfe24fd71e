// The position of the largest or smallest element along an axis, which is not empty. The first of
// equals wins and NaN is skipped; if all are NaN the position is 0. Every pointer is borrowed.
#ifndef DF_KERNELS_ARG_EXTREME_H
#define DF_KERNELS_ARG_EXTREME_H

#include "kernels/reduce.h"

typedef void df_arg_extreme(int32_t *out, const void *in, df_axis axis, bool smallest);

df_arg_extreme df_arg_extreme_f32, df_arg_extreme_f64, df_arg_extreme_i32, df_arg_extreme_i64,
    df_arg_extreme_u8;

#endif
