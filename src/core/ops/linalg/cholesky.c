// The Cholesky factor of a symmetric positive definite matrix, of which the lower triangle is read.
#include "kernels/linalg/elimination.h"
#include "ops/linalg/algebra.h"
#include "ops/linalg/batch.h"

static df_verdict cholesky_item(df_item *item) {
  df_matrix a = df_read_columns(item, 0);
  df_clear_upper(a);
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  if (!df_cholesky(a, df_pivot_tolerance(item), item->work.scratch)) return DF_INDEFINITE;
  df_write(item, 0, a);
  return DF_SOLVED;
}

static df_status cholesky_kernel(df_kernel *k) { return df_for_each_item(k, 2, cholesky_item); }

// L⁻ᵀ S L⁻¹, where S is symmetric and has half the lower triangle of Lᵀ upstream. As in TensorFlow,
// that is the gradient among symmetric matrices.
static df_value cholesky_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value l = df_result(node, 0);
  df_value half = df_triangle(b, df_transposed_product(b, l, upstream), true);
  half = df_mul(b, half, df_scalar_like(b, l, 0.5));
  df_value s = df_with_diagonal(b, df_add(b, half, df_transpose(b, half)), df_diagonal_of(b, half));
  df_value once = df_triangular_solve(b, l, true, true, s);
  return df_triangular_solve(b, l, true, true, df_transpose(b, once));
}

const df_op df_op_cholesky = {
    .name = "Cholesky",
    .label = "linalg.cholesky",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("output")),
    .infer = df_infer_square,
    .kernel = cholesky_kernel,
    .grad = cholesky_grad,
};
