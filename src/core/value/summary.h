// Elements and calls as text, for messages. Tensors are borrowed, and are not handles.
#ifndef DF_VALUE_SUMMARY_H
#define DF_VALUE_SUMMARY_H

#include "base/text.h"
#include "value/tensor.h"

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
