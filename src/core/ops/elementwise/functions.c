// Functions of one tensor: signs, rounding, powers, and the elementary functions.
#include "ops/elementwise/define.h"

DF_FORMULA_WITH_COMPLEX(neg, DF_UNARY, DF_EACH_SIGNED, -lanes_wrapping(x), -x);
DF_WGSL("Neg", WGSL_FLOAT | WGSL_INT, "-x");
DF_WGSL("Neg", WGSL_LONG, "i64_sub(vec2u(), x)");
DF_UNARY_GRAD(neg, df_neg(b, upstream))
const df_op df_op_neg = {
    .name = "Neg",
    .label = "neg",
    DF_UNARY_OP(neg, DF_SIGNED | DF_COMPLEX),
    .grad = neg_grad,
};

DF_FORMULA(abs, DF_UNARY, DF_EACH_SIGNED, lanes_abs(x));
DF_WGSL("Abs", WGSL_FLOAT | WGSL_INT, "abs(x)");
DF_WGSL("Abs", WGSL_LONG, "i64_abs(x)");
DF_UNARY_GRAD(abs, df_mul(b, upstream, df_apply(b, "Sign", x)))
const df_op df_op_abs = {
    .name = "Abs",
    .label = "abs",
    DF_UNARY_OP(abs, DF_SIGNED),
    .grad = abs_grad,
};

// Adding zero keeps NaN, and turns -0 into 0.
DF_FORMULA(sign, DF_UNARY, DF_EACH_SIGNED,
           lanes_select(x > 0, lanes_of(x, 1), lanes_select(x < 0, lanes_of(x, -1), x + 0)));
DF_WGSL("Sign", WGSL_FLOAT, "keep_nan(x, sign(x))");
DF_WGSL("Sign", WGSL_INT, "sign(x)");
const df_op df_op_sign = {
    .name = "Sign",
    .label = "sign",
    DF_UNARY_OP(sign, DF_SIGNED),
    .grad = df_zero_grad,
};

DF_FORMULA(floor, DF_UNARY, DF_EACH_FLOAT, lanes_math(floor, x));
DF_WGSL("Floor", WGSL_FLOAT, "floor(x)");
const df_op df_op_floor = {
    .name = "Floor",
    .label = "floor",
    DF_UNARY_OP(floor, DF_FLOATS),
    .grad = df_zero_grad,
};

DF_FORMULA(ceil, DF_UNARY, DF_EACH_FLOAT, lanes_math(ceil, x));
DF_WGSL("Ceil", WGSL_FLOAT, "ceil(x)");
const df_op df_op_ceil = {
    .name = "Ceil",
    .label = "ceil",
    DF_UNARY_OP(ceil, DF_FLOATS),
    .grad = df_zero_grad,
};

DF_FORMULA(round, DF_UNARY, DF_EACH_SIGNED, lanes_nearest(x));
DF_WGSL("Round", WGSL_FLOAT, "round(x)");
DF_WGSL("Round", WGSL_INT, "x");
const df_op df_op_round = {
    .name = "Round",
    .label = "round",
    DF_UNARY_OP(round, DF_SIGNED),
    .grad = df_zero_grad,
};

DF_FORMULA_WITH_COMPLEX(square, DF_UNARY, DF_EACH_NUMBER, lanes_wrapping(x) * lanes_wrapping(x),
                        c64x2_mul(x, x));
DF_WGSL("Square", WGSL_FLOAT | WGSL_INT, "x * x");
DF_UNARY_GRAD(square, df_chain(b, upstream, df_times(b, 2, x)))
const df_op df_op_square = {
    .name = "Square",
    .label = "square",
    DF_UNARY_OP(square, DF_SUMMABLE),
    .grad = square_grad,
};

DF_FORMULA_WITH_COMPLEX(sqrt, DF_UNARY, DF_EACH_FLOAT, lanes_math(sqrt, x), c64x2_sqrt(x));
DF_WGSL("Sqrt", WGSL_FLOAT, "sqrt(x)");
DF_UNARY_GRAD(sqrt, df_div(b, df_times(b, 0.5, upstream), df_conj(b, y)))
const df_op df_op_sqrt = {
    .name = "Sqrt",
    .label = "sqrt",
    DF_UNARY_OP(sqrt, DF_INEXACT),
    .grad = sqrt_grad,
};

DF_FORMULA(rsqrt, DF_UNARY, DF_EACH_FLOAT, 1 / lanes_math(sqrt, x));
DF_WGSL("Rsqrt", WGSL_FLOAT, "inverseSqrt(x)");
DF_UNARY_GRAD(rsqrt, df_mul(b, upstream, df_mul(b, df_times(b, -0.5, y), df_square(b, y))))
const df_op df_op_rsqrt = {
    .name = "Rsqrt",
    .label = "rsqrt",
    DF_UNARY_OP(rsqrt, DF_FLOATS),
    .grad = rsqrt_grad,
};

DF_FORMULA_WITH_COMPLEX(reciprocal, DF_UNARY, DF_EACH_FLOAT, 1 / x,
                        c64x2_div(c64x2_of_real(f32x4_splat(1)), x));
DF_WGSL("Reciprocal", WGSL_FLOAT, "f32_div(1, x)");
DF_UNARY_GRAD(reciprocal, df_chain(b, upstream, df_neg(b, df_square(b, y))))
const df_op df_op_reciprocal = {
    .name = "Reciprocal",
    .label = "reciprocal",
    DF_UNARY_OP(reciprocal, DF_INEXACT),
    .grad = reciprocal_grad,
};

// 1 - x^2, without cancellation near 1.
static df_value one_minus_square(df_builder *b, df_value x) {
  return df_mul(b, df_one_minus(b, x), df_plus(b, x, 1));
}

// 2 / sqrt(pi) e^(-x^2), times a sign.
static df_value erf_slope(df_builder *b, df_value x, double sign) {
  return df_times(b, sign * 1.1283791670955126, df_apply(b, "Exp", df_neg(b, df_square(b, x))));
}

DF_FORMULA_WITH_COMPLEX(exp, DF_UNARY, DF_EACH_FLOAT, lanes_math(exp, x), c64x2_exp(x));
DF_WGSL("Exp", WGSL_FLOAT, "f32_exp(x)");
DF_UNARY_GRAD(exp, df_chain(b, upstream, y))
const df_op df_op_exp = {
    .name = "Exp",
    .label = "exp",
    DF_UNARY_OP(exp, DF_INEXACT),
    .grad = exp_grad,
};

DF_FORMULA(expm1, DF_UNARY, DF_EACH_FLOAT, lanes_math(expm1, x));
DF_WGSL("Expm1", WGSL_FLOAT, "f32_expm1(x)");
DF_UNARY_GRAD(expm1, df_mul(b, upstream, df_apply(b, "Exp", x)))
const df_op df_op_expm1 = {
    .name = "Expm1",
    .label = "expm1",
    DF_UNARY_OP(expm1, DF_FLOATS),
    .grad = expm1_grad,
};

DF_FORMULA_WITH_COMPLEX(log, DF_UNARY, DF_EACH_FLOAT, lanes_math(log, x), c64x2_log(x));
DF_WGSL("Log", WGSL_FLOAT, "f32_log(x)");
DF_UNARY_GRAD(log, df_div(b, upstream, df_conj(b, x)))
const df_op df_op_log = {
    .name = "Log",
    .label = "log",
    DF_UNARY_OP(log, DF_INEXACT),
    .grad = log_grad,
};

DF_FORMULA(log1p, DF_UNARY, DF_EACH_FLOAT, lanes_math(log1p, x));
DF_WGSL("Log1p", WGSL_FLOAT, "f32_log1p(x)");
DF_UNARY_GRAD(log1p, df_div(b, upstream, df_plus(b, x, 1)))
const df_op df_op_log1p = {
    .name = "Log1p",
    .label = "log1p",
    DF_UNARY_OP(log1p, DF_FLOATS),
    .grad = log1p_grad,
};

DF_FORMULA(sin, DF_UNARY, DF_EACH_FLOAT, lanes_math(sin, x));
DF_WGSL("Sin", WGSL_FLOAT, "angle_sine(angle_split(x), 2 * u32(has_sign(x)))");
DF_UNARY_GRAD(sin, df_mul(b, upstream, df_apply(b, "Cos", x)))
const df_op df_op_sin = {
    .name = "Sin",
    .label = "sin",
    DF_UNARY_OP(sin, DF_FLOATS),
    .grad = sin_grad,
};

DF_FORMULA(cos, DF_UNARY, DF_EACH_FLOAT, lanes_math(cos, x));
DF_WGSL("Cos", WGSL_FLOAT, "angle_sine(angle_split(x), 1)");
DF_UNARY_GRAD(cos, df_mul(b, upstream, df_neg(b, df_apply(b, "Sin", x))))
const df_op df_op_cos = {
    .name = "Cos",
    .label = "cos",
    DF_UNARY_OP(cos, DF_FLOATS),
    .grad = cos_grad,
};

DF_FORMULA(tan, DF_UNARY, DF_EACH_FLOAT, lanes_math(tan, x));
DF_WGSL("Tan", WGSL_FLOAT,
        "let angle = angle_split(x);\n"
        "return angle_sine(angle, 2 * u32(has_sign(x))) / angle_sine(angle, 1);");
DF_UNARY_GRAD(tan, df_mul(b, upstream, df_plus(b, df_square(b, y), 1)))
const df_op df_op_tan = {
    .name = "Tan",
    .label = "tan",
    DF_UNARY_OP(tan, DF_FLOATS),
    .grad = tan_grad,
};

DF_FORMULA(asin, DF_UNARY, DF_EACH_FLOAT, lanes_math(asin, x));
DF_WGSL("Asin", WGSL_FLOAT, "f32_atan2(x, sqrt((1 - x) * (1 + x)))");
DF_UNARY_GRAD(asin, df_div(b, upstream, df_apply(b, "Sqrt", one_minus_square(b, x))))
const df_op df_op_asin = {
    .name = "Asin",
    .label = "asin",
    DF_UNARY_OP(asin, DF_FLOATS),
    .grad = asin_grad,
};

DF_FORMULA(acos, DF_UNARY, DF_EACH_FLOAT, lanes_math(acos, x));
DF_WGSL("Acos", WGSL_FLOAT, "f32_atan2(sqrt((1 - x) * (1 + x)), x)");
DF_UNARY_GRAD(acos, df_neg(b, df_div(b, upstream, df_apply(b, "Sqrt", one_minus_square(b, x)))))
const df_op df_op_acos = {
    .name = "Acos",
    .label = "acos",
    DF_UNARY_OP(acos, DF_FLOATS),
    .grad = acos_grad,
};

DF_FORMULA(atan, DF_UNARY, DF_EACH_FLOAT, lanes_math(atan, x));
DF_WGSL("Atan", WGSL_FLOAT, "f32_atan2(x, 1)");
DF_UNARY_GRAD(atan, df_div(b, upstream, df_plus(b, df_square(b, x), 1)))
const df_op df_op_atan = {
    .name = "Atan",
    .label = "atan",
    DF_UNARY_OP(atan, DF_FLOATS),
    .grad = atan_grad,
};

DF_FORMULA(sinh, DF_UNARY, DF_EACH_FLOAT, lanes_math(sinh, x));
DF_WGSL("Sinh", WGSL_FLOAT, "f32_sinh(x)");
DF_UNARY_GRAD(sinh, df_mul(b, upstream, df_apply(b, "Cosh", x)))
const df_op df_op_sinh = {
    .name = "Sinh",
    .label = "sinh",
    DF_UNARY_OP(sinh, DF_FLOATS),
    .grad = sinh_grad,
};

DF_FORMULA(cosh, DF_UNARY, DF_EACH_FLOAT, lanes_math(cosh, x));
DF_WGSL("Cosh", WGSL_FLOAT,
        "let e = scaled_exp(abs(x), -1);\n"
        "return e + 0.25 / e;");
DF_UNARY_GRAD(cosh, df_mul(b, upstream, df_apply(b, "Sinh", x)))
const df_op df_op_cosh = {
    .name = "Cosh",
    .label = "cosh",
    DF_UNARY_OP(cosh, DF_FLOATS),
    .grad = cosh_grad,
};

DF_FORMULA(asinh, DF_UNARY, DF_EACH_FLOAT, lanes_math(asinh, x));
DF_WGSL("Asinh", WGSL_FLOAT,
        "copy_sign(log1p_with_excess(abs(x), x * x / (1 + sqrt(1 + x * x))), x)");
DF_UNARY_GRAD(asinh, df_div(b, upstream, df_apply(b, "Cosh", y)))
const df_op df_op_asinh = {
    .name = "Asinh",
    .label = "asinh",
    DF_UNARY_OP(asinh, DF_FLOATS),
    .grad = asinh_grad,
};

DF_FORMULA(acosh, DF_UNARY, DF_EACH_FLOAT, lanes_math(acosh, x));
DF_WGSL("Acosh", WGSL_FLOAT,
        "select(log1p_with_excess(x - 1, sqrt((x - 1) * (x + 1))), quiet_nan(), x < 1)");
DF_UNARY_GRAD(acosh, df_div(b, upstream, df_apply(b, "Sinh", y)))
const df_op df_op_acosh = {
    .name = "Acosh",
    .label = "acosh",
    DF_UNARY_OP(acosh, DF_FLOATS),
    .grad = acosh_grad,
};

DF_FORMULA(atanh, DF_UNARY, DF_EACH_FLOAT, lanes_math(atanh, x));
DF_WGSL("Atanh", WGSL_FLOAT, "copy_sign(0.5 * f32_log1p(2 * (abs(x) / (1 - abs(x)))), x)");
DF_UNARY_GRAD(atanh, df_div(b, upstream, one_minus_square(b, x)))
const df_op df_op_atanh = {
    .name = "Atanh",
    .label = "atanh",
    DF_UNARY_OP(atanh, DF_FLOATS),
    .grad = atanh_grad,
};

DF_FORMULA(erf, DF_UNARY, DF_EACH_FLOAT, lanes_math(erf, x));
DF_WGSL("Erf", WGSL_FLOAT, "f32_erf(x)");
DF_UNARY_GRAD(erf, df_mul(b, upstream, erf_slope(b, x, 1)))
const df_op df_op_erf = {
    .name = "Erf",
    .label = "erf",
    DF_UNARY_OP(erf, DF_FLOATS),
    .grad = erf_grad,
};

DF_FORMULA(erfc, DF_UNARY, DF_EACH_FLOAT, lanes_math(erfc, x));
DF_WGSL("Erfc", WGSL_FLOAT, "f32_erfc(x)");
DF_UNARY_GRAD(erfc, df_mul(b, upstream, erf_slope(b, x, -1)))
const df_op df_op_erfc = {
    .name = "Erfc",
    .label = "erfc",
    DF_UNARY_OP(erfc, DF_FLOATS),
    .grad = erfc_grad,
};
