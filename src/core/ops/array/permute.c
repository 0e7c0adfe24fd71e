// Ops that put the same elements in another order.
#include <string.h>

#include "ops/array/common.h"

// Counts each known item of `axes` from the start, and refuses one that comes twice.
static df_status normalize_distinct(df_ints *axes, int rank) {
  bool seen[DF_MAX_RANK] = {false};
  for (int i = 0; i < axes->count && rank != DF_UNKNOWN; i++) {
    if (axes->items[i] == DF_UNKNOWN_INT) continue;
    int axis;
    DF_TRY(df_normalize_axis(axes->items[i], rank, &axis));
    if (seen[axis]) return df_invalid("axis %d is given twice", axis);
    seen[axis] = true;
    axes->items[i] = axis;
  }
  return DF_OK;
}

static df_status transpose_infer(df_infer *c) {
  df_spec x = *df_in(c, 0);
  df_ints perm;
  DF_TRY(df_require_rank(c, 1, 1, 1));
  DF_TRY(df_in_per_axis(c, 1, 1, &x, &perm));
  for (int i = 0; i < perm.count; i++) {
    if (perm.items[i] < 0) DF_TRY(df_require_count("an axis", perm.items[i]));
  }
  DF_TRY(normalize_distinct(&perm, x.rank));
  df_spec out = x;
  for (int i = 0; i < x.rank && x.rank > 1; i++) {
    out.dims[i] = perm.items[i] == DF_UNKNOWN_INT ? DF_UNKNOWN : x.dims[perm.items[i]];
  }
  return df_out(c, &out);
}

static df_status transpose_kernel(df_kernel *k) {
  df_window x = df_window_of(k->in[0]);
  df_window permuted = x;
  for (int i = 0; i < x.rank; i++) permuted.axes[i] = x.axes[df_tensor_int(k->in[1], i)];
  return df_take_window(k->out[0], &permuted);
}

static df_value transpose_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply(b, "Transpose", upstream, df_apply(b, "InvertPermutation", df_input(node, 1)));
}

const df_op df_op_transpose = {
    .name = "Transpose",
    .label = "transpose",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_TENSORS), DF_ARG("perm", "Tperm", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("y", "T", DF_TENSORS)),
    .moves = 1,
    .infer = transpose_infer,
    .kernel = transpose_kernel,
    .grad = transpose_grad,
};

static df_status invert_permutation_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 1, 1));
  df_spec out = df_spec_vector(df_in(c, 0)->dtype, df_spec_dim(df_in(c, 0), 0));
  return df_out(c, &out);
}

static df_status invert_permutation_kernel(df_kernel *k) {
  df_tensor *inverse = k->out[0];
  memset(inverse->data, 0xff, df_tensor_bytes(inverse));  // -1: not met yet
  for (int32_t i = 0; i < inverse->size; i++) {
    int64_t at = df_tensor_int(k->in[0], i);
    if (at < 0 || at >= inverse->size) {
      return df_invalid("index %lld is out of range for size %d", (long long)at, inverse->size);
    }
    if (df_tensor_int(inverse, (int32_t)at) >= 0) {
      return df_invalid("index %d is given twice", (int)at);
    }
    df_tensor_set_int(inverse, (int32_t)at, i);
  }
  return DF_OK;
}

const df_op df_op_invert_permutation = {
    .name = "InvertPermutation",
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("y", "T", DF_INDICES)),
    .infer = invert_permutation_infer,
    .kernel = invert_permutation_kernel,
};

static df_status read_reversed_axes(df_infer *c, df_ints *axes) {
  DF_TRY(df_require_rank(c, 1, 1, 1));
  DF_TRY(df_in_ints(c, 1, axes));
  return normalize_distinct(axes, df_in(c, 0)->rank);
}

static df_status reverse_infer(df_infer *c) {
  df_ints axes;
  DF_TRY(read_reversed_axes(c, &axes));
  return df_infer_same_as_input(c);
}

static df_status reverse_kernel(df_kernel *k) {
  df_infer c = df_kernel_inputs(k);
  df_ints axes;
  DF_TRY(read_reversed_axes(&c, &axes));
  df_window x = df_window_of(k->in[0]);
  for (int i = 0; i < axes.count; i++) {
    int32_t size = x.axes[axes.items[i]].size;
    df_window_narrow(&x, (int)axes.items[i], size - 1, size, -1);
  }
  return df_take_window(k->out[0], &x);
}

static df_value reverse_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply(b, "ReverseV2", upstream, df_input(node, 1));
}

const df_op df_op_reverse = {
    .name = "ReverseV2",
    .label = "reverse",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("tensor", "T", DF_TENSORS), DF_ARG("axis", "Tidx", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1,
    .infer = reverse_infer,
    .kernel = reverse_kernel,
    .grad = reverse_grad,
};
