// Takes whole right angles off an angle of any size, with no loss of precision. Each function gives
// what is left, at most pi/4 either way, and in `quarters` a small number of right angles that
// differs by whole turns from what it took off.
#ifndef DF_KERNELS_HUGE_ANGLES_H
#define DF_KERNELS_HUGE_ANGLES_H

#include "kernels/simd.h"

#define DF_PI 3.14159265358979323846

// An angle as quarters/4 + fraction + error of a turn, with |fraction| <= 1/8.
typedef struct df_turns {
  f64x2 quarters;
  f64x2 fraction;
  f64x2 error;  // what rounding has taken from the fraction
} df_turns;

DF_INLINE df_turns df_turns_add(df_turns sum, f64x2 turns) {
  turns -= f64x2_nearest(turns);
  f64x2 fraction = sum.fraction + turns;
  f64x2 added = fraction - sum.fraction;
  f64x2 error = (sum.fraction - (fraction - added)) + (turns - added);
  f64x2 quarters = f64x2_nearest(4 * fraction);
  return (df_turns){sum.quarters + quarters, fraction - 0.25 * quarters, sum.error + error};
}

// 1/(2 pi) is taken 29 bits at a time: each product with a float is then exact in a double, so
// whole turns drop out without error.
DF_INLINE f32x4 f32x4_reduce_huge_angle(f32x4 x, f32x4 *quarters) {
  static const double turns_per_radian[] = {0x1.45f306ep-3,  -0x1.b1bbeadp-34,  -0x1.80f62a1p-64,
                                            0x1.1f534dep-94, -0x1.f924eb5p-125, -0x1.9b0ef1cp-156};
  df_turns low = {{0}, {0}, {0}};
  df_turns high = {{0}, {0}, {0}};
#pragma GCC unroll 1
  for (size_t i = 0; i < sizeof turns_per_radian / sizeof *turns_per_radian; i++) {
    low = df_turns_add(low, f64x2_from_low(x) * turns_per_radian[i]);
    high = df_turns_add(high, f64x2_from_high(x) * turns_per_radian[i]);
  }
  *quarters = f32x4_from_f64x2(low.quarters, high.quarters);
  return f32x4_from_f64x2(low.fraction * (2 * DF_PI), high.fraction * (2 * DF_PI));
}

// The first `bits` significant bits of x.
DF_INLINE f64x2 f64x2_head(f64x2 x, int bits) {
  return (f64x2)((u64x2)x & UINT64_MAX << (53 - bits));
}

// Likewise, with the angle in two halves, and 1/(2 pi) in digits of 24 bits.
DF_INLINE f64x2 f64x2_reduce_huge_angle(f64x2 x, f64x2 *quarters) {
  static const int32_t digits[] = {
      0x28be60, 0xdb9391, 0x054a7f, 0x09d5f4, 0x7d4d37, 0x7036d8, 0xa5664f, 0x10e410, 0x7f9458,
      0xeaf7ae, 0xf1586d, 0xc91b8e, 0x909374, 0xb80192, 0x4bba82, 0x746487, 0x3f877a, 0xc72c4a,
      0x69cfba, 0x208d7d, 0x4baed1, 0x213a67, 0x1c09ad, 0x17df90, 0x4e6475, 0x8e60d4, 0xce7d27,
      0x2117e2, 0xef7e4a, 0x0ec7fe, 0x25fff7, 0x816603, 0xfbcbc4, 0x62d682, 0x9b47db, 0x4d9fb3,
      0xc9f2c2, 0x6dd3d1, 0x8fd9a7, 0x97fa8b, 0x5d49ee, 0xb1faf9, 0x7c5ecf, 0x41ce7d, 0xe294a4,
      0xba9afe, 0xd7ec47, 0xe35742, 0x1580cc};
  df_turns sum = {{0}, {0}, {0}};
#pragma GCC unroll 1
  for (size_t i = 0; i < sizeof digits / sizeof *digits; i++) {
    if (!i32x4_any((i32x4)x)) break;
    // No double lies within 2^-64 of a turn of a right angle, so smaller terms do not count.
    x = (f64x2)((i64x2)(x > 0x1p-125) & (i64x2)(x * 0x1p-24));
    f64x2 head = f64x2_head(x, 26), digit = f64x2_splat(digits[i]);
    sum = df_turns_add(df_turns_add(sum, head * digit), (x - head) * digit);
  }
  *quarters = sum.quarters;
  return sum.fraction * (2 * DF_PI) +
         (sum.fraction * 2.4492935982947064e-16 + sum.error * (2 * DF_PI));
}

#endif
