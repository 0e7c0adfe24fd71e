#include "trace/lift.h"

#include "graph/builder.h"
#include "graph/order.h"

typedef struct lifter {
  df_builder builder;
  df_map copies;  // node -> its copy
} lifter;

static df_value lift(lifter *l, df_value value);

static df_value lift_placeholder(lifter *l, const df_node *node) {
  const df_graph *graph = node->graph;
  for (int i = 0; i < graph->captures.count; i++) {
    const df_capture *capture = &graph->captures.items[i];
    if (capture->param != node) continue;
    // The recursion is as deep as the traces are nested.
    return capture->tensor ? df_capture_from(&l->builder, graph, i) : lift(l, capture->outer);
  }
  if (l->builder.status == DF_OK) {
    l->builder.status = df_invalid(
        "the initial value of a variable cannot depend on the argument %s of %s; use only its "
        "static shape, or assign to the variable after it is made",
        node->name->bytes, df_string_bytes(graph->name));
  }
  return DF_NO_VALUE;
}

static df_node *copy_node(lifter *l, const df_node *node) {
  df_builder *b = &l->builder;
  // An identity gives the value a node of its own, whichever output of its maker it is.
  if (df_is_placeholder(node)) return df_apply(b, "Identity", lift_placeholder(l, node)).node;
  df_values inputs = {0};
  for (int i = 0; i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    df_node *maker = df_map_get(&l->copies, df_pointer_key(input.node));
    df_builder_ok(b, df_vec_push(&inputs, df_result(maker, input.index)));
  }
  df_release(b->source);
  b->source = df_retain(node->source);
  df_node *copy = df_add_node(b, node->op, node->attrs, inputs.count, inputs.items, NULL);
  df_vec_free(&inputs);
  return copy;
}

static df_value lift(lifter *l, df_value value) {
  df_builder *b = &l->builder;
  df_demand demand = {.values = &value, .value_count = 1, .data_only = true};
  df_nodes order = {0};
  df_builder_ok(b, df_graph_order(value.node->graph, &demand, &order));
  for (int i = 0; i < order.count && b->status == DF_OK; i++) {
    uint64_t key = df_pointer_key(order.items[i]);
    df_node *copy = df_map_get(&l->copies, key) ? NULL : copy_node(l, order.items[i]);
    if (copy) df_builder_ok(b, df_map_put(&l->copies, key, copy));
  }
  df_vec_free(&order);
  return df_result(df_map_get(&l->copies, df_pointer_key(value.node)), value.index);
}

df_graph *df_lift(df_value value) {
  df_graph *function = df_graph_new(value.node->graph->name);
  if (!function) return NULL;
  lifter l = {.builder = df_builder_open(function)};
  df_value result = lift(&l, value);
  df_status status = df_builder_finish(&l.builder, 1, &result);
  df_builder_close(&l.builder);
  df_map_free(&l.copies);
  if (status == DF_OK) return function;
  df_release(function);
  return NULL;
}
