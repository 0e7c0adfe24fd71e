// The WGSL functions that formulas of several ops, and the GPU's kernels, call: on the bits of a
// float, which a compiler that assumes finite numbers leaves alone, and on int64.
#include "ops/elementwise/define.h"

// As a constant expression, a value that is not finite would be an error.
DF_WGSL_FUNCTION("from_bits", "fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }");

DF_WGSL_FUNCTION("infinity", "fn infinity() -> f32 { return from_bits(0x7f800000u); }");

DF_WGSL_FUNCTION("quiet_nan", "fn quiet_nan() -> f32 { return from_bits(0x7fc00000u); }");

DF_WGSL_FUNCTION("magnitude_bits",
                 "fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }");

DF_WGSL_FUNCTION("is_nan", "fn is_nan(x: f32) -> bool { return magnitude_bits(x) > 0x7f800000; }");

DF_WGSL_FUNCTION("is_finite",
                 "fn is_finite(x: f32) -> bool { return magnitude_bits(x) < 0x7f800000; }");

DF_WGSL_FUNCTION("has_sign", "fn has_sign(x: f32) -> bool { return bitcast<i32>(x) < 0; }");

// The result, unless x is NaN. WGSL's min, max and clamp drop a NaN.
DF_WGSL_FUNCTION("keep_nan",
                 "fn keep_nan(x: f32, result: f32) -> f32 {\n"
                 "return select(result, x, is_nan(x));\n"
                 "}");

DF_WGSL_FUNCTION("copy_sign",
                 "fn copy_sign(x: f32, y: f32) -> f32 {\n"
                 "return from_bits(magnitude_bits(x) | (bitcast<u32>(y) & 0x80000000));\n"
                 "}");

// A finite |x| is its significand times 2^(exponent - 150).
DF_WGSL_FUNCTION("f32_exponent",
                 "fn f32_exponent(x: f32) -> u32 { return max(magnitude_bits(x) >> 23, 1); }");

DF_WGSL_FUNCTION("f32_significand",
                 "fn f32_significand(x: f32) -> u32 {\n"
                 "return magnitude_bits(x) - ((f32_exponent(x) - 1) << 23);\n"
                 "}");

// The first 12 bits of x. A product of two such is exact.
DF_WGSL_FUNCTION("f32_head",
                 "fn f32_head(x: f32) -> f32 { return from_bits(bitcast<u32>(x) & 0xfffff000); }");

// x 2^n for a positive, normal x. What would be subnormal is zero.
DF_WGSL_FUNCTION("f32_scale",
                 "fn f32_scale(x: f32, n: i32) -> f32 {\n"
                 "let exponent = (bitcast<i32>(x) >> 23) + n;\n"
                 "let bits = bitcast<u32>(x) + (u32(n) << 23);\n"
                 "let unless_tiny = select(bits, 0x7f800000, exponent > 254);\n"
                 "return from_bits(select(unless_tiny, 0, exponent < 1));\n"
                 "}");

// c[0] + c[1] z + c[2] z^2 + c[3] z^3 + rest z^4.
DF_WGSL_FUNCTION("horner",
                 "fn horner(z: f32, c: vec4f, rest: f32) -> f32 {\n"
                 "return c[0] + z * (c[1] + z * (c[2] + z * (c[3] + z * rest)));\n"
                 "}");

// A device's quotient may be off by 2.5 ULP, which would make floor(21 / 7) 2, and is promised only
// for divisors up to 2^126. The remainder, which is exact in integers, corrects it.
DF_WGSL_FUNCTION("f32_div",
                 "fn f32_div(x: f32, y: f32) -> f32 {\n"
                 "let scale = select(1f, 0.25f, magnitude_bits(y) > 0x7e800000);\n"
                 "let q = (x * scale) / (y * scale);\n"
                 "let bits = bitcast<vec3u>(vec3(x, y, q));\n"
                 "let e = (bits >> vec3(23)) & vec3(255);\n"
                 "let m = (bits & vec3(0x7fffff)) | vec3(0x800000);\n"
                 "let remainder = i32((m[0] << (e[0] + 150 - e[1] - e[2])) - m[2] * m[1]);\n"
                 "let ulp = from_bits(bits[2] & 0xff800000) * 0x1p-23f;\n"
                 "let are_normal = all(e - 1 < vec3(254)) & (e[2] > 48);\n"
                 "return select(q, q + f32(remainder) / f32(m[1]) * ulp, are_normal);\n"
                 "}");

// By long division. WGSL's % is x - y * trunc(x / y), which is not exact.
DF_WGSL_FUNCTION("f32_floor_mod",
                 "fn f32_floor_mod(x: f32, y: f32) -> f32 {\n"
                 "if (!is_finite(x) || is_nan(y) || magnitude_bits(y) == 0) {\n"
                 "return quiet_nan();\n"
                 "}\n"
                 "let is_opposed = has_sign(x) != has_sign(y);\n"
                 "if (magnitude_bits(x) < magnitude_bits(y)) {\n"
                 "return select(x, x + y, is_opposed && x != 0);\n"
                 "}\n"
                 "let divisor = f32_significand(y);\n"
                 "var r = f32_significand(x) % divisor;\n"
                 "for (var n = i32(f32_exponent(x) - f32_exponent(y)); n > 0; n -= 8) {\n"
                 "r = (r << u32(min(n, 8))) % divisor;\n"
                 "}\n"
                 "let units = select(r, divisor - r, is_opposed);\n"
                 "let size = f32_scale(f32(units), i32(f32_exponent(y)) - 150);\n"
                 "return copy_sign(select(size, 0f, r == 0), y);\n"
                 "}");

// An int64 is a vec2u, low word first.

DF_WGSL_FUNCTION("saturate_long",
                 "fn saturate_long(x: vec2u) -> i32 {\n"
                 "let low = bitcast<i32>(x[0]);\n"
                 "let high = bitcast<i32>(x[1]);\n"
                 "return select(0x7fffffff ^ (high >> 31), low, high == (low >> 31));\n"
                 "}");

DF_WGSL_FUNCTION("i64_of_i32",
                 "fn i64_of_i32(x: i32) -> vec2u { return vec2u(vec2(x, x >> 31)); }");

DF_WGSL_FUNCTION("i64_add",
                 "fn i64_add(x: vec2u, y: vec2u) -> vec2u {\n"
                 "return x + y + vec2(0, u32(x[0] > ~y[0]));\n"
                 "}");

DF_WGSL_FUNCTION("i64_sub",
                 "fn i64_sub(x: vec2u, y: vec2u) -> vec2u {\n"
                 "return x - y - vec2(0, u32(x[0] < y[0]));\n"
                 "}");

DF_WGSL_FUNCTION("i64_negate_if",
                 "fn i64_negate_if(x: vec2u, condition: bool) -> vec2u {\n"
                 "return select(x, i64_sub(vec2u(), x), condition);\n"
                 "}");

DF_WGSL_FUNCTION("i64_abs",
                 "fn i64_abs(x: vec2u) -> vec2u { return i64_negate_if(x, i32(x[1]) < 0); }");

// The nearest float, with ties to even. WGSL's own conversion may round either way.
DF_WGSL_FUNCTION("f32_of_u64",
                 "fn f32_of_u64(x: vec2u) -> f32 {\n"
                 "let words = select(x, x.yx, x[1] == 0);\n"
                 "let zeros = countLeadingZeros(words[1] | 1);\n"
                 "let top = (words[1] << zeros) | ((words[0] >> 1) >> (31 - zeros));\n"
                 "let breaks_tie = ((words[0] << zeros) | (top & 256)) != 0;\n"
                 "let rounded = (top >> 8) + u32((top & 255) + u32(breaks_tie) > 128);\n"
                 "let exponent = select(167u, 135u, x[1] == 0) - zeros;\n"
                 "return f32(rounded) * from_bits(exponent << 23);\n"
                 "}");

DF_WGSL_FUNCTION("u64_less",
                 "fn u64_less(x: vec2u, y: vec2u) -> bool {\n"
                 "return select(x[1] < y[1], x[0] < y[0], x[1] == y[1]);\n"
                 "}");

DF_WGSL_FUNCTION("i64_less",
                 "fn i64_less(x: vec2u, y: vec2u) -> bool {\n"
                 "return u64_less(x ^ vec2(0, 0x80000000), y ^ vec2(0, 0x80000000));\n"
                 "}");

DF_WGSL_FUNCTION("wide_product",
                 "fn wide_product(x: u32, y: u32) -> vec2u {\n"
                 "let a = vec2(x & 0xffff, x >> 16);\n"
                 "let b = vec2(y & 0xffff, y >> 16);\n"
                 "let first = a[1] * b[0] + ((a[0] * b[0]) >> 16);\n"
                 "let second = a[0] * b[1] + (first & 0xffff);\n"
                 "return vec2(x * y, a[1] * b[1] + (first >> 16) + (second >> 16));\n"
                 "}");

DF_WGSL_FUNCTION("i64_mul",
                 "fn i64_mul(x: vec2u, y: vec2u) -> vec2u {\n"
                 "return wide_product(x[0], y[0]) + vec2(0, x[0] * y[1] + x[1] * y[0]);\n"
                 "}");

// The quotient, then the remainder, for a divisor up to 2^63.
DF_WGSL_FUNCTION("u64_divide",
                 "fn u64_divide(x: vec2u, y: vec2u) -> vec4u {\n"
                 "if ((x[1] | y[1]) == 0) { return vec4(x[0] / y[0], 0, x[0] % y[0], 0); }\n"
                 "var both = vec4(x, 0, 0);\n"
                 "for (var bit = 0; bit < 64; bit++) {\n"
                 "both = (both << vec4(1)) | vec4(0, both.xyz >> vec3(31));\n"
                 "if (!u64_less(both.zw, y)) {\n"
                 "both = vec4(both.x | 1, both.y, i64_sub(both.zw, y));\n"
                 "}\n"
                 "}\n"
                 "return both;\n"
                 "}");

DF_WGSL_FUNCTION("i64_floor_div",
                 "fn i64_floor_div(x: vec2u, y: vec2u) -> vec2u {\n"
                 "let both = u64_divide(i64_abs(x), i64_abs(y));\n"
                 "let is_negative = i32(x[1] ^ y[1]) < 0;\n"
                 "let is_between = is_negative && any(both.zw != vec2u());\n"
                 "return select(i64_negate_if(both.xy, is_negative), ~both.xy, is_between);\n"
                 "}");
