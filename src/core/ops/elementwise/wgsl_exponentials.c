// Exponentials, logarithms and powers in WGSL, with the polynomials of kernels/vector_generic.h.
// WGSL's own are too loose: exp may be off by 3 + 2 |x| ULP, log by 2^-21 where it is near zero,
// and the rest inherit that, with no promise for NaN or infinity. A compiler may also reassociate,
// so nothing here recovers a rounding error by subtraction where losing it would be worse than
// that.
#include "ops/elementwise/define.h"

// e^r - 1 for |r| <= ln 2 / 2.
DF_WGSL_FUNCTION("expm1_reduced",
                 "fn expm1_reduced(r: f32) -> f32 {\n"
                 "let c = vec4f(0.49999997, 0.166665435, 0.0416672006, 0.00836653821);\n"
                 "return fma(r * r, horner(r, c, 0.00138825178), r);\n"
                 "}");

// e^x 2^shift.
DF_WGSL_FUNCTION("scaled_exp",
                 "fn scaled_exp(x: f32, shift: i32) -> f32 {\n"
                 "let held = clamp(x, -105, 90);\n"
                 "let n = round(held * 1.44269504);\n"
                 "let r = fma(n, -0x1.7f7d1cp-20f, fma(n, -0x1.62e4p-1f, held));\n"
                 "return keep_nan(x, f32_scale(1 + expm1_reduced(r), i32(n) + shift));\n"
                 "}");

DF_WGSL_FUNCTION("f32_exp", "fn f32_exp(x: f32) -> f32 { return scaled_exp(x, 0); }");

DF_WGSL_FUNCTION("f32_expm1",
                 "fn f32_expm1(x: f32) -> f32 {\n"
                 "return select(f32_exp(x) - 1, expm1_reduced(x), abs(x) < 0.3465);\n"
                 "}");

DF_WGSL_FUNCTION("f32_sinh",
                 "fn f32_sinh(x: f32) -> f32 {\n"
                 "let z = x * x;\n"
                 "let tail = 0.166667163 + z * (0.00833028369 + z * 0.000203721938);\n"
                 "let e = scaled_exp(abs(x), -1);\n"
                 "return select(copy_sign(e - 0.25 / e, x), x + x * z * tail, z < 1);\n"
                 "}");

DF_WGSL_FUNCTION("f32_tanh",
                 "fn f32_tanh(x: f32) -> f32 {\n"
                 "let held = clamp(x, -12, 12);\n"
                 "let z = held * held;\n"
                 "let p = vec4f(1, 0.133826837, 0.00349745271, 2.06357417e-5);\n"
                 "let q = vec4f(1, 0.467160046, 0.0258843414, 0.000328850932);\n"
                 "let ratio = horner(z, p, 1.33841818e-8) / horner(z, q, 7.79020354e-7);\n"
                 "return keep_nan(x, clamp(held * ratio, -1, 1));\n"
                 "}");

DF_WGSL_FUNCTION("f32_erf",
                 "fn f32_erf(x: f32) -> f32 {\n"
                 "let held = clamp(x, -5, 5);\n"
                 "let z = held * held;\n"
                 "let p = vec4f(1.12837923, 0.189878732, 0.0526791997, 0.00374280405);\n"
                 "let q = vec4f(1, 0.50160861, 0.11389105, 0.0149239358);\n"
                 "let above = horner(z, p, 0.000284338312 + z * 2.05388915e-6);\n"
                 "let below = horner(z, q, 0.00115692313 + z * 3.81022874e-5);\n"
                 "return keep_nan(x, clamp(held * (above / below), -1, 1));\n"
                 "}");

DF_WGSL_FUNCTION("f32_erfc",
                 "fn f32_erfc(x: f32) -> f32 {\n"
                 "let a = min(abs(x), 10.1);\n"
                 "let p = vec4f(1, 1.23645604, 0.729453921, 0.228151456);\n"
                 "let q = vec4f(1, 2.36483574, 2.39787745, 1.32133579);\n"
                 "let below = horner(a, q, 0.404414862 + a * 0.0577008761);\n"
                 "let head = f32_head(a);\n"
                 "let e = f32_exp(-head * head) * (1 + expm1_reduced((head - a) * (head + a)));\n"
                 "let result = e * (horner(a, p, 0.0325546339) / below);\n"
                 "return keep_nan(x, select(result, 2 - result, x < 0));\n"
                 "}");

// (m, n) with |x| = m 2^n and sqrt(1/2) <= m < sqrt(2), for a finite x that is not zero.
DF_WGSL_FUNCTION("log_split",
                 "fn log_split(x: f32) -> vec2f {\n"
                 "let bits = bitcast<i32>(f32(f32_significand(x)));\n"
                 "let n = (bits - 0x3f3504f3) >> 23;\n"
                 "let m = bitcast<f32>(bits - (n << 23));\n"
                 "return vec2(m, f32(n + i32(f32_exponent(x)) - 150));\n"
                 "}");

// log(1 + f) where 1 + f is such an m.
DF_WGSL_FUNCTION("log1p_reduced",
                 "fn log1p_reduced(f: f32) -> f32 {\n"
                 "let s = f / (f + 2);\n"
                 "let z = s * s;\n"
                 "let tail = z * (0.666667759 + z * (0.399775267 + z * 0.298721522));\n"
                 "return fma(s, tail - f, f);\n"
                 "}");

DF_WGSL_FUNCTION("f32_log",
                 "fn f32_log(x: f32) -> f32 {\n"
                 "let parts = log_split(x);\n"
                 "let result = fma(parts[1], 0.693147181, log1p_reduced(parts[0] - 1));\n"
                 "let if_positive = select(x, result, is_finite(x));\n"
                 "let unless_zero = select(if_positive, quiet_nan(), has_sign(x));\n"
                 "return select(unless_zero, -infinity(), magnitude_bits(x) == 0);\n"
                 "}");

DF_WGSL_FUNCTION("f32_log1p",
                 "fn f32_log1p(x: f32) -> f32 {\n"
                 "return select(f32_log(1 + x), log1p_reduced(x), abs(x - 0.06) < 0.35);\n"
                 "}");

// log(1 + x + excess). Where squaring x for the excess may have overflowed, the excess is x.
DF_WGSL_FUNCTION("log1p_with_excess",
                 "fn log1p_with_excess(x: f32, excess: f32) -> f32 {\n"
                 "let is_huge = x > 0x1p32f;\n"
                 "let result = f32_log1p(select(x + excess, x, is_huge));\n"
                 "return result + select(0f, 0.693147181, is_huge);\n"
                 "}");

// log2 |x| as a head of 12 bits and a tail, since a power magnifies its error. It is n plus
// 2 / ln 2 times atanh(s) = s + s^3 / 3 + ..., whose first term is exact for the head of s.
DF_WGSL_FUNCTION("long_log2",
                 "fn long_log2(x: f32) -> vec2f {\n"
                 "let parts = log_split(x);\n"
                 "let f = parts[0] - 1;\n"
                 "let s = f / (f + 2);\n"
                 "let high = f32_head(s);\n"
                 "let left = fma(-high, f32_head(f), fma(-high, 2, f));\n"
                 "let low = fma(-high, f - f32_head(f), left) / (f + 2);\n"
                 "let z = s * s;\n"
                 "let series = horner(z, 1 / vec4f(3, 5, 7, 9), 1f / 11);\n"
                 "let rest = low + (high + low) * z * series;\n"
                 "let small = rest * 2.88539008 + high * 0.000624456778;\n"
                 "let head = f32_head(parts[1] + high * 0x1.714p1f + small);\n"
                 "return vec2(head, fma(high, 0x1.714p1f, parts[1] - head) + small);\n"
                 "}");

// |x|^y, where neither is NaN and y is not zero. A power that float32 can hold is exact if y is
// whole, by multiplying.
DF_WGSL_FUNCTION("pow_of_magnitude",
                 "fn pow_of_magnitude(x: f32, y: f32) -> f32 {\n"
                 "if (magnitude_bits(x) == 0 || !is_finite(x)) {\n"
                 "return select(0f, infinity(), is_finite(x) == has_sign(y));\n"
                 "}\n"
                 "let digits = max(23 - countTrailingZeros(f32_significand(x)), 1);\n"
                 "if (y > 0 && y == floor(y) && y * f32(digits) < 24) {\n"
                 "var power = 1f;\n"
                 "for (var n = i32(y); n > 0; n--) { power *= abs(x); }\n"
                 "return power;\n"
                 "}\n"
                 "let logarithm = long_log2(x);\n"
                 "let held = clamp(y, -0x1p40f, 0x1p40f);\n"
                 "let high = f32_head(held);\n"
                 "let low = (held - high) * logarithm[0] + held * logarithm[1];\n"
                 "let n = round(high * logarithm[0] + low);\n"
                 "if (abs(n) > 200) { return select(0f, infinity(), n > 0); }\n"
                 "let r = (fma(high, logarithm[0], -n) + low) * 0.693147181;\n"
                 "return f32_scale(1 + expm1_reduced(r), i32(n));\n"
                 "}");

DF_WGSL_FUNCTION("f32_pow",
                 "fn f32_pow(x: f32, y: f32) -> f32 {\n"
                 "if (magnitude_bits(y) == 0 || bitcast<u32>(x) == 0x3f800000) { return 1; }\n"
                 "if (is_nan(x) || is_nan(y)) { return quiet_nan(); }\n"
                 "let is_whole = y == floor(y);\n"
                 "if (!is_whole && x < 0 && is_finite(x)) { return quiet_nan(); }\n"
                 "let size = pow_of_magnitude(x, y);\n"
                 "let is_odd = is_whole && y * 0.5 != floor(y * 0.5);\n"
                 "return select(size, copy_sign(size, x), is_odd);\n"
                 "}");
