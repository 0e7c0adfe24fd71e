#include "trace/lift.h"

#include "graph/copy.h"
#include "graph/function.h"

static df_value lift(df_copier *c, df_value value) {
  df_demand demand = {.values = &value, .value_count = 1, .data_only = true};
  df_copier_add_needed(c, value.node->graph, &demand);
  return df_copier_find(c, value);
}

static df_value lift_placeholder(df_copier *c, const df_node *node) {
  const df_graph *graph = node->graph;
  for (int i = 0; i < graph->captures.count; i++) {
    const df_capture *capture = &graph->captures.items[i];
    if (capture->param != node) continue;
    // The recursion is as deep as the traces are nested.
    return capture->tensor ? df_capture_from(c->b, graph, i) : lift(c, capture->outer);
  }
  c->b->status = df_invalid(
      "the initial value of a variable cannot depend on the argument %s of %s; use only its "
      "static shape, or assign to the variable after it is made",
      node->name->bytes, df_string_bytes(graph->name));
  return DF_NO_VALUE;
}

// The copy has no control edges but those of its own effects, and runs on the caller's thread.
static void lift_node(df_copier *c, const df_node *node, const df_value *inputs,
                      df_values *outputs) {
  df_builder *b = c->b;
  b->device = NULL;
  if (df_is_placeholder(node)) {
    df_append(b, outputs, lift_placeholder(c, node));
  } else {
    df_append_outputs(b, outputs,
                      df_add_node(b, node->op, node->attrs, node->inputs.count, inputs, NULL));
  }
}

df_graph *df_lift(df_value value) {
  df_builder b = df_begin_function(value.node->graph->name, "");
  b.ordered = true;
  df_copier c = {.b = &b, .rule = lift_node};
  df_value result = lift(&c, value);
  df_copier_free(&c);
  return df_end_function(&b, &(df_values){.items = &result, .count = 1});
}
