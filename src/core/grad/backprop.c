#include "grad/backprop.h"

#include "graph/verify.h"

void df_backprop_add_source(df_backprop *bp, df_value source) {
  if (bp->b->status == DF_OK) bp->b->status = df_activity_add_source(&bp->activity, source);
}

void df_backprop_analyse(df_backprop *bp, const df_nodes *order) {
  if (bp->b->status == DF_OK) bp->b->status = df_activity_propagate(&bp->activity, order);
}

df_gradient *df_backprop_gradient(df_backprop *bp, df_value value) {
  static _Thread_local df_gradient nothing;
  df_gradient *g = df_map_get(&bp->gradients, df_value_key(value));
  if (!g && bp->b->status == DF_OK && df_builder_ok(bp->b, df_vec_reserve(&bp->owned, 1))) {
    g = bp->owned.items[bp->owned.count++] = df_new(df_gradient, 1);
    df_builder_ok(bp->b, g ? df_map_put(&bp->gradients, df_value_key(value), g) : df_error_code());
  }
  nothing = (df_gradient){0};
  return bp->b->status == DF_OK ? g : &nothing;
}

void df_backprop_free(df_backprop *bp) {
  for (int i = 0; i < bp->owned.count; i++) {
    if (bp->owned.items[i]) df_vec_free(&bp->owned.items[i]->slices);
    df_free(bp->owned.items[i]);
  }
  df_vec_free(&bp->owned);
  df_map_free(&bp->gradients);
  df_map_free(&bp->taped);
  df_activity_free(&bp->activity);
}

void df_backprop_add(df_backprop *bp, df_value value, df_value dense) {
  if (!dense.node || !df_backprop_wants(bp, value)) return;
  df_gradient_add(bp->b, df_backprop_gradient(bp, value), value, dense);
}

void df_backprop_add_slices(df_backprop *bp, df_value value, df_indexed_slices slices) {
  if (!df_backprop_wants(bp, value)) return;
  df_gradient *g = df_backprop_gradient(bp, value);
  if (bp->b->status == DF_OK) df_builder_ok(bp->b, df_vec_push(&g->slices, slices));
}

void df_backprop_add_each(df_backprop *bp, const df_node *node, int count,
                          const df_node *gradients) {
  for (int i = 0; i < count; i++) df_backprop_add(bp, df_input(node, i), df_result(gradients, i));
}

// The first input comes last. For an op that updates it, the gradient is an update of `upstream`,
// which can then be made in place.
static void apply_rule_for_each_input(df_backprop *bp, df_node *node, df_value upstream) {
  for (int i = node->inputs.count - 1; i >= 0 && upstream.node; i--) {
    df_value input = df_input(node, i);
    if (df_backprop_wants(bp, input))
      df_backprop_add(bp, input, node->op->grad(bp->b, node, upstream, i));
  }
}

void df_backprop_refuse(df_backprop *bp, const df_node *node) {
  bp->b->status = df_fail(DF_UNIMPLEMENTED,
                          "%s (%s) has no gradient; put it inside customGradient, or pass its "
                          "result through stopGradient",
                          df_op_label(node->op), node->op->name);
}

static df_gradient *gradient_if_any(const df_backprop *bp, df_value value) {
  df_gradient *g = df_map_get(&bp->gradients, df_value_key(value));
  return g && !df_gradient_is_zero(g) ? g : NULL;
}

static bool is_reached(const df_backprop *bp, const df_node *node) {
  for (int i = 0; i < node->outputs.count; i++) {
    if (gradient_if_any(bp, df_result(node, i))) return true;
  }
  return false;
}

// Passes a gradient through unchanged, without making its IndexedSlices dense.
static void pass_through(df_backprop *bp, const df_node *node) {
  const df_gradient *g = gradient_if_any(bp, df_result(node, 0));
  df_value input = df_input(node, 0);
  df_backprop_add(bp, input, g->dense);
  for (int i = 0; i < g->slices.count; i++) df_backprop_add_slices(bp, input, g->slices.items[i]);
}

static void step_back(df_backprop *bp, df_node *node, df_values *upstream) {
  if (node->op->grad == df_identity_grad) {
    pass_through(bp, node);
    return;
  }
  upstream->count = 0;
  for (int i = 0; i < node->outputs.count; i++) {
    df_value output = df_result(node, i);
    df_gradient *g = gradient_if_any(bp, output);
    df_append(bp->b, upstream, g ? df_gradient_to_dense(bp->b, g, output) : DF_NO_VALUE);
  }
  if (bp->b->status != DF_OK || upstream->count == 0) return;
  if (node->op->grad) {
    apply_rule_for_each_input(bp, node, upstream->items[0]);
  } else if (node->op->joint_grad) {
    node->op->joint_grad(bp, node, upstream->items);
  } else {
    df_backprop_refuse(bp, node);
  }
}

static bool has_wanted_input(const df_backprop *bp, const df_node *node) {
  for (int i = 0; i < node->inputs.count; i++) {
    if (df_backprop_wants(bp, df_input(node, i))) return true;
  }
  return false;
}

void df_backprop_run(df_backprop *bp, const df_nodes *order) {
  df_builder *b = bp->b;
  df_string *source = b->source;
  df_values upstream = {0};
  for (int i = order->count - 1; i >= 0 && b->status == DF_OK; i--) {
    df_node *node = order->items[i];
    if (!is_reached(bp, node) || !has_wanted_input(bp, node)) continue;
    // An error in a gradient points at the line of the op that it is the gradient of.
    b->source = node->source;
    step_back(bp, node, &upstream);
    if (b->status != DF_OK) df_error_locate(node);
  }
  b->source = source;
  df_vec_free(&upstream);
  if (b->status == DF_OK) b->status = df_verify_after("backpropagation", b->graph);
}
