// The position of the largest or smallest element along an axis, which is not empty. The first of
// equals wins and NaN is skipped; if all are NaN the position is 0. Every pointer is borrowed.
#ifndef DF_KERNELS_ARG_EXTREME_H
#define DF_KERNELS_ARG_EXTREME_H

#include "kernels/loops.h"
#include "kernels/reduce.h"

typedef void df_arg_extreme(int32_t *out, const void *in, df_axis axis, bool smallest);

df_arg_extreme df_arg_extreme_f32, df_arg_extreme_f64, df_arg_extreme_i32, df_arg_extreme_i64,
    df_arg_extreme_u8;

// The smallest element is the largest after `flip` has changed every sign.
DF_INLINE f32x4 df_flipped(f32x4 x, i32x4 flip) { return (f32x4)((i32x4)x ^ flip); }

// In every lane, the largest element of a row that is not NaN, or with `flip` the smallest.
DF_INLINE f32x4 df_row_extreme(const float *row, int length, i32x4 flip) {
  f32x4 tops[4];
  DF_EACH(v, 4) tops[v] = f32x4_splat(-INFINITY);
  int i = 0;
  DF_AS_WRITTEN
  for (; i + 16 <= length; i += 16) {
    DF_EACH(v, 4) tops[v] = f32x4_pmax(tops[v], df_flipped(f32x4_load(row + i + 4 * v), flip));
  }
  f32x4 top = f32x4_pmax(f32x4_pmax(tops[0], tops[1]), f32x4_pmax(tops[2], tops[3]));
  DF_AS_WRITTEN
  for (; i + 4 <= length; i += 4) top = f32x4_pmax(top, df_flipped(f32x4_load(row + i), flip));
  top = f32x4_pmax(top, df_flipped(f32x4_load_partial(row + i, (size_t)(length - i), NAN), flip));
  top = f32x4_pmax(top, DF_SHUFFLE(top, top, 2, 3, 0, 1));
  return df_flipped(f32x4_pmax(top, DF_SHUFFLE(top, top, 1, 0, 3, 2)), flip);
}

#endif
