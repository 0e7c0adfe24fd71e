// Ops that join strings: across tensors, or along the axes of one.
#include "ops/text/common.h"

static void write_string(df_text *text, const df_string *s) {
  df_text_write(text, df_string_bytes(s), (size_t)df_string_length(s));
}

static df_status join_infer(df_infer *c) {
  // An input of unknown rank may be a scalar, so it says nothing of the result.
  df_spec spec = df_spec_of_rank(DF_STRING, DF_UNKNOWN);
  bool all_scalars = true;
  for (int i = 0; i < c->input_count; i++) {
    const df_spec *input = df_in(c, i);
    if (input->rank == 0) continue;
    all_scalars = false;
    if (!df_spec_refine(&spec, input)) {
      return df_invalid("inputs must be scalars or have one shape, got %s and %s",
                        df_spec_text(&spec), df_spec_text(input));
    }
  }
  if (all_scalars) spec = df_spec_scalar(DF_STRING);
  return df_out(c, &spec);
}

static df_status join_kernel(df_kernel *k) {
  for (int32_t i = 0; i < k->out[0]->size; i++) {
    df_text joined = {0};
    for (int input = 0; input < k->input_count; input++) {
      if (input > 0) write_string(&joined, k->attrs[0].string);
      write_string(&joined, df_strings(k->in[input])[k->in[input]->spec.rank == 0 ? 0 : i]);
    }
    DF_TRY(df_store_string(k->out[0], i, df_text_finish(&joined)));
  }
  return DF_OK;
}

const df_op df_op_string_join = {
    .name = "StringJoin",
    .label = "strings.join",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(DF_ARG_LIST("inputs", NULL, DF_ONLY(DF_STRING), "N")),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_STRING)),
    .attrs = DF_ATTRS(DF_ATTR("separator", DF_ATTR_STRING, 0)),
    .infer = join_infer,
    .kernel = join_kernel,
};

enum { KEEP_DIMS, SEPARATOR };

// Some axes of a tensor, the one that varies fastest first.
typedef struct axis_order {
  int count;
  int axes[DF_MAX_RANK];
  uint32_t set;
} axis_order;

static void add_axis(axis_order *order, int axis) {
  order->axes[order->count++] = axis;
  order->set |= 1U << axis;
}

static df_status order_axes(const df_ints *given, int rank, axis_order *order) {
  *order = (axis_order){0};
  for (int i = 0; i < given->count; i++) {
    int axis;
    DF_TRY(df_normalize_axis(given->items[i], rank, &axis));
    if (order->set >> axis & 1) return df_invalid("axis %d is given twice", axis);
    add_axis(order, axis);
  }
  return DF_OK;
}

static df_status reduce_join_infer(df_infer *c) {
  const df_spec *input = df_in(c, 0);
  bool keep_dims = c->attrs[KEEP_DIMS].i;
  df_spec spec = df_spec_of_rank(DF_STRING, keep_dims ? input->rank : DF_UNKNOWN);
  df_ints given;
  DF_TRY(df_in_ints(c, 1, &given));
  if (input->rank == DF_UNKNOWN || !given.complete) return df_out(c, &spec);
  axis_order joined;
  DF_TRY(order_axes(&given, input->rank, &joined));
  spec = df_spec_scalar(DF_STRING);
  for (int axis = 0; axis < input->rank; axis++) {
    bool kept = !(joined.set >> axis & 1);
    if (kept || keep_dims) spec.dims[spec.rank++] = kept ? input->dims[axis] : 1;
  }
  return df_out(c, &spec);
}

// The offset in the input of step `step` of a walk along the axes of `order`.
static int32_t offset_of(const df_spec *spec, const int32_t *strides, const axis_order *order,
                         int32_t step) {
  int32_t offset = 0;
  for (int i = 0; i < order->count; i++) {
    int axis = order->axes[i];
    offset += step % spec->dims[axis] * strides[axis];
    step /= spec->dims[axis];
  }
  return offset;
}

static df_status reduce_join_kernel(df_kernel *k) {
  const df_tensor *input = k->in[0];
  const df_spec *spec = &input->spec;
  df_tensor *out = k->out[0];
  if (input->size == 0) return DF_OK;

  df_infer c = df_kernel_inputs(k);
  df_ints given;
  axis_order joined;
  axis_order kept = {0};
  int32_t strides[DF_MAX_RANK] = {0};
  DF_TRY(df_in_ints(&c, 1, &given));
  DF_TRY(order_axes(&given, spec->rank, &joined));
  for (int32_t axis = spec->rank - 1, stride = 1; axis >= 0; stride *= spec->dims[axis--]) {
    strides[axis] = stride;
    if (!(joined.set >> axis & 1)) add_axis(&kept, axis);
  }

  for (int32_t i = 0; i < out->size; i++) {
    df_string **parts = df_strings(input) + offset_of(spec, strides, &kept, i);
    df_text text = {0};
    for (int32_t step = 0; step < input->size / out->size; step++) {
      if (step > 0) write_string(&text, k->attrs[SEPARATOR].string);
      write_string(&text, parts[offset_of(spec, strides, &joined, step)]);
    }
    DF_TRY(df_store_string(out, i, df_text_finish(&text)));
  }
  return DF_OK;
}

const df_op df_op_reduce_join = {
    .name = "ReduceJoin",
    .label = "strings.reduceJoin",
    .kind = DF_OP_REDUCTION,
    .inputs =
        DF_ARGS(DF_ARG_FIXED("inputs", DF_STRING), DF_ARG_FIXED("reduction_indices", DF_INT32)),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_STRING)),
    .attrs = DF_ATTRS(DF_ATTR("keep_dims", DF_ATTR_BOOL, false),
                      DF_ATTR("separator", DF_ATTR_STRING, 0)),
    .infer = reduce_join_infer,
    .kernel = reduce_join_kernel,
};
