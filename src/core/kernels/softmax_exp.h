// A cheaper e^x for x <= 0, as in softmax. It is in two halves, since a loop over both has more
// constants than there are registers. 2.5 ULP, and zero below 2^-126.5.
#ifndef DF_KERNELS_SOFTMAX_EXP_H
#define DF_KERNELS_SOFTMAX_EXP_H

#include "kernels/vector_math.h"

// e^x = scale e^r, with |r| <= ln 2 / 2.
typedef struct df_softmax_exp {
  f32x4 scale, r;
} df_softmax_exp;

DF_INLINE df_softmax_exp df_softmax_exp_begin(f32x4 x) {
  // Adding this rounds to an integer n, and leaves the exponent field of 2^n in the low bits: zero,
  // for the least x. The first part of ln 2 is short enough for its product with n to be exact.
  const float rounder = 0x1.8p23f + 127, ln2_high = 0x1.62e4p-1f, ln2_low = 0x1.7f7d1cp-20f;
  x = f32x4_pmax(x, f32x4_splat(-88));
  f32x4 rounded = x * 1.44269504f + rounder, minus_n = rounder - rounded;
  return (df_softmax_exp){(f32x4)((u32x4)rounded << 23),
                          x + minus_n * ln2_high + minus_n * ln2_low};
}

DF_INLINE f32x4 df_softmax_exp_end(df_softmax_exp parts) {
  f32x4 r = parts.r;
  return DF_POLY6(r, 1, 1, 0.499992311f, 0.166671157f, 0.041890271f, 0.00831250753f) * parts.scale;
}

#endif
