// The WGSL functions that formulas of several ops, and the GPU's kernels, call.
#include "ops/elementwise/define.h"

// As a constant expression, a value that is not finite would be an error.
DF_WGSL_FUNCTION("from_bits", "fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }");
DF_WGSL_FUNCTION("infinity", "fn infinity() -> f32 { return from_bits(0x7f800000u); }");
DF_WGSL_FUNCTION("magnitude_bits",
                 "fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }");
DF_WGSL_FUNCTION("is_nan", "fn is_nan(x: f32) -> bool { return magnitude_bits(x) > 0x7f800000; }");
DF_WGSL_FUNCTION("is_finite",
                 "fn is_finite(x: f32) -> bool { return magnitude_bits(x) < 0x7f800000; }");
DF_WGSL_FUNCTION("copy_sign",
                 "fn copy_sign(x: f32, y: f32) -> f32 {\n"
                 "return from_bits(magnitude_bits(x) | (bitcast<u32>(y) & 0x80000000));\n"
                 "}");
DF_WGSL_FUNCTION("f32_tanh", "fn f32_tanh(x: f32) -> f32 { return tanh(clamp(x, -10, 10)); }");
DF_WGSL_FUNCTION("f32_erf",
                 "fn f32_erf(x: f32) -> f32 {\n"
                 "let a = clamp(x, -5, 5);\n"
                 "let z = a * a;\n"
                 "let p = 1.12837923 + z * (0.189878732 + z * (0.0526791997 + z * (0.00374280405 + "
                 "z * (0.000284338312 + z * 2.05388915e-06))));\n"
                 "let q = 1 + z * (0.50160861 + z * (0.11389105 + z * (0.0149239358 + z * "
                 "(0.00115692313 + z * 3.81022874e-05))));\n"
                 "return clamp(a * (p / q), -1, 1);\n"
                 "}");
DF_WGSL_FUNCTION("saturate_long",
                 "fn saturate_long(x: vec2u) -> i32 {\n"
                 "let low = bitcast<i32>(x[0]);\n"
                 "let high = bitcast<i32>(x[1]);\n"
                 "return select(0x7fffffff ^ (high >> 31), low, high == (low >> 31));\n"
                 "}");
DF_WGSL_FUNCTION(
    "i64_add",
    "fn i64_add(x: vec2u, y: vec2u) -> vec2u { return x + y + vec2(0, u32(x[0] > ~y[0])); }");
DF_WGSL_FUNCTION(
    "i64_sub",
    "fn i64_sub(x: vec2u, y: vec2u) -> vec2u { return x - y - vec2(0, u32(x[0] < y[0])); }");
DF_WGSL_FUNCTION("i64_less",
                 "fn i64_less(x: vec2u, y: vec2u) -> bool {\n"
                 "return select((i32(x[1]) < i32(y[1])), (x[0] < y[0]), x[1] == y[1]);\n"
                 "}");
DF_WGSL_FUNCTION("wide_product",
                 "fn wide_product(x: u32, y: u32) -> vec2u {\n"
                 "let first = (x >> 16) * (y & 0xffff) + (((x & 0xffff) * (y & 0xffff)) >> 16);\n"
                 "let second = (x & 0xffff) * (y >> 16) + (first & 0xffff);\n"
                 "return vec2(x * y, (x >> 16) * (y >> 16) + (first >> 16) + (second >> 16));\n"
                 "}");
DF_WGSL_FUNCTION("i64_mul",
                 "fn i64_mul(x: vec2u, y: vec2u) -> vec2u {\n"
                 "return wide_product(x[0], y[0]) + vec2(0, x[0] * y[1] + x[1] * y[0]);\n"
                 "}");
