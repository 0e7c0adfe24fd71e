// An op is linear in some inputs if its gradients by them are not zero, and take only their shapes.
#include "grad/linearity.h"

#include "grad/backprop.h"
#include "grad/memo.h"
#include "graph/control.h"
#include "graph/function.h"
#include "graph/order.h"

static bool takes_only_shapes(const df_node *node) {
  return df_node_kind(node) == DF_OP_SHAPE || node->op->ignores_elements;
}

// Sets `uses`, by node id, for each node whose value depends on one that is set already.
static void spread_uses(const df_graph *graph, bool *uses) {
  for (int id = 0; id < graph->nodes.count; id++) {
    const df_node *node = graph->nodes.items[id];
    for (int i = 0; i < node->inputs.count && !takes_only_shapes(node); i++) {
      uses[id] |= uses[df_input(node, i).node->id];
    }
  }
}

// Builds a copy of `node` and its gradients by the inputs that vary, which it appends to `sources`.
static void differentiate_copy(df_builder *b, const df_node *node, const df_activity *activity,
                               df_values *sources, df_values *gradients) {
  df_backprop bp = {.b = b};
  df_values inputs = {0};
  for (int i = 0; i < node->inputs.count; i++) {
    df_value x = df_parameter_like(b, df_input(node, i));
    df_append(b, &inputs, x);
    if (!df_activity_varies(activity, df_input(node, i))) continue;
    df_append(b, sources, x);
    df_backprop_add_source(&bp, x);
  }
  df_node *copy = df_add_node(b, node->op, node->attrs, inputs.count, inputs.items, NULL);
  df_nodes order = {.items = &copy, .count = copy != NULL};
  df_backprop_analyse(&bp, &order);
  for (int i = 0; copy && i < copy->outputs.count; i++) {
    df_spec spec = df_gradient_spec(&copy->outputs.items[i].spec);
    df_backprop_add(&bp, df_result(copy, i), df_placeholder(b, &spec, NULL));
  }
  df_backprop_run(&bp, &order);
  for (int i = 0; i < sources->count; i++) {
    df_gradient *g = df_backprop_gradient(&bp, sources->items[i]);
    if (df_gradient_is_zero(g)) continue;
    df_append(b, gradients, df_gradient_to_dense(b, g, sources->items[i]));
  }
  df_backprop_free(&bp);
  df_vec_free(&inputs);
}

static df_status check_op(const df_node *node, const df_activity *activity) {
  df_builder b = df_begin_function(NULL, "");
  df_values sources = {0}, gradients = {0};
  differentiate_copy(&b, node, activity, &sources, &gradients);
  bool *uses = b.status == DF_OK ? df_new(bool, b.graph->nodes.count) : NULL;
  bool is_linear = uses && gradients.count == sources.count;
  for (int i = 0; is_linear && i < sources.count; i++) uses[sources.items[i].node->id] = true;
  if (is_linear) spread_uses(b.graph, uses);
  for (int i = 0; is_linear && i < gradients.count; i++) {
    is_linear = !uses[gradients.items[i].node->id];
  }
  bool lacks_memory = !uses && df_error_code() == DF_RESOURCE_EXHAUSTED;
  df_free(uses);
  df_vec_free(&sources);
  df_vec_free(&gradients);
  df_builder_close(&b);
  if (is_linear || lacks_memory) return is_linear ? DF_OK : DF_RESOURCE_EXHAUSTED;
  df_error_set(DF_UNIMPLEMENTED,
               "customGradient: forward mode needs a gradient that is linear in upstream, and this "
               "one applies %s to it; use reverse mode",
               df_op_label(node->op));
  df_error_locate(node);
  return DF_UNIMPLEMENTED;
}

static df_memo_maker check_function;

// The state of a loop may come to vary only after some steps.
static df_status check_functions_of(const df_node *node, const df_activity *activity) {
  df_marks marks = {0};
  DF_TRY(df_vec_reserve(&marks, node->inputs.count));
  for (int i = df_first_argument(node); i < node->inputs.count; i++) {
    df_value x = df_node_kind(node) == DF_OP_LOOP ? df_result(node, i) : df_input(node, i);
    marks.items[marks.count++] = df_activity_varies(activity, x);
  }
  df_status status = DF_OK;
  df_graph *function;
  for (int i = 0; status == DF_OK && (function = df_node_function(node, i)); i++) {
    if (df_memo_is_pending(function, check_function)) continue;
    if (!df_memoize(function, check_function, &marks)) status = df_error_code();
  }
  df_vec_free(&marks);
  return status;
}

static df_status check_nodes(const df_nodes *order, const df_activity *activity) {
  for (int at = 0; at < order->count; at++) {
    const df_node *node = order->items[at];
    bool varies = false;
    for (int i = 0; i < node->inputs.count; i++) {
      varies |= df_activity_varies(activity, df_input(node, i));
    }
    if (!varies || takes_only_shapes(node)) continue;
    // A custom gradient in it changes no value.
    if (df_node_kind(node) == DF_OP_IDENTITY && !df_stops_gradient(node->op)) continue;
    DF_TRY(df_runs_functions(node) ? check_functions_of(node, activity) : check_op(node, activity));
  }
  return DF_OK;
}

// Gives an empty string if the function is linear in the inputs that `key` marks.
static void *check_function(df_graph *function, const df_marks *key) {
  df_activity activity = {0};
  df_nodes order = {0};
  df_demand demand = {
      .values = function->results.items, .value_count = function->results.count, .data_only = true};
  df_status status = df_graph_order(function, &demand, &order);
  for (int i = 0; i < key->count && status == DF_OK; i++) {
    if (!key->items[i]) continue;
    status = df_activity_add_source(&activity, df_result(df_graph_param(function, i), 0));
  }
  if (status == DF_OK) status = df_activity_propagate(&activity, &order);
  if (status == DF_OK) status = check_nodes(&order, &activity);
  df_activity_free(&activity);
  df_vec_free(&order);
  return status == DF_OK ? df_string_alloc(0) : NULL;
}

df_status df_require_linear(df_graph *function) {
  df_marks marks = {0};
  DF_TRY(df_vec_reserve(&marks, function->params.count + 1));
  while (marks.count < function->params.count) marks.items[marks.count++] = true;
  df_status status = df_memoize(function, check_function, &marks) ? DF_OK : df_error_code();
  df_vec_free(&marks);
  return status;
}
