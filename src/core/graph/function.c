#include "graph/function.h"

#include "base/text.h"

df_builder df_begin_function(const df_string *name, const char *suffix) {
  df_text text = {0};
  df_text_print(&text, "%s%s", df_string_bytes(name), suffix);
  df_string *joined = df_text_finish(&text);
  df_builder b = {.graph = joined ? df_graph_new(joined) : NULL};
  if (!b.graph) b.status = df_error_code();
  df_release(joined);
  return b;
}

df_graph *df_end_function(df_builder *b, const df_values *results) {
  bool made = b->status == DF_OK && df_builder_finish(b, results->count, results->items) == DF_OK;
  df_graph *function = made ? df_retain(b->graph) : NULL;
  df_builder_close(b);
  return function;
}

df_value df_parameter_like(df_builder *b, df_value model) {
  if (b->status != DF_OK) return DF_NO_VALUE;
  const df_output *known = df_output_of(model);
  df_value param = df_parameter(b, &known->spec, model.node->name->bytes);
  if (param.node) {
    param.node->outputs.items[0] = *known;
    df_retain(known->constant);
  }
  return param;
}

void df_parameters_like(df_builder *b, const df_graph *function, df_values *params) {
  for (int i = 0; i < df_graph_arity(function); i++) {
    df_append(b, params, df_parameter_like(b, df_result(df_graph_param(function, i), 0)));
  }
}

const df_node *df_find_node(df_builder *b, const df_graph *function,
                            bool (*matches)(const df_node *)) {
  df_graphs graphs = {0};
  if (df_builder_ok(b, df_vec_push(&graphs, (df_graph *)function))) {
    df_builder_ok(b, df_graph_reach(function, &graphs));
  }
  const df_node *found = NULL;
  for (int g = 0; g < graphs.count && !found; g++) {
    const df_nodes *nodes = &graphs.items[g]->nodes;
    for (int i = 0; i < nodes->count && !found; i++) {
      if (matches(nodes->items[i])) found = nodes->items[i];
    }
  }
  df_vec_free(&graphs);
  return found;
}

bool df_writes_variable(const df_node *node) {
  return df_node_kind(node) == DF_OP_ASSIGN || df_node_kind(node) == DF_OP_UPDATE;
}

#define SWAP(type, a, b) \
  do {                   \
    type held = (a);     \
    (a) = (b);           \
    (b) = held;          \
  } while (0)

// The new form passes the builder as a node of its own, and the two then trade their contents.
df_status df_extend_node(df_node *node, const df_attr *attrs, const df_values *added) {
  df_builder b = df_builder_open(node->graph);
  b.ordered = false;
  df_values inputs = {0};
  for (int i = 0; i < node->inputs.count; i++) df_append(&b, &inputs, df_input(node, i));
  for (int i = 0; added && i < added->count; i++) df_append(&b, &inputs, added->items[i]);
  df_node *other = df_add_node(&b, node->op, attrs, inputs.count, inputs.items, NULL);
  if (other) {
    for (int i = 0; i < df_attrs_count(node->op->attrs); i++) {
      SWAP(df_attr, node->attrs[i], other->attrs[i]);
    }
    SWAP(df_values, node->inputs, other->inputs);
    SWAP(__typeof__(node->outputs), node->outputs, other->outputs);
    node->settled = other->settled;
    df_graph_drop_last_node(b.graph);
    df_graph_edited(b.graph);
  }
  df_status status = b.status;
  df_vec_free(&inputs);
  df_builder_close(&b);
  return status;
}
