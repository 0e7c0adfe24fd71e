// Elementary functions on four floats or two doubles at once. vector_generic.h has those that take
// the same steps for both, and this file the rest.
//
// Each function holds on the whole range, with the NaNs, infinities, signed zeros and subnormals of
// its namesake in C. Its comment bounds its error in units in the last place (ULP). A lane's result
// never depends on the other lanes, and nothing here calls, so the functions can be inlined into
// any loop. The coefficients are minimax or Chebyshev fits.
#ifndef DF_KERNELS_VECTOR_MATH_H
#define DF_KERNELS_VECTOR_MATH_H

#include <float.h>

#include "kernels/huge_angles.h"

// c0 + c1 x + c2 x^2 + ..., by Horner's rule. `x` must be a plain variable.
#define DF_POLY2(x, c0, c1) ((c0) + (x) * (c1))
#define DF_POLY3(x, c0, ...) DF_POLY2(x, c0, DF_POLY2(x, __VA_ARGS__))
#define DF_POLY4(x, c0, ...) DF_POLY2(x, c0, DF_POLY3(x, __VA_ARGS__))
#define DF_POLY5(x, c0, ...) DF_POLY2(x, c0, DF_POLY4(x, __VA_ARGS__))
#define DF_POLY6(x, c0, ...) DF_POLY2(x, c0, DF_POLY5(x, __VA_ARGS__))
#define DF_POLY7(x, c0, ...) DF_POLY2(x, c0, DF_POLY6(x, __VA_ARGS__))
#define DF_POLY8(x, c0, ...) DF_POLY2(x, c0, DF_POLY7(x, __VA_ARGS__))

// Twice an exponent that is a multiple of 1/2 from -4 to 4, whose power can be had by roots and
// multiplications. 0 for any other.
DF_INLINE int df_halves_in(double exponent) {
  return fabs(exponent) <= 4 && 2 * exponent == trunc(2 * exponent) ? (int)(2 * exponent) : 0;
}

DF_INLINE f64x2 f64x2_from_odd_lanes(i32x4 a) {
  a = DF_SHUFFLE(a, a, 1, 3, 1, 3);
  DF_LANEWISE(f64x2, wasm_f64x2_convert_low_i32x4((v128_t)a), a[i]);
}

#define PICK(for_float32, for_float64) for_float32
#include "kernels/vector_generic.h"
#undef PICK
#define PICK(for_float32, for_float64) for_float64
#include "kernels/vector_generic.h"  // NOLINT(readability-duplicate-include)
#undef PICK

// A rational function fitted up to 9.02, where tanh rounds to 1. Beyond that it rises above 1, so
// the last clamp makes saturation exact. 6.5 ULP.
DF_INLINE f32x4 f32x4_tanh(f32x4 x) {
  x = f32x4_clamp(x, -12, 12);
  f32x4 z = x * x;
  f32x4 p = DF_POLY5(z, 1, 0.133826837f, 0.00349745271f, 2.06357417e-05f, 1.33841818e-08f);
  f32x4 q = DF_POLY5(z, 1, 0.467160046f, 0.0258843414f, 0.000328850932f, 7.79020354e-07f);
  return f32x4_clamp(x * p / q, -1, 1);
}

// 3 ULP.
DF_INLINE f64x2 f64x2_tanh(f64x2 x) {
  f64x2_exp_parts parts = f64x2_exp_split(f64x2_pmin(2 * f64x2_abs(x), f64x2_splat(40)));
  f64x2 scale = f64x2_power_of_two(parts.n);
  f64x2 expm1 = scale * f64x2_expm1_reduced(parts.r) + (scale - 1);
  return f64x2_copysign(expm1 / (expm1 + 2), x);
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
  f32x4_exp_parts parts = f32x4_exp_split(-head * head);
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
  f32x4_log_parts parts = f32x4_log_split(a);
  // Zero, infinity and NaN have an exponent of -infinity, infinity and NaN.
  f32x4 exponent = f32x4_select(a < INFINITY, parts.exponent, a);
  exponent = f32x4_select(a == 0, f32x4_splat(-INFINITY), exponent);
  f32x4 result = f32x4_from_f64x2(
      f64x2_pow_of_parts(f64x2_from_low(parts.m), f64x2_from_low(exponent), f64x2_from_low(y)),
      f64x2_pow_of_parts(f64x2_from_high(parts.m), f64x2_from_high(exponent), f64x2_from_high(y)));
  return f32x4_pow_of_magnitude(result, x, y);
}

// A number to about 65 bits, as the sum of a head of 26 bits and a small tail.
typedef struct df_long_f64x2 {
  f64x2 head, tail;
} df_long_f64x2;

// 1.5 log(x), for a positive and finite x. That is 3 atanh(s) = 3 s + s^3 + ..., and those first
// two terms are exact for the first 17 bits of s.
DF_INLINE df_long_f64x2 df_long_log(f64x2 x) {
  f64x2_log_parts parts = f64x2_log_split(x);
  f64x2 f = parts.m - 1, inverse = 1 / (parts.m + 1), s = f * inverse;
  f64x2 high = f64x2_head(s, 17), f_high = f64x2_head(f, 26);
  f64x2 low = (f - 2 * high - high * f_high - high * (f - f_high)) * inverse;
  s = high + low;
  f64x2 z = s * s, cube = high * high * high;
  f64x2 series =
      DF_POLY7(z, 0.6000000000000004, 0.4285714285700776, 0.3333333340665351, 0.27272712371316815,
               0.23078362194693047, 0.19928936152790028, 0.19370426508273383);
  f64x2 rest = s * z * z * series +
               (low * (3 + z + high * (s + high)) + parts.exponent * 0x1.6e6d035dab1adp-41);
  f64x2 whole = parts.exponent * 0x1.0a2b23f3bap0;
  f64x2 head = f64x2_head(whole + 3 * high + cube + rest, 26);
  return (df_long_f64x2){head, whole - head + 3 * high + cube + rest};
}

// 2 ULP. The error grows with the logarithm of the result, so that powers of 2, and powers of
// integers up to 2^53, are exact.
DF_INLINE f64x2 f64x2_pow(f64x2 x, f64x2 y) {
  f64x2 a = f64x2_abs(x);
  df_long_f64x2 log = df_long_log(a);
  // Any larger exponent gives 0, 1 or infinity too.
  f64x2 bounded = f64x2_clamp(y, -0x1p64, 0x1p64);
  f64x2 factor = bounded * (2.0 / 3), factor_head = f64x2_head(factor, 26);
  f64x2 head = factor_head * log.head;
  f64x2 tail = (bounded - 1.5 * factor_head) * (2.0 / 3) * log.head + factor * log.tail;
  // The logarithms of zero, infinity and NaN are -infinity, infinity and NaN.
  head = f64x2_select((i64x2)((a > 0) & (a < INFINITY)), head, y * (a - 1) * INFINITY);
  tail = (f64x2)((i64x2)(f64x2_abs(head) < 750) & (i64x2)tail);
  head = f64x2_clamp(head, -750, 750);

  // e^(head + tail), with the first terms of its series summed exactly.
  f64x2 rounded = head * 1.4426950408889634 + 0x1.8p52, n = rounded - 0x1.8p52;
  head -= n * 0x1.62e42fefa4p-1;
  tail += n * 0x1.8432a1b0e2634p-43;
  f64x2 sum = 1 + head;
  f64x2 result = sum + (1 - sum + head + tail + f64x2_exp_tail(head + tail));
  return f64x2_pow_of_magnitude(f64x2_scale(result, (u64x2)rounded), x, y);
}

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
