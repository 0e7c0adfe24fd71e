#include "compile/plan/updates.h"

#include "ops/named.h"
#include "passes/fusible.h"

static const df_op current_value = {.name = "CurrentValue"};

bool df_is_current_value(const df_node *node) { return node->op == &current_value; }

static bool has_variable_spec(const df_node *node) {
  df_spec content = df_spec_content(df_spec_of(df_input(node, 0)));
  return df_spec_equal(&content, df_spec_of(df_input(node, 1)));
}

bool df_is_fusible_assignment(const df_node *node) {
  return df_node_kind(node) == DF_OP_ASSIGN && has_variable_spec(node);
}

// A node that stands for a part of `update`, with one output like the tensor that is added.
static df_node *add_part_of(df_node *update, const df_op *op) {
  df_node *node = df_graph_add_node(update->graph, op, &(df_attr){0}, NULL);
  if (!node) return NULL;
  node->origin = update->origin;
  node->caller = update->caller;
  node->settled = true;
  df_output output = {.spec = *df_spec_of(df_input(update, 1))};
  return df_vec_push(&node->outputs, output) == DF_OK ? node : NULL;
}

static df_status expand_update(df_node *node) {
  const df_op *combiner = node->op->combiner;
  if (!combiner || combiner->kind != DF_OP_ELEMENTWISE) return DF_OK;
  if (!has_variable_spec(node) || df_plain_size(df_input(node, 1)) == 0) return DF_OK;
  df_node *current = add_part_of(node, &current_value);
  df_node *sum = current ? add_part_of(node, combiner) : NULL;
  if (!sum) return df_error_code();
  DF_TRY(df_vec_push(&sum->inputs, df_result(current, 0)));
  DF_TRY(df_vec_push(&sum->inputs, df_input(node, 1)));
  node->op = &df_op_assign_variable;
  node->inputs.items[1] = df_result(sum, 0);
  return DF_OK;
}

df_status df_expand_updates(df_graph *function) {
  for (int i = function->nodes.count; i-- > 0;) DF_TRY(expand_update(function->nodes.items[i]));
  return DF_OK;
}
