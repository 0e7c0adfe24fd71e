// Lists of tensors, behind variant handles. A list is a value: a change shows only through the
// handle that made it. It is made in place when nobody else could see, so n changes take O(n).
//
// The spec of a handle is that of the elements, which all fit it. A list whose handle names no
// dtype takes any element; it stands for a list that was never set, in a list of lists. An element
// that has not been set reads as zeros.
//
// While its elements are small and all alike, a list is flat: it holds copies of them side by side,
// where compiled loops can reach them. Otherwise it owns a reference to each.
#ifndef DF_VALUE_LIST_H
#define DF_VALUE_LIST_H

#include "value/tensor.h"

// How deep lists may nest, which bounds the recursion of all that walks them.
enum { DF_MAX_LIST_DEPTH = 64 };
// The most bytes of an element of a flat list.
enum { DF_MOST_FLAT_BYTES = 8192 };

typedef struct df_list {
  df_object object;
  int32_t count, capacity;
  int32_t limit;  // the most items that may be pushed, or -1
  int depth;      // 1, and more if it has held lists
  bool is_blank;  // no element has ever been set
  // A cell for each element, of zeros if it is not set: its bytes if the list is flat, and else a
  // pointer to its tensor.
  char *cells;
  int32_t cell_bytes;
  // Only in a flat list: a flag for each element, after the cells; and the spec of the elements.
  bool *is_set;
  df_spec element;
} df_list;

extern const df_class df_list_class;

// A handle of `spec` to a new list of `count` elements that are not set.
df_tensor *df_list_new(const df_spec *spec, int32_t count);

// The list behind a handle, borrowed. Fails if it is something else.
static inline df_list *df_list_of(const df_tensor *handle) {
  return df_tensor_object(handle, &df_list_class);
}

static inline char *df_list_cell(const df_list *list, int32_t index) {
  return list->cells + (size_t)index * (size_t)list->cell_bytes;
}

// The spec and the data of an element that exists, borrowed; NULL if it is not set.
const df_spec *df_list_spec_at(const df_list *list, int32_t index);
const void *df_list_data_at(const df_list *list, int32_t index);
// An element that is set.
df_tensor *df_list_get(const df_list *list, int32_t index);

// The list behind `*handle`, to be changed. If others could see that, `*handle` is first released
// and replaced by a handle to a copy.
df_list *df_list_edit(df_tensor **handle);

// These change a list that is new or came from df_list_edit.

// Drops elements from the end, or adds some that are not set.
df_status df_list_resize(df_list *list, int32_t count);
// Makes a blank list flat, if elements of this spec and the memory allow that. Any other is left as
// it is.
void df_list_flatten(df_list *list, const df_spec *element);
// Whether the list is flat, with elements of this spec.
static inline bool df_list_is_flat(const df_list *list, const df_spec *element) {
  return list->is_set && df_spec_equal(&list->element, element);
}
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
