// Solving square systems, general or triangular. The inverse is the solution for the identity.
#include "kernels/linalg/elimination.h"
#include "ops/linalg/algebra.h"
#include "ops/linalg/batch.h"

// Each of these ops has the first. Only the triangular one has both.
enum { ADJOINT, LOWER };

// The copy of A, or of its transpose, is stored by columns.
static df_matrix read_system(df_item *item) {
  return item->k->attrs[ADJOINT].i ? df_transposed(df_read_rows(item, 0))
                                   : df_read_columns(item, 0);
}

static df_verdict solve_item(df_item *item) {
  df_matrix a = read_system(item), x;
  if (item->k->input_count > 1) {
    x = df_read_rows(item, 1);
  } else {
    x = df_transposed(df_take_output(item, 0));
    df_set_unit_diagonal(x);
  }
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  double *scratch = item->work.scratch;
  if (!df_lu(a, x, df_pivot_tolerance(item), scratch)) return DF_SINGULAR;
  df_solve_triangular(a, DF_LOWER | DF_UNIT_DIAGONAL, x, scratch);
  df_solve_triangular(a, DF_UPPER, x, scratch);
  df_write(item, 0, x);
  return DF_SOLVED;
}

static df_status solve_kernel(df_kernel *k) { return df_for_each_item(k, 2, solve_item); }

static df_status solve_infer(df_infer *c) { return df_infer_solution(c, DF_SQUARE_SYSTEM); }

// B gets A⁻ᵀ upstream, and A minus the product of that with Xᵀ, as far as A is read.
static void solve_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value a = df_input(node, 0), rhs = df_input(node, 1), x = df_result(node, 0);
  bool adjoint = node->attrs[ADJOINT].i, triangular = node->op->kernel != solve_kernel;
  df_value z = df_result(df_build(b, node->op->name, node, DF_SET(DF_INT("adjoint", !adjoint)),
                                  DF_VALUES(a, upstream[0])),
                         0);
  if (df_backprop_wants(bp, rhs)) df_backprop_add(bp, rhs, df_unbroadcast(b, z, rhs));
  if (!df_backprop_wants(bp, a)) return;
  z = df_neg(b, z);
  df_value gradient =
      df_unbroadcast(b, df_product_transposed(b, adjoint ? x : z, adjoint ? z : x), a);
  df_backprop_add(bp, a, triangular ? df_triangle(b, gradient, node->attrs[LOWER].i) : gradient);
}

const df_op df_op_matrix_solve = {
    .name = "MatrixSolve",
    .label = "linalg.solve",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("matrix"), DF_MATRIX_ARG("rhs")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("output")),
    .attrs = DF_ATTRS(DF_ATTR("adjoint", DF_ATTR_BOOL, false)),
    .infer = solve_infer,
    .kernel = solve_kernel,
    .joint_grad = solve_grad,
};

static df_verdict triangular_solve_item(df_item *item) {
  const df_attr *attrs = item->k->attrs;
  df_matrix a = df_read_rows(item, 0), x = df_read_rows(item, 1);
  if (item->work.failed) return DF_SOLVED;
  for (int i = 0; i < a.rows; i++) {
    if (*df_at(a, i, i) == 0) return DF_SINGULAR;
  }
  df_solve_triangular(attrs[ADJOINT].i ? df_transposed(a) : a,
                      attrs[LOWER].i == attrs[ADJOINT].i ? DF_UPPER : DF_LOWER, x,
                      item->work.scratch);
  df_write(item, 0, x);
  return DF_SOLVED;
}

static df_status triangular_solve_kernel(df_kernel *k) {
  return df_for_each_item(k, 2, triangular_solve_item);
}

static df_status triangular_solve_infer(df_infer *c) {
  return df_infer_solution(c, DF_SQUARE_SYSTEM | DF_BROADCAST_SYSTEM);
}

const df_op df_op_matrix_triangular_solve = {
    .name = "MatrixTriangularSolve",
    .label = "linalg.triangularSolve",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("matrix"), DF_MATRIX_ARG("rhs")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("output")),
    .attrs =
        DF_ATTRS(DF_ATTR("adjoint", DF_ATTR_BOOL, false), DF_ATTR("lower", DF_ATTR_BOOL, true)),
    .infer = triangular_solve_infer,
    .kernel = triangular_solve_kernel,
    .joint_grad = solve_grad,
};

// -Yᵀ upstream Yᵀ for Y = A⁻¹, and the transpose of that for Y = A⁻ᵀ.
static df_value inverse_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value y = df_result(node, 0);
  bool adjoint = node->attrs[ADJOINT].i;
  return df_neg(b, df_matmul(b, df_matmul(b, y, !adjoint, upstream, adjoint), false, y, !adjoint));
}

const df_op df_op_matrix_inverse = {
    .name = "MatrixInverse",
    .label = "linalg.inv",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("output")),
    .attrs = DF_ATTRS(DF_ATTR("adjoint", DF_ATTR_BOOL, false)),
    .infer = df_infer_square,
    .kernel = solve_kernel,
    .grad = inverse_grad,
};
