// Rules for the ops that measure, reshape and slice, where roles are not enough.
#include "ops/array/common.h"
#include "ops/named.h"
#include "vmap/batch.h"

static df_value measure(df_batch_context *c, df_mapped x, df_dtype dtype) {
  df_builder *b = c->b;
  df_value shape = df_is_batched(x) ? df_sizes_from(b, x.value, 1) : df_shape(b, x.value);
  if (df_node_is(c->node, &df_op_rank)) return df_size(b, shape);
  shape = df_cast(b, shape, dtype);
  return df_node_is(c->node, &df_op_size) ? df_apply(b, "Prod", shape, df_int(b, 0)) : shape;
}

// All elements have the same shape, and all their lists the same length.
void df_batch_shape(df_batch_context *c) {
  for (int i = 0; i < c->node->outputs.count; i++) {
    df_value y = df_is_list(c->in[i].value)
                     ? df_result(df_rebuild(c, NULL), 0)
                     : measure(c, c->in[i], c->node->outputs.items[i].spec.dtype);
    df_push_mapped(c->b, c->out, df_shared(df_folded(c->b, y)));
  }
}

// The attribute `axis` for a batch, where it is one of `rank` axes of an element.
static int shifted_axis(df_batch_context *c, int rank) {
  int axis = 0;
  df_builder_ok(c->b, df_normalize_axis(df_attr_named(c, "axis").i, rank, &axis));
  return axis + 1;
}

// Pack and Unpack.
void df_batch_pack(df_batch_context *c) {
  int rank = df_require_element_rank(c->b, c->in[0]) + df_node_is(c->node, &df_op_pack);
  for (int i = 0; i < c->node->inputs.count; i++) df_batch_input(c, i);
  df_give_rebuilt(c, DF_SET(DF_INT("axis", shifted_axis(c, rank))));
}

void df_batch_one_hot(df_batch_context *c) {
  int rank = df_require_element_rank(c->b, c->in[0]) + 1;
  for (int i = 1; i < c->node->inputs.count; i++) df_require_shared(c->b, c->in[i]);
  df_give_rebuilt(c, DF_SET(DF_INT("axis", shifted_axis(c, rank))));
}

// The axes are always named, since that of a batch of one must stay.
void df_batch_squeeze(df_batch_context *c) {
  const df_tensor *named = c->node->attrs[0].tensor;
  df_spec element = df_element_spec(c->in[0]);
  bool all = !named || named->size == 0;
  if (all ? !df_spec_is_defined(&element) : element.rank == DF_UNKNOWN) df_decline(c->b);
  bool drops[DF_MAX_RANK] = {false};
  for (int32_t i = 0; !all && i < named->size && c->b->status == DF_OK; i++) {
    int axis;
    if (df_builder_ok(c->b, df_normalize_axis(df_tensor_int(named, i), element.rank, &axis))) {
      drops[axis] = true;
    }
  }
  int64_t axes[DF_MAX_RANK];
  int count = 0;
  for (int i = 0; i < element.rank; i++) {
    if (all ? element.dims[i] == 1 : drops[i]) axes[count++] = i + 1;
  }
  if (count == 0) {
    df_give_batch(c, c->in[0].value);
    return;
  }
  df_tensor *list = df_builder_keep(c->b, df_tensor_ints(DF_INT32, count, axes));
  df_give_rebuilt(c, DF_SET(DF_OBJECT("squeeze_dims", list)));
}

// BroadcastTo and Fill.
void df_batch_broadcast(df_batch_context *c) {
  df_builder *b = c->b;
  int data = df_node_is(c->node, &df_op_fill);
  df_value shape = df_require_shared(b, c->in[!data]);
  if (data && df_require_element_rank(b, c->in[data]) != 0) df_decline(b);
  df_value aligned = df_align(b, c->in[data].value, df_size(b, shape));
  df_give_batch(c, df_apply(b, "BroadcastTo", aligned, df_prepend(b, c->job->size, shape)));
}

// Windows of known sizes that start elsewhere for each element: a gather along each such axis.
static void slice_windows(df_batch_context *c) {
  df_builder *b = c->b;
  const df_tensor *sizes = df_constant_of(df_require_shared(b, c->in[2]));
  const df_tensor *known = df_output_of(df_input(c->node, 1))->constant;
  int rank = df_require_element_rank(b, c->in[0]);
  df_spec starts = df_element_spec(c->in[1]);
  if (!sizes || sizes->size != rank || starts.rank != 1 || starts.dims[0] != rank) df_decline(b);
  df_mapped x = c->in[0];
  for (int axis = 0; axis < rank && b->status == DF_OK; axis++) {
    int64_t size = df_tensor_int(sizes, axis);
    bool is_from_zero = known && df_tensor_int(known, axis) == 0;
    if (is_from_zero && (size == -1 || size == df_element_spec(x).dims[axis])) continue;
    // An empty window would check no index.
    if (size <= 0) df_decline(b);
    df_value first = df_apply(b, "GatherV2", c->in[1].value, df_int_vector(b, axis), df_int(b, 1));
    df_value offsets = df_apply(b, "Range", df_int(b, 0), df_int(b, size), df_int(b, 1));
    df_value indices = df_add(b, first, df_cast(b, offsets, starts.dtype));
    x = df_batched(df_gather_batch(b, c->job, x, df_batched(indices), axis, 0));
  }
  df_push_mapped(b, c->out, x);
}

void df_batch_slice(df_batch_context *c) {
  df_builder *b = c->b;
  if (df_is_batched(c->in[1])) {
    slice_windows(c);
    return;
  }
  c->in[1].value = df_prepend(b, df_int(b, 0), c->in[1].value);
  c->in[2].value = df_prepend(b, df_int(b, -1), df_require_shared(b, c->in[2]));
  df_give_rebuilt(c, NULL);
}

// StridedSlice and its gradient, whose first input is a shape. The slice gets a `:` in front.
void df_batch_strided_slice(df_batch_context *c) {
  df_builder *b = c->b;
  if (!df_node_is(c->node, &df_op_strided_slice)) {
    c->in[0].value = df_prepend(b, c->job->size, df_require_shared(b, c->in[0]));
  }
  for (int i = 1; i <= 3; i++) {
    c->in[i].value = df_prepend(b, df_int(b, i == 3), df_require_shared(b, c->in[i]));
  }
  const df_attr_def *masks = c->node->op->attrs;
  df_setting settings[DF_MAX_ATTRS + 1] = {0};
  for (int i = 0; masks[i].name; i++) {
    bool is_bound = i < 2;  // begin_mask and end_mask
    settings[i] =
        (df_setting)DF_INT(masks[i].name, 2 * (c->node->attrs[i].i & 0x3fffffff) + is_bound);
  }
  df_give_rebuilt(c, settings);
}
