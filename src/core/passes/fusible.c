#include "passes/fusible.h"

#include "graph/order.h"
#include "ops/elementwise/formula.h"
#include "ops/named.h"

enum { TINY = 16 };

int64_t df_plain_size(df_value value) {
  const df_spec *spec = df_spec_of(value);
  int64_t size = df_dtype_in(spec->dtype, DF_PLAIN) ? df_spec_size(spec) : 0;
  return size > 0 && size <= INT32_MAX / 8 ? size : 0;
}

const df_tensor *df_single_constant(df_value value) {
  return df_plain_size(value) == 1 ? df_constant_of(value) : NULL;
}

int df_fusible_operands(const df_node *node) {
  const df_elementwise *op = node->op->elementwise;
  int count = op ? node->inputs.count : df_node_is(node, &df_op_broadcast_to);
  if (count == 0 || !node->settled || !df_plain_size(df_result(node, 0))) return 0;
  for (int i = 0; i < count; i++) {
    // Equal can be told to take operands that do not broadcast.
    df_value operand = df_input(node, i);
    if (!df_plain_size(operand) || df_spec_of(operand)->rank > node->outputs.items[0].spec.rank)
      return 0;
  }
  df_value last = df_input(node, count - 1);
  if (!op || op->rule == DF_ANY_INTEGER || df_dtype_in(df_spec_of(last)->dtype, DF_INEXACT)) {
    return count;
  }
  const df_tensor *checked = df_single_constant(last);
  return checked && df_tensor_int(checked, 0) > 0 ? count : 0;
}

static bool has_at_most(df_value value, int elements) {
  return df_plain_size(value) > 0 && df_plain_size(value) <= elements;
}

// What stands for an input: its labels if it is moved, or else its elements, if those are known.
static df_tensor *label(const df_node *node, int input, int most) {
  df_value value = df_input(node, input);
  const df_arg *arg = df_arg_at(node->op->inputs, node->inputs.count, input);
  if (!(node->op->moves >> (arg - node->op->inputs) & 1)) return df_retain(df_constant_of(value));
  df_spec spec = df_spec_as(df_spec_of(value), DF_INT32);
  df_tensor *t = has_at_most(value, most) ? df_tensor_new(&spec) : NULL;
  for (int i = 0; t && i < t->size; i++) df_tensor_set_int(t, i, 1 + most * input + i);
  return t;
}

bool df_find_moves(const df_node *node, int most, df_tensors *labels) {
  bool found = node->op->moves && !node->op->elementwise;
  for (int i = 0; i < node->outputs.count; i++) found &= has_at_most(df_result(node, i), most);
  df_tensors inputs = {0};
  for (int i = 0; i < node->inputs.count && found; i++) {
    df_tensor *input = label(node, i, most);
    found = input && df_tensors_take(&inputs, input) == DF_OK;
  }
  found = found && df_evaluate(node->op, node->attrs, inputs.count, inputs.items, labels) == DF_OK;
  df_tensors_free(&inputs);
  return found;
}

static bool is_tiny_node(const df_node *node) {
  df_tensors labels = {0};
  bool moves = df_find_moves(node, TINY, &labels);
  df_tensors_free(&labels);
  if (node->op->reduction) return node->settled && has_at_most(df_input(node, 0), TINY);
  return moves || (df_fusible_operands(node) > 0 && has_at_most(df_result(node, 0), TINY));
}

bool df_is_tiny_function(const df_graph *function, int most) {
  df_demand demand = df_function_demand(function);
  df_nodes order = {0};
  bool tiny = df_graph_order(function, &demand, &order) == DF_OK;
  for (int i = 0; i < function->results.count; i++)
    tiny &= has_at_most(function->results.items[i], TINY);
  for (int i = 0; i < order.count && tiny; i++) {
    const df_node *node = order.items[i];
    if (df_is_placeholder(node) || df_node_kind(node) == DF_OP_CONSTANT) continue;
    tiny = most-- > 0 && is_tiny_node(node);
  }
  df_vec_free(&order);
  return tiny;
}
