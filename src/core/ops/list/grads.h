// The gradients of the ops on lists; grad/gradient.h says what the gradient of a list is. Every
// argument is borrowed.
#ifndef DF_OPS_LIST_GRADS_H
#define DF_OPS_LIST_GRADS_H

#include "grad/backprop.h"

df_value df_empty_list(df_builder *b, const df_spec *item);
// A node that gives the shorter list and the item.
df_node *df_pop_item(df_builder *b, df_value list, df_dtype dtype, df_value shape);
// The items joined along their first axis, whose size in `shape` is -1.
df_value df_concat_items(df_builder *b, df_value list, df_dtype dtype, df_value shape,
                         df_value lengths);

df_grad df_list_resize_grad, df_list_set_item_grad, df_list_stack_grad, df_list_gather_grad,
    df_list_from_tensor_grad, df_list_scatter_grad, df_list_scatter_into_grad, df_list_concat_grad,
    df_list_split_grad;

df_joint_grad df_list_get_item_grad, df_list_push_back_grad, df_list_pop_back_grad;

#endif
