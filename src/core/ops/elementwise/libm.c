// The module's own exp, log, pow and trigonometry, which are the float64 formulas of those ops.
// They take the place of the C library's, whose tables would add over 10 KB to the download. Native
// builds keep libm, since their tests compare the formulas with it.
#include "kernels/vector_math.h"
#include "ops/elementwise/formula.h"

#ifdef __wasm__

extern const df_op df_op_atan2, df_op_cos, df_op_log1p, df_op_pow, df_op_sin, df_op_tan;

static double evaluate(const df_op *op, double first, double second) {
  df_formula *formula = df_variant_for(op->elementwise, DF_FLOAT64, DF_FLOAT64)->formula;
  df_lanes x = (df_lanes)f64x2_splat(first), y = (df_lanes)f64x2_splat(second);
  return ((f64x2)formula(x, y, y))[0];
}

// Samplers and special functions call these two so often that they get their own copies.
double exp(double x) { return f64x2_exp(f64x2_splat(x))[0]; }
double log(double x) { return f64x2_log(f64x2_splat(x))[0]; }

double log1p(double x) { return evaluate(&df_op_log1p, x, 0); }
double pow(double x, double y) { return evaluate(&df_op_pow, x, y); }
double sin(double x) { return evaluate(&df_op_sin, x, 0); }
double cos(double x) { return evaluate(&df_op_cos, x, 0); }
double tan(double x) { return evaluate(&df_op_tan, x, 0); }
double atan2(double y, double x) { return evaluate(&df_op_atan2, y, x); }

#endif
