// Rounding a float32 to the nearest float16 or bfloat16, with ties to even. A model that computes
// in those holds them as float32, and rounds after each op. Gradients pass through unrounded.
#include "ops/elementwise/define.h"

// Adding 2^13 times a number's power of two leaves it 11 bits. Below 2^-14 the spacing is fixed.
DF_INLINE f32x4 round_to_float16(f32x4 x) {
  f32x4 size = f32x4_abs(x);
  f32x4 power = (f32x4)((i32x4)f32x4_clamp(size, 0x1p-14F, 0x1p15F) & 0x7f800000);
  f32x4 shift = power * 0x1p13F;
  f32x4 rounded = f32x4_select(size >= 65520, f32x4_splat(INFINITY), size + shift - shift);
  return f32x4_copysign(rounded, x);
}

DF_INLINE f32x4 round_to_bfloat16(f32x4 x) {
  u32x4 bits = (u32x4)x;
  u32x4 rounded = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
  return f32x4_select(f32x4_abs(x) <= INFINITY, (f32x4)rounded, f32x4_splat(NAN));
}

#define ONLY_FLOAT32(X, ...) X(DF_FLOAT32, f32x4, __VA_ARGS__)

DF_FORMULA(float16, DF_UNARY, ONLY_FLOAT32, round_to_float16(x));
DF_WGSL("_RoundToFloat16", WGSL_FLOAT,
        "let bits = magnitude_bits(x);\n"
        "let many = from_bits((bits + 0xfff + ((bits >> 13) & 1)) & 0xffffe000);\n"
        "let few = round(abs(x) * 0x1p24f) * 0x1p-24f;\n"
        "let size = select(select(many, few, bits < 0x38800000), infinity(), bits >= 0x477ff000);\n"
        "return keep_nan(x, copy_sign(size, x));");
const df_op df_op_round_to_float16 = {
    .name = "_RoundToFloat16",
    DF_UNARY_OP(float16, DF_ONLY(DF_FLOAT32)),
    .grad = df_identity_grad,
};

DF_FORMULA(bfloat16, DF_UNARY, ONLY_FLOAT32, round_to_bfloat16(x));
DF_WGSL("_RoundToBfloat16", WGSL_FLOAT,
        "let bits = bitcast<u32>(x);\n"
        "return keep_nan(x, from_bits((bits + 0x7fff + ((bits >> 16) & 1)) & 0xffff0000));");
const df_op df_op_round_to_bfloat16 = {
    .name = "_RoundToBfloat16",
    DF_UNARY_OP(bfloat16, DF_ONLY(DF_FLOAT32)),
    .grad = df_identity_grad,
};
