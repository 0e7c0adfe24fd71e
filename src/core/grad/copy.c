#include "grad/copy.h"

#include "base/text.h"
#include "grad/gradient.h"
#include "graph/order.h"

void df_copier_replace(df_copier *c, df_value value, df_value replacement) {
  df_append(c->b, &c->replacements, replacement);
  void *place = (void *)(uintptr_t)c->replacements.count;  // NOLINT(performance-no-int-to-ptr)
  if (c->b->status == DF_OK) c->b->status = df_map_put(&c->values, df_value_key(value), place);
}

df_value df_copier_find(const df_copier *c, df_value value) {
  uintptr_t place = (uintptr_t)df_map_get(&c->values, df_value_key(value));
  if (place) return c->replacements.items[place - 1];
  return df_result(df_map_get(&c->nodes, df_pointer_key(value.node)), value.index);
}

void df_copier_add(df_copier *c, const df_node *node) {
  df_builder *b = c->b;
  df_values inputs = {0};
  for (int i = 0; i < node->inputs.count; i++) {
    df_append(b, &inputs, df_copier_find(c, df_input(node, i)));
  }
  for (int i = 0; i < node->control.count; i++) {
    df_node *before = df_map_get(&c->nodes, df_pointer_key(node->control.items[i]));
    if (before) df_builder_ok(b, df_vec_push(&b->control, before));
  }
  b->source = node->source;
  b->device = node->device;
  df_node *copy =
      df_add_node(b, node->op, node->attrs, inputs.count, inputs.items, node->name->bytes);
  b->source = b->device = NULL;
  b->control.count = 0;
  if (copy) df_builder_ok(b, df_map_put(&c->nodes, df_pointer_key(node), copy));
  df_vec_free(&inputs);
}

void df_copier_add_target(df_copier *c, const df_node *node) {
  df_node *copy = df_map_get(&c->nodes, df_pointer_key(node));
  if (copy) df_builder_ok(c->b, df_vec_push(&c->b->graph->targets, copy));
}

void df_copier_free(df_copier *c) {
  df_map_free(&c->nodes);
  df_map_free(&c->values);
  df_vec_free(&c->replacements);
}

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

void df_inline(df_builder *b, const df_graph *function, const df_value *args,
               const df_values *wanted, df_values *results) {
  if (b->status != DF_OK) return;
  if (!wanted) wanted = &function->results;
  df_demand demand = df_function_demand(function);
  demand.values = wanted->items;
  demand.value_count = wanted->count;
  df_nodes order = {0};
  df_copier c = {.b = b};
  df_builder_ok(b, df_graph_order(function, &demand, &order));
  for (int i = 0; i < df_graph_arity(function); i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    df_copier_replace(&c, param, df_conform(b, args[i], df_spec_of(param)));
  }
  for (int i = 0; i < order.count; i++) {
    if (!df_is_placeholder(order.items[i])) df_copier_add(&c, order.items[i]);
  }
  for (int i = 0; i < function->targets.count; i++) {
    df_copier_add_target(&c, function->targets.items[i]);
  }
  for (int i = 0; i < wanted->count; i++) {
    df_value value = wanted->items[i];
    df_append(b, results, df_conform(b, df_copier_find(&c, value), df_spec_of(value)));
  }
  df_copier_free(&c);
  df_vec_free(&order);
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
