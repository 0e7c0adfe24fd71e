#include "compile/plan/channels.h"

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

bool df_reduces_channels(const df_node *node) {
  if (!node->op->reduction || !node->settled || !df_plain_size(df_input(node, 0))) return false;
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  const df_spec *input = df_spec_of(df_input(node, 0));
  df_spec kept = *input;
  for (int i = 0; axes && i < axes->size; i++) {
    kept.dims[(df_tensor_int(axes, i) + kept.rank) % kept.rank] = 1;
  }
  return df_lacks_only_channels(&kept, input);
}

bool df_keeps_axes(const df_node *node) {
  const df_op *op = node->op;
  if (op != &df_op_reshape && op != &df_op_expand_dims && op != &df_op_squeeze) return false;
  df_spec before = squeezed(df_spec_of(df_input(node, 0)));
  df_spec after = squeezed(df_spec_of(df_result(node, 0)));
  return node->settled && df_spec_equal(&before, &after);
}

int df_member_operands(const df_node *member) {
  return member->op->elementwise ? member->inputs.count : 1;
}

const df_spec *df_member_shape(const df_node *member) {
  bool broadcasts = member->op->elementwise || df_node_is(member, &df_op_broadcast_to);
  return df_spec_of(broadcasts ? df_result(member, 0) : df_input(member, 0));
}
