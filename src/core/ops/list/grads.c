#include "ops/list/grads.h"

#include "ops/array/common.h"

#define HOLDING(dtype) DF_SET(DF_INT("element_dtype", dtype))

static df_dtype dtype_of(df_value x) { return df_spec_of(x)->dtype; }

static df_value any_shape(df_builder *b) { return df_int(b, -1); }

static df_value length_of(df_builder *b, df_value list) {
  return df_apply(b, "TensorListLength", list);
}

static df_value row_shape(df_builder *b, df_value rows) {
  return df_apply(b, "Slice", df_shape(b, rows), df_int_vector(b, 1), df_int_vector(b, -1));
}

df_value df_empty_list(df_builder *b, const df_spec *item) {
  return df_apply_with(b, "EmptyTensorList", HOLDING(item->dtype), df_static_shape(b, item),
                       df_int(b, -1));
}

static df_value zero_item(df_builder *b, df_value item) {
  return dtype_of(item) == DF_VARIANT ? df_zero_list(b, item) : df_zeros_like(b, item);
}

df_node *df_pop_item(df_builder *b, df_value list, df_dtype dtype, df_value shape) {
  return df_build(b, "TensorListPopBack", NULL, HOLDING(dtype), DF_VALUES(list, shape));
}

df_value df_concat_items(df_builder *b, df_value list, df_dtype dtype, df_value shape,
                         df_value lengths) {
  return df_apply_with(b, "TensorListConcatV2", HOLDING(dtype), list, shape, lengths);
}

df_value df_list_resize_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_apply(b, "TensorListResize", upstream, length_of(b, df_input(node, input)));
}

df_value df_list_set_item_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value index = df_input(node, 1);
  df_value item = df_input(node, 2);
  if (input == 2) return df_list_item(b, upstream, index, item);
  df_value cleared = df_apply(b, "TensorListSetItem", upstream, index, zero_item(b, item));
  bool grows = node->attrs[0].i;
  return grows ? df_list_resize_grad(b, node, cleared, 0) : cleared;
}

void df_list_get_item_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_backprop_add_slices(bp, df_input(node, 0),
                         (df_indexed_slices){df_input(node, 1), upstream[0]});
}

void df_list_push_back_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_value item = df_input(node, 1);
  df_node *pop = df_pop_item(bp->b, upstream[0], dtype_of(item), df_item_shape(bp->b, item));
  df_backprop_add_each(bp, node, 2, pop);
}

void df_list_pop_back_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value rest = upstream[0].node ? upstream[0] : df_zero_list(b, df_result(node, 0));
  df_value item = upstream[1].node ? upstream[1] : zero_item(b, df_result(node, 1));
  df_backprop_add(bp, df_input(node, 0), df_apply(b, "TensorListPushBack", rest, item));
}

df_value df_list_stack_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)node, (void)input;
  return df_apply(b, "TensorListFromTensor", upstream, any_shape(b));
}

df_value df_list_from_tensor_grad(df_builder *b, const df_node *node, df_value upstream,
                                  int input) {
  df_value rows = df_input(node, input);
  return df_apply_with(b, "TensorListStack", HOLDING(dtype_of(rows)), upstream, row_shape(b, rows));
}

df_value df_list_gather_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_node *unique = df_build(b, "Unique", NULL, NULL, DF_VALUES(df_input(node, 1)));
  df_value indices = df_result(unique, 0);
  df_value rows =
      df_apply(b, "UnsortedSegmentSum", upstream, df_result(unique, 1), df_size(b, indices));
  return df_apply(b, "TensorListScatterV2", rows, indices, any_shape(b),
                  length_of(b, df_input(node, input)));
}

// For either op that scatters rows: their indices follow them.
df_value df_list_scatter_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value rows = df_input(node, input);
  return df_apply_with(b, "TensorListGather", HOLDING(dtype_of(rows)), upstream,
                       df_input(node, input + 1), row_shape(b, rows));
}

df_value df_list_scatter_into_grad(df_builder *b, const df_node *node, df_value upstream,
                                   int input) {
  if (input == 1) return df_list_scatter_grad(b, node, upstream, input);
  df_value cleared = df_apply(b, "TensorListScatterIntoExistingList", upstream,
                              df_zeros_like(b, df_input(node, 1)), df_input(node, 2));
  return df_list_resize_grad(b, node, cleared, 0);
}

df_value df_list_concat_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply(b, "TensorListSplit", upstream, any_shape(b), df_result(node, 1));
}

df_value df_list_split_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value whole = df_input(node, input);
  df_value shape = df_apply(b, "ConcatV2", df_int_vector(b, -1), row_shape(b, whole), df_int(b, 0));
  return df_concat_items(b, upstream, dtype_of(whole), shape, df_input(node, 2));
}
