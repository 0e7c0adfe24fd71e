// The gradients of the ops on lists. That of a list is a list as long, whose items are the
// gradients of its own; one that is not set stands for zeros. Such a list names no shape for its
// items, so whoever reads one gives the shape.
#ifndef DF_OPS_LIST_GRADS_H
#define DF_OPS_LIST_GRADS_H

#include "graph/formula.h"

df_value df_empty_list(df_builder *b, const df_spec *item);
// The gradient of `list` that is zero.
df_value df_zero_list(df_builder *b, df_value list);
// The item of a gradient at `index`, which has the shape of `like`.
df_value df_list_item(df_builder *b, df_value list, df_value index, df_value like);
// A node that gives the shorter list and the item.
df_node *df_pop_item(df_builder *b, df_value list, df_dtype dtype, df_value shape);
// The items joined along their first axis, whose size in `shape` is -1.
df_value df_concat_items(df_builder *b, df_value list, df_dtype dtype, df_value shape,
                         df_value lengths);

typedef df_value df_list_grad(df_builder *b, const df_node *node, df_value upstream, int input);
df_list_grad df_list_resize_grad, df_list_set_item_grad, df_list_stack_grad, df_list_gather_grad,
    df_list_from_tensor_grad, df_list_scatter_grad, df_list_scatter_into_grad, df_list_concat_grad,
    df_list_split_grad;

typedef void df_list_joint_grad(df_builder *b, df_node *node, const df_value *upstream,
                                const bool *wanted, df_value *result);
df_list_joint_grad df_list_push_back_grad, df_list_pop_back_grad;

#endif
