// The QR decomposition, with the signs that LAPACK's and TensorFlow's reflections give.
#include "kernels/linalg/householder.h"
#include "ops/linalg/algebra.h"
#include "ops/linalg/batch.h"

static df_status qr_infer(df_infer *c) {
  df_spec batch;
  DF_TRY(df_in_matrices(c, &batch, NULL));
  int32_t rows = df_spec_dim(df_in(c, 0), -2), inner = c->attrs[0].i ? rows : df_lesser_size(c);
  DF_TRY(df_out_matrices(c, batch, rows, inner));
  return df_out_matrices(c, batch, inner, df_spec_dim(df_in(c, 0), -1));
}

static df_verdict qr_item(df_item *item) {
  df_matrix a = df_read_columns(item, 0), q = df_take_output(item, 0);
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  df_qr(a, q, &item->work);
  df_write(item, 0, q);
  df_write(item, 1, df_block(a, 0, 0, q.columns, a.columns));
  return DF_SOLVED;
}

static df_status qr_kernel(df_kernel *k) { return df_for_each_item(k, 2, qr_item); }

// Q dR + (dQ + Q (tril(K - Kᵀ) - Qᵀ dQ)) R⁻ᵀ, where K = Qᵀ dQ + R dRᵀ. If R is wide, the inverse is
// that of its first columns, and the second term reaches only those.
static void qr_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value a = df_input(node, 0), q = df_result(node, 0), r = df_result(node, 1);
  if (node->attrs[0].i && !df_is_longest(a, -1)) df_refuse_full_matrices(b, node);
  df_value dq = upstream[0].node ? upstream[0] : df_zeros_like(b, q);
  df_value dr = upstream[1].node ? df_triangle(b, upstream[1], false) : df_zeros_like(b, r);
  df_value within = df_transposed_product(b, q, dq);
  df_value k = df_add(b, within, df_product_transposed(b, r, dr));
  df_value mixed = df_sub(b, df_triangle(b, df_minus_transpose(b, k), true), within);
  df_value term = df_transpose(b, df_add(b, dq, df_product(b, q, mixed)));
  if (df_is_longest(a, -2)) {
    term = df_transpose(b, df_triangular_solve(b, r, false, false, term));
  } else {
    // An identity of the shape of R cuts and pads, whatever the sizes turn out to be.
    df_value zero = df_int(b, 0);
    df_value identity = df_apply(b, "MatrixBandPart", df_apply(b, "OnesLike", r), zero, zero);
    df_value square = df_product_transposed(b, r, identity);
    term = df_transposed_product(b, df_triangular_solve(b, square, false, false, term), identity);
  }
  df_backprop_add(bp, a, df_add(b, df_product(b, q, dr), term));
}

const df_op df_op_qr = {
    .name = "Qr",
    .label = "linalg.qr",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("q"), DF_MATRIX_ARG("r")),
    .attrs = DF_ATTRS(DF_ATTR("full_matrices", DF_ATTR_BOOL, false)),
    .infer = qr_infer,
    .kernel = qr_kernel,
    .joint_grad = qr_grad,
};
