// Ops that report shapes, check them, or compute on them.
#include "ops/array/common.h"

#define OUT_TYPE DF_ATTRS(DF_ATTR("out_type", DF_ATTR_DTYPE, DF_INT32))

// Declares an integer scalar whose value, perhaps DF_UNKNOWN, follows from the specs.
static df_status out_scalar(df_infer *c, df_dtype dtype, int64_t value) {
  DF_TRY(df_out(c, &(df_spec){.dtype = dtype}));
  if (value == DF_UNKNOWN) return DF_OK;
  return df_infer_constant(c, &(df_ints){.count = 1, .items = {value}});
}

// Declares a vector that holds the sizes of `of`.
static df_status out_sizes(df_infer *c, df_dtype dtype, const df_spec *of) {
  df_spec vector = df_spec_vector(dtype, of->rank);
  DF_TRY(df_out(c, &vector));
  if (c->outputs->count > 1 || !df_dtype_in(dtype, DF_INDICES)) return DF_OK;
  df_ints sizes = {.count = of->rank};
  for (int i = 0; i < of->rank; i++) sizes.items[i] = df_int_of_size(of->dims[i]);
  return df_infer_constant(c, &sizes);
}

static void write_sizes(df_tensor *to, const df_spec *of) {
  for (int i = 0; i < of->rank; i++) df_tensor_set_int(to, i, of->dims[i]);
}

static df_status shape_infer(df_infer *c) {
  for (int i = 0; i < c->input_count; i++) {
    DF_TRY(out_sizes(c, (df_dtype)c->attrs[0].i, df_in(c, i)));
  }
  return DF_OK;
}

static df_status shape_kernel(df_kernel *k) {
  for (int i = 0; i < k->input_count; i++) write_sizes(k->out[i], &k->in[i]->spec);
  return DF_OK;
}

const df_op df_op_shape = {
    .name = "Shape",
    .label = "shape",
    .kind = DF_OP_SHAPE,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "out_type", DF_INDICES)),
    .attrs = OUT_TYPE,
    .infer = shape_infer,
    .kernel = shape_kernel,
    .grad = df_zero_grad,
};

const df_op df_op_shape_n = {
    .name = "ShapeN",
    .kind = DF_OP_SHAPE,
    .inputs = DF_ARGS(DF_ARG_LIST("input", "T", DF_TENSORS, "N")),
    .outputs = DF_ARGS(DF_ARG_LIST("output", "out_type", DF_INDICES, "N")),
    .attrs = OUT_TYPE,
    .infer = shape_infer,
    .kernel = shape_kernel,
    .grad = df_zero_grad,
};

static df_status rank_infer(df_infer *c) { return out_scalar(c, DF_INT32, df_in(c, 0)->rank); }

static df_status rank_kernel(df_kernel *k) {
  df_tensor_set_int(k->out[0], 0, k->in[0]->spec.rank);
  return DF_OK;
}

const df_op df_op_rank = {
    .name = "Rank",
    .kind = DF_OP_SHAPE,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_INT32)),
    .infer = rank_infer,
    .kernel = rank_kernel,
    .grad = df_zero_grad,
};

static df_status size_infer(df_infer *c) {
  const df_spec *x = df_in(c, 0);
  int64_t size = df_spec_size(x);
  for (int i = 0; i < x->rank; i++) {
    if (x->dims[i] == 0) size = 0;
  }
  return out_scalar(c, (df_dtype)c->attrs[0].i, size);
}

static df_status size_kernel(df_kernel *k) {
  df_tensor_set_int(k->out[0], 0, k->in[0]->size);
  return DF_OK;
}

const df_op df_op_size = {
    .name = "Size",
    .kind = DF_OP_SHAPE,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "out_type", DF_INDICES)),
    .attrs = OUT_TYPE,
    .infer = size_infer,
    .kernel = size_kernel,
    .grad = df_zero_grad,
};

static df_status ensure_shape_infer(df_infer *c) {
  df_spec spec = *df_in(c, 0);
  df_spec wanted = df_spec_as(&c->attrs[0].specs->items[0], spec.dtype);
  if (df_spec_refine(&spec, &wanted)) return df_out(c, &spec);
  return df_invalid("expected %s, got %s", df_spec_text(&wanted), df_spec_text(&spec));
}

static df_value ensure_shape_grad(df_builder *b, const df_node *node, df_value upstream,
                                  int input) {
  (void)b, (void)node, (void)input;
  return upstream;
}

const df_op df_op_ensure_shape = {
    .name = "EnsureShape",
    .label = "ensureShape",
    .kind = DF_OP_VIEW,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("shape", DF_ATTR_SHAPE)),
    .storage = DF_OUTPUTS_VIEW,
    .moves = 1,
    .infer = ensure_shape_infer,
    .grad = ensure_shape_grad,
};

// Reads two shapes, and puts the one that they broadcast to after them.
static df_status read_broadcast(df_infer *c, df_spec shapes[3]) {
  for (int i = 0; i < 2; i++) DF_TRY(df_in_shape(c, i, df_in(c, 0)->dtype, &shapes[i]));
  return df_spec_broadcast(&shapes[0], &shapes[1], &shapes[2]);
}

static df_status broadcast_args_infer(df_infer *c) {
  df_spec shapes[3];
  DF_TRY(read_broadcast(c, shapes));
  return out_sizes(c, shapes[2].dtype, &shapes[2]);
}

static df_status broadcast_args_kernel(df_kernel *k) {
  df_infer c = df_kernel_inputs(k);
  df_spec shapes[3];
  DF_TRY(read_broadcast(&c, shapes));
  write_sizes(k->out[0], &shapes[2]);
  return DF_OK;
}

const df_op df_op_broadcast_args = {
    .name = "BroadcastArgs",
    .inputs = DF_ARGS(DF_ARG("s0", "T", DF_INDICES), DF_ARG("s1", "T", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("r0", "T", DF_INDICES)),
    .infer = broadcast_args_infer,
    .kernel = broadcast_args_kernel,
};

// Counts the axes to sum over for operand `side`, and writes them unless `axes` is NULL. As in
// TensorFlow, those are all where it has size 1 or none, unless the two shapes are equal.
static int32_t reduced_axes(const df_spec shapes[3], int side, df_tensor *axes) {
  if (!df_spec_is_defined(&shapes[0]) || !df_spec_is_defined(&shapes[1])) return DF_UNKNOWN;
  if (df_spec_equal(&shapes[0], &shapes[1])) return 0;
  int32_t count = 0;
  int missing = shapes[2].rank - shapes[side].rank;
  for (int i = 0; i < shapes[2].rank; i++) {
    if (i >= missing && shapes[side].dims[i - missing] != 1) continue;
    if (axes) df_tensor_set_int(axes, count, i);
    count++;
  }
  return count;
}

static df_status gradient_args_infer(df_infer *c) {
  df_spec shapes[3];
  DF_TRY(read_broadcast(c, shapes));
  for (int side = 0; side < 2; side++) {
    df_spec axes = df_spec_vector(shapes[0].dtype, reduced_axes(shapes, side, NULL));
    DF_TRY(df_out(c, &axes));
  }
  return DF_OK;
}

static df_status gradient_args_kernel(df_kernel *k) {
  df_infer c = df_kernel_inputs(k);
  df_spec shapes[3];
  DF_TRY(read_broadcast(&c, shapes));
  for (int side = 0; side < 2; side++) reduced_axes(shapes, side, k->out[side]);
  return DF_OK;
}

const df_op df_op_broadcast_gradient_args = {
    .name = "BroadcastGradientArgs",
    .inputs = DF_ARGS(DF_ARG("s0", "T", DF_INDICES), DF_ARG("s1", "T", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("r0", "T", DF_INDICES), DF_ARG("r1", "T", DF_INDICES)),
    .infer = gradient_args_infer,
    .kernel = gradient_args_kernel,
};
