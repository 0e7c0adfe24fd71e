// Reductions over a set of axes, which is their second input.
#include "ops/math/reduce.h"

#include "base/alloc.h"
#include "graph/expr.h"
#include "graph/kernel.h"
#include "kernels/loops.h"
#include "ops/named.h"

enum { KEEP_DIMS };

// The known ones among `axes`, as a bit for each axis of `input`.
static df_status axes_mask(const df_ints *axes, const df_spec *input, uint32_t *mask) {
  *mask = 0;
  for (int i = 0; i < axes->count; i++) {
    if (axes->items[i] == DF_UNKNOWN_INT) continue;
    int axis;
    DF_TRY(df_normalize_axis(axes->items[i], input->rank, &axis));
    if (*mask >> axis & 1) {
      return df_invalid("axis %d of %s is given twice", axis, df_spec_text(input));
    }
    *mask |= 1U << axis;
  }
  if (axes->count > input->rank) {
    return df_invalid("cannot reduce %d axes of %s", axes->count, df_spec_text(input));
  }
  return DF_OK;
}

static df_status reduce_infer(df_infer *c) {
  const df_spec *input = df_in(c, 0);
  bool keep_dims = c->attrs[KEEP_DIMS].i;
  df_ints axes;
  uint32_t mask;
  DF_TRY(df_require_rank(c, 1, 0, 1));
  DF_TRY(df_in_ints(c, 1, &axes));
  if (input->rank == DF_UNKNOWN) return df_out(c, input);
  DF_TRY(axes_mask(&axes, input, &mask));

  df_spec result = df_spec_scalar(input->dtype);
  if (!axes.complete && !keep_dims) {
    result = df_spec_of_rank(input->dtype,
                             axes.count == DF_UNKNOWN ? DF_UNKNOWN : input->rank - axes.count);
    return df_out(c, &result);
  }
  for (int i = 0; i < input->rank; i++) {
    if (!(mask >> i & 1)) {
      result.dims[result.rank++] =
          axes.complete || input->dims[i] == 1 ? input->dims[i] : DF_UNKNOWN;
    } else if (keep_dims) {
      result.dims[result.rank++] = 1;
    }
  }
  return df_out(c, &result);
}

// Reduces `in`, which has the shape of the first input.
static df_status reduce_into(df_kernel *k, const df_reducer *reducer, void *out, const void *in) {
  const df_spec *spec = &k->in[0]->spec;
  df_infer inputs = df_kernel_inputs(k);
  df_ints axes;
  uint32_t mask;
  DF_TRY(df_in_ints(&inputs, 1, &axes));
  DF_TRY(axes_mask(&axes, spec, &mask));
  return df_reduce(reducer, out, in, spec->dims, spec->rank, mask);
}

static df_status reduce_with(df_kernel *k, const df_reducer *reducer) {
  return reduce_into(k, reducer, k->out[0]->data, k->in[0]->data);
}

#define DEFINE_KERNEL(name, ...)                                        \
  const df_reducer *const df_##name##_reducers[] = {                    \
      [DF_FLOAT32] = &df_##name##_f32, [DF_FLOAT64] = &df_##name##_f64, \
      [DF_INT32] = &df_##name##_i32,   [DF_INT64] = &df_##name##_i64,   \
      [DF_UINT8] = &df_##name##_u8,    __VA_ARGS__};                    \
  static df_status name##_kernel(df_kernel *k) {                        \
    return reduce_with(k, df_##name##_reducers[k->in[0]->spec.dtype]);  \
  }

DEFINE_KERNEL(sum, [DF_COMPLEX64] = &df_sum_c64)
DEFINE_KERNEL(prod)
DEFINE_KERNEL(max)
DEFINE_KERNEL(min)

static df_status all_kernel(df_kernel *k) { return reduce_with(k, &df_all_bool); }
static df_status any_kernel(df_kernel *k) { return reduce_with(k, &df_max_u8); }

// As in TensorFlow, integers are summed in 64 bits and the quotient is truncated.
static df_status integer_mean(df_kernel *k, int32_t count) {
  df_tensor *in = k->in[0], *out = k->out[0];
  int64_t *sums = df_new(int64_t, (int64_t)out->size + in->size);
  if (!sums) return df_error_code();
  int64_t *wide = sums + out->size;
  for (int32_t i = 0; i < in->size; i++) wide[i] = df_tensor_int(in, i);
  df_status status = reduce_into(k, &df_sum_i64, sums, wide);
  for (int32_t i = 0; i < out->size; i++) df_tensor_set_int(out, i, count ? sums[i] / count : 0);
  df_free(sums);
  return status;
}

static df_status mean_kernel(df_kernel *k) {
  int32_t size = k->out[0]->size;
  if (size == 0) return DF_OK;
  int32_t count = k->in[0]->size / size;
  if (!df_dtype_in(k->out[0]->spec.dtype, DF_INEXACT)) return integer_mean(k, count);
  DF_TRY(sum_kernel(k));
  if (k->out[0]->spec.dtype != DF_FLOAT64) {
    float *means = k->out[0]->data;
    size_t floats = df_tensor_bytes(k->out[0]) / sizeof *means;
    DF_VECTORISED
    for (size_t i = 0; i < floats; i++) means[i] /= (float)count;
  } else {
    double *means = k->out[0]->data;
    DF_AS_WRITTEN
    for (int32_t i = 0; i < size; i++) means[i] /= count;
  }
  return DF_OK;
}

// The axes of `node` as an int32 column, counted from the front.
static df_value axes_column(df_builder *b, const df_node *node) {
  df_value axes = df_cast(b, df_input(node, 1), DF_INT32);
  axes = df_apply(b, "FloorMod", axes, df_rank(b, df_input(node, 0)));
  return df_apply(b, "Reshape", axes, df_int_vector(b, -1, 1));
}

// For each axis of the input of `node`, whether it is reduced.
static df_value is_reduced(df_builder *b, const df_node *node) {
  df_value rank = df_rank(b, df_input(node, 0));
  df_value every = df_apply(b, "Range", df_int(b, 0), rank, df_int(b, 1));
  return df_apply(b, "Any", df_apply(b, "Equal", axes_column(b, node), every), df_int(b, 0));
}

// The axes of `node` as a mask, if they and the rank are known while building.
static bool known_mask(const df_node *node, uint32_t *mask) {
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  int rank = df_spec_of(df_input(node, 0))->rank;
  if (!axes || rank == DF_UNKNOWN) return false;
  *mask = 0;
  for (int i = 0; i < axes->size; i++) *mask |= 1U << (df_tensor_int(axes, i) + rank) % rank;
  return true;
}

// Makes a value that has the shape of the output of `node` broadcast against its input.
static df_value restore_axes(df_builder *b, const df_node *node, df_value reduced) {
  if (node->attrs[KEEP_DIMS].i || df_spec_of(reduced)->rank == 0) return reduced;
  uint32_t mask;
  if (known_mask(node, &mask)) {
    for (int axis = 0; mask >> axis; axis++) {
      if (mask >> axis & 1) reduced = df_apply(b, "ExpandDims", reduced, df_int(b, axis));
    }
    return reduced;
  }
  df_value shape = df_shape(b, df_input(node, 0));
  return df_apply(b, "Reshape", reduced, df_where(b, is_reduced(b, node), df_int(b, 1), shape));
}

// How many elements go into each result, as an int32.
static df_value reduced_count(df_builder *b, const df_node *node) {
  df_value x = df_input(node, 0);
  uint32_t mask;
  if (known_mask(node, &mask)) {
    df_spec reduced = *df_spec_of(x);
    for (int i = 0; i < reduced.rank; i++) {
      if (!(mask >> i & 1)) reduced.dims[i] = 1;
    }
    if (df_spec_is_defined(&reduced)) return df_int(b, df_spec_size(&reduced));
  }
  if (df_spec_of(df_result(node, 0))->rank == 0) return df_size(b, x);
  df_value sizes = df_apply(b, "GatherV2", df_shape(b, x), axes_column(b, node), df_int(b, 0));
  return df_apply(b, "Prod", sizes, df_int_vector(b, 0, 1));
}

static df_value sum_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_broadcast_like(b, restore_axes(b, node, upstream), df_input(node, input));
}

static df_value mean_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value count = df_cast(b, reduced_count(b, node), df_spec_of(upstream)->dtype);
  return sum_grad(b, node, df_div(b, upstream, count), input);
}

// Elements that tie for the extreme share its gradient equally.
static df_value extreme_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value extreme = restore_axes(b, node, df_result(node, 0));
  df_value chosen =
      df_cast(b, df_apply(b, "Equal", df_input(node, input), extreme), df_spec_of(upstream)->dtype);
  df_value ties = df_sum(b, chosen, df_input(node, 1), true);
  return df_mul(b, chosen, df_div(b, restore_axes(b, node, upstream), ties));
}

// For each element, the product of the others along `axis`. Dividing the whole product by the
// element would fail at zero.
static df_value product_of_others(df_builder *b, df_value x, df_value axis) {
  df_value before = df_apply_with(b, "Cumprod", DF_SET(DF_INT("exclusive", true)), x, axis);
  df_value after = df_apply_with(
      b, "Cumprod", DF_SET(DF_INT("exclusive", true), DF_INT("reverse", true)), x, axis);
  return df_mul(b, before, after);
}

// The positions of the elements of a vector from the largest down, equal ones in order.
static df_value descending_order(df_builder *b, df_value vector) {
  return df_result(df_build(b, "TopKV2", NULL, NULL, DF_VALUES(vector, df_size(b, vector))), 1);
}

static df_value prod_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value x = df_input(node, input), axes = df_input(node, 1), others;
  if (df_spec_size(df_spec_of(axes)) == 1) {
    others = product_of_others(b, x, df_apply(b, "Reshape", axes, df_int_array(b, 0, NULL)));
  } else {
    // The reduced axes are moved to the front, and merged.
    df_value order = descending_order(b, df_cast(b, is_reduced(b, node), DF_INT32));
    df_value moved = df_apply(b, "Transpose", x, order);
    df_value sizes = df_apply(b, "Pack", reduced_count(b, node), df_size(b, upstream));
    others = product_of_others(b, df_apply(b, "Reshape", moved, sizes), df_int(b, 0));
    others = df_apply(b, "Transpose", df_reshape_like(b, others, moved),
                      descending_order(b, df_neg(b, order)));
  }
  return df_mul(b, restore_axes(b, node, upstream), others);
}

static const df_arg number_inputs[] = {
    DF_ARG("input", "T", DF_NUMBERS), DF_ARG("reduction_indices", "Tidx", DF_INDICES), {0}};
static const df_arg number_outputs[] = {DF_ARG("output", "T", DF_NUMBERS), {0}};
static const df_arg summand_inputs[] = {
    DF_ARG("input", "T", DF_SUMMABLE), DF_ARG("reduction_indices", "Tidx", DF_INDICES), {0}};
static const df_arg summand_outputs[] = {DF_ARG("output", "T", DF_SUMMABLE), {0}};
static const df_arg truth_inputs[] = {
    DF_ARG_FIXED("input", DF_BOOL), DF_ARG("reduction_indices", "Tidx", DF_INDICES), {0}};
static const df_arg truth_outputs[] = {DF_ARG_FIXED("output", DF_BOOL), {0}};
static const df_attr_def attrs[] = {DF_ATTR("keep_dims", DF_ATTR_BOOL, false), {0}};

static const df_reduction adding = {&df_op_add_v2, df_sum_reducers};
static const df_reduction maximising = {&df_op_maximum, df_max_reducers};
static const df_reduction minimising = {&df_op_minimum, df_min_reducers};

#define REDUCTION(name_, label_, elements, ...)                                              \
  {                                                                                          \
    .name = (name_), .label = #label_, .kind = DF_OP_REDUCTION, .inputs = elements##_inputs, \
    .outputs = elements##_outputs, .attrs = attrs, .infer = reduce_infer,                    \
    .kernel = label_##_kernel, __VA_ARGS__                                                   \
  }

const df_op df_op_sum = REDUCTION("Sum", sum, summand, .grad = sum_grad, .reduction = &adding);
const df_op df_op_prod = REDUCTION("Prod", prod, number, .grad = prod_grad);
const df_op df_op_mean = REDUCTION("Mean", mean, summand, .grad = mean_grad);
const df_op df_op_max =
    REDUCTION("Max", max, number, .grad = extreme_grad, .reduction = &maximising);
const df_op df_op_min =
    REDUCTION("Min", min, number, .grad = extreme_grad, .reduction = &minimising);
const df_op df_op_all = REDUCTION("All", all, truth, .grad = NULL);
const df_op df_op_any = REDUCTION("Any", any, truth, .grad = NULL);
