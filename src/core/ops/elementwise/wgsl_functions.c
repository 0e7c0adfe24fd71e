// The WGSL functions that formulas of several ops, and the GPU's kernels, call.
#include "ops/elementwise/define.h"

// As a constant expression, a value that is not finite would be an error.
DF_WGSL_FUNCTION("from_bits", "fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }");
DF_WGSL_FUNCTION("infinity", "fn infinity() -> f32 { return from_bits(0x7f800000u); }");
DF_WGSL_FUNCTION(
    "is_nan", "fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffff) > 0x7f800000; }");

DF_WGSL_FUNCTION("saturate_long",
                 "fn saturate_long(x: vec2u) -> i32 {\n"
                 "let low = bitcast<i32>(x[0]);\n"
                 "let high = bitcast<i32>(x[1]);\n"
                 "return select(0x7fffffff ^ (high >> 31), low, high == (low >> 31));\n"
                 "}");
