// Running sums and products along an axis. `out` and `in` are borrowed and do not overlap. Integers
// wrap, and float32 is carried in double precision, so that a long axis stays accurate.
#ifndef DF_KERNELS_CUMULATIVE_H
#define DF_KERNELS_CUMULATIVE_H

#include "kernels/reduce.h"

typedef struct df_accumulation {
  df_axis axis;
  bool product;
  bool exclusive;  // each result leaves out the element at its own position
  bool reverse;
} df_accumulation;

typedef void df_accumulate(void *out, const void *in, const df_accumulation *how);
df_accumulate df_accumulate_f32, df_accumulate_f64, df_accumulate_i32, df_accumulate_i64,
    df_accumulate_u8;

#endif
