// The elements of a tensor as text, for messages. Tensors are borrowed, and are not handles.
#ifndef DF_GRAPH_SUMMARY_H
#define DF_GRAPH_SUMMARY_H

#include "base/text.h"
#include "graph/tensor.h"

// Element `i`, as JavaScript would write it.
void df_text_element(df_text *text, const df_tensor *t, int32_t i);
// The first `limit` elements in nested brackets, such as [[1, 2], [3, ...]].
void df_text_tensor(df_text *text, const df_tensor *t, int64_t limit);

// Adds element `i` to the recorded error.
void df_error_append_element(const df_tensor *t, int32_t i);

#endif
