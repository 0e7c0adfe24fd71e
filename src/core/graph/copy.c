#include "graph/copy.h"

#include "graph/expr.h"

// What stands for each output of `node`; NULL if it is neither copied nor bound.
static df_value *find_outputs(const df_copier *c, const df_node *node) {
  uintptr_t first = df_map_get_number(&c->first_output, df_pointer_key(node));
  return first ? c->values.items + first - 1 : NULL;
}

// The same, with room made if need be; NULL after an error. It is valid until the next such call.
static df_value *claim_outputs(df_copier *c, const df_node *node) {
  if (c->b->status != DF_OK) return NULL;
  df_value *outputs = find_outputs(c, node);
  if (outputs) return outputs;
  // One more than is needed, so that a node with no outputs still has storage to point at.
  if (!df_builder_ok(c->b, df_vec_reserve(&c->values, node->outputs.count + 1))) return NULL;
  df_builder_ok(c->b,
                df_map_put_number(&c->first_output, df_pointer_key(node), c->values.count + 1));
  for (int i = 0; i < node->outputs.count; i++) c->values.items[c->values.count++] = DF_NO_VALUE;
  return find_outputs(c, node);
}

void df_copier_bind(df_copier *c, df_value value, df_value replacement) {
  df_value *outputs = claim_outputs(c, value.node);
  if (outputs) outputs[value.index] = replacement;
}

df_value df_copier_find(const df_copier *c, df_value value) {
  const df_value *outputs = find_outputs(c, value.node);
  return outputs ? outputs[value.index] : DF_NO_VALUE;
}

static void apply_rule(df_copier *c, const df_node *node, const df_value *inputs,
                       df_values *outputs) {
  df_builder *b = c->b;
  df_string *source = b->source, *device = b->device;
  b->source = node->source;
  b->device = node->device;
  c->rule(c, node, inputs, outputs);
  b->source = source;
  b->device = device;
}

void df_copier_add(df_copier *c, const df_node *node) {
  df_values inputs = {0}, outputs = {0};
  df_builder_ok(c->b, df_vec_reserve(&inputs, node->inputs.count + 1));
  for (int i = 0; i < node->inputs.count; i++) {
    df_append(c->b, &inputs, df_copier_find(c, df_input(node, i)));
  }
  if (c->b->status == DF_OK) apply_rule(c, node, inputs.items, &outputs);
  df_value *claimed = claim_outputs(c, node);
  for (int i = 0; claimed && i < node->outputs.count && i < outputs.count; i++) {
    claimed[i] = outputs.items[i];
  }
  df_vec_free(&inputs);
  df_vec_free(&outputs);
}

void df_copier_add_needed(df_copier *c, const df_graph *graph, const df_demand *demand) {
  df_nodes order = {0};
  if (c->b->status == DF_OK) c->b->status = df_graph_order(graph, demand, &order);
  for (int i = 0; i < order.count && c->b->status == DF_OK; i++) {
    if (!find_outputs(c, order.items[i])) df_copier_add(c, order.items[i]);
  }
  df_vec_free(&order);
}

void df_copier_free(df_copier *c) {
  df_vec_free(&c->values);
  df_map_free(&c->first_output);
  df_map_free(&c->verbatim);
}

df_status df_refuse_unbound(const df_node *placeholder) {
  return df_invalid("the placeholder %s needs a value to be fed", placeholder->name->bytes);
}

void df_copy_verbatim(df_copier *c, const df_node *node, const df_value *inputs,
                      df_values *outputs) {
  df_builder *b = c->b;
  if (df_is_placeholder(node)) df_builder_ok(b, df_refuse_unbound(node));
  for (int i = 0; i < node->control.count; i++) {
    df_node *before = df_map_get(&c->verbatim, df_pointer_key(node->control.items[i]));
    if (before) df_builder_ok(b, df_vec_push(&b->control, before));
  }
  df_node *copy =
      df_add_node(b, node->op, node->attrs, node->inputs.count, inputs, node->name->bytes);
  b->control.count = 0;
  if (copy) {
    copy->label = node->label;
    df_builder_ok(b, df_map_put(&c->verbatim, df_pointer_key(node), copy));
  }
  df_append_outputs(b, outputs, copy);
}

void df_copier_add_target(df_copier *c, const df_node *node) {
  df_node *copy = df_map_get(&c->verbatim, df_pointer_key(node));
  if (copy) df_builder_ok(c->b, df_vec_push(&c->b->graph->targets, copy));
}

void df_inline(df_builder *b, const df_graph *function, const df_value *args,
               const df_values *wanted, df_values *results) {
  if (b->status != DF_OK) return;
  if (!wanted) wanted = &function->results;
  df_demand demand = df_function_demand(function);
  demand.values = wanted->items;
  demand.value_count = wanted->count;
  df_copier c = {.b = b, .rule = df_copy_verbatim};
  for (int i = 0; i < df_graph_arity(function); i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    df_copier_bind(&c, param, df_ensure_shape(b, args[i], df_spec_of(param)));
  }
  df_copier_add_needed(&c, function, &demand);
  for (int i = 0; i < function->targets.count; i++) {
    df_copier_add_target(&c, function->targets.items[i]);
  }
  for (int i = 0; i < wanted->count; i++) {
    df_value value = wanted->items[i];
    df_append(b, results, df_ensure_shape(b, df_copier_find(&c, value), df_spec_of(value)));
  }
  df_copier_free(&c);
}
