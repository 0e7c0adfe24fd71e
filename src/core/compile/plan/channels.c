#include "compile/plan/channels.h"

#include "ops/array/slice.h"
#include "ops/named.h"
#include "passes/fusible.h"

static df_spec squeezed(const df_spec *spec) {
  df_spec result = df_spec_scalar(spec->dtype);
  for (int i = 0; i < spec->rank; i++) {
    if (spec->dims[i] != 1) result.dims[result.rank++] = spec->dims[i];
  }
  return result;
}

int df_channels_of(const df_spec *spec) {
  df_spec shape = squeezed(spec);
  int last = shape.rank > 1 ? shape.dims[shape.rank - 1] : 0;
  return last <= DF_MOST_CHANNELS ? last : 0;
}

uint32_t df_axes_among(const df_spec *part, const df_spec *whole) {
  uint32_t axes = 0;
  for (int axis = -1; axis >= -whole->rank; axis--) {
    if (df_spec_dim(whole, axis) == 1) continue;
    axes = axes << 1 | (-axis <= part->rank && df_spec_dim(part, axis) > 1);
  }
  return axes;
}

bool df_lacks_only_channels(const df_spec *operand, const df_spec *result) {
  return df_channels_of(result) &&
         df_axes_among(operand, result) == df_axes_among(result, result) >> 1;
}

static bool reduces_channels(const df_node *node) {
  if (!node->op->reduction || !node->settled) return false;
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  const df_spec *input = df_spec_of(df_input(node, 0));
  df_spec kept = *input;
  for (int i = 0; axes && i < axes->size; i++) {
    kept.dims[(df_tensor_int(axes, i) + kept.rank) % kept.rank] = 1;
  }
  return df_lacks_only_channels(&kept, input);
}

// The box that a slice with constant bounds takes.
static bool find_box(const df_node *node, df_box_axis *box) {
  bool is_strided = df_node_is(node, &df_op_strided_slice);
  if (!node->settled || (!is_strided && !df_node_is(node, &df_op_slice))) return false;
  for (int i = 1; i < node->inputs.count; i++) {
    if (!df_constant_of(df_input(node, i))) return false;
  }
  if (is_strided) return df_strided_box(node, box);
  const df_spec *slice = df_spec_of(df_result(node, 0));
  for (int i = 0; i < slice->rank; i++) {
    int32_t start = (int32_t)df_tensor_int(df_constant_of(df_input(node, 1)), i);
    box[i] = (df_box_axis){.start = start, .count = slice->dims[i], .step = 1};
  }
  return true;
}

int df_picked_channel(const df_node *node) {
  df_box_axis box[DF_MAX_RANK] = {0};
  if (!find_box(node, box)) return -1;
  const df_spec *input = df_spec_of(df_input(node, 0));
  df_spec kept = *input;
  int channel = 0;
  for (int i = 0; i < kept.rank; i++) {
    bool is_whole = box[i].count == input->dims[i] && box[i].step == 1;
    if (box[i].is_indexed || (!is_whole && box[i].count != 1)) return -1;
    kept.dims[i] = box[i].count;
    channel += box[i].start;
  }
  return df_lacks_only_channels(&kept, input) ? channel : -1;
}

bool df_joins_channels(const df_node *node) {
  bool stacks = df_node_is(node, &df_op_pack);
  if (!node->settled || (!stacks && !df_node_is(node, &df_op_concat))) return false;
  const df_spec *result = df_spec_of(df_result(node, 0)), *part = df_spec_of(df_input(node, 0));
  int parts = df_member_operands(node);
  for (int i = 1; i < parts; i++) {
    if (!df_spec_equal(df_spec_of(df_input(node, i)), part)) return false;
  }
  if (!stacks) return df_lacks_only_channels(part, result);
  return parts == df_channels_of(result) && (node->attrs[0].i + 1) % result->rank == 0;
}

const df_spec *df_side_with_channels(const df_node *node) {
  if (node->inputs.count == 0 || node->outputs.count != 1) return NULL;
  df_value input = df_input(node, 0), result = df_result(node, 0);
  if (!df_plain_size(input) || !df_plain_size(result)) return NULL;
  if (df_joins_channels(node)) return df_spec_of(result);
  return reduces_channels(node) || df_picked_channel(node) >= 0 ? df_spec_of(input) : NULL;
}

bool df_keeps_axes(const df_node *node) {
  const df_op *op = node->op;
  if (op != &df_op_reshape && op != &df_op_expand_dims && op != &df_op_squeeze) return false;
  df_spec before = squeezed(df_spec_of(df_input(node, 0)));
  df_spec after = squeezed(df_spec_of(df_result(node, 0)));
  return node->settled && df_spec_equal(&before, &after);
}

int df_member_operands(const df_node *member) {
  if (df_node_is(member, &df_op_concat)) return member->inputs.count - 1;
  return member->op->elementwise || df_node_is(member, &df_op_pack) ? member->inputs.count : 1;
}

const df_spec *df_member_shape(const df_node *member) {
  bool broadcasts = member->op->elementwise || df_node_is(member, &df_op_broadcast_to);
  return df_spec_of(broadcasts ? df_result(member, 0) : df_input(member, 0));
}
