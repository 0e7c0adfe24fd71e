#include "passes/lists.h"

#include "graph/control.h"
#include "ops/array/common.h"
#include "ops/named.h"

// The node that makes variable `index` of a loop's body from its last value, if just one does.
static const df_node *only_edit(const df_graph *body, int index) {
  const df_node *edit = df_skip_identities(body->results.items[index]).node;
  bool is_first = df_node_kind(edit) == DF_OP_LIST && edit->inputs.count > 0 &&
                  df_skip_identities(df_input(edit, 0)).node == df_graph_param(body, index);
  return is_first ? edit : NULL;
}

bool df_only_reads_list(const df_graph *body, int index) {
  return df_is_loop_invariant(body, index) ||
         (df_node_is(only_edit(body, index), &df_op_tensor_list_pop_back) &&
          df_skip_identities(body->results.items[index]).index == 0);
}

const df_node *df_list_writer(const df_rewriter *r, df_value list) {
  const df_node *node = list.node;
  if (df_node_is(node, &df_op_tensor_list_from_tensor)) return node;
  if (df_node_kind(node) != DF_OP_LOOP) return df_map_get(&r->list_writers, df_value_key(list));
  const df_node *edit = only_edit(df_node_function(node, 1), list.index);
  const df_op *maker = df_input(node, list.index).node->op;
  bool fills =
      maker == &df_op_empty_tensor_list
          ? df_node_is(edit, &df_op_tensor_list_push_back)
          : maker == &df_op_tensor_list_reserve && df_node_is(edit, &df_op_tensor_list_set_item);
  return fills ? edit : NULL;
}

// The length of a list that has a writer, or -1.
static int64_t length_of(df_value list, const df_node *writer) {
  if (list.node == writer) return df_spec_dim(df_spec_of(df_input(writer, 0)), 0);
  if (df_node_kind(list.node) != DF_OP_LOOP) return -1;
  const df_node *maker = df_input(list.node, list.index).node;
  const df_tensor *length = df_constant_of(df_input(maker, 1));
  bool is_fixed = writer->op == &df_op_tensor_list_set_item && !writer->attrs[0].i;
  return is_fixed && length ? df_tensor_int(length, 0) : -1;
}

bool df_specialise_read(df_rewriter *r, const df_node *node, const df_value *inputs,
                        df_values *outputs) {
  bool pops = node->op == &df_op_tensor_list_pop_back,
       stacks = node->op == &df_op_tensor_list_stack;
  if (!pops && !stacks && node->op != &df_op_tensor_list_get_item) return false;
  const df_node *writer = df_list_writer(r, inputs[0]);
  int last = node->inputs.count - 1;
  // Only a shape that was known while tracing is in the node's spec, and so is checked below.
  if (!writer || !df_constant_of(df_input(node, last))) return false;
  bool is_rows = writer->op == &df_op_tensor_list_from_tensor;
  df_value written = df_input(writer, is_rows ? 0 : writer->inputs.count - 1);
  df_spec item = *df_spec_of(written), wanted = *df_spec_of(df_result(node, pops));
  if (is_rows && item.rank > 0) df_spec_remove(&item, 0);
  if (stacks && wanted.rank > 0) df_spec_remove(&wanted, 0);
  if (!df_dtype_in(item.dtype, DF_PLAIN) || !df_spec_is_defined(&item) ||
      !df_spec_fits(&item, &wanted)) {
    return false;
  }
  df_value given[] = {inputs[0], inputs[1], DF_NO_VALUE};
  given[last] = df_static_shape(&r->b, &item);
  df_attr attrs[2] = {node->attrs[0]};
  if (stacks) attrs[1].i = node->attrs[1].i < 0 ? length_of(inputs[0], writer) : node->attrs[1].i;
  df_rewriter_add(r, node->op, attrs, last + 1, given, node->name->bytes, outputs);
  // A loop's gradient saves the shapes of each step, which are now constants.
  bool is_saved = pops && writer->op == &df_op_tensor_list_push_back && df_constant_of(written);
  if (is_saved && r->b.status == DF_OK) {
    outputs->items[outputs->count - 1] = df_rewriter_constant(r, df_constant_of(written));
  }
  return true;
}
