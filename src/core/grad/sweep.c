#include "grad/sweep.h"

void df_sweep_add_source(df_sweep *s, df_value source) {
  if (s->b->status == DF_OK) s->b->status = df_flow_add_source(&s->flow, source);
}

void df_sweep_follow(df_sweep *s, const df_nodes *order) {
  if (s->b->status == DF_OK) s->b->status = df_flow_follow(&s->flow, order);
}

df_gradient *df_sweep_gradient(df_sweep *s, df_value value) {
  static _Thread_local df_gradient nothing;
  df_gradient *g = df_map_get(&s->gradients, df_value_key(value));
  if (!g && s->b->status == DF_OK && df_builder_ok(s->b, df_vec_reserve(&s->owned, 1))) {
    g = s->owned.items[s->owned.count++] = df_new(df_gradient, 1);
    df_builder_ok(s->b, g ? df_map_put(&s->gradients, df_value_key(value), g) : df_error_code());
  }
  nothing = (df_gradient){0};
  return s->b->status == DF_OK ? g : &nothing;
}

void df_sweep_free(df_sweep *s) {
  for (int i = 0; i < s->owned.count; i++) {
    if (s->owned.items[i]) df_vec_free(&s->owned.items[i]->parts);
    df_free(s->owned.items[i]);
  }
  df_vec_free(&s->owned);
  df_map_free(&s->gradients);
  df_map_free(&s->taped);
  df_flow_free(&s->flow);
}

void df_sweep_add(df_sweep *s, df_value value, df_value whole) {
  if (!whole.node || !df_sweep_wants(s, value)) return;
  df_gradient_add(s->b, df_sweep_gradient(s, value), value, whole);
}

void df_sweep_add_part(df_sweep *s, df_value value, df_part part) {
  if (!df_sweep_wants(s, value)) return;
  df_gradient *g = df_sweep_gradient(s, value);
  if (s->b->status == DF_OK) df_builder_ok(s->b, df_vec_push(&g->parts, part));
}

static void add_rows(df_sweep *s, df_node *node, const df_value *upstream) {
  df_part part = df_gathered_part(s->b, df_input(node, 1), upstream[0]);
  df_sweep_add_part(s, df_input(node, 0), part);
}

static void add_item(df_sweep *s, df_node *node, const df_value *upstream) {
  df_sweep_add_part(s, df_input(node, 0), (df_part){df_input(node, 1), upstream[0]});
}

static bool gathers_rows(const df_node *node) {
  if (df_node_is(node, "ResourceGather")) return node->attrs[0].i == 0;
  if (!df_node_is(node, "GatherV2")) return false;
  const df_tensor *axis = df_constant_of(df_input(node, 2));
  int rank = df_spec_of(df_input(node, 0))->rank;
  return axis && (df_tensor_int(axis, 0) == 0 || (rank > 0 && df_tensor_int(axis, 0) == -rank));
}

// The first input comes last. For an op that updates it, the gradient is an update of `upstream`,
// which can then be made in place.
static void apply_rule_for_each_input(df_sweep *s, df_node *node, const df_value *upstream) {
  for (int i = node->inputs.count - 1; i >= 0 && upstream[0].node; i--) {
    df_value input = df_input(node, i);
    if (df_sweep_wants(s, input))
      df_sweep_add(s, input, node->op->grad(s->b, node, upstream[0], i));
  }
}

static void apply_joint_rule(df_sweep *s, df_node *node, const df_value *upstream) {
  int count = node->inputs.count;
  bool *wanted = df_new(bool, count);
  df_value *results = wanted ? df_new(df_value, count) : NULL;
  if (results) {
    for (int i = 0; i < count; i++) wanted[i] = df_sweep_wants(s, df_input(node, i));
    node->op->joint_grad(s->b, node, upstream, wanted, results);
    for (int i = 0; i < count; i++) df_sweep_add(s, df_input(node, i), results[i]);
  } else {
    df_builder_ok(s->b, df_error_code());
  }
  df_free(wanted);
  df_free(results);
}

static void refuse(df_sweep *s, df_node *node, const df_value *upstream) {
  (void)upstream;
  s->b->status = df_fail(DF_UNIMPLEMENTED,
                         "%s (%s) has no gradient; put it inside customGradient, or pass its "
                         "result through stopGradient",
                         df_op_label(node->op), node->op->name);
}

static df_sweep_rule *rule_for(const df_node *node) {
  static const struct {
    const char *op;
    df_sweep_rule *rule;
  } own[] = {
      {"StatefulPartitionedCall", df_call_rule},
      {"If", df_branch_rule},
      {"Case", df_branch_rule},
      {"While", df_loop_rule},
      {"PyFunc", df_host_rule},
      {"PyFuncStateless", df_host_rule},
      {"IdentityN", df_custom_rule},
      {"TensorListGetItem", add_item},
  };
  if (gathers_rows(node)) return add_rows;
  if (node->op->grad) return apply_rule_for_each_input;
  if (node->op->joint_grad) return apply_joint_rule;
  for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
    if (df_node_is(node, own[i].op)) return own[i].rule;
  }
  return refuse;
}

static df_gradient *gradient_if_any(const df_sweep *s, df_value value) {
  df_gradient *g = df_map_get(&s->gradients, df_value_key(value));
  return g && !df_gradient_is_zero(g) ? g : NULL;
}

static bool is_reached(const df_sweep *s, const df_node *node) {
  for (int i = 0; i < node->outputs.count; i++) {
    if (gradient_if_any(s, df_result(node, i))) return true;
  }
  return false;
}

// A copy hands its gradient on as it is, with the parts still apart.
static void hand_on(df_sweep *s, const df_node *node) {
  const df_gradient *g = gradient_if_any(s, df_result(node, 0));
  df_value input = df_input(node, 0);
  df_sweep_add(s, input, g->whole);
  for (int i = 0; i < g->parts.count; i++) df_sweep_add_part(s, input, g->parts.items[i]);
}

static void step_back(df_sweep *s, df_node *node, df_values *upstream) {
  if (df_node_is(node, "Identity") || df_node_is(node, "ReadVariableOp")) {
    hand_on(s, node);
    return;
  }
  if (!df_builder_ok(s->b, df_vec_reserve(upstream, node->outputs.count))) return;
  for (int i = 0; i < node->outputs.count; i++) {
    df_value output = df_result(node, i);
    df_gradient *g = gradient_if_any(s, output);
    upstream->items[i] = g ? df_gradient_total(s->b, g, output) : DF_NO_VALUE;
  }
  if (s->b->status == DF_OK) rule_for(node)(s, node, upstream->items);
}

static bool has_wanted_input(const df_sweep *s, const df_node *node) {
  for (int i = 0; i < node->inputs.count; i++) {
    if (df_sweep_wants(s, df_input(node, i))) return true;
  }
  return false;
}

void df_sweep_run(df_sweep *s, const df_nodes *order) {
  df_builder *b = s->b;
  df_string *source = b->source;
  df_values upstream = {0};
  for (int i = order->count - 1; i >= 0 && b->status == DF_OK; i--) {
    df_node *node = order->items[i];
    if (!is_reached(s, node) || !has_wanted_input(s, node)) continue;
    // An error in a gradient points at the line of the op that it is the gradient of.
    b->source = node->source;
    step_back(s, node, &upstream);
    if (b->status != DF_OK) df_error_locate(node);
  }
  b->source = source;
  df_vec_free(&upstream);
}
