// Algebraic rewrites, and the lowering of ops to those that the compiler can fuse. Each holds for
// NaN, infinities and signed zeros: so x * 0 and x + 0 stay as they are. A rule gives DF_NO_VALUE
// where it does not apply.
#include <math.h>

#include "kernels/reduce.h"
#include "kernels/vector_math.h"
#include "ops/array/indices.h"
#include "ops/array/slice.h"
#include "ops/math/segment.h"
#include "ops/named.h"
#include "ops/nn/sliding.h"
#include "passes/channels_first.h"
#include "passes/masks.h"
#include "passes/padding.h"
#include "passes/rewriter.h"

typedef df_value rule(df_rewriter *r, const df_node *node, const df_value *in);

static bool is_number(df_value value, double number) {
  const df_tensor *t = df_constant_of(value);
  if (!t || t->spec.rank != 0 || t->spec.dtype == DF_COMPLEX64) return false;
  double held = df_tensor_number(t, 0);
  return held == number && !signbit(held);
}

static bool is_float(df_value value) { return df_dtype_in(df_spec_of(value)->dtype, DF_FLOATS); }

static bool is_fixed(df_value value) {
  return df_dtype_in(df_spec_of(value)->dtype, DF_PLAIN) && df_spec_is_defined(df_spec_of(value));
}

static df_value unless_one(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)r;
  if (is_number(in[1], 1)) return in[0];
  return df_node_is(node, &df_op_mul) && is_number(in[0], 1) ? in[1] : DF_NO_VALUE;
}

static df_value unless_zero(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)r, (void)node;
  return is_number(in[1], 0) ? in[0] : DF_NO_VALUE;
}

static df_value negation(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)r;
  return in[0].node->op == node->op ? df_input(in[0].node, 0) : DF_NO_VALUE;
}

// `product` is DF_NO_VALUE before its first factor.
static df_value times(df_rewriter *r, df_value product, df_value factor) {
  return product.node ? df_rewriter_apply(r, "Mul", product, factor) : factor;
}

// The steps of pow_by_roots in kernels/vector_generic.h, so that both tiers give the same bits.
static df_value power(df_rewriter *r, const df_node *node, const df_value *in) {
  const df_tensor *y = df_constant_of(in[1]);
  if (!y || y->spec.rank != 0 || y->spec.dtype == DF_COMPLEX64) return DF_NO_VALUE;
  int halves = df_halves_in(df_tensor_number(y, 0));
  df_value x = in[0], product = DF_NO_VALUE;
  if (halves == 0 && df_spec_of(x)->rank > 0 && is_float(x)) {
    // Unlike a scalar, an exponent in a vector is not tested again in the loop.
    df_value vector = df_rewriter_apply(r, "ExpandDims", in[1], df_int(&r->b, 0));
    return df_rewriter_apply(r, node->op->name, x, vector);
  }
  if (halves == 0 || (halves < 0 && !is_float(x))) return DF_NO_VALUE;
  if (halves & 1) {
    df_value is_lowest = df_rewriter_apply(r, "Equal", x, df_scalar_like(&r->b, x, -INFINITY));
    df_value no_negative_zero = df_rewriter_apply(r, "AddV2", x, df_scalar_like(&r->b, x, 0));
    df_value infinity = df_scalar_like(&r->b, x, INFINITY);
    x = df_rewriter_apply(r, "SelectV2", is_lowest, infinity, no_negative_zero);
  }
  if (halves == -1) return df_rewriter_apply(r, "Rsqrt", x);
  if (halves < 0) x = df_rewriter_apply(r, "Reciprocal", x), halves = -halves;
  if (halves & 1) product = df_rewriter_apply(r, "Sqrt", x);
  for (halves /= 2; halves > 0; halves /= 2) {
    if (halves & 1) product = times(r, product, x);
    if (halves > 1) x = times(r, x, x);
  }
  return product;
}

// For ops that change only the shape or the dtype, where they change nothing.
static df_value unless_alike(df_rewriter *r, const df_node *node, const df_value *in) {
  df_value result = df_rewriter_value(r, node->op->name, node->attrs, node->inputs.count, in);
  // The inferred shape of a result may be only what it will have if the node does not fail.
  bool checked = result.node && result.node->settled && is_fixed(in[0]);
  return checked && df_spec_equal(df_spec_of(in[0]), df_spec_of(result)) ? in[0] : result;
}

// `mask ? 1 : 0` is a cast, which takes one instruction.
static df_value indicator(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)node;
  if (!is_float(in[1]) || !is_number(in[1], 1) || !is_number(in[2], 0)) return DF_NO_VALUE;
  df_attr attrs[DF_MAX_ATTRS] = {{.i = df_spec_of(in[1])->dtype}};
  return df_rewriter_value(r, "Cast", attrs, 1, in);
}

static df_value fill(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)node;
  const df_tensor *dims = df_constant_of(in[0]);
  if (!dims || dims->spec.rank != 1 || !is_fixed(in[1]) || df_spec_of(in[1])->rank != 0) {
    return DF_NO_VALUE;
  }
  return df_rewriter_apply(r, "BroadcastTo", in[1], in[0]);
}

static df_value fill_like(df_rewriter *r, const df_node *node, const df_value *in) {
  if (!is_fixed(in[0])) return DF_NO_VALUE;
  df_value element = df_scalar_like(&r->b, in[0], df_node_is(node, &df_op_ones_like));
  return df_rewriter_apply(r, "BroadcastTo", element, df_shape(&r->b, in[0]));
}

static df_value sum_of_many(df_rewriter *r, const df_node *node, const df_value *in) {
  for (int i = 0; i < node->inputs.count; i++) {
    if (!is_fixed(in[i]) || !df_spec_equal(df_spec_of(in[i]), df_spec_of(in[0])))
      return DF_NO_VALUE;
  }
  df_value sum = in[0];
  for (int i = 1; i < node->inputs.count; i++) sum = df_rewriter_apply(r, "AddV2", sum, in[i]);
  return sum;
}

static df_value mean(df_rewriter *r, const df_node *node, const df_value *in) {
  int64_t size = df_spec_size(df_spec_of(in[0]));
  if (!is_float(in[0]) || size <= 0 || !df_constant_of(in[1])) return DF_NO_VALUE;
  df_value sum = df_rewriter_value(r, "Sum", node->attrs, 2, in);
  int64_t count = size / df_spec_size(df_spec_of(sum));
  return df_rewriter_apply(r, "RealDiv", sum, df_scalar_like(&r->b, sum, (double)count));
}

// The gradient of a slice that moves from step to step is added to a loop's total in place. Only a
// -0 in that total could tell: it stays, where adding zeros would have made it 0.
static df_value add_slice(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)node;
  const df_node *unslice = in[1].node;
  if (!df_node_is(unslice, &df_op_strided_slice_grad) || !is_float(in[0]) || !is_fixed(in[0]) ||
      !df_spec_equal(df_spec_of(in[0]), df_spec_of(in[1])) || unslice->settled ||
      !df_constant_of(df_input(unslice, 0))) {
    return DF_NO_VALUE;
  }
  df_value inputs[] = {in[0], df_input(unslice, 1), df_input(unslice, 2), df_input(unslice, 3),
                       df_input(unslice, 4)};
  df_node *sum = df_add_node(&r->b, &df_slice_add, unslice->attrs, 5, inputs, NULL);
  if (sum) {
    sum->origin = unslice->origin;
    sum->caller = unslice->caller;
  }
  return df_result(sum, 0);
}

// Whether `value` is made by swapping the last two axes of another.
static bool is_transposed(df_value value) {
  const df_tensor *order =
      df_node_is(value.node, &df_op_transpose) ? df_constant_of(df_input(value.node, 1)) : NULL;
  if (!order || order->size < 2) return false;
  for (int i = 0, last = order->size - 1; i <= last; i++) {
    if (df_tensor_int(order, i) != (i < last - 1 ? i : 2 * last - 1 - i)) return false;
  }
  return is_fixed(df_input(value.node, 0));
}

// The first two attributes say whether to transpose each operand, which may also conjugate it.
static df_value product(df_rewriter *r, const df_node *node, const df_value *in) {
  df_attr attrs[DF_MAX_ATTRS] = {0};
  df_value operands[2];
  for (int i = 0; i < 2; i++) {
    bool transposed = is_transposed(in[i]) && df_spec_of(in[i])->dtype != DF_COMPLEX64;
    operands[i] = transposed ? df_input(in[i].node, 0) : in[i];
    attrs[i].i = node->attrs[i].i != transposed;
  }
  return df_rewriter_value(r, node->op->name, attrs, 2, operands);
}

// Whether a node takes rows of a float32 table, for a list of indices.
static bool gathers_rows(const df_node *node) {
  bool plain = df_node_is(node, &df_op_gather);
  if (!node || !node->settled || (!plain && !df_node_is(node, &df_op_gather_nd))) return false;
  const df_spec *indices = df_spec_of(df_input(node, 1));
  if (df_spec_of(df_input(node, 0))->dtype != DF_FLOAT32) return false;
  return plain ? indices->rank == 1 && node->attrs[0].i == 0 && is_number(df_input(node, 2), 0)
               : indices->rank == 2 && indices->dims[1] == 1;
}

// Rows that are gathered, perhaps scaled, and summed by segment: the messages of a graph network.
static df_value segment_sum(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)node;
  const df_node *scaling = df_node_is(in[0].node, &df_op_mul) ? in[0].node : NULL;
  int side = scaling && !gathers_rows(df_input(scaling, 0).node);
  const df_node *gather = scaling ? df_input(scaling, side).node : in[0].node;
  const df_tensor *count = df_constant_of(in[2]);
  if (!gathers_rows(gather) || !count || count->spec.rank != 0) return DF_NO_VALUE;
  const df_spec *rows = df_spec_of(df_result(gather, 0));
  df_spec ids = df_spec_vector(df_spec_of(in[1])->dtype, rows->dims[0]), scales = *rows;
  for (int i = 1; i < scales.rank; i++) scales.dims[i] = 1;
  df_attr lenient = {.i = df_node_is(gather, &df_op_gather_nd) &&
                          gather->attrs[0].i == DF_IGNORE_BAD_INDICES};
  df_value scale = scaling ? df_input(scaling, !side) : DF_NO_VALUE;
  int64_t segments = df_tensor_int(count, 0);
  // An index that is out of range must still be found before the next effect.
  if ((r->b.last_write && r->b.last_write->id > gather->id) ||
      !df_spec_equal(df_spec_of(in[1]), &ids) || segments > INT32_MAX ||
      rows->dims[0] / DF_LONG_SEGMENT > segments ||
      (scaling && (lenient.i || !df_spec_equal(df_spec_of(scale), &scales)))) {
    return DF_NO_VALUE;
  }
  df_node *checked = df_add_node(&r->b, &df_checked_rows, &lenient, 2, gather->inputs.items, NULL);
  if (!checked) return DF_NO_VALUE;
  checked->origin = gather->origin;
  checked->caller = gather->caller;
  df_value inputs[] = {df_input(gather, 0), in[1], in[2], df_result(checked, 0), scale};
  return df_result(df_add_node(&r->b, &df_gathered_sum, &lenient, scaling ? 5 : 4, inputs, NULL),
                   0);
}

// Sampling the filled part of a buffer does not copy that part. The gather itself stays as it is.
static df_value share_slice(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)node;
  df_node *slice = in[0].node;
  // A write that came between the two would have to copy the whole buffer.
  if (df_node_is(slice, &df_op_slice) && df_spec_of(in[0])->rank > 0 &&
      df_spec_of(in[0])->dims[0] == DF_UNKNOWN &&
      !(r->b.last_write && r->b.last_write->id > slice->id)) {
    slice->op = &df_shared_slice;
  }
  return DF_NO_VALUE;
}

static const struct {
  const df_op *op;
  rule *apply;
} rules[] = {
    {&df_op_add_v2, add_slice},
    {&df_op_mul, unless_one},
    {&df_op_real_div, unless_one},
    {&df_op_sub, unless_zero},
    {&df_op_neg, negation},
    {&df_op_logical_not, negation},
    {&df_op_pow, power},
    {&df_op_cast, unless_alike},
    {&df_op_reshape, unless_alike},
    {&df_op_ensure_shape, unless_alike},
    {&df_op_broadcast_to, unless_alike},
    {&df_op_select_v2, indicator},
    {&df_op_fill, fill},
    {&df_op_zeros_like, fill_like},
    {&df_op_ones_like, fill_like},
    {&df_op_matrix_band_part, df_band_of_filled},
    {&df_op_cumsum, df_cumsum_of_filled},
    {&df_op_add_n, sum_of_many},
    {&df_op_mean, mean},
    {&df_op_matmul, product},
    {&df_op_batch_matmul, product},
    {&df_op_unsorted_segment_sum, segment_sum},
    {&df_op_gather, share_slice},
    {&df_op_gather_nd, share_slice},
    {&df_op_transpose, df_cancel_transposes},
    {&df_op_conv2d, df_fold_padding},
    {&df_op_depthwise, df_fold_padding},
    {&df_op_max_pool, df_fold_padding},
    {&df_op_avg_pool, df_fold_padding},
};

// Taking a short last axis apart becomes a slice for each channel, since a fusion can take those
// in.
static bool slice_channels(df_rewriter *r, const df_node *node, const df_value *in,
                           df_values *outputs) {
  enum { LEAST_SIZE = 256 };
  bool splits = df_node_is(node, &df_op_split);
  if (!splits && !df_node_is(node, &df_op_unpack)) return false;
  df_value x = in[splits];
  const df_tensor *given = splits ? df_constant_of(in[0]) : NULL;
  if (!is_fixed(x) || (splits && (!given || given->size != 1))) return false;
  df_spec part = *df_spec_of(x);
  int64_t axis = splits ? df_tensor_int(given, 0) : node->attrs[0].i, begin[DF_MAX_RANK] = {0};
  int last = part.rank - 1, channels = node->outputs.count;
  if (df_spec_size(&part) < LEAST_SIZE || (axis != -1 && axis != last) ||
      part.dims[last] != channels || channels < 2 || channels > DF_SHORT_ROW) {
    return false;
  }
  part.dims[last] = 1;
  df_value size = df_static_shape(&r->b, &part);
  part.rank = last;
  for (; begin[last] < channels; begin[last]++) {
    df_value slice = df_rewriter_apply(r, "Slice", x, df_int_array(&r->b, last + 1, begin), size);
    df_append(
        &r->b, outputs,
        splits ? slice : df_rewriter_apply(r, "Reshape", slice, df_static_shape(&r->b, &part)));
  }
  return true;
}

bool df_simplify(df_rewriter *r, const df_node *node, const df_value *inputs, df_values *outputs) {
  if (slice_channels(r, node, inputs, outputs)) return true;
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
    if (!df_node_is(node, rules[i].op)) continue;
    df_value simpler = rules[i].apply(r, node, inputs);
    if (simpler.node) df_append(&r->b, outputs, simpler);
    return simpler.node != NULL;
  }
  return false;
}
