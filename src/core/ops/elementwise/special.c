// The special functions. Each takes many steps, so it runs lane by lane, in double precision.
#include "kernels/special.h"

#include "ops/elementwise/define.h"

typedef double scalar_function(double x, double y, double z);

#define DEFINE_EACH_LANE(V, T)                                                          \
  __attribute__((noinline)) static V V##_each_lane(scalar_function *f, V x, V y, V z) { \
    for (size_t i = 0; i < sizeof(V) / sizeof(T); i++) x[i] = (T)f(x[i], y[i], z[i]);   \
    return x;                                                                           \
  }
DEFINE_EACH_LANE(f32x4, float)
DEFINE_EACH_LANE(f64x2, double)

// Defines `name##_formula` from an expression in the doubles x, y and z.
#define SCALAR_FORMULA(name, signature, expression)           \
  static double name##_scalar(double x, double y, double z) { \
    return (void)y, (void)z, (expression);                    \
  }                                                           \
  DF_FORMULA(name, signature, DF_EACH_FLOAT, DF_FOR_FLOAT(each_lane, x)(name##_scalar, x, y, z))

#define SPECIAL_OP(name, inputs_, output)                                                     \
  .inputs = (inputs_), .outputs = DF_ONE_ARG(output, DF_FLOATS), .infer = df_infer_broadcast, \
  DF_RUNS_FORMULA(name)
#define OF_TWO(name, first, second) SPECIAL_OP(name, DF_TWO_ARGS(first, second, DF_FLOATS), "z")

// TensorFlow has no op for such a derivative, and a zero in its place would be wrong.
static df_value no_gradient(df_builder *b, const df_node *node, int input) {
  df_builder_ok(b, df_fail(DF_UNIMPLEMENTED, "%s has no gradient by its input %s", node->op->name,
                           node->op->inputs[input].name));
  return DF_NO_VALUE;
}

static df_value lgamma_of(df_builder *b, df_value x) { return df_apply(b, "Lgamma", x); }

// (exponent - 1) * logarithm, which is 0 for an exponent of 1 even where the logarithm is infinite.
static df_value log_power(df_builder *b, df_value logarithm, df_value exponent) {
  df_value is_zero_times_infinity =
      df_apply(b, "LogicalAnd", df_apply(b, "Equal", exponent, df_scalar_like(b, exponent, 1)),
               df_apply(b, "IsInf", logarithm));
  return df_mul(b, df_plus(b, exponent, -1),
                df_only_where_not(b, is_zero_times_infinity, logarithm));
}

SCALAR_FORMULA(lgamma, DF_UNARY, df_lgamma(x));
DF_UNARY_GRAD(lgamma, df_mul(b, upstream, df_apply(b, "Digamma", x)))
const df_op df_op_lgamma = {
    .name = "Lgamma",
    .label = "lgamma",
    DF_UNARY_OP(lgamma, DF_FLOATS),
    .grad = lgamma_grad,
};

SCALAR_FORMULA(digamma, DF_UNARY, df_digamma(x));
DF_UNARY_GRAD(digamma, df_mul(b, upstream, df_apply(b, "Polygamma", df_scalar_like(b, x, 1), x)))
const df_op df_op_digamma = {
    .name = "Digamma",
    .label = "digamma",
    DF_UNARY_OP(digamma, DF_FLOATS),
    .grad = digamma_grad,
};

// The order is a whole number, so it has no gradient.
SCALAR_FORMULA(polygamma, DF_BINARY, df_polygamma(x, y));
DF_BINARY_GRAD(polygamma, DF_NO_VALUE,
               df_mul(b, upstream, df_apply(b, "Polygamma", df_plus(b, x, 1), y)))
const df_op df_op_polygamma = {
    .name = "Polygamma",
    OF_TWO(polygamma, "a", "x"),
    .grad = polygamma_grad,
};

SCALAR_FORMULA(zeta, DF_BINARY, df_zeta(x, y));
DF_BINARY_GRAD(zeta, no_gradient(b, node, input),
               df_mul(b, upstream,
                      df_mul(b, df_neg(b, x), df_apply(b, "Zeta", df_plus(b, x, 1), y))))
const df_op df_op_zeta = {
    .name = "Zeta",
    OF_TWO(zeta, "x", "q"),
    .grad = zeta_grad,
};

SCALAR_FORMULA(erfinv, DF_UNARY, df_erfinv(x));
DF_UNARY_GRAD(erfinv, df_mul(b, df_times(b, sqrt(DF_PI) / 2, upstream),
                             df_apply(b, "Exp", df_square(b, y))))
const df_op df_op_erfinv = {
    .name = "Erfinv",
    .label = "erfinv",
    DF_UNARY_OP(erfinv, DF_FLOATS),
    .grad = erfinv_grad,
};

SCALAR_FORMULA(ndtri, DF_UNARY, df_ndtri(x));
DF_UNARY_GRAD(ndtri, df_mul(b, df_times(b, sqrt(2 * DF_PI), upstream),
                            df_apply(b, "Exp", df_times(b, 0.5, df_square(b, y)))))
const df_op df_op_ndtri = {
    .name = "Ndtri",
    DF_UNARY_OP(ndtri, DF_FLOATS),
    .grad = ndtri_grad,
};

static df_value igamma_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value a = df_input(node, 0), x = df_input(node, 1);
  df_value slope = input == 0 ? df_apply(b, "IgammaGradA", a, x)
                              : df_apply(b, "Exp",
                                         df_sub(b, log_power(b, df_apply(b, "Log", x), a),
                                                df_add(b, x, lgamma_of(b, a))));
  return df_operand_gradient(b, node, df_mul(b, upstream, slope), input);
}

SCALAR_FORMULA(igamma, DF_BINARY, df_igamma(x, y));
const df_op df_op_igamma = {.name = "Igamma", OF_TWO(igamma, "a", "x"), .grad = igamma_grad};

static df_value igammac_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return igamma_grad(b, node, df_neg(b, upstream), input);
}

SCALAR_FORMULA(igammac, DF_BINARY, df_igammac(x, y));
const df_op df_op_igammac = {.name = "Igammac", OF_TWO(igammac, "a", "x"), .grad = igammac_grad};

// These two have no gradients of their own, for want of an op for the second derivative by a.
SCALAR_FORMULA(igamma_by_a, DF_BINARY, df_igamma_by_a(x, y));
const df_op df_op_igamma_grad_a = {.name = "IgammaGradA", OF_TWO(igamma_by_a, "a", "x")};

SCALAR_FORMULA(sample_by_a, DF_BINARY, df_gamma_sample_by_a(x, y));
const df_op df_op_random_gamma_grad = {
    .name = "RandomGammaGrad",
    SPECIAL_OP(sample_by_a, DF_TWO_ARGS("alpha", "sample", DF_FLOATS), "output"),
};

static df_value betainc_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input < 2) return no_gradient(b, node, input);
  df_value p = df_input(node, 0), q = df_input(node, 1), x = df_input(node, 2);
  df_value log_beta =
      df_sub(b, df_add(b, lgamma_of(b, p), lgamma_of(b, q)), lgamma_of(b, df_add(b, p, q)));
  df_value log_powers = df_add(b, log_power(b, df_apply(b, "Log", x), p),
                               log_power(b, df_apply(b, "Log1p", df_neg(b, x)), q));
  df_value density = df_apply(b, "Exp", df_sub(b, log_powers, log_beta));
  return df_operand_gradient(b, node, df_mul(b, upstream, density), input);
}

SCALAR_FORMULA(betainc, DF_TERNARY, df_betainc(x, y, z));
const df_op df_op_betainc = {
    .name = "Betainc",
    SPECIAL_OP(betainc,
               DF_ARGS(DF_ARG("a", "T", DF_FLOATS), DF_ARG("b", "T", DF_FLOATS),
                       DF_ARG("x", "T", DF_FLOATS)),
               "z"),
    .grad = betainc_grad,
};

// The derivative of I(x) e^-|x|, which is `y`, from that of I times the same factor.
static df_value scaled_slope(df_builder *b, df_value slope, df_value x, df_value y) {
  return df_sub(b, slope, df_mul(b, df_apply(b, "Sign", x), y));
}

SCALAR_FORMULA(i0e, DF_UNARY, df_bessel_i0e(x));
DF_UNARY_GRAD(i0e, df_mul(b, upstream, scaled_slope(b, df_apply(b, "BesselI1e", x), x, y)))
const df_op df_op_bessel_i0e = {.name = "BesselI0e", DF_UNARY_OP(i0e, DF_FLOATS), .grad = i0e_grad};

// I1' = I0 - I1 / x, and that quotient tends to 1/2 at 0.
static df_value i1e_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value x = df_input(node, input), y = df_result(node, 0);
  df_value is_zero = df_apply(b, "Equal", x, df_scalar_like(b, x, 0));
  df_value quotient =
      df_where(b, is_zero, df_scalar_like(b, x, 0.5), df_apply(b, "DivNoNan", y, x));
  df_value slope = df_sub(b, df_apply(b, "BesselI0e", x), quotient);
  return df_mul(b, upstream, scaled_slope(b, slope, x, y));
}

SCALAR_FORMULA(i1e, DF_UNARY, df_bessel_i1e(x));
const df_op df_op_bessel_i1e = {.name = "BesselI1e", DF_UNARY_OP(i1e, DF_FLOATS), .grad = i1e_grad};

DF_INLINE f32x4 f32x4_nextafter(f32x4 x, f32x4 y) {
  for (int i = 0; i < 4; i++) x[i] = nextafterf(x[i], y[i]);
  return x;
}
DF_INLINE f64x2 f64x2_nextafter(f64x2 x, f64x2 y) {
  return (f64x2){nextafter(x[0], y[0]), nextafter(x[1], y[1])};
}

DF_FORMULA(next_after, DF_BINARY, DF_EACH_FLOAT, lanes_math(nextafter, x, y));
DF_BINARY_GRAD(next_after, upstream, DF_NO_VALUE)
const df_op df_op_next_after = {
    .name = "NextAfter",
    SPECIAL_OP(next_after, DF_TWO_ARGS("x1", "x2", DF_FLOATS), "output"),
    .grad = next_after_grad,
};
