// Ops on the bits of integers.
#include "ops/elementwise/define.h"

#define INTEGERS (DF_INDICES | DF_ONLY(DF_UINT8))
#define EACH_INTEGER(X, ...) \
  X(DF_INT32, i32x4, __VA_ARGS__) X(DF_INT64, i64x2, __VA_ARGS__) X(DF_UINT8, i32x4, __VA_ARGS__)

DF_FORMULA(bitwise_and, DF_BINARY, EACH_INTEGER, x &y);
DF_WGSL("BitwiseAnd", WGSL_INT | WGSL_LONG, "x & y");
const df_op df_op_bitwise_and = {
    .name = "BitwiseAnd",
    .label = "bitwiseAnd",
    DF_BINARY_OP(bitwise_and, INTEGERS),
};

DF_FORMULA(bitwise_or, DF_BINARY, EACH_INTEGER, x | y);
DF_WGSL("BitwiseOr", WGSL_INT | WGSL_LONG, "x | y");
const df_op df_op_bitwise_or = {
    .name = "BitwiseOr",
    .label = "bitwiseOr",
    DF_BINARY_OP(bitwise_or, INTEGERS),
};

DF_FORMULA(bitwise_xor, DF_BINARY, EACH_INTEGER, x ^ y);
DF_WGSL("BitwiseXor", WGSL_INT | WGSL_LONG, "x ^ y");
const df_op df_op_bitwise_xor = {
    .name = "BitwiseXor",
    .label = "bitwiseXor",
    DF_BINARY_OP(bitwise_xor, INTEGERS),
};

// As in TensorFlow, a count is held between 0 and one less than the dtype's width. A shift to the
// left is of unsigned lanes, where C lets bits fall off.
#define COUNT(V, width) V##_minimum(V##_maximum(y, V##_splat(0)), V##_splat((width)-1))
#define EACH_SHIFT(X) \
  X(DF_INT32, i32x4, u32x4, 32) X(DF_INT64, i64x2, u64x2, 64) X(DF_UINT8, i32x4, u32x4, 8)
#define DEFINE_SHIFTS(T, V, U, width)                                                    \
  DF_DEFINE_VARIANT(left_shift_##T, V, (U)x << (U)COUNT(V, width), T, T, DF_NO_DTYPE, T) \
  DF_DEFINE_VARIANT(right_shift_##T, V, x >> COUNT(V, width), T, T, DF_NO_DTYPE, T)
#define SHIFT_FORMULA(name)                      \
  static const df_elementwise name##_formula = { \
      .variants =                                \
          (const df_variant[]){EACH_INTEGER(DF_VARIANT_FOR_DTYPE, name, DF_BINARY){.loop = NULL}}}

EACH_SHIFT(DEFINE_SHIFTS)

SHIFT_FORMULA(left_shift);
DF_WGSL("LeftShift", WGSL_INT, "x << u32(clamp(y, 0, 31))");
const df_op df_op_left_shift = {
    .name = "LeftShift",
    .label = "leftShift",
    DF_BINARY_OP(left_shift, INTEGERS),
};

SHIFT_FORMULA(right_shift);
DF_WGSL("RightShift", WGSL_INT, "x >> u32(clamp(y, 0, 31))");
const df_op df_op_right_shift = {
    .name = "RightShift",
    .label = "rightShift",
    DF_BINARY_OP(right_shift, INTEGERS),
};
