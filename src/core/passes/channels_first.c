// A model that keeps its channels first has a transpose on each side of each convolution. Where
// only elementwise ops, pads and concatenations lie between one and its inverse, those are done
// with the channels last, and both go.
#include "passes/channels_first.h"

#include "ops/named.h"
#include "passes/fusible.h"

enum { RANK = 4, MOST_VISITS = 64 };

typedef struct mover {
  df_rewriter *r;  // NULL while it only checks
  const df_tensor *order;
  int visits_left;
} mover;

// The axis that becomes axis `i`.
static int source_axis(const df_tensor *order, int i) {
  return (int)(df_tensor_int(order, i) + RANK) % RANK;
}

static df_value ints(const mover *m, const df_spec *spec, const int32_t *items) {
  return df_rewriter_constant(m->r, df_builder_keep(&m->r->b, df_tensor_from(spec, items)));
}

// Whether the elements lie along one axis at most, so that transposing them is reshaping.
static bool is_vector(const df_spec *spec) {
  int long_axes = 0;
  for (int i = 0; i < spec->rank; i++) long_axes += spec->dims[i] != 1;
  return long_axes <= 1;
}

static df_value reshaped(const mover *m, df_value value) {
  const df_spec *spec = df_spec_of(value);
  df_spec sizes = df_spec_vector(DF_INT32, RANK);
  int32_t dims[RANK];
  for (int i = 0; i < RANK; i++) {
    int axis = source_axis(m->order, i) - RANK;
    dims[i] = -axis <= spec->rank ? df_spec_dim(spec, axis) : 1;
  }
  return df_rewriter_apply(m->r, "Reshape", value, ints(m, &sizes, dims));
}

// The paddings of a pad or the axis of a concatenation, for the new order.
static df_value reordered(const mover *m, const df_tensor *t) {
  df_spec spec = df_spec_as(&t->spec, DF_INT32);
  int32_t items[2 * RANK];
  for (int i = 0; i < 2 * RANK; i++) {
    int axis = source_axis(m->order, i / 2);
    if (t->size > 1) {
      items[i] = (int32_t)df_tensor_int(t, 2 * axis + i % 2);
    } else if (axis == source_axis(t, 0)) {
      items[0] = i / 2;
    }
  }
  return ints(m, &spec, items);
}

// Gives `value` transposed, with no Transpose; or DF_NO_VALUE if that cannot be done.
static df_value move(mover *m, df_value value) {
  const df_node *node = value.node;
  const df_spec *spec = df_spec_of(value);
  if (spec->rank == 0) return value;
  if (!df_plain_size(value) || m->visits_left-- <= 0) return DF_NO_VALUE;
  if (is_vector(spec)) return m->r ? reshaped(m, value) : value;
  if (spec->rank != RANK || !node->settled || node->inputs.count > MOST_VISITS) return DF_NO_VALUE;

  bool transposes = df_node_is(node, &df_op_transpose), joins = df_node_is(node, &df_op_concat);
  bool pads = df_node_is(node, &df_op_pad) || df_node_is(node, &df_op_pad_v2);
  int setting = joins ? node->inputs.count - 1 : transposes || pads ? 1 : -1;
  const df_tensor *axes = setting < 0 ? NULL : df_constant_of(df_input(node, setting));
  bool is_elementwise =
      node->op->elementwise && df_fusible_operands(node) && !df_node_is(node, &df_op_bias_add);
  if (!axes && !is_elementwise) return DF_NO_VALUE;
  if (transposes) {
    for (int i = 0; i < RANK; i++) {
      if (source_axis(axes, source_axis(m->order, i)) != i) return DF_NO_VALUE;
    }
    return df_input(node, 0);
  }

  df_value inputs[MOST_VISITS];
  for (int i = 0; i < node->inputs.count; i++) {
    inputs[i] = i != setting ? move(m, df_input(node, i)) : m->r ? reordered(m, axes) : value;
    if (!inputs[i].node) return DF_NO_VALUE;
  }
  if (!m->r) return value;
  df_value moved = df_rewriter_value(m->r, node->op->name, node->attrs, node->inputs.count, inputs);
  if (moved.node && !moved.node->origin) {
    moved.node->origin = node->origin;
    moved.node->caller = node->caller;
  }
  return moved;
}

df_value df_cancel_transposes(df_rewriter *r, const df_node *node, const df_value *in) {
  // A node that would fail stays.
  df_value plain = df_rewriter_value(r, node->op->name, node->attrs, 2, in);
  const df_tensor *order = df_constant_of(in[1]);
  if (!df_node_is(plain.node, node->op) || !plain.node->settled || !order || order->size != RANK ||
      !move(&(mover){NULL, order, MOST_VISITS}, in[0]).node) {
    return plain;
  }
  return move(&(mover){r, order, MOST_VISITS}, in[0]);
}
