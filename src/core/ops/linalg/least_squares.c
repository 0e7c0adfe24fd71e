// The shortest X that minimises |A X - B|, by the SVD. With `fast`, which is TensorFlow's word for
// using the normal equations, the minimum is of |A X - B|² + λ |X|²; without, λ is ignored.
#include <float.h>
#include <math.h>

#include "kernels/gemm.h"
#include "kernels/linalg/spectral.h"
#include "kernels/loops.h"
#include "ops/array/common.h"
#include "ops/linalg/algebra.h"
#include "ops/linalg/batch.h"

static df_status least_squares_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 2, 0, 0));
  const df_tensor *given = df_in_tensor(c, 2);
  if (given && !(df_tensor_number(given, 0) >= 0)) {
    return df_invalid("l2_regularizer must not be negative");
  }
  return df_infer_solution(c, 0);
}

// |u|ᵀ |A| |v| for column i of U and V. If each element of A changes by some share of itself,
// singular value i changes by at most that share of this, to first order.
static double sensitivity(df_matrix a, df_matrix u, df_matrix v, int i) {
  double sum = 0;
  for (int column = 0; column < a.columns; column++) {
    double part = 0;
    DF_AS_WRITTEN
    for (int row = 0; row < a.rows; row++) part += fabs(*df_at(u, row, i) * *df_at(a, row, column));
    sum += part * fabs(*df_at(v, column, i));
  }
  return sum;
}

static df_verdict least_squares_item(df_item *item) {
  df_workspace *w = &item->work;
  df_matrix a = df_read_columns(item, 0), rhs = df_read_columns(item, 1);
  int size = a.rows < a.columns ? a.rows : a.columns;
  df_matrix s = df_take(w, size, 1), u = df_take(w, a.rows, size), v = df_take(w, a.columns, size);
  df_matrix weights = df_take(w, size, rhs.columns), x = df_take_output(item, 0);
  bool is_narrow = item->k->in[0]->spec.dtype == DF_FLOAT32;
  df_matrix given = is_narrow ? df_read_columns(item, 0) : a;
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  if (!df_svd(a, s.data, u, v, w) || w->failed) return DF_UNCONVERGED;

  // A singular value is zero if it could come from rounding. That of the work is relative to the
  // largest. That of a float32 input is relative to each element, which spares a small column.
  double of_work = DBL_EPSILON * (a.rows + a.columns - size);
  double of_input = is_narrow ? FLT_EPSILON * (double)size : 0;
  double ridge = item->k->attrs[0].i ? df_tensor_number(item->k->in[2], 0) : 0;
  df_add_product(weights, 1, df_transposed(u), rhs, w->scratch);
  for (int i = 0; i < size; i++) {
    double value = s.data[i];
    double excess = value - of_work * s.data[0];
    bool is_noise = excess <= 0 || (excess <= of_input * s.data[0] &&
                                    excess <= of_input * sensitivity(given, u, v, i));
    bool is_zero = ridge > 0 ? value == 0 : is_noise;
    df_divide(weights.columns, df_at(weights, i, 0), weights.along,
              is_zero ? INFINITY : value + ridge / value);
  }
  df_add_product(x, 1, v, weights, w->scratch);
  df_write(item, 0, x);
  return DF_SOLVED;
}

static df_status least_squares_kernel(df_kernel *k) {
  return df_for_each_item(k, 2, least_squares_item);
}

static df_value solve_like(df_builder *b, const df_node *node, df_value a, df_value rhs) {
  return df_apply_like(b, "MatrixSolveLs", node, a, rhs, df_input(node, 2));
}

// (Aᵀ A + λ I)⁺ rhs
static df_value solve_normal(df_builder *b, df_value a, df_value ridge, df_value rhs) {
  df_value gram = df_transposed_product(b, a, a);
  gram = df_with_diagonal(b, gram, df_add(b, df_diagonal_of(b, gram), ridge));
  return df_apply_with(b, "MatrixSolveLs", DF_SET(DF_INT("fast", false)), gram, rhs,
                       df_scalar(b, DF_FLOAT64, 0));
}

// Golub and Pereyra's derivative, which holds while the rank stays the same. It is made of further
// solutions, not of singular vectors, so repeated singular values do it no harm.
static void least_squares_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value a = df_input(node, 0), rhs = df_input(node, 1), ridge = df_input(node, 2);
  df_value x = df_result(node, 0), transposed = df_transpose(b, a);
  df_value z = solve_like(b, node, transposed, upstream[0]);
  df_backprop_add(bp, rhs, z);
  if (!df_backprop_wants(bp, a) && !df_backprop_wants(bp, ridge)) return;

  // The part of upstream in the null space of A, which turns as A changes.
  df_value unreached = df_sub(b, upstream[0], df_transposed_product(b, a, z)), w;
  if (node->attrs[0].i) {
    df_value own = df_cast(b, ridge, df_spec_of(a)->dtype), zero = df_scalar_like(b, a, 0);
    w = solve_normal(b, a, own, upstream[0]);
    unreached = df_where(b, df_apply(b, "Equal", own, zero), unreached, zero);
    df_backprop_add(bp, ridge, df_cast(b, df_neg(b, df_sum_all(b, df_mul(b, w, x))), DF_FLOAT64));
  } else {
    w = solve_like(b, node, a, z);
  }
  df_value residual = df_sub(b, rhs, df_product(b, a, x));
  df_value gradient =
      df_sub(b, df_product_transposed(b, residual, w), df_product_transposed(b, z, x));
  df_value turn = df_product_transposed(b, solve_like(b, node, transposed, x), unreached);
  df_backprop_add(bp, a, df_add(b, gradient, turn));
}

// It has no kind, since λ is a float that is not a matrix.
const df_op df_op_matrix_solve_ls = {
    .name = "MatrixSolveLs",
    .label = "linalg.lstsq",
    .inputs = DF_ARGS(DF_MATRIX_ARG("matrix"), DF_MATRIX_ARG("rhs"),
                      DF_ARG_FIXED("l2_regularizer", DF_FLOAT64)),
    .outputs = DF_ARGS(DF_MATRIX_ARG("output")),
    .attrs = DF_ATTRS(DF_ATTR("fast", DF_ATTR_BOOL, true)),
    .infer = least_squares_infer,
    .kernel = least_squares_kernel,
    .joint_grad = least_squares_grad,
};
