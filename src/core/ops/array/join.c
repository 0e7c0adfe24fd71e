// Ops that join tensors along an axis, and those that take them apart again.
#include "grad/backprop.h"
#include "kernels/copy.h"
#include "ops/array/common.h"

typedef enum direction { JOIN, SPLIT } direction;

// Copies between `whole` and the parts that lie side by side along its `axis`, which may count from
// the end. A part without that axis is one of size 1.
static df_status exchange(direction way, df_tensor *whole, int64_t axis, int count,
                          df_tensor **parts) {
  if (whole->size == 0) return DF_OK;
  int32_t rows = df_size_between(whole, 0, (int)(axis < 0 ? axis + whole->spec.rank : axis));
  ptrdiff_t row = (ptrdiff_t)df_tensor_bytes(whole) / rows;
  const df_copy_loop once = {.count = 1};
  char *at = whole->data;
  for (int i = 0; i < count; i++) {
    ptrdiff_t piece = (ptrdiff_t)df_tensor_bytes(parts[i]) / rows;
    if (piece == 0) continue;
    if (way == JOIN) {
      df_copy_plane(at, parts[i]->data, once, (df_copy_loop){rows, row, piece}, (size_t)piece);
    } else {
      df_copy_plane(parts[i]->data, at, once, (df_copy_loop){rows, piece, row}, (size_t)piece);
      df_tensor_retain_elements(parts[i]);
    }
    at += piece;
  }
  if (way == JOIN) df_tensor_retain_elements(whole);
  return DF_OK;
}

// Adds a node of `op` on the gradients of all the outputs of `node`, followed by `axis` if there is
// one.
static df_value join_upstream(df_builder *b, const char *op, const df_node *node,
                              const df_value *upstream, df_value axis) {
  df_values inputs = {0};
  for (int i = 0; i < node->outputs.count; i++) {
    df_value part = upstream[i].node ? upstream[i] : df_zeros_like(b, df_result(node, i));
    df_builder_ok(b, df_vec_push(&inputs, part));
  }
  if (axis.node) df_builder_ok(b, df_vec_push(&inputs, axis));
  df_node *joined = df_build(b, op, node, NULL, inputs.count, inputs.items);
  df_vec_free(&inputs);
  return df_result(joined, 0);
}

static df_status refuse_shapes(const df_spec *a, const df_spec *b) {
  return df_invalid("shapes differ, %s and %s", df_spec_text(a), df_spec_text(b));
}

// Adds `part` to `whole`, the concatenation so far along `axis`.
static df_status add_part(df_spec *whole, const df_spec *part, int axis) {
  df_spec others = *part;
  if (others.rank == whole->rank) others.dims[axis] = DF_UNKNOWN;
  if (!df_spec_refine(whole, &others)) return DF_INVALID_ARGUMENT;
  int64_t size = df_spec_dim(part, axis);
  bool known = size != DF_UNKNOWN && whole->dims[axis] != DF_UNKNOWN;
  size = known ? size + whole->dims[axis] : DF_UNKNOWN_INT;
  DF_TRY(df_require_count("a size", size));
  whole->dims[axis] = (int32_t)df_size_of_int(size);
  return DF_OK;
}

static df_status concat_infer(df_infer *c) {
  int count = c->input_count - 1;
  if (count < 2) return df_invalid("needs at least two tensors, got %d", count);
  const df_spec *first = df_in(c, 0);
  for (int i = 1; i < count && first->rank == DF_UNKNOWN; i++) first = df_in(c, i);
  if (first->rank == 0) return df_invalid("scalars have no axis to join along; use stack");
  int axis;
  DF_TRY(df_in_axis(c, count, first->rank, &axis));
  if (first->rank == 1) axis = 0;
  df_spec out = df_spec_of_rank(first->dtype, first->rank);
  if (axis == DF_UNKNOWN) return df_out(c, &out);
  out.dims[axis] = 0;
  for (int i = 0; i < count; i++) {
    df_status status = add_part(&out, df_in(c, i), axis);
    if (status == DF_INVALID_ARGUMENT) {
      return df_invalid("shapes may differ only along axis %d, got %s and %s", axis,
                        df_spec_text(first), df_spec_text(df_in(c, i)));
    }
    DF_TRY(status);
  }
  return df_out(c, &out);
}

static df_status concat_kernel(df_kernel *k) {
  int count = k->input_count - 1;
  return exchange(JOIN, k->out[0], df_tensor_int(k->in[count], 0), count, k->in);
}

// The vector of the sizes of the first `count` inputs along `axis`: a constant if they are known.
static df_value sizes_along(df_builder *b, const df_node *node, int count, df_value axis) {
  df_spec spec = df_spec_vector(DF_INT32, count);
  df_tensor *sizes = df_builder_keep(b, df_tensor_new(&spec));
  const df_tensor *which = df_constant_of(axis);
  bool known = sizes && which;
  for (int i = 0; known && i < count; i++) {
    int32_t size = df_spec_dim(df_spec_of(df_input(node, i)), (int)df_tensor_int(which, 0));
    df_tensor_set_int(sizes, i, size);
    known = size != DF_UNKNOWN;
  }
  if (known) return df_constant(b, sizes);
  df_values items = {0};
  for (int i = 0; i < count; i++) {
    df_value size = df_size_along(b, df_input(node, i), axis);
    df_builder_ok(b, df_vec_push(&items, size));
  }
  df_node *packed = df_build(b, "Pack", NULL, NULL, items.count, items.items);
  df_vec_free(&items);
  return df_result(packed, 0);
}

static void concat_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  int count = node->inputs.count - 1;
  df_value axis = df_cast(b, df_input(node, count), DF_INT32);
  df_value sizes = sizes_along(b, node, count, axis);
  df_node *parts = df_build(b, "SplitV", NULL, DF_SET(DF_INT("num_split", count)),
                            DF_VALUES(upstream[0], sizes, axis));
  df_backprop_add_each(bp, node, count, parts);
}

const df_op df_op_concat = {
    .name = "ConcatV2",
    .label = "concat",
    .kind = DF_OP_MOVEMENT,
    .inputs =
        DF_ARGS(DF_ARG_LIST("values", "T", DF_TENSORS, "N"), DF_ARG("axis", "Tidx", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1,
    .infer = concat_infer,
    .kernel = concat_kernel,
    .joint_grad = concat_grad,
};

static df_status concat_offset_infer(df_infer *c) {
  if (c->input_count < 3) return df_invalid("needs at least two shapes");
  df_spec shape = df_spec_vector(df_in(c, 1)->dtype, DF_UNKNOWN);
  for (int i = 1; i < c->input_count; i++) {
    if (!df_spec_refine(&shape, df_in(c, i))) return refuse_shapes(&shape, df_in(c, i));
  }
  int axis;
  DF_TRY(df_in_axis(c, 0, shape.dims[0], &axis));
  for (int i = 1; i < c->input_count; i++) DF_TRY(df_out(c, &shape));
  return DF_OK;
}

static df_status concat_offset_kernel(df_kernel *k) {
  df_infer c = df_kernel_inputs(k);
  int axis;
  df_spec whole;
  DF_TRY(df_in_shape(&c, 1, k->in[1]->spec.dtype, &whole));
  DF_TRY(df_in_axis(&c, 0, whole.rank, &axis));
  whole.dims[axis] = 0;
  for (int i = 0; i < k->output_count; i++) {
    for (int at = 0; at < whole.rank; at++) {
      df_tensor_set_int(k->out[i], at, at == axis ? whole.dims[axis] : 0);
    }
    df_spec part;
    DF_TRY(df_in_shape(&c, 1 + i, whole.dtype, &part));
    df_status status = add_part(&whole, &part, axis);
    DF_TRY(status == DF_INVALID_ARGUMENT ? refuse_shapes(&whole, &part) : status);
  }
  return DF_OK;
}

const df_op df_op_concat_offset = {
    .name = "ConcatOffset",
    .inputs = DF_ARGS(DF_ARG_FIXED("concat_dim", DF_INT32),
                      DF_ARG_LIST("shape", "shape_type", DF_INDICES, "N")),
    .outputs = DF_ARGS(DF_ARG_LIST("offset", "shape_type", DF_INDICES, "N")),
    .infer = concat_offset_infer,
    .kernel = concat_offset_kernel,
};

// Split and SplitV have one attribute.
enum { NUM_SPLIT };

static df_status require_parts(int64_t count, int least) {
  if (count >= least && count <= DF_MAX_OUTPUTS) return DF_OK;
  return df_invalid("the number of parts must be from %d to %d, got %lld", least, DF_MAX_OUTPUTS,
                    (long long)count);
}

// What is known of a part of input `value`, before its size along the axis is.
static df_status read_split(df_infer *c, int value, int axis_input, df_spec *part, int *axis) {
  *part = *df_in(c, value);
  DF_TRY(require_parts(c->attrs[NUM_SPLIT].i, 1));
  DF_TRY(df_require_rank(c, value, 1, DF_MAX_RANK));
  DF_TRY(df_in_axis(c, axis_input, part->rank, axis));
  if (part->rank == 1) *axis = 0;
  if (*axis == DF_UNKNOWN) *part = df_spec_of_rank(part->dtype, part->rank);
  return DF_OK;
}

static df_value unsplit(df_builder *b, const df_node *node, const df_value *upstream,
                        df_value axis) {
  if (node->outputs.count == 1) return upstream[0];
  return join_upstream(b, "ConcatV2", node, upstream, axis);
}

static df_status split_infer(df_infer *c) {
  df_spec part;
  int axis;
  DF_TRY(read_split(c, 1, 0, &part, &axis));
  int count = (int)c->attrs[NUM_SPLIT].i;
  if (axis != DF_UNKNOWN && part.dims[axis] != DF_UNKNOWN) {
    if (part.dims[axis] % count != 0) {
      return df_invalid("axis %d of %s does not divide into %d equal parts", axis,
                        df_spec_text(&part), count);
    }
    part.dims[axis] /= count;
  }
  for (int i = 0; i < count; i++) DF_TRY(df_out(c, &part));
  return DF_OK;
}

static df_status split_kernel(df_kernel *k) {
  return exchange(SPLIT, k->in[1], df_tensor_int(k->in[0], 0), k->output_count, k->out);
}

static void split_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_backprop_add(bp, df_input(node, 1), unsplit(bp->b, node, upstream, df_input(node, 0)));
}

const df_op df_op_split = {
    .name = "Split",
    .label = "split",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG_FIXED("split_dim", DF_INT32), DF_ARG("value", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG_LIST("output", "T", DF_TENSORS, "num_split")),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("num_split", DF_ATTR_INT)),
    .moves = 1 << 1,
    .infer = split_infer,
    .kernel = split_kernel,
    .joint_grad = split_grad,
};

// Item `index` of size_splits, which may be too long for a df_ints.
static int64_t split_size(df_infer *c, int32_t index) {
  const df_tensor *whole = df_in_tensor(c, 1);
  const df_tensor *known = whole ? whole : df_output_of(c->values[1])->constant;
  int64_t size = known ? df_tensor_int(known, index) : DF_UNKNOWN_ELEMENT;
  if (!whole && size == DF_UNKNOWN_ELEMENT) return DF_UNKNOWN_INT;
  return size == DF_UNKNOWN_INT ? size + 1 : size;
}

// Checks the sizes against `whole`, and gives what is left for the one that is -1 or unknown.
static df_status split_rest(df_infer *c, int count, int32_t whole, int32_t *rest) {
  int64_t total = 0;
  int wildcards = 0;
  int open = 0;
  for (int i = 0; i < count; i++) {
    int64_t size = split_size(c, i);
    if (size != -1) DF_TRY(df_require_count("a size", size));
    wildcards += size == -1;
    open += size < 0;
    if (size > 0) total += size;
  }
  if (wildcards > 1) return df_invalid("only one size can be -1, got %d", wildcards);
  if (whole != DF_UNKNOWN && (open > 0 ? total > whole : total != whole)) {
    return df_invalid("the sizes add up to %lld, but the axis of %s has size %d", (long long)total,
                      df_spec_text(df_in(c, 0)), whole);
  }
  *rest = whole != DF_UNKNOWN && open == 1 ? (int32_t)(whole - total) : DF_UNKNOWN;
  return DF_OK;
}

static df_status split_v_infer(df_infer *c) {
  df_spec part;
  int axis;
  DF_TRY(read_split(c, 0, 2, &part, &axis));
  int count = (int)c->attrs[NUM_SPLIT].i;
  df_spec sizes = df_spec_vector(df_in(c, 1)->dtype, count);
  if (!df_spec_refine(&sizes, df_in(c, 1))) {
    return df_invalid("the sizes must be %s, got %s", df_spec_text(&sizes),
                      df_spec_text(df_in(c, 1)));
  }
  int32_t rest;
  DF_TRY(split_rest(c, count, axis == DF_UNKNOWN ? DF_UNKNOWN : part.dims[axis], &rest));
  for (int i = 0; i < count; i++) {
    int64_t size = split_size(c, i);
    if (axis != DF_UNKNOWN) part.dims[axis] = size < 0 ? rest : (int32_t)size;
    DF_TRY(df_out(c, &part));
  }
  return DF_OK;
}

static df_status split_v_kernel(df_kernel *k) {
  return exchange(SPLIT, k->in[0], df_tensor_int(k->in[2], 0), k->output_count, k->out);
}

static void split_v_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_backprop_add(bp, df_input(node, 0), unsplit(bp->b, node, upstream, df_input(node, 2)));
}

const df_op df_op_split_v = {
    .name = "SplitV",
    .label = "split",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("value", "T", DF_TENSORS), DF_ARG("size_splits", "Tlen", DF_INDICES),
                      DF_ARG_FIXED("split_dim", DF_INT32)),
    .outputs = DF_ARGS(DF_ARG_LIST("output", "T", DF_TENSORS, "num_split")),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("num_split", DF_ATTR_INT)),
    .moves = 1,
    .infer = split_v_infer,
    .kernel = split_v_kernel,
    .joint_grad = split_v_grad,
};

// Pack has the first attribute, and Unpack both.
enum { AXIS, NUM };

static df_status pack_infer(df_infer *c) {
  df_spec out = *df_in(c, 0);
  for (int i = 1; i < c->input_count; i++) {
    if (!df_spec_refine(&out, df_in(c, i))) return refuse_shapes(&out, df_in(c, i));
  }
  if (out.rank != DF_UNKNOWN) {
    int axis;
    DF_TRY(df_normalize_axis(c->attrs[AXIS].i, out.rank + 1, &axis));
    DF_TRY(df_spec_insert(&out, axis, c->input_count));
  }
  return df_out(c, &out);
}

static df_status pack_kernel(df_kernel *k) {
  return exchange(JOIN, k->out[0], k->attrs[AXIS].i, k->input_count, k->in);
}

static void pack_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  int count = node->inputs.count;
  df_node *parts = df_build(b, "Unpack", node, DF_SET(DF_INT("num", count)), 1, upstream);
  df_backprop_add_each(bp, node, count, parts);
}

const df_op df_op_pack = {
    .name = "Pack",
    .label = "stack",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG_LIST("values", "T", DF_TENSORS, "N")),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("axis", DF_ATTR_INT, 0)),
    .moves = 1,
    .infer = pack_infer,
    .kernel = pack_kernel,
    .joint_grad = pack_grad,
};

static df_status unpack_infer(df_infer *c) {
  df_spec part = *df_in(c, 0);
  DF_TRY(require_parts(c->attrs[NUM].i, 0));
  int32_t count = (int32_t)c->attrs[NUM].i;
  if (part.rank != DF_UNKNOWN) {
    int axis;
    DF_TRY(df_normalize_axis(c->attrs[AXIS].i, part.rank, &axis));
    if (!df_dim_refine(&count, part.dims[axis])) {
      return df_invalid("axis %d of %s does not have size %d", axis, df_spec_text(&part), count);
    }
    df_spec_remove(&part, axis);
  }
  for (int i = 0; i < count; i++) DF_TRY(df_out(c, &part));
  return DF_OK;
}

static df_status unpack_kernel(df_kernel *k) {
  return exchange(SPLIT, k->in[0], k->attrs[AXIS].i, k->output_count, k->out);
}

static void unpack_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_backprop_add(bp, df_input(node, 0), join_upstream(bp->b, "Pack", node, upstream, DF_NO_VALUE));
}

const df_op df_op_unpack = {
    .name = "Unpack",
    .label = "unstack",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("value", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG_LIST("output", "T", DF_TENSORS, "num")),
    .attrs = DF_ATTRS(DF_ATTR("axis", DF_ATTR_INT, 0), DF_ATTR_REQUIRED("num", DF_ATTR_INT)),
    .moves = 1,
    .infer = unpack_infer,
    .kernel = unpack_kernel,
    .joint_grad = unpack_grad,
};
