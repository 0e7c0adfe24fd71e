// Exponentials, logarithms and what is built from them, on four floats at once.
//
// Each function holds on the whole float32 range, with the NaNs, infinities, signed zeros and
// subnormals of its namesake in C. Its comment bounds its error in units in the last place (ULP).
// A lane's result never depends on the other lanes, and nothing here branches or calls, so the
// functions can be inlined into any loop. The coefficients are minimax fits of the relative error.
#ifndef DF_KERNELS_VECTOR_MATH_H
#define DF_KERNELS_VECTOR_MATH_H

#include <float.h>

#include "kernels/simd.h"

// c0 + c1 x + c2 x^2 + ..., by Horner's rule. `x` must be a plain variable.
#define DF_POLY2(x, c0, c1) ((c0) + (x) * (c1))
#define DF_POLY3(x, c0, ...) DF_POLY2(x, c0, DF_POLY2(x, __VA_ARGS__))
#define DF_POLY4(x, c0, ...) DF_POLY2(x, c0, DF_POLY3(x, __VA_ARGS__))
#define DF_POLY5(x, c0, ...) DF_POLY2(x, c0, DF_POLY4(x, __VA_ARGS__))
#define DF_POLY6(x, c0, ...) DF_POLY2(x, c0, DF_POLY5(x, __VA_ARGS__))
#define DF_POLY7(x, c0, ...) DF_POLY2(x, c0, DF_POLY6(x, __VA_ARGS__))
#define DF_POLY8(x, c0, ...) DF_POLY2(x, c0, DF_POLY7(x, __VA_ARGS__))

// Adding this to a float below 2^22 rounds it to an integer, which lands in the sum's low bits.
#define DF_ROUNDER 0x1.8p23f

// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
#define DF_LN2_HIGH 0x1.62e4p-1f
#define DF_LN2_LOW 0x1.7f7d1cp-20f

// NaN passes through.
DF_INLINE f32x4 f32x4_clamp(f32x4 x, float low, float high) {
  return f32x4_pmin(f32x4_pmax(x, f32x4_splat(low)), f32x4_splat(high));
}

// 2^n for -126 <= n <= 127. Only the low nine bits of n count.
DF_INLINE f32x4 f32x4_power_of_two(u32x4 n) { return (f32x4)((n << 23) + (127U << 23)); }

// x = n ln 2 + r, with |r| <= ln 2 / 2.
typedef struct df_exp_parts {
  u32x4 n;  // offset by the bits of DF_ROUNDER, whose low 22 are zero
  f32x4 r;
} df_exp_parts;

DF_INLINE df_exp_parts df_exp_split(f32x4 x) {
  f32x4 rounded = x * 1.44269504f + DF_ROUNDER;
  f32x4 n = rounded - DF_ROUNDER;
  return (df_exp_parts){(u32x4)rounded, x - n * DF_LN2_HIGH - n * DF_LN2_LOW};
}

// e^r - 1 for |r| <= ln 2 / 2. The terms are paired, since Horner's one long chain is slower.
DF_INLINE f32x4 f32x4_expm1_reduced(f32x4 r) {
  f32x4 z = r * r;
  return r + z * DF_POLY3(z, DF_POLY2(r, 0.49999997f, 0.166665435f),
                          DF_POLY2(r, 0.0416672006f, 0.00836653821f), 0.00138825178f);
}

// x 2^n for |n| <= 252. Two steps reach the subnormals and infinity, and round only once.
DF_INLINE f32x4 f32x4_scale(f32x4 x, u32x4 n) {
  u32x4 half = (u32x4)((i32x4)n >> 1);
  return x * f32x4_power_of_two(half) * f32x4_power_of_two(n - half);
}

// 1.1 ULP.
DF_INLINE f32x4 f32x4_exp(f32x4 x) {
  df_exp_parts parts = df_exp_split(f32x4_clamp(x, -105, 89));
  return f32x4_scale(1 + f32x4_expm1_reduced(parts.r), parts.n);
}

// A cheaper e^x for x <= 0, as in softmax. Results below FLT_MIN are zero. 2.5 ULP.
DF_INLINE f32x4 f32x4_exp_nonpositive(f32x4 x) {
  df_exp_parts parts = df_exp_split(x);
  f32x4 r = parts.r;
  f32x4 e = DF_POLY6(r, 1, 1, 0.499992311f, 0.166671157f, 0.041890271f, 0.00831250753f);
  return (f32x4)((i32x4)(e * f32x4_power_of_two(parts.n)) & ~(x < -87.33654f));
}

// 2 ULP.
DF_INLINE f32x4 f32x4_expm1(f32x4 x) {
  df_exp_parts parts = df_exp_split(f32x4_clamp(x, -18, 89));
  f32x4 half_scale = f32x4_power_of_two(parts.n - 1);  // 2^n itself may overflow
  f32x4 result = 2 * (half_scale * f32x4_expm1_reduced(parts.r) + (half_scale - 0.5f));
  return f32x4_select(f32x4_abs(x) < 0x1p-25f, x, result);
}

// x = m 2^exponent, with sqrt(1/2) <= m < sqrt(2), for a positive and finite x.
typedef struct df_log_parts {
  f32x4 m;
  f32x4 exponent;
} df_log_parts;

DF_INLINE df_log_parts df_log_split(f32x4 x) {
  i32x4 subnormal = x < FLT_MIN;
  u32x4 bits = (u32x4)f32x4_select(subnormal, x * 0x1p23f, x);
  i32x4 exponent = (i32x4)(bits - (u32x4)f32x4_splat(0.70710678f)) >> 23;
  return (df_log_parts){(f32x4)(bits - ((u32x4)exponent << 23)),
                        f32x4_from_i32x4(exponent - (subnormal & 23))};
}

// log(x) + correction, where the correction is too small to survive being added last.
DF_INLINE f32x4 f32x4_log_plus(f32x4 x, f32x4 correction) {
  df_log_parts parts = df_log_split(x);
  // log(1 + f) = 2 atanh(s) = 2 s + s tail; and 2 s = f - s f keeps the leading term exact.
  f32x4 f = parts.m - 1;
  f32x4 s = f / (parts.m + 1);
  f32x4 z = s * s;
  f32x4 tail = z * DF_POLY3(z, 0.666667759f, 0.399775267f, 0.298721522f);
  f32x4 small = s * (tail - f) + (parts.exponent * DF_LN2_LOW + correction);
  f32x4 result = parts.exponent * DF_LN2_HIGH + (f + small);

  f32x4 special = f32x4_select(x == 0, f32x4_splat(-INFINITY), x);
  special = f32x4_select(x < 0, f32x4_splat(NAN), special);
  return f32x4_select((x > 0) & (x < INFINITY), result, special);
}

// 1 ULP.
DF_INLINE f32x4 f32x4_log(f32x4 x) { return f32x4_log_plus(x, f32x4_splat(-0.0f)); }

// 1 ULP.
DF_INLINE f32x4 f32x4_log1p(f32x4 x) {
  f32x4 sum = 1 + x;
  f32x4 rounding_error = x - (sum - 1);
  return f32x4_select(sum == 1, x, f32x4_log_plus(sum, rounding_error / sum));
}

// 1 / (1 + e^-x). 3 ULP.
DF_INLINE f32x4 f32x4_sigmoid(f32x4 x) {
  df_exp_parts parts = df_exp_split(f32x4_pmax(-f32x4_abs(x), f32x4_splat(-105)));
  f32x4 e = (1 + f32x4_expm1_reduced(parts.r)) * f32x4_power_of_two(parts.n + 32) * 0x1p-32f;
  return f32x4_select(x < 0, e, f32x4_splat(1)) / (1 + e);
}

// A rational function fitted up to 9.02, where tanh rounds to 1. Beyond that it rises above 1, so
// the last clamp makes saturation exact. 6.5 ULP.
DF_INLINE f32x4 f32x4_tanh(f32x4 x) {
  x = f32x4_clamp(x, -12, 12);
  f32x4 z = x * x;
  f32x4 p = DF_POLY5(z, 1, 0.133826837f, 0.00349745271f, 2.06357417e-05f, 1.33841818e-08f);
  f32x4 q = DF_POLY5(z, 1, 0.467160046f, 0.0258843414f, 0.000328850932f, 7.79020354e-07f);
  return f32x4_clamp(x * p / q, -1, 1);
}

// e^|x| / 2, which is finite a little longer than e^|x|.
DF_INLINE f32x4 f32x4_half_exp_abs(f32x4 x) {
  df_exp_parts parts = df_exp_split(f32x4_pmin(f32x4_abs(x), f32x4_splat(90)));
  return f32x4_scale(1 + f32x4_expm1_reduced(parts.r), parts.n - 1);
}

// 2 ULP.
DF_INLINE f32x4 f32x4_cosh(f32x4 x) {
  f32x4 half = f32x4_half_exp_abs(x);
  return half + 0.25f / half;
}

// 2 ULP.
DF_INLINE f32x4 f32x4_sinh(f32x4 x) {
  f32x4 z = x * x;
  f32x4 near_zero = x + x * z * DF_POLY3(z, 0.166667163f, 0.00833028369f, 0.000203721938f);
  f32x4 half = f32x4_half_exp_abs(x);
  return f32x4_copysign(f32x4_select(z < 1, near_zero, half - 0.25f / half), x);
}

// log(1 + x + excess). Where x is so large that squaring it for the excess may have overflowed,
// the excess is taken to be x.
DF_INLINE f32x4 f32x4_log1p_with_excess(f32x4 x, f32x4 excess) {
  i32x4 huge = x > 0x1p32f;
  return f32x4_log1p(f32x4_select(huge, x, x + excess)) +
         (f32x4)(huge & (i32x4)f32x4_splat(0.693147181f));
}

// 3 ULP.
DF_INLINE f32x4 f32x4_asinh(f32x4 x) {
  f32x4 z = x * x;
  return f32x4_copysign(f32x4_log1p_with_excess(f32x4_abs(x), z / (1 + f32x4_sqrt(1 + z))), x);
}

// 3 ULP.
DF_INLINE f32x4 f32x4_acosh(f32x4 x) {
  f32x4 result = f32x4_log1p_with_excess(x - 1, f32x4_sqrt((x - 1) * (x + 1)));
  return f32x4_select(x < 1, f32x4_splat(NAN), result);
}

// 3 ULP.
DF_INLINE f32x4 f32x4_atanh(f32x4 x) {
  f32x4 a = f32x4_abs(x);
  return f32x4_copysign(0.5f * f32x4_log1p(2 * (a / (1 - a))), x);
}

// Built like tanh, from a fit up to 3.92. 7.5 ULP.
DF_INLINE f32x4 f32x4_erf(f32x4 x) {
  x = f32x4_clamp(x, -5, 5);
  f32x4 z = x * x;
  f32x4 p = DF_POLY6(z, 1.12837923f, 0.189878732f, 0.0526791997f, 0.00374280405f, 0.000284338312f,
                     2.05388915e-06f);
  f32x4 q =
      DF_POLY6(z, 1, 0.50160861f, 0.11389105f, 0.0149239358f, 0.00115692313f, 3.81022874e-05f);
  return f32x4_clamp(x * (p / q), -1, 1);
}

// e^(-x^2) times a rational function fitted up to 10.1, where the product underflows. 8 ULP.
DF_INLINE f32x4 f32x4_erfc(f32x4 x) {
  f32x4 a = f32x4_pmin(f32x4_abs(x), f32x4_splat(10.1f));
  f32x4 p = DF_POLY5(a, 1, 1.23645604f, 0.729453921f, 0.228151456f, 0.0325546339f);
  f32x4 q = DF_POLY6(a, 1, 2.36483574f, 2.39787745f, 1.32133579f, 0.404414862f, 0.0577008761f);
  // The exponential would magnify the rounding of a^2. The square of a's first 12 bits is exact.
  f32x4 head = (f32x4)((u32x4)a & 0xfffff000U);
  df_exp_parts parts = df_exp_split(-head * head);
  f32x4 e = 1 + f32x4_expm1_reduced(parts.r + (head - a) * (head + a));
  f32x4 result = f32x4_scale(e * p / q, parts.n);
  return f32x4_select(x < 0, 2 - result, result);
}

// (m 2^exponent)^y in double precision, since y magnifies the error of the logarithm.
DF_INLINE f64x2 f64x2_pow_of_parts(f64x2 m, f64x2 exponent, f64x2 y) {
  f64x2 s = (m - 1) / (m + 1);
  f64x2 z = s * s;
  f64x2 log2_m = s * DF_POLY6(z, 2.88539008177785, 0.9617966941140733, 0.5770779421687003,
                              0.4122092708871323, 0.31990498223765657, 0.2829098502884578);
  f64x2 t = f64x2_pmin(f64x2_pmax(y * (exponent + log2_m), f64x2_splat(-200)), f64x2_splat(200));
  f64x2 rounded = t + 0x1.8p52;
  f64x2 f = t - (rounded - 0x1.8p52);
  return (f64x2)(((u64x2)rounded + 1023) << 52) *
         DF_POLY8(f, 1, 0.6931471807045323, 0.24022651066561476, 0.0555041036599037,
                  0.00961803813201922, 0.0013333935056666119, 0.0001546675632700657,
                  1.519615623489757e-05);
}

// 0.51 ULP, so a power that float32 can hold is exact.
DF_INLINE f32x4 f32x4_pow(f32x4 x, f32x4 y) {
  f32x4 a = f32x4_abs(x);
  df_log_parts parts = df_log_split(a);
  // Zero, infinity and NaN have an exponent of -infinity, infinity and NaN.
  f32x4 exponent = f32x4_select(a < INFINITY, parts.exponent, a);
  exponent = f32x4_select(a == 0, f32x4_splat(-INFINITY), exponent);
  f32x4 result = f32x4_from_f64x2(
      f64x2_pow_of_parts(f64x2_from_low(parts.m), f64x2_from_low(exponent), f64x2_from_low(y)),
      f64x2_pow_of_parts(f64x2_from_high(parts.m), f64x2_from_high(exponent), f64x2_from_high(y)));

  i32x4 whole = f32x4_trunc(y) == y;
  i32x4 odd = whole & (f32x4_trunc(0.5f * y) != 0.5f * y);
  result = f32x4_select(odd, f32x4_copysign(result, x), result);
  result = f32x4_select((x < 0) & (a < INFINITY) & ~whole, f32x4_splat(NAN), result);
  i32x4 one = (y == 0) | (x == 1) | ((x == -1) & (f32x4_abs(y) == INFINITY));
  return f32x4_select(one, f32x4_splat(1), result);
}

#endif
