// Periodic functions and their inverses, on four floats at once, under the rules of vector_math.h.
// The one exception: huge arguments take a branch, though it changes only their own lanes.
#ifndef DF_KERNELS_VECTOR_TRIG_H
#define DF_KERNELS_VECTOR_TRIG_H

#include "kernels/vector_math.h"

#define DF_PI 3.14159265358979323846

// An angle as quadrant * pi/2 + r, with |r| <= pi/4.
typedef struct df_angle {
  u32x4 quadrant;  // only the low two bits count
  f32x4 r;
} df_angle;

// An angle as quarters/4 + fraction of a turn, with |fraction| <= 1/8.
typedef struct df_turns {
  f64x2 quarters;
  f64x2 fraction;
} df_turns;

DF_INLINE df_turns df_turns_add(df_turns sum, f64x2 turns) {
  f64x2 fraction = sum.fraction + (turns - f64x2_nearest(turns));
  f64x2 quarters = f64x2_nearest(4 * fraction);
  return (df_turns){sum.quarters + quarters, fraction - 0.25 * quarters};
}

// Splits any finite angle. 1/(2 pi) is taken 29 bits at a time: each product with a float is then
// exact in a double, so whole turns drop out without error.
DF_INLINE df_angle df_angle_split_huge(f32x4 x) {
  static const double turns_per_radian[] = {0x1.45f306ep-3,  -0x1.b1bbeadp-34,  -0x1.80f62a1p-64,
                                            0x1.1f534dep-94, -0x1.f924eb5p-125, -0x1.9b0ef1cp-156};
  df_turns low = {{0}, {0}};
  df_turns high = {{0}, {0}};
#pragma GCC unroll 1
  for (size_t i = 0; i < sizeof turns_per_radian / sizeof *turns_per_radian; i++) {
    low = df_turns_add(low, f64x2_from_low(x) * turns_per_radian[i]);
    high = df_turns_add(high, f64x2_from_high(x) * turns_per_radian[i]);
  }
  return (df_angle){(u32x4)(f32x4_from_f64x2(low.quarters, high.quarters) + DF_ROUNDER),
                    f32x4_from_f64x2(low.fraction * (2 * DF_PI), high.fraction * (2 * DF_PI))};
}

// For x >= 0. pi/2 is subtracted in pieces of 12 bits, whose products are exact while n < 2^12.
DF_INLINE df_angle df_angle_split(f32x4 x) {
  f32x4 rounded = x * (float)(2 / DF_PI) + DF_ROUNDER;
  f32x4 n = rounded - DF_ROUNDER;
  df_angle angle = {(u32x4)rounded,
                    x - n * 0x1.922p0f + n * 0x1.2aep-18f + n * 0x1.deap-31f - n * 0x1.184698p-44f};
  i32x4 huge = x > 6400;
  if (__builtin_expect(i32x4_any(huge), false)) {
    df_angle exact = df_angle_split_huge(x);
    angle.quadrant = (u32x4)i32x4_select(huge, (i32x4)exact.quadrant, (i32x4)angle.quadrant);
    angle.r = f32x4_select(huge, exact.r, angle.r);
  }
  return angle;
}

// Negates the lanes whose top bit is set in `sign`.
DF_INLINE f32x4 f32x4_flip_sign(f32x4 x, u32x4 sign) {
  return (f32x4)((u32x4)x ^ (sign & 0x80000000U));
}

// The sine of the angle, advanced by a number of right angles.
DF_INLINE f32x4 df_angle_sine(df_angle angle, uint32_t right_angles) {
  f32x4 r = angle.r;
  f32x4 z = r * r;
  f32x4 sine = r + r * z * DF_POLY3(z, -0.166666538f, 0.00833215099f, -0.000195139539f);
  f32x4 cosine = DF_POLY5(z, 1, -0.5f, 0.0416666456f, -0.00138873036f, 2.44316379e-05f);
  u32x4 quadrant = angle.quadrant + right_angles;
  return f32x4_flip_sign(f32x4_select((quadrant & 1) == 0, sine, cosine), quadrant << 30);
}

// 2.5 ULP.
DF_INLINE f32x4 f32x4_sin(f32x4 x) {
  return f32x4_flip_sign(df_angle_sine(df_angle_split(f32x4_abs(x)), 0), (u32x4)x);
}

// 2.5 ULP.
DF_INLINE f32x4 f32x4_cos(f32x4 x) { return df_angle_sine(df_angle_split(f32x4_abs(x)), 1); }

// 4.5 ULP.
DF_INLINE f32x4 f32x4_tan(f32x4 x) {
  df_angle angle = df_angle_split(f32x4_abs(x));
  return f32x4_flip_sign(df_angle_sine(angle, 0) / df_angle_sine(angle, 1), (u32x4)x);
}

// 2.5 ULP.
DF_INLINE f32x4 f32x4_atan2(f32x4 y, f32x4 x) {
  f32x4 height = f32x4_abs(y);
  f32x4 width = f32x4_abs(x);
  i32x4 steep = height > width;
  f32x4 t = f32x4_select(steep, width, height) / f32x4_select(steep, height, width);
  // Two zeros lie on the axis, and two infinities on the diagonal.
  t = f32x4_select(height == width, (f32x4)((height != 0) & (i32x4)f32x4_splat(1)), t);
  f32x4 z = t * t;
  f32x4 angle = t + t * z *
                        DF_POLY8(z, -0.333331525f, 0.199937731f, -0.142110556f, 0.106660046f,
                                 -0.0755221471f, 0.0432118624f, -0.0163679291f, 0.00292069232f);
  angle = f32x4_select(steep, (float)(DF_PI / 2) - angle, angle);
  angle = f32x4_select((i32x4)x < 0, (float)DF_PI - angle, angle);
  return f32x4_copysign(angle, y);
}

// 2.5 ULP.
DF_INLINE f32x4 f32x4_atan(f32x4 x) { return f32x4_atan2(x, f32x4_splat(1)); }

// 4 ULP.
DF_INLINE f32x4 f32x4_asin(f32x4 x) { return f32x4_atan2(x, f32x4_sqrt((1 - x) * (1 + x))); }

// 4 ULP.
DF_INLINE f32x4 f32x4_acos(f32x4 x) { return f32x4_atan2(f32x4_sqrt((1 - x) * (1 + x)), x); }

// One step of long division of floats held in doubles: takes up to 26 bits of the quotient off a
// non-negative remainder. With so few, the product below is exact.
DF_INLINE f64x2 f64x2_divide_off(f64x2 remainder, f64x2 divisor) {
  i64x2 exponent_bits = (i64x2)f64x2_splat(INFINITY);
  f64x2 shifted = f64x2_pmax(divisor, f64x2_select(exponent_bits, remainder * 0x1p-25, divisor));
  return remainder - f64x2_trunc(remainder / shifted) * shifted;
}

// Exact. Loops only where the quotient passes 2^25.
DF_INLINE f32x4 f32x4_fmod(f32x4 x, f32x4 y) {
  f32x4 remainder = f32x4_abs(x);
  f32x4 divisor = f32x4_abs(y);
  i32x4 done = remainder < divisor;
  do {
    f32x4 next =
        f32x4_from_f64x2(f64x2_divide_off(f64x2_from_low(remainder), f64x2_from_low(divisor)),
                         f64x2_divide_off(f64x2_from_high(remainder), f64x2_from_high(divisor)));
    // A divisor of zero has no exponent to shift, and gives NaN at once.
    remainder = f32x4_select(done, remainder, f32x4_select(divisor > 0, next, f32x4_splat(NAN)));
    done = ~(remainder >= divisor);
  } while (!i32x4_all(done));
  return f32x4_copysign(remainder, x);
}

#endif
