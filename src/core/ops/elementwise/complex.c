// Making complex numbers, and taking them apart.
//
// As in TensorFlow, the gradient of a real loss L by z is dL/d(re z) + i dL/d(im z). So a step
// against it descends, and a holomorphic op passes on `upstream` times its conjugated derivative.
#include "ops/elementwise/define.h"

#define FROM_PARTS(T) DF_FLOAT32, DF_FLOAT32, DF_NO_DTYPE, T
#define TO_PART(T) T, DF_NO_DTYPE, DF_NO_DTYPE, DF_FLOAT32

static df_status complex_infer(df_infer *c) {
  df_spec spec;
  DF_TRY(df_spec_broadcast(df_in(c, 0), df_in(c, 1), &spec));
  spec.dtype = DF_COMPLEX64;
  return df_out(c, &spec);
}

DF_FORMULA(complex, FROM_PARTS, DF_EACH_COMPLEX, c64x2_of(x, y));
DF_BINARY_GRAD(complex, df_apply(b, "Real", upstream), df_apply(b, "Imag", upstream))
const df_op df_op_complex = {
    .name = "Complex",
    .label = "complex",
    .inputs = DF_TWO_ARGS("real", "imag", DF_ONLY(DF_FLOAT32)),
    .outputs = DF_ARGS(DF_ARG("out", "Tout", DF_COMPLEX)),
    .infer = complex_infer,
    DF_RUNS_FORMULA(complex),
    .grad = complex_grad,
};

DF_FORMULA(conj, DF_UNARY, DF_EACH_COMPLEX, c64x2_conj(x));
DF_UNARY_GRAD(conj, df_conj(b, upstream))
const df_op df_op_conj = {
    .name = "Conj",
    .label = "conj",
    .inputs = DF_ONE_ARG("input", DF_COMPLEX),
    .outputs = DF_ONE_ARG("output", DF_COMPLEX),
    .infer = df_infer_same_as_input,
    DF_RUNS_FORMULA(conj),
    .grad = conj_grad,
};

static df_status part_infer(df_infer *c) {
  df_spec spec = df_spec_as(df_in(c, 0), DF_FLOAT32);
  return df_out(c, &spec);
}

#define PART_OP(name, input, output)                                                    \
  .inputs = DF_ONE_ARG(input, DF_COMPLEX),                                              \
  .outputs = DF_ARGS(DF_ARG(output, "Tout", DF_ONLY(DF_FLOAT32))), .infer = part_infer, \
  DF_RUNS_FORMULA(name), .grad = name##_grad

DF_FORMULA(real, TO_PART, DF_EACH_COMPLEX, c64x2_real(x));
DF_UNARY_GRAD(real, df_cast(b, upstream, DF_COMPLEX64))
const df_op df_op_real = {.name = "Real", .label = "real", PART_OP(real, "input", "output")};

DF_FORMULA(imag, TO_PART, DF_EACH_COMPLEX, c64x2_imag(x));
DF_UNARY_GRAD(imag, df_apply(b, "Complex", df_scalar_like(b, upstream, 0), upstream))
const df_op df_op_imag = {.name = "Imag", .label = "imag", PART_OP(imag, "input", "output")};

// x / |x|, or 0 at the origin, where neither the magnitude nor the angle has a slope.
static df_value direction(df_builder *b, df_value x, df_value magnitude) {
  return df_apply(b, "DivNoNan", x, df_cast(b, magnitude, DF_COMPLEX64));
}

DF_FORMULA(complex_abs, TO_PART, DF_EACH_COMPLEX, c64x2_abs(x));
DF_UNARY_GRAD(complex_abs, df_mul(b, df_cast(b, upstream, DF_COMPLEX64), direction(b, x, y)))
const df_op df_op_complex_abs = {
    .name = "ComplexAbs",
    .label = "abs",
    PART_OP(complex_abs, "x", "y"),
};

DF_FORMULA(angle, TO_PART, DF_EACH_COMPLEX, c64x2_angle(x));
DF_UNARY_GRAD(angle, df_apply(b, "DivNoNan", imag_grad(b, node, upstream, input), df_conj(b, x)))
const df_op df_op_angle = {.name = "Angle", .label = "angle", PART_OP(angle, "input", "output")};
