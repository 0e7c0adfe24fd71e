// Arithmetic on two or more tensors.
#include "ops/elementwise/define.h"
#include "ops/list/sum.h"

DF_FORMULA(add, DF_BINARY, DF_EACH_SUMMABLE, lanes_wrapping(x) + lanes_wrapping(y));
DF_WGSL("AddV2", WGSL_FLOAT | WGSL_INT, "x + y");
DF_WGSL("AddV2", WGSL_LONG, "i64_add(x, y)");
DF_BINARY_GRAD(add, upstream, upstream)
const df_op df_op_add_v2 = {
    .name = "AddV2",
    .label = "add",
    DF_BINARY_OP(add, DF_SUMMABLE),
    .grad = add_grad,
};

static df_status bias_add_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 2, DF_MAX_RANK));
  DF_TRY(df_require_rank(c, 1, 1, 1));
  df_spec spec = *df_in(c, 0);
  if (spec.rank != DF_UNKNOWN &&
      !df_dim_refine(&spec.dims[spec.rank - 1], df_spec_dim(df_in(c, 1), 0))) {
    return df_invalid("the bias %s does not match the last axis of %s", df_spec_text(df_in(c, 1)),
                      df_spec_text(&spec));
  }
  return df_out(c, &spec);
}

DF_WGSL("BiasAdd", WGSL_FLOAT | WGSL_INT, "x + y");
const df_op df_op_bias_add = {
    .name = "BiasAdd",
    .label = "biasAdd",
    .inputs = DF_TWO_ARGS("value", "bias", DF_SUMMABLE),
    .outputs = DF_ONE_ARG("output", DF_SUMMABLE),
    .attrs = DF_ATTRS(DF_ATTR_ONE_OF("data_format", "NHWC")),
    .infer = bias_add_infer,
    DF_RUNS_FORMULA(add),
    .grad = add_grad,
};

static df_status add_n_kernel(df_kernel *k) {
  df_tensor *sum = k->out[0];
  if (sum->spec.dtype == DF_VARIANT) {
    df_status status = df_kernel_give(k, 0, df_list_sum(&sum->spec, k->input_count, k->in));
    df_release(sum);
    return status;
  }
  const df_variant *add = df_variant_for(&add_formula, sum->spec.dtype, sum->spec.dtype);
  if (k->input_count == 1) memcpy(sum->data, k->in[0]->data, df_tensor_bytes(sum));
  for (int i = 1; i < k->input_count; i++) {
    df_variant_run(add, 2, (df_tensor *[]){i == 1 ? k->in[0] : sum, k->in[i]}, sum);
  }
  return DF_OK;
}

static df_value add_n_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)b, (void)node, (void)input;
  return upstream;
}

const df_op df_op_add_n = {
    .name = "AddN",
    .linear = true,
    .label = "addN",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(DF_ARG_LIST("inputs", "T", DF_SUMMABLE | DF_ONLY(DF_VARIANT), "N")),
    .outputs = DF_ONE_ARG("sum", DF_SUMMABLE | DF_ONLY(DF_VARIANT)),
    .infer = df_infer_alike,
    .kernel = add_n_kernel,
    .grad = add_n_grad,
};

DF_FORMULA(sub, DF_BINARY, DF_EACH_SUMMABLE, lanes_wrapping(x) - lanes_wrapping(y));
DF_WGSL("Sub", WGSL_FLOAT | WGSL_INT, "x - y");
DF_WGSL("Sub", WGSL_LONG, "i64_sub(x, y)");
DF_BINARY_GRAD(sub, upstream, df_neg(b, upstream))
const df_op df_op_sub = {
    .name = "Sub",
    .label = "sub",
    DF_BINARY_OP(sub, DF_SUMMABLE),
    .grad = sub_grad,
};

DF_FORMULA_WITH_COMPLEX(mul, DF_BINARY, DF_EACH_NUMBER, lanes_wrapping(x) * lanes_wrapping(y),
                        c64x2_mul(x, y));
DF_WGSL("Mul", WGSL_FLOAT | WGSL_INT, "x * y");
DF_WGSL("Mul", WGSL_LONG, "i64_mul(x, y)");
DF_BINARY_GRAD(mul, df_chain(b, upstream, y), df_chain(b, upstream, x))
const df_op df_op_mul = {
    .name = "Mul",
    .label = "mul",
    DF_BINARY_OP(mul, DF_SUMMABLE),
    .grad = mul_grad,
};

DF_FORMULA_WITH_COMPLEX(real_div, DF_BINARY, DF_EACH_FLOAT, x / y, c64x2_div(x, y));
DF_WGSL("RealDiv", WGSL_FLOAT, "f32_div(x, y)");
DF_BINARY_GRAD(real_div, df_div(b, upstream, df_conj(b, y)),
               df_chain(b, upstream, df_neg(b, df_div(b, z, y))))
const df_op df_op_real_div = {
    .name = "RealDiv",
    .label = "div",
    DF_BINARY_OP(real_div, DF_INEXACT),
    .grad = real_div_grad,
};

DF_FORMULA_WITH_COMPLEX(div_no_nan, DF_BINARY, DF_EACH_FLOAT, lanes_keep(y != 0, x / y),
                        lanes_keep(~c64x2_equal(y, f32x4_splat(0)), c64x2_div(x, y)));
DF_WGSL("DivNoNan", WGSL_FLOAT, "select(f32_div(x, y), 0f, y == 0)");
DF_BINARY_GRAD(div_no_nan, df_apply(b, "DivNoNan", upstream, df_conj(b, y)),
               df_chain(b, upstream, df_neg(b, df_apply(b, "DivNoNan", z, y))))
const df_op df_op_div_no_nan = {
    .name = "DivNoNan",
    .label = "divNoNan",
    DF_BINARY_OP(div_no_nan, DF_INEXACT),
    .grad = div_no_nan_grad,
};

DF_FORMULA(floor_div, DF_BINARY, DF_EACH_NUMBER, lanes_floor_div(x, y), .rule = DF_NONZERO_DIVISOR);
DF_WGSL("FloorDiv", WGSL_FLOAT, "floor(f32_div(x, y))");
DF_WGSL("FloorDiv", WGSL_INT, "x / y - i32(x / y * y != x && (x ^ y) < 0)");
DF_WGSL("FloorDiv", WGSL_LONG, "i64_floor_div(x, y)");
const df_op df_op_floor_div = {
    .name = "FloorDiv",
    .label = "floorDiv",
    DF_BINARY_OP(floor_div, DF_NUMBERS),
    .grad = df_zero_grad,
};

DF_FORMULA(floor_mod, DF_BINARY, DF_EACH_NUMBER, lanes_floor_mod(x, y), .rule = DF_NONZERO_DIVISOR);
DF_WGSL("FloorMod", WGSL_FLOAT, "f32_floor_mod(x, y)");
DF_WGSL("FloorMod", WGSL_INT,
        "let r = x - x / y * y;\n"
        "return select(r, r + y, r != 0 && (r ^ y) < 0);");
DF_WGSL("FloorMod", WGSL_LONG, "i64_sub(x, i64_mul(i64_floor_div(x, y), y))");
DF_BINARY_GRAD(floor_mod, upstream, df_mul(b, upstream, df_neg(b, df_apply(b, "FloorDiv", x, y))))
const df_op df_op_floor_mod = {
    .name = "FloorMod",
    .label = "mod",
    DF_BINARY_OP(floor_mod, DF_NUMBERS),
    .grad = floor_mod_grad,
};

// y x^(y - 1). Where y is 0 that is 0, even if x is too; x is replaced there, and not the
// exponent, so that second derivatives stay right for every other x.
static df_value pow_slope_in_base(df_builder *b, df_value x, df_value y) {
  const df_tensor *known = df_constant_of(y);
  if (!known || known->size != 1 || df_tensor_number(known, 0) == 0) {
    df_value zero = df_scalar_like(b, x, 0);
    df_value both_zero =
        df_apply(b, "LogicalAnd", df_apply(b, "Equal", x, zero), df_apply(b, "Equal", y, zero));
    x = df_where(b, both_zero, df_scalar_like(b, x, 1), x);
  }
  return df_mul(b, y, df_apply(b, "Pow", x, df_plus(b, y, -1)));
}

// z log x, with the logarithm taken as 0 where x has none.
static df_value pow_slope_in_exponent(df_builder *b, df_value x, df_value z) {
  bool is_complex = df_spec_of(x)->dtype == DF_COMPLEX64;
  df_value has_log = df_apply(b, is_complex ? "NotEqual" : "Greater", x, df_scalar_like(b, x, 0));
  return df_mul(b, z, df_apply(b, "Log", df_where(b, has_log, x, df_scalar_like(b, x, 1))));
}

static const df_elementwise scalar_pow_formula;
DF_FORMULA_WITH_COMPLEX(pow, DF_BINARY, DF_EACH_SIGNED, lanes_pow(x, y), c64x2_pow(x, y),
                        .rule = DF_NATURAL_EXPONENT, .if_scalar = &scalar_pow_formula);
DF_WGSL("Pow", WGSL_FLOAT, "f32_pow(x, y)");
DF_WGSL("Pow", WGSL_INT,
        "var power = 1;\n"
        "var base = x;\n"
        "for (var bits = u32(y); bits != 0; bits >>= 1) {\n"
        "if ((bits & 1) != 0) { power *= base; }\n"
        "base *= base;\n"
        "}\n"
        "return power;");

// The commonest scalar exponents are far cheaper by roots. The loop decides that only once.
// NOLINTBEGIN(bugprone-macro-parentheses): V is a type
#define DEFINE_SCALAR_POW(T, V, unused)                                                          \
  static df_lanes scalar_pow_##V(df_lanes x, df_lanes y, df_lanes z) {                           \
    int halves = df_halves_in(((V)y)[0]);                                                        \
    return halves ? (df_lanes)V##_pow_by_roots((V)x, halves) : pow_##T(x, y, z);                 \
  }                                                                                              \
  static void scalar_pow_##V##_loop(size_t count, char *out, const df_stream *in) {              \
    const size_t n = df_is_wide(T) ? 2 : 4;                                                      \
    df_stream x = in[0], y = in[1];                                                              \
    int halves = df_halves_in(((V)df_lanes_read(&y, T, n))[0]);                                  \
    if (!halves) pow_##T##_loop(count, out, in);                                                 \
    for (; halves && count > 0; count -= n, out += sizeof(V)) {                                  \
      df_lanes_write(out, T, n, (df_lanes)V##_pow_by_roots((V)df_lanes_read(&x, T, n), halves)); \
    }                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define SCALAR_POW_VARIANT(T, V, unused) DF_EXPAND(DF_VARIANT, scalar_pow_##V, DF_BINARY(T)),

DF_EACH_FLOAT(DEFINE_SCALAR_POW, 0)
static const df_elementwise scalar_pow_formula = {
    .variants = (const df_variant[]){DF_EACH_FLOAT(SCALAR_POW_VARIANT, 0){.loop = NULL}}};

DF_BINARY_GRAD(pow, df_chain(b, upstream, pow_slope_in_base(b, x, y)),
               df_chain(b, upstream, pow_slope_in_exponent(b, x, z)))
const df_op df_op_pow = {
    .name = "Pow",
    .label = "pow",
    DF_BINARY_OP(pow, DF_SIGNED | DF_COMPLEX),
    .grad = pow_grad,
};

// A tie sends the gradient to x.
DF_FORMULA(maximum, DF_BINARY, DF_EACH_NUMBER, lanes_max(x, y));
DF_WGSL("Maximum", WGSL_FLOAT, "keep_nan(x, keep_nan(y, max(x, y)))");
DF_WGSL("Maximum", WGSL_INT, "max(x, y)");
DF_WGSL("Maximum", WGSL_LONG, "select(x, y, i64_less(x, y))");
DF_BINARY_GRAD(maximum, df_only_where(b, df_apply(b, "GreaterEqual", x, y), upstream),
               df_only_where_not(b, df_apply(b, "GreaterEqual", x, y), upstream))
const df_op df_op_maximum = {
    .name = "Maximum",
    .label = "maximum",
    DF_BINARY_OP(maximum, DF_NUMBERS),
    .grad = maximum_grad,
};

DF_FORMULA(minimum, DF_BINARY, DF_EACH_NUMBER, lanes_min(x, y));
DF_WGSL("Minimum", WGSL_FLOAT, "keep_nan(x, keep_nan(y, min(x, y)))");
DF_WGSL("Minimum", WGSL_INT, "min(x, y)");
DF_WGSL("Minimum", WGSL_LONG, "select(x, y, i64_less(y, x))");
DF_BINARY_GRAD(minimum, df_only_where(b, df_apply(b, "LessEqual", x, y), upstream),
               df_only_where_not(b, df_apply(b, "LessEqual", x, y), upstream))
const df_op df_op_minimum = {
    .name = "Minimum",
    .label = "minimum",
    DF_BINARY_OP(minimum, DF_NUMBERS),
    .grad = minimum_grad,
};

DF_FORMULA(squared_difference, DF_BINARY, DF_EACH_SIGNED,
           (lanes_wrapping(x) - lanes_wrapping(y)) * (lanes_wrapping(x) - lanes_wrapping(y)));
DF_WGSL("SquaredDifference", WGSL_FLOAT | WGSL_INT, "(x - y) * (x - y)");
DF_BINARY_GRAD(squared_difference, df_mul(b, upstream, df_times(b, 2, df_sub(b, x, y))),
               df_mul(b, upstream, df_times(b, 2, df_sub(b, y, x))))
const df_op df_op_squared_difference = {
    .name = "SquaredDifference",
    .label = "squaredDifference",
    DF_BINARY_OP(squared_difference, DF_SIGNED),
    .grad = squared_difference_grad,
};

static df_value over_squared_radius(df_builder *b, df_value value, df_value x, df_value y) {
  return df_div(b, value, df_add(b, df_square(b, x), df_square(b, y)));
}

// Here x is the first operand, which TensorFlow calls y.
DF_FORMULA(atan2, DF_BINARY, DF_EACH_FLOAT, lanes_math(atan2, x, y));
DF_WGSL("Atan2", WGSL_FLOAT, "f32_atan2(x, y)");
DF_BINARY_GRAD(atan2, df_mul(b, upstream, over_squared_radius(b, y, x, y)),
               df_mul(b, upstream, over_squared_radius(b, df_neg(b, x), x, y)))
const df_op df_op_atan2 = {
    .name = "Atan2",
    .label = "atan2",
    .inputs = DF_TWO_ARGS("y", "x", DF_FLOATS),
    .outputs = DF_ONE_ARG("z", DF_FLOATS),
    .infer = df_infer_broadcast,
    DF_RUNS_FORMULA(atan2),
    .grad = atan2_grad,
};
