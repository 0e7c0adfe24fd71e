// Rules for lists. A batched list has one length for all elements, and each of its items is a
// batch. So an index or a length that differs by element has no rule.
#include <string.h>

#include "ops/named.h"
#include "vmap/batch.h"

// An `element_shape` for the items of a batched list. A scalar stands for any shape.
static df_value item_shape(df_builder *b, const df_batching *job, df_value shape) {
  int rank = df_spec_of(shape)->rank;
  if (rank == DF_UNKNOWN) df_decline(b);
  return rank == 0 ? shape : df_prepend(b, job->size, shape);
}

df_value df_list_as_batch(df_builder *b, const df_batching *job, df_value list) {
  const df_node *maker = list.node;
  if (df_node_is(maker, &df_op_empty_tensor_list) ||
      df_node_is(maker, &df_op_tensor_list_reserve)) {
    return df_apply_like(b, maker->op->name, maker, item_shape(b, job, df_input(maker, 0)),
                         df_input(maker, 1));
  }
  df_spec item = df_spec_content(df_spec_of(list));
  if (!df_spec_is_defined(&item)) df_decline(b);
  df_value shape = df_static_shape(b, &item);
  df_value rows =
      df_apply_with(b, "TensorListStack", DF_SET(DF_INT("element_dtype", item.dtype)), list, shape);
  rows = df_move_to_front(b, df_as_batch(b, job, df_shared(rows)), 1);
  return df_apply(b, "TensorListFromTensor", rows, item_shape(b, job, shape));
}

// Whether the argument `tensor` or `values` of an op has a row for each item, and is no one item.
static bool has_rows(const df_op *op) {
  return op != &df_op_tensor_list_push_back && op != &df_op_tensor_list_pop_back;
}

static bool is_rows(const df_op *op, const df_arg *arg) {
  return has_rows(op) && (strcmp(arg->name, "tensor") == 0 || strcmp(arg->name, "values") == 0);
}

static void give_item_shape(df_batch_context *c) {
  df_builder *b = c->b;
  df_value shape = df_result(df_rebuild(c, NULL), 0);
  if (df_spec_of(shape)->rank != 1) df_decline(b);
  shape = df_apply(b, "Slice", shape, df_int_vector(b, 1), df_int_vector(b, -1));
  df_push_mapped(b, c->out, df_shared(shape));
}

void df_batch_list(df_batch_context *c) {
  df_builder *b = c->b;
  const df_op *op = c->node->op;
  if (op == &df_op_tensor_list_element_shape) {
    give_item_shape(c);
    return;
  }
  // These work along the first axis of the items.
  if (op == &df_op_tensor_list_concat_v2 || op == &df_op_tensor_list_split) df_decline(b);
  for (int i = 0; i < c->node->inputs.count; i++) {
    const df_arg *arg = &op->inputs[i];
    bool holds_items = arg->type && strcmp(arg->type, "element_dtype") == 0;
    if (df_input_is(c, i, "element_shape")) {
      c->in[i].value = item_shape(b, c->job, df_require_shared(b, c->in[i]));
    } else if (holds_items || df_is_list(c->in[i].value)) {
      df_batch_input(c, i);
      if (is_rows(op, arg)) c->in[i].value = df_move_to_front(b, c->in[i].value, 1);
    } else {
      df_require_shared(b, c->in[i]);
    }
  }
  const df_node *node = df_rebuild(c, NULL);
  for (int i = 0; node && i < node->outputs.count; i++) {
    df_give_batch(c, df_move_to_front(b, df_result(node, i), is_rows(op, &op->outputs[i])));
  }
}
