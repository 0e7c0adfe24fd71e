// Tensors, elements and chains of calls as text. Every argument is borrowed, and no tensor is a
// handle.
#ifndef DF_VALUE_SUMMARY_H
#define DF_VALUE_SUMMARY_H

#include "base/text.h"
#include "value/tensor.h"

typedef struct df_print_style {
  void (*element)(df_text *text, const df_tensor *t, int32_t i);
  int32_t edge;           // an axis longer than twice this shows only so many items at each end
  int64_t limit;          // the most elements to show in all
  bool marks_outer_cuts;  // at the limit it writes [[1, ...], ...], and not [[1, ...]]
  bool aligned;           // TensorFlow's layout, with a row on each line, in place of commas
} df_print_style;

// The one tensor printer: the elements in nested brackets, with "..." for those left out. It reads
// only the spec and the size of `t`, and leaves the rest to `element`.
void df_text_styled(df_text *text, const df_tensor *t, const df_print_style *style);

// Element `i`, as JavaScript would write it.
void df_text_element(df_text *text, const df_tensor *t, int32_t i);
// The first `limit` elements in nested brackets, such as [[1, 2], [3, ...]].
void df_text_tensor(df_text *text, const df_tensor *t, int64_t limit);

// Adds element `i` to the recorded error.
void df_error_append_element(const df_tensor *t, int32_t i);

// Adds one link of a chain of calls to the recorded error, innermost first: the function, and the
// user's line in it. `level` starts at zero and counts the links. False once the chain is too long
// to show more.
bool df_error_append_call(int *level, const df_string *function, const df_string *source);

#endif
