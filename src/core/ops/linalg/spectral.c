// The eigendecomposition of a symmetric matrix, of which the lower triangle is read, and the SVD.
//
// The vectors of a repeated value may turn freely among themselves, and their gradients would
// divide by zero. Those terms are dropped. That is exact for a function that does not depend on the
// choice, such as a projector.
#include "kernels/linalg/spectral.h"

#include "ops/array/common.h"
#include "ops/linalg/algebra.h"
#include "ops/linalg/batch.h"

enum { VECTORS, FULL_MATRICES };

// How far rounding alone could move each value of A = U diag(values) Vᵀ. That of the work is
// relative to the largest value. That of a float32 input is relative to each element, and so moves
// a value by a share of |u|ᵀ |A| |v|, which is far less where rows and columns differ in scale.
static df_value noise_in(df_builder *b, df_value values, df_value a, df_value u, df_value v) {
  df_value largest = df_apply_with(b, "Max", DF_SET(DF_INT("keep_dims", true)),
                                   df_apply(b, "Abs", values), df_int(b, -1));
  df_value of_work = df_mul(b, largest, df_scalar_like(b, values, 0x1p-46));
  if (df_spec_of(values)->dtype != DF_FLOAT32) return of_work;
  df_value share = df_scalar_like(b, values, 0x1p-21);
  df_value moved = df_product(b, df_mul(b, df_apply(b, "Abs", a), share), df_apply(b, "Abs", v));
  df_value of_input = df_apply(b, "Sum", df_mul(b, df_apply(b, "Abs", u), moved), df_int(b, -2));
  return df_add(b, of_work, df_apply(b, "Minimum", of_input, df_mul(b, largest, share)));
}

// x / divisor, or zero where the divisor is only noise.
static df_value divide_above(df_builder *b, df_value x, df_value divisor, df_value noise) {
  df_value is_noise = df_apply(b, "LessEqual", df_apply(b, "Abs", divisor), noise);
  return df_apply(b, "DivNoNan", x, df_where(b, is_noise, df_scalar_like(b, x, 0), divisor));
}

// Element (i, j) is `op` of values j and i.
static df_value pairs_of(df_builder *b, const char *op, df_value values) {
  return df_apply(b, op, df_expand(b, values, -2), df_expand(b, values, -1));
}

// (x - xᵀ) / 2 over the differences or sums of the values.
static df_value over_pairs(df_builder *b, df_value x, const char *op, df_value values,
                           df_value noise) {
  df_value skew = df_mul(b, df_minus_transpose(b, x), df_scalar_like(b, x, 0.5));
  return divide_above(b, skew, pairs_of(b, op, values), pairs_of(b, "Maximum", noise));
}

// U diag(d) Vᵀ
static df_value recompose(df_builder *b, df_value u, df_value d, df_value v) {
  return df_product_transposed(b, df_mul(b, u, df_expand(b, d, -2)), v);
}

// U (diag(d) + mixing) Vᵀ, where `d` may be DF_NO_VALUE.
static df_value recompose_mixed(df_builder *b, df_value u, df_value d, df_value mixing,
                                df_value v) {
  if (d.node) mixing = df_with_diagonal(b, mixing, d);
  return df_product_transposed(b, df_product(b, u, mixing), v);
}

static df_status eigh_infer(df_infer *c) {
  df_spec batch;
  int32_t size;
  DF_TRY(df_in_matrices(c, &batch, &size));
  DF_TRY(df_out_vectors(c, batch, size));
  return c->attrs[VECTORS].i ? df_out_matrices(c, batch, size, size) : df_out_unused(c);
}

static df_verdict eigh_item(df_item *item) {
  df_matrix a = df_read_columns(item, 0), values = df_take(&item->work, a.rows, 1);
  df_matrix v = df_take_output(item, 1);
  df_mirror_lower(a);
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  if (!df_eigh(a, values.data, v, &item->work)) return DF_UNCONVERGED;
  df_write(item, 0, values);
  df_write(item, 1, v);
  return DF_SOLVED;
}

static df_status eigh_kernel(df_kernel *k) { return df_for_each_item(k, 1, eigh_item); }

// As in TensorFlow, it is the gradient among symmetric matrices.
static void eigh_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value a = df_input(node, 0), values = df_result(node, 0), v = df_result(node, 1);
  if (!node->attrs[VECTORS].i) v = df_result(df_build(b, node->op->name, NULL, NULL, 1, &a), 1);
  if (node->attrs[VECTORS].i && upstream[1].node) {
    df_value turns = df_transposed_product(b, v, upstream[1]);
    df_value lower = df_triangle(b, a, true);
    df_value noise = noise_in(b, values, df_add(b, lower, df_transpose(b, lower)), v, v);
    df_value mixing = over_pairs(b, turns, "Sub", values, noise);
    df_backprop_add(bp, a, recompose_mixed(b, v, upstream[0], mixing, v));
  } else if (upstream[0].node) {
    df_backprop_add(bp, a, recompose(b, v, upstream[0], v));
  }
}

const df_op df_op_self_adjoint_eig = {
    .name = "SelfAdjointEigV2",
    .label = "linalg.eigh",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("e"), DF_MATRIX_ARG("v")),
    .attrs = DF_ATTRS(DF_ATTR("compute_v", DF_ATTR_BOOL, true)),
    .infer = eigh_infer,
    .kernel = eigh_kernel,
    .joint_grad = eigh_grad,
};

static df_status svd_infer(df_infer *c) {
  df_spec batch;
  DF_TRY(df_in_matrices(c, &batch, NULL));
  DF_TRY(df_out_vectors(c, batch, df_lesser_size(c)));
  for (int axis = -2; axis < 0; axis++) {
    int32_t rows = df_spec_dim(df_in(c, 0), axis);
    int32_t columns = c->attrs[FULL_MATRICES].i ? rows : df_lesser_size(c);
    DF_TRY(c->attrs[VECTORS].i ? df_out_matrices(c, batch, rows, columns) : df_out_unused(c));
  }
  return DF_OK;
}

static df_verdict svd_item(df_item *item) {
  df_matrix a = df_read_columns(item, 0), u = df_take_output(item, 1), v = df_take_output(item, 2);
  df_matrix values = df_take(&item->work, df_spec_dim(&item->k->out[0]->spec, -1), 1);
  if (!df_is_usable(item, a)) return DF_NOT_FINITE;
  if (!df_svd(a, values.data, u, v, &item->work)) return DF_UNCONVERGED;
  df_write(item, 0, values);
  df_write(item, 1, u);
  df_write(item, 2, v);
  return DF_SOLVED;
}

static df_status svd_kernel(df_kernel *k) { return df_for_each_item(k, 1, svd_item); }

// The part of a gradient that is outside the span of `vectors`, over the singular values. A square
// matrix spans everything: its part is only rounding, which a small value would magnify.
static df_value beyond(df_builder *b, df_value vectors, df_value gradient, df_value within,
                       df_value s, df_value noise) {
  df_value is_tall = df_apply(b, "Greater", df_size_along(b, vectors, df_int(b, -2)),
                              df_size_along(b, vectors, df_int(b, -1)));
  df_value divisor = df_where(b, is_tall, df_expand(b, s, -2), df_scalar_like(b, s, 0));
  return divide_above(b, df_sub(b, gradient, df_product(b, vectors, within)), divisor,
                      df_expand(b, noise, -2));
}

// Turns of U and V together are over differences of values, and opposite turns over sums. So
// nothing is squared, and the polar factor U Vᵀ, which only has the latter, is exact at repeated
// values too.
static void svd_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value a = df_input(node, 0), s = df_result(node, 0);
  bool computed = node->attrs[VECTORS].i;
  bool reduced = !node->attrs[FULL_MATRICES].i || (df_is_longest(a, -2) && df_is_longest(a, -1));
  if (!computed || (!upstream[1].node && !upstream[2].node)) {
    if (!upstream[0].node) return;
    if (!computed || !reduced) node = df_build(b, node->op->name, NULL, NULL, 1, &a);
    df_backprop_add(bp, a, recompose(b, df_result(node, 1), upstream[0], df_result(node, 2)));
    return;
  }
  if (!reduced) df_refuse_full_matrices(b, node);
  df_value u = df_result(node, 1), v = df_result(node, 2), noise = noise_in(b, s, a, u, v);
  df_value du = upstream[1].node ? upstream[1] : df_zeros_like(b, u);
  df_value dv = upstream[2].node ? upstream[2] : df_zeros_like(b, v);
  df_value j = df_transposed_product(b, u, du), k = df_transposed_product(b, v, dv);
  df_value mixing = df_add(b, over_pairs(b, df_add(b, j, k), "Sub", s, noise),
                           over_pairs(b, df_sub(b, j, k), "AddV2", s, noise));
  df_backprop_add(bp, a, recompose_mixed(b, u, upstream[0], mixing, v));
  if (upstream[1].node && !df_is_longest(a, -1)) {
    df_backprop_add(bp, a, df_product_transposed(b, beyond(b, u, du, j, s, noise), v));
  }
  if (upstream[2].node && !df_is_longest(a, -2)) {
    df_backprop_add(bp, a, df_product_transposed(b, u, beyond(b, v, dv, k, s, noise)));
  }
}

const df_op df_op_svd = {
    .name = "Svd",
    .label = "linalg.svd",
    .kind = DF_OP_MATRIXWISE,
    .inputs = DF_ARGS(DF_MATRIX_ARG("input")),
    .outputs = DF_ARGS(DF_MATRIX_ARG("s"), DF_MATRIX_ARG("u"), DF_MATRIX_ARG("v")),
    .attrs = DF_ATTRS(DF_ATTR("compute_uv", DF_ATTR_BOOL, true),
                      DF_ATTR("full_matrices", DF_ATTR_BOOL, false)),
    .infer = svd_infer,
    .kernel = svd_kernel,
    .joint_grad = svd_grad,
};
