// What the ops on lists have in common. Every argument is borrowed.
#ifndef DF_OPS_LIST_COMMON_H
#define DF_OPS_LIST_COMMON_H

#include "ops/array/common.h"
#include "ops/list/grads.h"
#include "value/list.h"

#define DF_LIST_ARG(name) DF_ARG_FIXED(name, DF_VARIANT)
#define DF_ELEMENT_DTYPE_ATTR DF_ATTR_REQUIRED("element_dtype", DF_ATTR_DTYPE)

// Reads an `element_shape` input: -1 for any rank, or else a vector with -1 for any size.
df_status df_in_element_shape(df_infer *c, int input, df_dtype dtype, df_spec *element);

// What is known of the elements of the list at input 0, from its handle, the first attribute and
// the `element_shape` at input `shape_input`.
df_status df_in_element(df_infer *c, int shape_input, df_spec *element);

// Fails unless the list at input 0 could hold `element`.
df_status df_check_element(const df_infer *c, const df_spec *element);

// Reads a scalar input that is a number of elements, or DF_UNKNOWN_INT.
df_status df_in_length(df_infer *c, int input, int64_t *length);

// Fails unless `list` has an element at `index`.
df_status df_check_list_index(const df_list *list, int64_t index);

// Completes `element` from the elements of `list` that are set, so that zeros can stand for one
// that is not. Fails if it is still not defined.
df_status df_settle_element(const df_list *list, df_spec *element);

// Moves the list at input 0 to output 0, to be changed there.
df_list *df_kernel_edit_list(df_kernel *k);

#endif
