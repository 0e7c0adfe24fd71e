// Ops that write slices into a dense tensor at given coordinates. Slices are applied in order, so
// where coordinates repeat they are combined, or the last one stays.
#include <string.h>

#include "base/alloc.h"
#include "kernels/copy.h"
#include "ops/array/indices.h"
#include "ops/math/reduce.h"

enum { BAD_INDICES_POLICY };
static const df_attr_def scatter_attrs[] = {DF_BAD_INDICES_ATTR, {0}};

// Checks that `updates` has a slice of `target` for each coordinate along the last axis of indices,
// and declares an output like `target`.
static df_status infer_scatter(df_infer *c, const df_spec *target, int indices_input) {
  DF_TRY(df_require_rank(c, indices_input, 1, DF_MAX_RANK));
  const df_spec *indices = df_in(c, indices_input), *updates = df_in(c, indices_input + 1);
  int32_t depth = df_spec_dim(indices, -1);
  if (depth == DF_UNKNOWN || target->rank == DF_UNKNOWN) return df_out(c, target);
  if (depth > target->rank) {
    return df_invalid("indices of %s are coordinates along %d axes, more than %s has",
                      df_spec_text(indices), depth, df_spec_text(target));
  }
  df_spec wanted = df_spec_as(indices, updates->dtype);
  wanted.rank--;
  for (int i = depth; i < target->rank; i++) DF_TRY(df_spec_append(&wanted, target->dims[i]));
  if (!df_spec_refine(&wanted, updates)) {
    return df_invalid("indices of %s into %s need updates of %s, got %s", df_spec_text(indices),
                      df_spec_text(target), df_spec_text(&wanted), df_spec_text(updates));
  }
  return df_out(c, target);
}

// `step` is the number of elements from one row of `rows` to the next: 0 repeats the first.
static void overwrite(df_tensor *out, const df_tensor *rows, int step, df_scatter s) {
  size_t size = df_dtype_size(out->spec.dtype);
  for (int i = 0; i < s.count; i++) {
    if (s.to[i] < 0) continue;
    void *to = (char *)out->data + size * s.width * s.to[i];
    const void *from = (const char *)rows->data + size * step * i;
    for (int j = 0; j < s.width && df_dtype_is_boxed(out->spec.dtype); j++) {
      df_retain(((void *const *)from)[j]);
      df_release(((void **)to)[j]);
    }
    memcpy(to, from, size * s.width);
  }
}

// With no reducer, it overwrites.
static df_status scatter_into_output(df_kernel *k, int indices_input, const df_reducer *reducer) {
  const df_tensor *indices = k->in[indices_input], *updates = k->in[indices_input + 1];
  df_tensor *out = k->out[0];
  int depth = df_spec_dim(&indices->spec, -1);
  df_scatter s = {.count = df_size_between(indices, 0, indices->spec.rank - 1),
                  .width = df_size_between(out, depth, out->spec.rank)};
  int32_t *rows = df_locate(indices, s.count, &out->spec, 0, depth,
                            k->attrs[BAD_INDICES_POLICY].i == DF_IGNORE_BAD_INDICES);
  if (!rows) return df_error_code();
  s.to = rows;
  if (reducer) {
    df_scatter_fold(reducer, out->data, updates->data, s);
  } else {
    overwrite(out, updates, s.width, s);
  }
  df_free(rows);
  return DF_OK;
}

static df_status scatter_nd_infer(df_infer *c) {
  df_spec shape;
  DF_TRY(df_in_shape(c, 2, df_in(c, 1)->dtype, &shape));
  return infer_scatter(c, &shape, 0);
}

static df_status scatter_nd_kernel(df_kernel *k) {
  memset(k->out[0]->data, 0, df_tensor_bytes(k->out[0]));
  return scatter_into_output(k, 0, df_adder(k->out[0]->spec.dtype));
}

static df_value scatter_nd_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply_like(b, "GatherNd", node, upstream, df_input(node, 0));
}

const df_op df_op_scatter_nd = {
    .name = "ScatterNd",
    .label = "scatterNd",
    .kind = DF_OP_SCATTER,
    .inputs = DF_ARGS(DF_ARG("indices", "Tindices", DF_INDICES), DF_ARG("updates", "T", DF_PLAIN),
                      DF_ARG("shape", "Tindices", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_PLAIN)),
    .attrs = scatter_attrs,
    .infer = scatter_nd_infer,
    .kernel = scatter_nd_kernel,
    .grad = scatter_nd_grad,
};

static df_status tensor_scatter_infer(df_infer *c) { return infer_scatter(c, df_in(c, 0), 1); }

// A tensor that nobody else holds is updated in place, so a loop of small writes stays linear.
static df_status scatter_into_input(df_kernel *k, const df_reducer *reducer) {
  df_tensor *t = k->in[0];
  DF_TRY(df_kernel_give(
      k, 0, df_tensor_is_exclusive(t) ? df_retain(t) : df_tensor_from(&t->spec, t->data)));
  return scatter_into_output(k, 1, reducer);
}

static df_status scatter_add_kernel(df_kernel *k) {
  return scatter_into_input(k, df_adder(k->in[0]->spec.dtype));
}

static df_value scatter_add_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return input == 0 ? upstream : df_apply_like(b, "GatherNd", node, upstream, df_input(node, 1));
}

#define TENSOR_SCATTER(name_, label_, dtypes, kernel_, ...)                                     \
  {                                                                                             \
    .name = (name_), .label = (label_), .kind = DF_OP_SCATTER,                                  \
    .inputs = DF_ARGS(DF_ARG("tensor", "T", dtypes), DF_ARG("indices", "Tindices", DF_INDICES), \
                      DF_ARG("updates", "T", dtypes)),                                          \
    .outputs = DF_ARGS(DF_ARG("output", "T", dtypes)), .attrs = scatter_attrs,                  \
    .storage = DF_OUTPUTS_OWN, .infer = tensor_scatter_infer, .kernel = (kernel_),              \
    .grad = __VA_ARGS__,                                                                        \
  }

const df_op df_op_tensor_scatter_add =
    TENSOR_SCATTER("TensorScatterAdd", "scatterAdd", DF_SUMMABLE, scatter_add_kernel,
                   scatter_add_grad, .linear = true);

static df_status scatter_max_kernel(df_kernel *k) {
  return scatter_into_input(k, df_max_reducers[k->in[0]->spec.dtype]);
}

static df_status scatter_min_kernel(df_kernel *k) {
  return scatter_into_input(k, df_min_reducers[k->in[0]->spec.dtype]);
}

// The element and the updates that tie for an extreme share its gradient.
static df_value scatter_extreme_grad(df_builder *b, const df_node *node, df_value upstream,
                                     int input) {
  df_value indices = df_input(node, 1), y = df_result(node, 0);
  df_dtype dtype = df_spec_of(y)->dtype;
  df_value stayed = df_apply(b, "Equal", df_input(node, 0), y);
  df_value won =
      df_apply(b, "Equal", df_input(node, 2), df_apply_like(b, "GatherNd", node, y, indices));
  df_value ties = df_apply_like(b, "TensorScatterAdd", node, df_cast(b, stayed, dtype), indices,
                                df_cast(b, won, dtype));
  df_value share = df_div(b, upstream, df_apply(b, "Maximum", ties, df_scalar(b, dtype, 1)));
  if (input != 0) share = df_apply_like(b, "GatherNd", node, share, indices);
  return df_where(b, input == 0 ? stayed : won, share, df_scalar(b, dtype, 0));
}

const df_op df_op_tensor_scatter_max = TENSOR_SCATTER("TensorScatterMax", "scatterMax", DF_NUMBERS,
                                                      scatter_max_kernel, scatter_extreme_grad);
const df_op df_op_tensor_scatter_min = TENSOR_SCATTER("TensorScatterMin", "scatterMin", DF_NUMBERS,
                                                      scatter_min_kernel, scatter_extreme_grad);

static df_status scatter_update_kernel(df_kernel *k) { return scatter_into_input(k, NULL); }

// The gradient of what was there before `updates` were written over it.
static df_value overwritten_grad(df_builder *b, const df_node *node, df_value upstream,
                                 df_value indices, df_value updates) {
  return df_apply_like(b, "TensorScatterUpdate", node, upstream, indices,
                       df_zeros_like(b, updates));
}

// An update that a later one replaced has no gradient. To find those among several, they are
// numbered, and the numbers written and read back.
static df_value updates_grad(df_builder *b, const df_node *node, df_value upstream,
                             df_value indices, df_value updates) {
  const df_spec *coordinates = df_spec_of(indices);
  if (df_spec_size(coordinates) > 0 && df_spec_size(coordinates) == df_spec_dim(coordinates, -1)) {
    return df_apply_like(b, "GatherNd", node, upstream, indices);
  }
  df_value numbers = df_reshape_like(b, df_iota_like(b, updates), updates);
  df_value blank = df_broadcast_like(b, df_int(b, 0), upstream);
  df_value written = df_apply_like(b, "TensorScatterUpdate", node, blank, indices, numbers);
  df_value stayed =
      df_apply(b, "Equal", numbers, df_apply_like(b, "GatherNd", node, written, indices));
  return df_where(b, stayed, df_apply_like(b, "GatherNd", node, upstream, indices),
                  df_scalar_like(b, updates, 0));
}

static df_value scatter_update_grad(df_builder *b, const df_node *node, df_value upstream,
                                    int input) {
  return (input == 0 ? overwritten_grad : updates_grad)(b, node, upstream, df_input(node, 1),
                                                        df_input(node, 2));
}

const df_op df_op_tensor_scatter_update =
    TENSOR_SCATTER("TensorScatterUpdate", "scatterUpdate", DF_TENSORS, scatter_update_kernel,
                   scatter_update_grad, .linear = true);

enum { SPARSE_INDICES, OUTPUT_SHAPE, SPARSE_VALUES, DEFAULT_VALUE };

// The indices of SparseToDense are a matrix, whose axes of size 1 may be left off from the end.
static int32_t index_matrix_size(const df_spec *indices, int axis) {
  return indices->rank != DF_UNKNOWN && indices->rank <= axis ? 1 : df_spec_dim(indices, axis);
}

static df_status to_dense_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, SPARSE_INDICES, 0, 2));
  DF_TRY(df_require_rank(c, SPARSE_VALUES, 0, 1));
  DF_TRY(df_require_rank(c, DEFAULT_VALUE, 0, 0));
  const df_spec *indices = df_in(c, SPARSE_INDICES), *values = df_in(c, SPARSE_VALUES);
  df_spec dense;
  DF_TRY(df_in_shape(c, OUTPUT_SHAPE, values->dtype, &dense));
  int32_t count = index_matrix_size(indices, 0), rank = index_matrix_size(indices, 1);
  if (!df_dim_refine(&rank, dense.rank)) {
    return df_invalid("indices of %s do not have the rank of %s", df_spec_text(indices),
                      df_spec_text(&dense));
  }
  if (values->rank == 1 && !df_dim_refine(&count, values->dims[0])) {
    return df_invalid("each index needs one value, got %s and %s", df_spec_text(indices),
                      df_spec_text(values));
  }
  return df_out(c, &dense);
}

static df_status require_order(df_scatter s) {
  for (int i = 1; i < s.count; i++) {
    if (s.to[i] > s.to[i - 1]) continue;
    return df_invalid("the index at position %d is %s", i,
                      s.to[i] == s.to[i - 1] ? "repeated" : "out of order");
  }
  return DF_OK;
}

static void fill(df_tensor *out, const df_tensor *scalar) {
  df_copy_repeated(out->data, scalar->data, out->size, df_dtype_size(out->spec.dtype));
  df_tensor_retain_elements(out);
}

static df_status to_dense_kernel(df_kernel *k) {
  const df_tensor *indices = k->in[SPARSE_INDICES], *values = k->in[SPARSE_VALUES];
  df_tensor *out = k->out[0];
  df_scatter s = {.count = index_matrix_size(&indices->spec, 0), .width = 1};
  int32_t *rows = df_locate(indices, s.count, &out->spec, 0, out->spec.rank, false);
  if (!rows) return df_error_code();
  s.to = rows;
  df_status status = k->attrs[0].i ? require_order(s) : DF_OK;
  if (status == DF_OK) {
    fill(out, k->in[DEFAULT_VALUE]);
    overwrite(out, values, values->spec.rank, s);
  }
  df_free(rows);
  return status;
}

static df_value to_dense_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value values = df_input(node, SPARSE_VALUES);
  df_value matrix_shape = df_apply(b, "Pack", df_int(b, -1), df_rank(b, upstream));
  df_value indices = df_apply(b, "Reshape", df_input(node, SPARSE_INDICES), matrix_shape);
  df_value count = df_flatten(b, df_size_along(b, indices, df_int(b, 0)));
  df_value updates = df_apply(b, "BroadcastTo", values, count);
  if (input == DEFAULT_VALUE) {
    return df_sum_all(b, overwritten_grad(b, node, upstream, indices, updates));
  }
  return df_unbroadcast(b, updates_grad(b, node, upstream, indices, updates), values);
}

const df_op df_op_sparse_to_dense = {
    .name = "SparseToDense",
    .label = "sparse.toDense",
    .kind = DF_OP_SCATTER,
    .inputs =
        DF_ARGS(DF_ARG("sparse_indices", "Tindices", DF_INDICES),
                DF_ARG("output_shape", "Tindices", DF_INDICES),
                DF_ARG("sparse_values", "T", DF_TENSORS), DF_ARG("default_value", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("dense", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("validate_indices", DF_ATTR_BOOL, true)),
    .infer = to_dense_infer,
    .kernel = to_dense_kernel,
    .grad = to_dense_grad,
};

enum { HOT_INDICES, DEPTH, ON_VALUE, OFF_VALUE };

static df_status one_hot_infer(df_infer *c) {
  const df_spec *indices = df_in(c, HOT_INDICES);
  int64_t depth, axis = c->attrs[0].i;
  DF_TRY(df_in_int(c, DEPTH, &depth));
  DF_TRY(df_require_rank(c, ON_VALUE, 0, 0));
  DF_TRY(df_require_rank(c, OFF_VALUE, 0, 0));
  DF_TRY(df_require_count("depth", depth));
  df_spec result = df_spec_as(indices, df_in(c, ON_VALUE)->dtype);
  if (indices->rank == DF_UNKNOWN) return df_out(c, &result);
  if (axis < -1 || axis > indices->rank) {
    return df_invalid("axis must be from -1 to %d for indices of %s, got %lld", indices->rank,
                      df_spec_text(indices), (long long)axis);
  }
  if (axis == -1) axis = indices->rank;
  DF_TRY(df_spec_insert(&result, (int)axis, (int32_t)df_size_of_int(depth)));
  return df_out(c, &result);
}

// An index out of range turns nothing on.
static df_status one_hot_kernel(df_kernel *k) {
  const df_tensor *indices = k->in[HOT_INDICES];
  df_tensor *out = k->out[0];
  int axis = k->attrs[0].i == -1 ? indices->spec.rank : (int)k->attrs[0].i;
  df_axis along = df_axis_of(out->spec.dims, out->spec.rank, axis);
  size_t width = df_dtype_size(out->spec.dtype);
  df_copy_repeated(out->data, k->in[OFF_VALUE]->data, out->size, width);
  const int32_t *narrow = indices->spec.dtype == DF_INT32 ? indices->data : NULL;
  // The positions of the hot elements are found, and then written, a batch at a time.
  int32_t hot[256], count = 0;
  for (int32_t i = 0, row = 0, column = 0, size = indices->size; i < size; i++) {
    int64_t index = narrow ? narrow[i] : df_tensor_int(indices, i);
    if (index >= 0 && index < along.length)
      hot[count++] = (row + (int32_t)index) * along.inner + column;
    if (++column == along.inner) column = 0, row += along.length;
    if (count < (int32_t)(sizeof hot / sizeof *hot) && i + 1 < size) continue;
    df_copy_to_each(out->data, k->in[ON_VALUE]->data, hot, count, width);
    count = 0;
  }
  df_tensor_retain_elements(out);
  return DF_OK;
}

static df_value one_hot_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value holds_input = df_apply_like(
      b, "OneHot", node, df_input(node, HOT_INDICES), df_input(node, DEPTH),
      df_scalar(b, DF_BOOL, input == ON_VALUE), df_scalar(b, DF_BOOL, input == OFF_VALUE));
  return df_sum_all(b, df_where(b, holds_input, upstream, df_scalar_like(b, upstream, 0)));
}

const df_op df_op_one_hot = {
    .name = "OneHot",
    .label = "oneHot",
    .inputs = DF_ARGS(DF_ARG("indices", "TI", DF_INDICES | DF_ONLY(DF_UINT8)),
                      DF_ARG_FIXED("depth", DF_INT32), DF_ARG("on_value", "T", DF_TENSORS),
                      DF_ARG("off_value", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("axis", DF_ATTR_INT, -1)),
    .infer = one_hot_infer,
    .kernel = one_hot_kernel,
    .grad = one_hot_grad,
};
