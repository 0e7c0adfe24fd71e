// Activation functions, each with the op that computes its gradient in one pass. Such an op is
// linear in the upstream gradient, so its own gradient for that input is itself.
#include "ops/elementwise/define.h"

#define ACTIVATION_OP(name, dtypes)                                                       \
  .inputs = DF_ONE_ARG("features", dtypes), .outputs = DF_ONE_ARG("activations", dtypes), \
  .infer = df_infer_same_as_input, DF_RUNS_FORMULA(name)
#define BACKPROP_OP(name, first, second, output)                                             \
  .inputs = DF_TWO_ARGS(first, second, DF_FLOATS), .outputs = DF_ONE_ARG(output, DF_FLOATS), \
  .infer = df_infer_alike, DF_RUNS_FORMULA(name)

DF_FORMULA(tanh, DF_UNARY, DF_EACH_FLOAT, lanes_math(tanh, x));
DF_WGSL("Tanh", WGSL_FLOAT, "f32_tanh(x)");
DF_UNARY_GRAD(tanh, df_apply(b, "TanhGrad", y, upstream))
const df_op df_op_tanh = {
    .name = "Tanh",
    .label = "tanh",
    DF_UNARY_OP(tanh, DF_FLOATS),
    .grad = tanh_grad,
};

DF_FORMULA(tanh_backprop, DF_BINARY, DF_EACH_FLOAT, y *(1 - x * x));
DF_WGSL("TanhGrad", WGSL_FLOAT, "y * (1 - x * x)");
DF_BINARY_GRAD(tanh_backprop, df_mul(b, upstream, df_times(b, -2, df_mul(b, x, y))),
               df_apply(b, "TanhGrad", x, upstream))
const df_op df_op_tanh_grad = {
    .name = "TanhGrad",
    BACKPROP_OP(tanh_backprop, "y", "dy", "z"),
    .grad = tanh_backprop_grad,
};

DF_FORMULA(sigmoid, DF_UNARY, DF_EACH_FLOAT, lanes_math(sigmoid, x));
DF_WGSL("Sigmoid", WGSL_FLOAT,
        "let e = f32_exp(-abs(x));\n"
        "return select(1f, e, x < 0) / (1 + e);");
DF_UNARY_GRAD(sigmoid, df_apply(b, "SigmoidGrad", y, upstream))
const df_op df_op_sigmoid = {
    .name = "Sigmoid",
    .label = "sigmoid",
    DF_UNARY_OP(sigmoid, DF_FLOATS),
    .grad = sigmoid_grad,
};

DF_FORMULA(sigmoid_backprop, DF_BINARY, DF_EACH_FLOAT, y *x *(1 - x));
DF_WGSL("SigmoidGrad", WGSL_FLOAT, "y * x * (1 - x)");
DF_BINARY_GRAD(sigmoid_backprop,
               df_mul(b, upstream, df_mul(b, y, df_one_minus(b, df_times(b, 2, x)))),
               df_apply(b, "SigmoidGrad", x, upstream))
const df_op df_op_sigmoid_grad = {
    .name = "SigmoidGrad",
    BACKPROP_OP(sigmoid_backprop, "y", "dy", "z"),
    .grad = sigmoid_backprop_grad,
};

DF_FORMULA(relu, DF_UNARY, DF_EACH_NUMBER, lanes_select(x <= 0, lanes_of(x, 0), x));
DF_WGSL("Relu", WGSL_FLOAT, "keep_nan(x, max(x, 0))");
DF_WGSL("Relu", WGSL_INT, "max(x, 0)");
DF_UNARY_GRAD(relu, df_apply(b, "ReluGrad", upstream, y))
const df_op df_op_relu = {
    .name = "Relu",
    .label = "relu",
    ACTIVATION_OP(relu, DF_NUMBERS),
    .grad = relu_grad,
};

DF_FORMULA(relu_backprop, DF_BINARY, DF_EACH_FLOAT, x *lanes_keep(y > 0, lanes_of(x, 1)));
DF_WGSL("ReluGrad", WGSL_FLOAT, "x * f32(y > 0)");
DF_BINARY_GRAD(relu_backprop, df_apply(b, "ReluGrad", upstream, y), DF_NO_VALUE)
const df_op df_op_relu_grad = {
    .name = "ReluGrad",
    BACKPROP_OP(relu_backprop, "gradients", "features", "backprops"),
    .grad = relu_backprop_grad,
};

DF_FORMULA(relu6, DF_UNARY, DF_EACH_NUMBER,
           lanes_min(lanes_select(x <= 0, lanes_of(x, 0), x), lanes_of(x, 6)));
DF_WGSL("Relu6", WGSL_FLOAT, "keep_nan(x, clamp(x, 0, 6))");
DF_WGSL("Relu6", WGSL_INT, "clamp(x, 0, 6)");
DF_UNARY_GRAD(relu6, df_apply(b, "Relu6Grad", upstream, y))
const df_op df_op_relu6 = {
    .name = "Relu6",
    .label = "relu6",
    ACTIVATION_OP(relu6, DF_NUMBERS),
    .grad = relu6_grad,
};

DF_FORMULA(relu6_backprop, DF_BINARY, DF_EACH_FLOAT,
           x *lanes_keep((y > 0) & (y < 6), lanes_of(x, 1)));
DF_WGSL("Relu6Grad", WGSL_FLOAT, "x * f32(y > 0 && y < 6)");
DF_BINARY_GRAD(relu6_backprop, df_apply(b, "Relu6Grad", upstream, y), DF_NO_VALUE)
const df_op df_op_relu6_grad = {
    .name = "Relu6Grad",
    BACKPROP_OP(relu6_backprop, "gradients", "features", "backprops"),
    .grad = relu6_backprop_grad,
};

static const df_attr_def leaky_relu_attrs[] = {DF_ATTR("alpha", DF_ATTR_FLOAT, 0.2), {0}};

DF_FORMULA(leaky_relu, DF_BINARY, DF_EACH_FLOAT, lanes_select(x > 0, x, x *y),
           .attr_is_operand = true);
DF_WGSL("LeakyRelu", WGSL_FLOAT, "select(x * y, x, x > 0)");
DF_UNARY_GRAD(leaky_relu, df_apply_like(b, "LeakyReluGrad", node, upstream, x))
const df_op df_op_leaky_relu = {
    .name = "LeakyRelu",
    .label = "leakyRelu",
    ACTIVATION_OP(leaky_relu, DF_FLOATS),
    .attrs = leaky_relu_attrs,
    .grad = leaky_relu_grad,
};

DF_FORMULA(leaky_relu_backprop, DF_TERNARY, DF_EACH_FLOAT, lanes_select(y > 0, x, x *z),
           .attr_is_operand = true);
DF_WGSL("LeakyReluGrad", WGSL_FLOAT, "select(x * z, x, y > 0)");
DF_BINARY_GRAD(leaky_relu_backprop, df_apply_like(b, "LeakyReluGrad", node, upstream, y),
               DF_NO_VALUE)
const df_op df_op_leaky_relu_grad = {
    .name = "LeakyReluGrad",
    BACKPROP_OP(leaky_relu_backprop, "gradients", "features", "backprops"),
    .attrs = leaky_relu_attrs,
    .grad = leaky_relu_backprop_grad,
};

static df_value where_negative(df_builder *b, df_value sign, df_value x) {
  return df_only_where(b, df_apply(b, "Less", sign, df_scalar_like(b, sign, 0)), x);
}

DF_FORMULA(elu, DF_UNARY, DF_EACH_FLOAT, lanes_select(x < 0, lanes_math(expm1, x), x));
DF_WGSL("Elu", WGSL_FLOAT, "select(x, f32_expm1(x), x < 0)");
DF_UNARY_GRAD(elu, df_apply(b, "EluGrad", upstream, y))
const df_op df_op_elu = {
    .name = "Elu",
    .label = "elu",
    ACTIVATION_OP(elu, DF_FLOATS),
    .grad = elu_grad,
};

DF_FORMULA(elu_backprop, DF_BINARY, DF_EACH_FLOAT, lanes_select(y < 0, x *(y + 1), x));
DF_WGSL("EluGrad", WGSL_FLOAT, "select(x, x * (y + 1), y < 0)");
DF_BINARY_GRAD(elu_backprop, df_apply(b, "EluGrad", upstream, y),
               where_negative(b, y, df_mul(b, upstream, x)))
const df_op df_op_elu_grad = {
    .name = "EluGrad",
    BACKPROP_OP(elu_backprop, "gradients", "outputs", "backprops"),
    .grad = elu_backprop_grad,
};

#define SELU_SCALE 1.0507009873554805
#define SELU_DEPTH 1.7580993408473768  // how far below zero it levels off

DF_FORMULA(selu, DF_UNARY, DF_EACH_FLOAT,
           lanes_select(x < 0, lanes_of(x, SELU_DEPTH) * lanes_math(expm1, x),
                        lanes_of(x, SELU_SCALE) * x));
DF_WGSL("Selu", WGSL_FLOAT, "select(1.050701 * x, 1.7580993 * f32_expm1(x), x < 0)");
DF_UNARY_GRAD(selu, df_apply(b, "SeluGrad", upstream, y))
const df_op df_op_selu = {
    .name = "Selu",
    .label = "selu",
    ACTIVATION_OP(selu, DF_FLOATS),
    .grad = selu_grad,
};

DF_FORMULA(selu_backprop, DF_BINARY, DF_EACH_FLOAT,
           x *lanes_select(y < 0, y + lanes_of(y, SELU_DEPTH), lanes_of(y, SELU_SCALE)));
DF_WGSL("SeluGrad", WGSL_FLOAT, "x * select(1.050701, y + 1.7580993, y < 0)");
DF_BINARY_GRAD(selu_backprop, df_apply(b, "SeluGrad", upstream, y),
               where_negative(b, y, df_mul(b, upstream, x)))
const df_op df_op_selu_grad = {
    .name = "SeluGrad",
    BACKPROP_OP(selu_backprop, "gradients", "outputs", "backprops"),
    .grad = selu_backprop_grad,
};

// log(1 + e^x), in a form that cannot overflow.
DF_FORMULA(softplus, DF_UNARY, DF_EACH_FLOAT,
           lanes_max(x, lanes_of(x, 0)) + lanes_math(log1p, lanes_math(exp, -lanes_abs(x))));
DF_WGSL("Softplus", WGSL_FLOAT, "max(x, 0) + f32_log1p(f32_exp(-abs(x)))");
DF_UNARY_GRAD(softplus, df_mul(b, upstream, df_apply(b, "Sigmoid", x)))
const df_op df_op_softplus = {
    .name = "Softplus",
    .label = "softplus",
    ACTIVATION_OP(softplus, DF_FLOATS),
    .grad = softplus_grad,
};
