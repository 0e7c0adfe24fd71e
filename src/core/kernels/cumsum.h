// Running sums and products along an axis. `out` and `in` are borrowed and do not overlap. Integers
// wrap.
#ifndef DF_KERNELS_CUMSUM_H
#define DF_KERNELS_CUMSUM_H

#include "kernels/reduce.h"

// An exclusive sum leaves out each element's own value; a reverse one starts from the end.
typedef void df_cumsum(void *out, const void *in, df_axis axis, bool exclusive, bool reverse);

// float32 is summed in double precision, so that a long axis stays accurate.
df_cumsum df_cumsum_f32, df_cumsum_f64, df_cumsum_i32, df_cumsum_i64, df_cumsum_u8;
df_cumsum df_cumprod_f32, df_cumprod_f64, df_cumprod_i32, df_cumprod_i64, df_cumprod_u8;

#endif
