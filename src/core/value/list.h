// Lists of tensors, behind variant handles. A list is a value: a change shows only through the
// handle that made it. It is made in place when nobody else could see, so n changes take O(n).
//
// The spec of a handle is that of the elements, which all fit it. A list whose handle names no
// dtype takes any element; it stands for a list that was never set, in a list of lists. A list
// owns a reference to each of its elements.
#ifndef DF_VALUE_LIST_H
#define DF_VALUE_LIST_H

#include "value/tensor.h"

// How deep lists may nest, which bounds the recursion of all that walks them.
enum { DF_MAX_LIST_DEPTH = 64 };

typedef struct df_list {
  df_object object;
  df_tensors items;  // NULL where an element has not been set, which reads as zeros
  int32_t limit;     // the most items that may be pushed, or -1
  int depth;         // 1, and more if it has held lists
} df_list;

extern const df_class df_list_class;

// A handle of `spec` to a new list of `count` elements that are not set.
df_tensor *df_list_new(const df_spec *spec, int32_t count);

// The list behind a handle, borrowed. Fails if it is something else.
static inline df_list *df_list_of(const df_tensor *handle) {
  return df_tensor_object(handle, &df_list_class);
}

// The list behind `*handle`, to be changed. If others could see that, `*handle` is first released
// and replaced by a handle to a copy.
df_list *df_list_edit(df_tensor **handle);

// These change a list that is new or came from df_list_edit.

// Drops elements from the end, or adds some that are not set.
df_status df_list_resize(df_list *list, int32_t count);
// Sets an element that exists. Takes the caller's reference to `item`, even on failure; a NULL item
// passes on its maker's error.
df_status df_list_set(df_tensor *handle, int32_t index, df_tensor *item);

// Zeros of `spec`, which is defined or that of a list.
df_tensor *df_list_zero_element(const df_spec *spec);
// A list as long as that of `handle`, of zeros in the shapes of its elements.
df_tensor *df_list_zeros_like(const df_tensor *handle);
// A new list of the length and limit of `model`, with no element set.
df_tensor *df_list_blank_like(const df_spec *spec, const df_list *model);

#endif
