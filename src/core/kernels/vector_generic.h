// The elementary functions that are written once for float32 and float64, under the rules of
// vector_math.h. That includes this file for each of the two, so it has no guard.
//
// V is the vector type, T its element, M its mask and U its bits. F(exp) is f32x4_exp or f64x2_exp,
// and PICK takes the first of its arguments for float32 and the second for float64.
#ifdef PICK

#define V PICK(f32x4, f64x2)
#define T PICK(float, double)
#define M PICK(i32x4, i64x2)
#define U PICK(u32x4, u64x2)
#define F(name) PICK(f32x4_##name, f64x2_##name)
#define FRACTION_BITS PICK(23, 52)
#define BIAS PICK(127U, 1023ULL)
// Adding this to a small number rounds it to an integer, which lands in the sum's low bits.
#define ROUNDER PICK(0x1.8p23f, 0x1.8p52)
// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
#define LN2_HIGH PICK(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN2_LOW PICK(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)

// NaN passes through.
DF_INLINE V F(clamp)(V x, T low, T high) {
  return F(pmin)(F(pmax)(x, F(splat)(low)), F(splat)(high));
}

// Negates the lanes whose top bit is set in `sign`.
DF_INLINE V F(flip_sign)(V x, U sign) { return (V)((U)x ^ (sign & (U)F(splat)(-0.0f))); }

// 2^n, where that is a normal number. Only the low 9 or 12 bits of n count.
DF_INLINE V F(power_of_two)(U n) { return (V)((n << FRACTION_BITS) + (BIAS << FRACTION_BITS)); }

// x 2^n, for twice that range of n. Two steps reach the subnormals and infinity, and round only
// once.
DF_INLINE V F(scale)(V x, U n) {
  U half = (U)((i32x4)n >> 1);
  return x * F(power_of_two)(half) * F(power_of_two)(n - half);
}

// Exponentials.

// x = n ln 2 + r, with |r| <= ln 2 / 2.
typedef struct {
  U n;  // offset by the bits of ROUNDER, whose low 22 are zero
  V r;
} F(exp_parts);

DF_INLINE F(exp_parts) F(exp_split)(V x) {
  V rounded = x * (T)1.4426950408889634 + ROUNDER;
  V n = rounded - ROUNDER;
  return (F(exp_parts)){(U)rounded, x - n * LN2_HIGH - n * LN2_LOW};
}

// e^r - 1 - r for |r| <= ln 2 / 2. The terms are paired, since Horner's one long chain is slower.
DF_INLINE V F(exp_tail)(V r) {
  V z = r * r;
  return z * PICK(DF_POLY3(z, DF_POLY2(r, 0.49999997f, 0.166665435f),
                           DF_POLY2(r, 0.0416672006f, 0.00836653821f), 0.00138825178f),
                  DF_POLY5(z, DF_POLY2(r, 0.5000000000000001, 0.16666666666666669),
                           DF_POLY2(r, 0.04166666666662413, 0.008333333333330062),
                           DF_POLY2(r, 0.0013888888917213717, 0.00019841269863053618),
                           DF_POLY2(r, 2.4801521295954376e-05, 2.7557268459997064e-06),
                           DF_POLY2(r, 2.7620088445409746e-07, 2.510038549551032e-08)));
}

DF_INLINE V F(expm1_reduced)(V r) { return r + F(exp_tail)(r); }

// Beyond these, e^x is zero or infinite.
#define EXP_LOWEST PICK(-105, -746)
#define EXP_HIGHEST PICK(89, 710)

// 1.1 ULP.
DF_INLINE V F(exp)(V x) {
  F(exp_parts) parts = F(exp_split)(F(clamp)(x, EXP_LOWEST, EXP_HIGHEST));
  return F(scale)(1 + F(expm1_reduced)(parts.r), parts.n);
}

// 2 ULP, and 2.5 in float64.
DF_INLINE V F(expm1)(V x) {
  F(exp_parts) parts = F(exp_split)(F(clamp)(x, PICK(-18, -38), EXP_HIGHEST));
  V half_scale = F(power_of_two)(parts.n - 1);  // 2^n itself may overflow
  V result = 2 * (half_scale * F(expm1_reduced)(parts.r) + (half_scale - 0.5f));
  return F(select)((M)(F(abs)(x) < PICK(0x1p-25f, 0x1p-54)), x, result);
}

// 1 / (1 + e^-x). 3 ULP.
DF_INLINE V F(sigmoid)(V x) {
  F(exp_parts) parts = F(exp_split)(F(pmax)(-F(abs)(x), F(splat)(EXP_LOWEST)));
  V e = (1 + F(expm1_reduced)(parts.r)) * F(power_of_two)(parts.n + 64) * 0x1p-64f;
  return F(select)((M)(x < 0), e, F(splat)(1)) / (1 + e);
}

// e^|x| / 2, which is finite a little longer than e^|x|.
DF_INLINE V F(half_exp_abs)(V x) {
  F(exp_parts) parts = F(exp_split)(F(pmin)(F(abs)(x), F(splat)(EXP_HIGHEST + 1)));
  return F(scale)(1 + F(expm1_reduced)(parts.r), parts.n - 1);
}

// 2 ULP.
DF_INLINE V F(cosh)(V x) {
  V half = F(half_exp_abs)(x);
  return half + 0.25f / half;
}

// 2 ULP.
DF_INLINE V F(sinh)(V x) {
  V z = x * x;
  V tail = PICK(DF_POLY3(z, 0.166667163f, 0.00833028369f, 0.000203721938f),
                DF_POLY7(z, 0.16666666666666666, 0.008333333333333299, 0.00019841269841324198,
                         2.7557319191381816e-06, 2.5052117695907823e-08, 1.6057679623801638e-10,
                         7.746178593018827e-13));
  V half = F(half_exp_abs)(x);
  return F(copysign)(F(select)((M)(z < 1), x + x * z * tail, half - 0.25f / half), x);
}

// Logarithms.

// x = m 2^exponent, with sqrt(1/2) <= m < sqrt(2), for a positive and finite x.
typedef struct {
  V m;
  V exponent;
} F(log_parts);

DF_INLINE F(log_parts) F(log_split)(V x) {
  M subnormal = (M)(x < PICK(FLT_MIN, DBL_MIN));
  U bits = (U)F(select)(subnormal, x * PICK(0x1p23f, 0x1p52), x);
  // Only 32-bit lanes have a quick signed shift and conversion, and an exponent lies in the upper
  // half of a float64.
  i32x4 exponent = (i32x4)(bits - (U)F(splat)((T)0.7071067811865476)) >> FRACTION_BITS % 32;
  V m = (V)(bits - (PICK((U)exponent, (U)exponent >> 32) << FRACTION_BITS));
  exponent -= (i32x4)subnormal & FRACTION_BITS;
  return (F(log_parts)){m, PICK(f32x4_from_i32x4(exponent), f64x2_from_odd_lanes(exponent))};
}

// log(x) + correction, where the correction is too small to survive being added last.
DF_INLINE V F(log_plus)(V x, V correction) {
  F(log_parts) parts = F(log_split)(x);
  // log(1 + f) = 2 atanh(s) = 2 s + s tail; and 2 s = f - s f keeps the leading term exact.
  V f = parts.m - 1;
  V s = f / (parts.m + 1);
  V z = s * s;
  V tail = z * PICK(DF_POLY3(z, 0.666667759f, 0.399775267f, 0.298721522f),
                    DF_POLY7(z, 0.666666666666667, 0.39999999999899444, 0.2857142862600327,
                             0.22222211130259878, 0.18182889455674947, 0.1533171061821077,
                             0.14616585424888626));
  V small = s * (tail - f) + (parts.exponent * LN2_LOW + correction);
  V result = parts.exponent * LN2_HIGH + (f + small);

  V special = F(select)((M)(x == 0), F(splat)(-INFINITY), x);
  special = F(select)((M)(x < 0), F(splat)(NAN), special);
  return F(select)((M)((x > 0) & (x < INFINITY)), result, special);
}

// 1 ULP.
DF_INLINE V F(log)(V x) { return F(log_plus)(x, F(splat)(-0.0f)); }

// 1 ULP.
DF_INLINE V F(log1p)(V x) {
  V sum = 1 + x;
  V rounding_error = x - (sum - 1);
  return F(select)((M)(sum == 1), x, F(log_plus)(sum, rounding_error / sum));
}

// log(1 + x + excess). Where x is so large that squaring it for the excess may have overflowed,
// the excess is taken to be x.
DF_INLINE V F(log1p_with_excess)(V x, V excess) {
  M huge = (M)(x > PICK(0x1p32f, 0x1p64));
  return F(log1p)(F(select)(huge, x, x + excess)) + (V)(huge & (M)F(splat)((T)0.6931471805599453));
}

// 3 ULP.
DF_INLINE V F(asinh)(V x) {
  V z = x * x;
  return F(copysign)(F(log1p_with_excess)(F(abs)(x), z / (1 + F(sqrt)(1 + z))), x);
}

// 3 ULP.
DF_INLINE V F(acosh)(V x) {
  V result = F(log1p_with_excess)(x - 1, F(sqrt)((x - 1) * (x + 1)));
  return F(select)((M)(x < 1), F(splat)(NAN), result);
}

// 3 ULP.
DF_INLINE V F(atanh)(V x) {
  V a = F(abs)(x);
  return F(copysign)(0.5f * F(log1p)(2 * (a / (1 - a))), x);
}

// Powers.

// x^y, from |x|^y.
DF_INLINE V F(pow_of_magnitude)(V result, V x, V y) {
  M whole = (M)(F(trunc)(y) == y);
  M odd = whole & (M)(F(trunc)(0.5f * y) != 0.5f * y);
  result = F(select)(odd, F(copysign)(result, x), result);
  result = F(select)((M)((x < 0) & (x > -INFINITY)) & ~whole, F(splat)(NAN), result);
  M one = (M)((y == 0) | (x == 1) | ((x == -1) & (F(abs)(y) == INFINITY)));
  return F(select)(one, F(splat)(1), result);
}

// x^(halves / 2), for a count that df_halves_in has given. All the factors lie on one side of 1, so
// none overflows or vanishes unless the result does. passes/simplify.c takes the same steps.
// 2 |y| + 0.5 ULP, and |y| + 0.5 for a positive exponent y.
DF_INLINE V F(pow_by_roots)(V x, int halves) {
  // A root of -0 or of -infinity is that of its magnitude.
  if (halves & 1) x = F(select)((M)(x == -INFINITY), F(splat)(INFINITY), x + 0);
  if (halves == -1) return 1 / F(sqrt)(x);
  if (halves < 0) x = 1 / x, halves = -halves;
  V power = halves & 1 ? F(sqrt)(x) : F(splat)(1);
  if (halves & 2) power *= x;
  x *= x;
  if (halves & 4) power *= x;
  return halves & 8 ? x * x : power;
}

// Periodic functions and their inverses.

// An angle as quadrant * pi/2 + r, with |r| <= pi/4.
typedef struct {
  U quadrant;  // only the low two bits count
  V r;
} F(angle);

// For x >= 0. pi/2 is subtracted in pieces of 12 or 33 bits, whose products are exact while n is
// below 2^12 or 2^20. Larger angles take a branch, though it changes only their own lanes.
DF_INLINE F(angle) F(angle_split)(V x) {
  V rounded = x * (T)(2 / DF_PI) + ROUNDER;
  V n = rounded - ROUNDER;
  V r = x - n * PICK(0x1.922p0f, 0x1.921fb544p0) - n * PICK(-0x1.2aep-18f, 0x1.0b4611a6p-34) -
        n * PICK(-0x1.deap-31f, 0x1.3198a2ep-69) -
        n * PICK(0x1.184698p-44f, 0x1.b839a252049c1p-104);
  M huge = (M)(x > PICK(6400, 1.6e6));
  if (__builtin_expect(i32x4_any((i32x4)huge), false)) {
    V quarters, exact = F(reduce_huge_angle)(x, &quarters);
    rounded = F(select)(huge, quarters + ROUNDER, rounded);
    r = F(select)(huge, exact, r);
  }
  return (F(angle)){(U)rounded, r};
}

// The sine of the angle, advanced by a number of right angles.
DF_INLINE V F(angle_sine)(F(angle) angle, uint32_t right_angles) {
  V r = angle.r;
  V z = r * r;
  V sine = r + r * z *
                   PICK(DF_POLY3(z, -0.166666538f, 0.00833215099f, -0.000195139539f),
                        DF_POLY6(z, -0.16666666666666666, 0.008333333333330948,
                                 -0.00019841269836756774, 2.7557316101617874e-06,
                                 -2.505113165023518e-08, 1.5918115263265974e-10));
  V cosine =
      PICK(DF_POLY5(z, 1, -0.5f, 0.0416666456f, -0.00138873036f, 2.44316379e-05f),
           DF_POLY8(z, 1, -0.5, 0.041666666666666664, -0.0013888888888887398, 2.480158729876456e-05,
                    -2.7557317271145144e-07, 2.087614614655861e-09, -1.1382623647474604e-11));
  U quadrant = angle.quadrant + right_angles;
  return F(flip_sign)(F(select)((M)((quadrant & 1) == 0), sine, cosine), quadrant << PICK(30, 62));
}

// 2.5 ULP, and 3 in float64.
DF_INLINE V F(sin)(V x) { return F(flip_sign)(F(angle_sine)(F(angle_split)(F(abs)(x)), 0), (U)x); }

// 2.5 ULP, and 3 in float64.
DF_INLINE V F(cos)(V x) { return F(angle_sine)(F(angle_split)(F(abs)(x)), 1); }

// 4.5 ULP, and 5 in float64.
DF_INLINE V F(tan)(V x) {
  F(angle) angle = F(angle_split)(F(abs)(x));
  return F(flip_sign)(F(angle_sine)(angle, 0) / F(angle_sine)(angle, 1), (U)x);
}

// (atan(t) - t) / t^3, where z = t^2 <= 1.
DF_INLINE V F(atan_tail)(V z) {
  __attribute__((unused)) V z7 = z * z * z * (z * z) * (z * z);
  return PICK(
      DF_POLY8(z, -0.333331525f, 0.199937731f, -0.142110556f, 0.106660046f, -0.0755221471f,
               0.0432118624f, -0.0163679291f, 0.00292069232f),
      DF_POLY8(z, -0.3333333333333333, 0.1999999999999753, -0.14285714285384132,
               0.11111111093490827, -0.09090908590891934, 0.07692298971033217, -0.06666564699289104,
               DF_POLY7(z, 0.05881506877793656, -0.052579733342841106, 0.04737749579527779,
                        -0.04260356632601652, 0.03749486812535247, -0.031277189066996385,
                        0.02369673158004862) +
                   z7 * DF_POLY6(z, -0.015535152475414172, 0.008368931178450159,
                                 -0.0034958859739163076, 0.0010496035084968508,
                                 -0.00019996189377901368, 1.8061954618612138e-05)));
}

// 2.5 ULP.
DF_INLINE V F(atan2)(V y, V x) {
  V height = F(abs)(y);
  V width = F(abs)(x);
  M steep = (M)(height > width);
  V t = F(select)(steep, width, height) / F(select)(steep, height, width);
  // Two zeros lie on the axis, and two infinities on the diagonal.
  t = F(select)((M)(height == width), (V)((M)(height != 0) & (M)F(splat)(1)), t);
  V z = t * t;
  V angle = t + t * z * F(atan_tail)(z);
  angle = F(select)(steep, (T)(DF_PI / 2) - angle, angle);
  angle = F(select)((M)((M)x < 0), (T)DF_PI - angle, angle);
  return F(copysign)(angle, y);
}

// 2.5 ULP.
DF_INLINE V F(atan)(V x) { return F(atan2)(x, F(splat)(1)); }

// 4 ULP.
DF_INLINE V F(asin)(V x) { return F(atan2)(x, F(sqrt)((1 - x) * (1 + x))); }

// 4 ULP.
DF_INLINE V F(acos)(V x) { return F(atan2)(F(sqrt)((1 - x) * (1 + x)), x); }

#undef V
#undef T
#undef M
#undef U
#undef F
#undef FRACTION_BITS
#undef BIAS
#undef ROUNDER
#undef LN2_HIGH
#undef LN2_LOW
#undef EXP_LOWEST
#undef EXP_HIGHEST
#endif
