// Ops that cut a box out of a tensor, or put one back.
#include "ops/array/slice.h"

#include <string.h>

#include "ops/array/indices.h"

// The size of the slice from `begin` of `size` items, or of the rest for -1, along `axis` of `x`.
static df_status slice_size(const df_spec *x, int axis, int64_t begin, int64_t size,
                            int32_t *result) {
  int64_t limit = x->dims[axis] == DF_UNKNOWN ? INT32_MAX : x->dims[axis];
  int64_t least_begin = begin == DF_UNKNOWN_INT ? 0 : begin;
  if (least_begin < 0 || least_begin > limit) {
    return df_invalid("begin %lld is out of range for axis %d of %s", (long long)begin, axis,
                      df_spec_text(x));
  }
  if (size != DF_UNKNOWN_INT && (size < -1 || size > limit - least_begin)) {
    return df_invalid("size %lld from %lld on is out of range for axis %d of %s", (long long)size,
                      (long long)least_begin, axis, df_spec_text(x));
  }
  bool rest_known = size == -1 && begin != DF_UNKNOWN_INT && x->dims[axis] != DF_UNKNOWN;
  *result = (int32_t)(rest_known ? limit - begin : df_size_of_int(size));
  return DF_OK;
}

static df_status slice_infer(df_infer *c) {
  df_spec x = *df_in(c, 0);
  df_ints begin;
  df_ints size;
  for (int i = 1; i <= 2; i++) DF_TRY(df_require_rank(c, i, 1, 1));
  DF_TRY(df_in_per_axis(c, 1, 1, &x, &begin));
  DF_TRY(df_in_per_axis(c, 2, 1, &x, &size));
  df_spec out = x;
  for (int i = 0; i < x.rank; i++) {
    int64_t first = begin.count == DF_UNKNOWN ? DF_UNKNOWN_INT : begin.items[i];
    DF_TRY(slice_size(&x, i, first, size.items[i], &out.dims[i]));
  }
  return df_out(c, &out);
}

static df_status slice_kernel(df_kernel *k) {
  df_window x = df_window_of(k->in[0]);
  for (int i = 0; i < x.rank; i++) {
    df_window_narrow(&x, i, (int32_t)df_tensor_int(k->in[1], i), k->out[0]->spec.dims[i], 1);
  }
  return df_take_window(k->out[0], &x);
}

static df_value slice_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value begin = df_cast(b, df_input(node, 1), DF_INT32);
  df_value end = df_add(b, begin, df_shape(b, upstream));
  df_value shape = df_shape(b, df_input(node, input));
  return df_apply(b, "StridedSliceGrad", shape, begin, end, df_apply(b, "OnesLike", begin),
                  upstream);
}

const df_op df_op_slice = {
    .name = "Slice",
    .label = "slice",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS), DF_ARG("begin", "Index", DF_INDICES),
                      DF_ARG("size", "Index", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1,
    .infer = slice_infer,
    .kernel = slice_kernel,
    .grad = slice_grad,
};

static df_status shared_slice_kernel(df_kernel *k) {
  const df_tensor *x = k->in[0];
  int32_t row = df_size_between(x, 1, x->spec.rank);
  if (x->size > 0 && df_spec_size(k->specs) == (int64_t)k->specs->dims[0] * row) {
    return df_kernel_give(k, 0,
                          df_tensor_view(x, k->specs, (int32_t)df_tensor_int(k->in[1], 0) * row));
  }
  DF_TRY(df_kernel_give(k, 0, df_tensor_new(k->specs)));
  return slice_kernel(k);
}

const df_op df_shared_slice = {
    .name = "SharedSlice",
    .label = "slice",
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS), DF_ARG("begin", "Index", DF_INDICES),
                      DF_ARG("size", "Index", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .storage = DF_OUTPUTS_OWN,
    .infer = slice_infer,
    .kernel = shared_slice_kernel,
};

// A strided slice is a list of entries, as between Python's brackets. Bit i of a mask bears on
// entry i. An entry is an ellipsis, a new axis, one index or a range: the first that its bits say.
static const df_attr_def masks[] = {
    DF_ATTR("begin_mask", DF_ATTR_INT, 0),       DF_ATTR("end_mask", DF_ATTR_INT, 0),
    DF_ATTR("ellipsis_mask", DF_ATTR_INT, 0),    DF_ATTR("new_axis_mask", DF_ATTR_INT, 0),
    DF_ATTR("shrink_axis_mask", DF_ATTR_INT, 0), {0},
};

typedef struct entry {
  int64_t begin;
  int64_t end;
  int64_t step;
} entry;

static bool has_bit(const df_infer *c, int mask, int index) {
  return (uint64_t)c->attrs[mask].i >> index & 1;
}

// Where a bound falls on an axis of `size`, held between `least` and `size + least`.
static int64_t clamp_bound(int64_t bound, int32_t size, int least) {
  if (bound < 0) bound += size;
  return bound < least ? least : bound > size + least ? size + least : bound;
}

static df_box_axis range_span(int32_t size, entry e, bool from_edge, bool to_edge) {
  if (size == 0) return (df_box_axis){0};
  if (size == DF_UNKNOWN || e.step == DF_UNKNOWN_INT || (!from_edge && e.begin == DF_UNKNOWN_INT) ||
      (!to_edge && e.end == DF_UNKNOWN_INT)) {
    return (df_box_axis){.count = DF_UNKNOWN, .step = e.step == 1, .is_indexed = !from_edge};
  }
  bool forwards = e.step > 0;
  int least = forwards ? 0 : -1;
  int64_t begin = from_edge ? (forwards ? 0 : size - 1) : clamp_bound(e.begin, size, least);
  int64_t end = to_edge ? (forwards ? size : -1) : clamp_bound(e.end, size, least);
  int64_t distance = forwards ? end - begin : begin - end;
  int64_t count = distance > 0 ? (distance - 1) / (forwards ? e.step : -e.step) + 1 : 0;
  return (df_box_axis){(int32_t)begin, (int32_t)count, .step = count > 1 ? (int32_t)e.step : 1};
}

static df_status index_span(const df_spec *x, int axis, entry e, df_box_axis *result) {
  int32_t size = x->dims[axis];
  *result = (df_box_axis){.count = 1, .step = 1};
  if (e.step != DF_UNKNOWN_INT && e.step < 0) {
    return df_invalid("a single index cannot have a negative stride");
  }
  if (size == DF_UNKNOWN || e.begin == DF_UNKNOWN_INT) return DF_OK;
  if (e.begin < -size || e.begin >= size) {
    return df_invalid("index %lld is out of range for axis %d of %s", (long long)e.begin, axis,
                      df_spec_text(x));
  }
  result->start = (int32_t)(e.begin < 0 ? e.begin + size : e.begin);
  return DF_OK;
}

// Reads inputs 1 to 3. `count` is DF_UNKNOWN if none of them tells it.
static df_status read_entries(df_infer *c, entry *entries, int32_t *count) {
  df_ints parts[3];
  *count = DF_UNKNOWN;
  for (int i = 0; i < 3; i++) {
    DF_TRY(df_require_rank(c, 1 + i, 1, 1));
    DF_TRY(df_in_ints(c, 1 + i, &parts[i]));
    if (!df_dim_refine(count, parts[i].count)) {
      return df_invalid("begin, end and strides differ in length, %d and %d", *count,
                        parts[i].count);
    }
  }
  for (int at = 0; at < *count; at++) {
    for (int i = 0; i < 3; i++) {
      if (parts[i].count == DF_UNKNOWN) parts[i].items[at] = DF_UNKNOWN_INT;
    }
    entries[at] = (entry){parts[0].items[at], parts[1].items[at], parts[2].items[at]};
  }
  return DF_OK;
}

// Works out the span along each axis of `x`, and the spec of the slice.
static df_status plan_strided(df_infer *c, const df_spec *x, df_box_axis *spans, df_spec *out) {
  entry entries[2 * DF_MAX_RANK];
  int32_t count;
  DF_TRY(read_entries(c, entries, &count));
  uint64_t ellipses = (uint64_t)c->attrs[DF_ELLIPSIS_MASK].i;
  if (ellipses & (ellipses - 1)) return df_invalid("only one ellipsis is allowed");
  bool known = x->rank != DF_UNKNOWN && count != DF_UNKNOWN;
  *out = df_spec_of_rank(x->dtype, known ? 0 : DF_UNKNOWN);
  if (!known) return DF_OK;

  int named = 0;
  for (int i = 0; i < count; i++) {
    named += !has_bit(c, DF_ELLIPSIS_MASK, i) && !has_bit(c, DF_NEW_AXIS_MASK, i);
  }
  if (named > x->rank) return df_invalid("%s does not have %d axes", df_spec_text(x), named);
  for (int i = 0; i < x->rank; i++) spans[i] = (df_box_axis){.count = x->dims[i], .step = 1};

  int axis = 0;
  for (int i = 0; i <= count; i++) {
    if (i == count || has_bit(c, DF_ELLIPSIS_MASK, i)) {
      int end = i == count ? x->rank : axis + x->rank - named;
      while (axis < end) DF_TRY(df_spec_append(out, x->dims[axis++]));
    } else if (has_bit(c, DF_NEW_AXIS_MASK, i)) {
      DF_TRY(df_spec_append(out, 1));
    } else if (entries[i].step == 0) {
      return df_invalid("a stride cannot be 0");
    } else if (has_bit(c, DF_SHRINK_AXIS_MASK, i)) {
      DF_TRY(index_span(x, axis, entries[i], &spans[axis]));
      spans[axis].is_indexed = entries[i].begin == DF_UNKNOWN_INT;
      spans[axis].entry = i;
      spans[axis++].wraps = true;
    } else {
      spans[axis] = range_span(x->dims[axis], entries[i], has_bit(c, DF_BEGIN_MASK, i),
                               has_bit(c, DF_END_MASK, i));
      spans[axis].entry = i;
      DF_TRY(df_spec_append(out, spans[axis++].count));
    }
  }
  return DF_OK;
}

// The window that the activation selects from `whole`.
static df_status strided_window(const df_kernel *k, const df_tensor *whole, df_window *window) {
  df_infer c = df_kernel_inputs(k);
  df_box_axis spans[DF_MAX_RANK] = {0};
  df_spec slice;
  DF_TRY(plan_strided(&c, &whole->spec, spans, &slice));
  *window = df_window_of(whole);
  for (int i = 0; i < window->rank; i++) {
    df_window_narrow(window, i, spans[i].start, spans[i].count, spans[i].step);
  }
  return DF_OK;
}

static df_status strided_slice_infer(df_infer *c) {
  df_box_axis spans[DF_MAX_RANK];
  df_spec out;
  DF_TRY(plan_strided(c, df_in(c, 0), spans, &out));
  return df_out(c, &out);
}

static df_status strided_slice_kernel(df_kernel *k) {
  df_window slice;
  DF_TRY(strided_window(k, k->in[0], &slice));
  return df_take_window(k->out[0], &slice);
}

static df_value strided_slice_grad(df_builder *b, const df_node *node, df_value upstream,
                                   int input) {
  df_value begin = df_input(node, 1);
  df_value shape = df_cast(b, df_shape(b, df_input(node, input)), df_spec_of(begin)->dtype);
  return df_apply_like(b, "StridedSliceGrad", node, shape, begin, df_input(node, 2),
                       df_input(node, 3), upstream);
}

#define BOUNDS                                                              \
  DF_ARG("begin", "Index", DF_INDICES), DF_ARG("end", "Index", DF_INDICES), \
      DF_ARG("strides", "Index", DF_INDICES)

const df_op df_op_strided_slice = {
    .name = "StridedSlice",
    .label = "stridedSlice",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS), BOUNDS),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = masks,
    .moves = 1,
    .infer = strided_slice_infer,
    .kernel = strided_slice_kernel,
    .grad = strided_slice_grad,
};

static df_status unslice_infer(df_infer *c) {
  const df_spec *dy = df_in(c, 4);
  df_box_axis spans[DF_MAX_RANK];
  df_spec whole = *df_in(c, 0);
  df_spec slice;
  if (c->op != &df_slice_add) DF_TRY(df_in_shape(c, 0, dy->dtype, &whole));
  DF_TRY(plan_strided(c, &whole, spans, &slice));
  if (df_spec_refine(&slice, dy)) return df_out(c, &whole);
  return df_invalid("dy must be %s, like the slice, got %s", df_spec_text(&slice),
                    df_spec_text(dy));
}

static df_status unslice_kernel(df_kernel *k) {
  df_window slice;
  DF_TRY(strided_window(k, k->out[0], &slice));
  memset(k->out[0]->data, 0, df_tensor_bytes(k->out[0]));
  df_window_write(&slice, k->in[4]->data);
  df_tensor_retain_elements(k->out[0]);
  return DF_OK;
}

static df_value unslice_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply_like(b, "StridedSlice", node, upstream, df_input(node, 1), df_input(node, 2),
                       df_input(node, 3));
}

const df_op df_op_strided_slice_grad = {
    .name = "StridedSliceGrad",
    .inputs = DF_ARGS(DF_ARG("shape", "Index", DF_INDICES), BOUNDS, DF_ARG("dy", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = masks,
    .moves = 1 << 4,
    .infer = unslice_infer,
    .kernel = unslice_kernel,
    .grad = unslice_grad,
};

static df_status slice_add_kernel(df_kernel *k) {
  df_tensor *x = k->in[0];
  const df_tensor *dy = k->in[4];
  DF_TRY(df_kernel_give(
      k, 0, df_tensor_is_exclusive(x) ? df_retain(x) : df_tensor_from(&x->spec, x->data)));
  df_window slice;
  DF_TRY(strided_window(k, k->out[0], &slice));
  if (dy->size == 0) return DF_OK;
  void *sums = df_alloc(df_tensor_bytes(dy));
  if (!sums) return df_error_code();
  df_window_read(sums, &slice);
  df_adder(dy->spec.dtype)->fold_columns(sums, dy->data, 1, dy->size, 0, true);
  df_window_write(&slice, sums);
  df_free(sums);
  return DF_OK;
}

const df_op df_slice_add = {
    .name = "SliceAdd",
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_FLOATS), BOUNDS, DF_ARG("dy", "T", DF_FLOATS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_FLOATS)),
    .attrs = masks,
    .storage = DF_OUTPUTS_OWN,
    .infer = unslice_infer,
    .kernel = slice_add_kernel,
};

bool df_strided_box(const df_node *node, df_box_axis *box) {
  bool takes = node->op == &df_op_strided_slice;
  const df_spec *whole = df_spec_of(takes ? df_input(node, 0) : df_result(node, 0));
  const df_spec *part = df_spec_of(takes ? df_result(node, 0) : df_input(node, 4));
  df_spec slice;
  df_infer c = df_node_inputs(node, NULL);
  if (plan_strided(&c, whole, box, &slice) != DF_OK || slice.rank == DF_UNKNOWN) return false;
  // The ranges that are not known, in order, are the sizes that are not.
  for (int axis = 0, at = 0; axis < whole->rank; axis++) {
    if (box[axis].count != DF_UNKNOWN) continue;
    if (box[axis].step != 1) return false;
    while (slice.dims[at] != DF_UNKNOWN) at++;
    box[axis].count = df_spec_dim(part, at++);
  }
  return df_constant_of(df_input(node, 3));
}
