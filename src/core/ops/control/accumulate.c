#include "ops/control/accumulate.h"

#include "graph/control.h"
#include "ops/named.h"

enum { MOST_PARTS = 64, SMALL = 64 };

static df_value skip_checks(df_value value) {
  value = df_skip_identities(value);
  return df_node_is(value.node, &df_op_ensure_shape) ? df_input(value.node, 0) : value;
}

// Whether `node` adds two values of its own spec, as the sum over the uses of a value does. Those
// do not broadcast, even where sizes are unknown. A user's own gradient may, but that is a call.
static bool is_sum(const df_node *node) {
  if (!df_node_is(node, &df_op_add_v2)) return false;
  const df_spec *spec = &node->outputs.items[0].spec;
  return df_spec_equal(df_spec_of(df_input(node, 0)), spec) &&
         df_spec_equal(df_spec_of(df_input(node, 1)), spec);
}

// The node that has scattered `part` into zeros, at a place that is not fixed; or NULL.
static const df_node *scatter_of(df_value part) {
  const df_node *node = skip_checks(part).node;
  if (df_node_is(node, &df_op_strided_slice_grad))
    return df_constant_of(df_input(node, 1)) ? NULL : node;
  if (df_node_is(node, &df_op_reshape)) node = df_input(node, 0).node;
  return df_node_is(node, &df_op_scatter_nd) ? node : NULL;
}

static df_value add_part(df_builder *b, df_value total, df_value part) {
  const df_node *node = scatter_of(part);
  if (!total.node) return part;
  if (!node) return df_add(b, total, part);
  // The compiler makes one update of this sum.
  if (node->op == &df_op_strided_slice_grad) return df_add(b, total, df_result(node, 0));
  const df_node *reshape = skip_checks(part).node;
  bool is_reshaped = df_node_is(reshape, &df_op_reshape);
  if (is_reshaped) total = df_apply(b, "Reshape", total, df_input(node, 2));
  total = df_apply_like(b, "TensorScatterAdd", node, total, df_input(node, 0), df_input(node, 1));
  return is_reshaped ? df_apply(b, "Reshape", total, df_input(reshape, 1)) : total;
}

df_value df_accumulate(df_builder *b, df_value total, df_value term) {
  df_value parts[MOST_PARTS] = {term};
  int count = 1;
  bool any_scattered = false;
  for (int i = 0; i < count; i++) {
    for (const df_node *sum; count < MOST_PARTS && is_sum(sum = skip_checks(parts[i]).node);) {
      parts[i] = df_input(sum, 0);
      parts[count++] = df_input(sum, 1);
    }
    any_scattered |= scatter_of(parts[i]) != NULL;
  }
  if (!any_scattered) return add_part(b, total, term);
  for (int i = 0; i < 2 * count; i++) {
    df_value part = parts[i % count];
    if ((scatter_of(part) != NULL) == (i >= count)) total = add_part(b, total, part);
  }
  return df_ensure_shape(b, total, df_spec_of(term));
}

bool df_is_worth_a_total(df_value value) {
  int64_t size = df_spec_size(df_spec_of(value));
  return df_dtype_in(df_spec_of(value)->dtype, DF_FLOATS) && (size == DF_UNKNOWN || size > SMALL);
}

df_value df_take_total(df_backprop *bp, df_value value) {
  df_gradient *g = df_backprop_gradient(bp, value);
  df_value total = g->dense;
  if (!total.node || !df_is_worth_a_total(value)) return DF_NO_VALUE;
  g->dense = DF_NO_VALUE;
  return df_accumulate(bp->b, DF_NO_VALUE, total);
}
