#include "compile/plan/updates.h"

#include "graph/order.h"
#include "ops/array/indices.h"
#include "ops/named.h"
#include "ops/state/variable_rows.h"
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

// The op that does both `assignment` and the scatter that it assigns; NULL if it is of another
// form.
static const df_op *assigning_scatter(const df_node *assignment, df_node *const *makers) {
  if (!df_is_fusible_assignment(assignment)) return NULL;
  const df_node *scatter = df_input(assignment, 1).node;
  if (makers[scatter->id]) return NULL;  // an earlier node needs its result
  const df_op *op = df_assigning_scatter(scatter->op);
  if (!op || !scatter->settled || scatter->attrs[0].i == DF_IGNORE_BAD_INDICES) return NULL;
  return df_node_is(df_input(scatter, 0).node, &df_op_read_variable) ? op : NULL;
}

static df_status take_scatter(df_node *assignment, df_node *scatter, const df_op *op) {
  assignment->inputs.count = 1;
  for (int i = 0; i < 3; i++) DF_TRY(df_vec_push(&assignment->inputs, df_input(scatter, i)));
  DF_TRY(df_vec_push(&assignment->outputs, (df_output){.spec = scatter->outputs.items[0].spec}));
  DF_TRY(df_vec_push(&assignment->control, scatter));
  assignment->op = op;
  assignment->settled = true;
  scatter->op = &df_checked_coordinates;
  scatter->inputs.count = 2;
  scatter->outputs.count = 0;
  return DF_OK;
}

// `makers` has, for each node that has been used so far, the node that now gives its outputs.
static void note_use(df_node **makers, df_value *value) {
  df_node **maker = &makers[value->node->id];
  if (!*maker) *maker = value->node;
  value->node = *maker;
}

df_status df_scatter_in_place(df_graph *function) {
  df_nodes order = {0};
  df_demand demand = df_function_demand(function);
  df_node **makers = df_new(df_node *, function->nodes.count);
  df_status status = makers ? df_graph_order(function, &demand, &order) : df_error_code();
  for (int i = 0; i < order.count && status == DF_OK; i++) {
    df_node *node = order.items[i];
    const df_op *op = assigning_scatter(node, makers);
    if (op) {
      df_node *scatter = df_input(node, 1).node;
      makers[scatter->id] = node;
      status = take_scatter(node, scatter, op);
    }
    for (int j = 0; j < node->inputs.count; j++) note_use(makers, &node->inputs.items[j]);
  }
  for (int i = 0; i < function->results.count && status == DF_OK; i++) {
    note_use(makers, &function->results.items[i]);
  }
  df_free(makers);
  df_vec_free(&order);
  return status;
}
