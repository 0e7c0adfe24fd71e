// The LU decomposition with partial pivoting, and the determinants that follow from it.
#include <math.h>

#include "kernels/linalg/elimination.h"
#include "ops/array/common.h"
#include "ops/linalg/algebra.h"
#include "ops/linalg/batch.h"

static df_status lu_infer(df_infer *c) {
  df_spec batch;
  int32_t size;
  DF_TRY(df_in_matrices(c, &batch, &size));
  DF_TRY(df_out_matrices(c, batch, size, size));
  batch.dtype = (df_dtype)c->attrs[0].i;
  return df_out_vectors(c, batch, size);
}

static df_verdict lu_item(df_item *item) {
  df_matrix a = df_read_columns(item, 0), order = df_take(&item->work, a.rows, 1);
  for (int i = 0; i < order.rows; i++) order.data[i] = i;
  bool usable = df_is_usable(item, a);
  if (usable && !df_lu(a, order, df_pivot_tolerance(item), item->work.scratch)) return DF_SINGULAR;
  df_write(item, 0, a);
  for (int i = 0; i < order.rows; i++) {
    df_tensor_set_int(item->k->out[1], item->index * order.rows + i, (int64_t)order.data[i]);
  }
  return usable ? DF_SOLVED : DF_NOT_FINITE;
}

static df_status lu_kernel(df_kernel *k) { return df_for_each_item(k, 2, lu_item); }

// Pᵀ L⁻ᵀ M U⁻ᵀ, where M is Lᵀ upstream below the diagonal, and upstream Uᵀ elsewhere.
static df_value lu_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value lu = df_result(node, 0), ones = df_apply(b, "OnesLike", df_diagonal_of(b, lu));
  df_value l = df_with_diagonal(b, df_triangle(b, lu, true), ones), u = df_triangle(b, lu, false);
  df_value below = df_transposed_product(b, l, upstream);
  df_value m = df_add(b, df_sub(b, below, df_triangle(b, below, false)),
                      df_triangle(b, df_product_transposed(b, upstream, u), false));
  df_value once = df_transpose(b, df_triangular_solve(b, l, true, true, m));
  df_value p = df_apply(b, "OneHot", df_result(node, 1), df_size_along(b, lu, df_int(b, -1)),
                        df_scalar_like(b, lu, 1), df_scalar_like(b, lu, 0));
  return df_matmul(b, p, true, df_triangular_solve(b, u, false, false, once), true);
}

const df_op df_op_lu = {
    .name = "Lu",
    .label = "linalg.lu",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("lu"), DF_ARG("p", "output_idx_type", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR("output_idx_type", DF_ATTR_DTYPE, DF_INT32)),
    .infer = lu_infer,
    .kernel = lu_kernel,
    .grad = lu_grad,
};

// A determinant as `*fraction` times 2 to the power of `*exponent`, which cannot overflow. A small
// pivot may be exact, and nothing is divided by it, so there is no tolerance.
static df_verdict find_determinant(df_item *item, double *fraction, int *exponent) {
  df_matrix a = df_read_columns(item, 0);
  *fraction = *exponent = 0;
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  *fraction = df_lu(a, df_block(a, 0, 0, a.rows, 0), 0, item->work.scratch);
  for (int i = 0, own, carried; i < a.rows && *fraction != 0; i++) {
    *fraction = frexp(*fraction * frexp(*df_at(a, i, i), &own), &carried);
    *exponent += own + carried;
  }
  return DF_SOLVED;
}

static void write_scalar(const df_item *item, int output, double value) {
  df_write(item, output, df_row_major(&value, 1, 1));
}

// With one output it is the determinant, and with two its sign and logarithm.
static df_verdict determinant_item(df_item *item) {
  double fraction;
  int exponent;
  df_verdict verdict = find_determinant(item, &fraction, &exponent);
  if (item->k->output_count == 1) {
    write_scalar(item, 0, ldexp(fraction, exponent));
  } else {
    write_scalar(item, 0, (fraction > 0) - (fraction < 0));
    // A fraction of at least 1 gives exactly 0 for a determinant of 1.
    write_scalar(item, 1, log(fabs(2 * fraction)) + (exponent - 1) * log(2));
  }
  return verdict;
}

static df_status determinant_kernel(df_kernel *k) {
  return df_for_each_item(k, 0, determinant_item);
}

static df_status determinant_infer(df_infer *c) {
  df_spec batch;
  DF_TRY(df_in_matrices(c, &batch, &(int32_t){0}));
  for (const df_arg *output = c->op->outputs; output->name; output++) DF_TRY(df_out(c, &batch));
  return DF_OK;
}

// A⁻ᵀ, the gradient of the logarithm. It comes from the same factors as the determinant, so that
// the rounding of a small pivot cancels in their product.
static df_value inverse_transposed(df_builder *b, df_value a, const char *label) {
  df_value inverse = df_apply(b, "MatrixInverse", a);
  if (inverse.node) inverse.node->label = label;
  return df_transpose(b, inverse);
}

// Each matrix times its own scalar.
static df_value scale_each(df_builder *b, df_value factors, df_value matrices) {
  return df_mul(b, df_expand(b, df_expand(b, factors, -1), -1), matrices);
}

// det(A) A⁻ᵀ. Either factor may be out of range where the product is not, so the work is in
// float64, and the determinant comes in as two square roots.
static df_value determinant_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value a = df_cast(b, df_input(node, input), DF_FLOAT64);
  df_node *parts = df_build(b, "LogMatrixDeterminant", NULL, NULL, 1, &a);
  df_value root = df_apply(b, "Exp", df_mul(b, df_result(parts, 1), df_scalar_like(b, a, 0.5)));
  df_value weight = df_mul(b, df_cast(b, upstream, DF_FLOAT64), df_result(parts, 0));
  df_value inverse = inverse_transposed(b, a, "the gradient of linalg.det");
  df_value gradient = scale_each(b, df_mul(b, weight, root), scale_each(b, root, inverse));
  return df_cast(b, gradient, df_spec_of(upstream)->dtype);
}

const df_op df_op_matrix_determinant = {
    .name = "MatrixDeterminant",
    .label = "linalg.det",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("output")),
    .infer = determinant_infer,
    .kernel = determinant_kernel,
    .grad = determinant_grad,
};

static void log_determinant_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  if (!upstream[1].node) return;
  df_value a = df_input(node, 0);
  df_value inverse = inverse_transposed(bp->b, a, "the gradient of linalg.slogdet");
  df_backprop_add(bp, a, scale_each(bp->b, upstream[1], inverse));
}

const df_op df_op_log_matrix_determinant = {
    .name = "LogMatrixDeterminant",
    .label = "linalg.slogdet",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("sign"), DF_MATRIX_ARG("log_abs_determinant")),
    .infer = determinant_infer,
    .kernel = determinant_kernel,
    .joint_grad = log_determinant_grad,
};
