// Signature keys as text: what a signature is, and how one differs from another. `names` is a
// string vector with a name for each top-level value of either key. Arguments are borrowed, and
// each tensor is a new reference; NULL on failure.
#ifndef DF_TRACE_EXPLAIN_H
#define DF_TRACE_EXPLAIN_H

#include "trace/key.h"
#include "value/tensor.h"

// A string vector with the text of each top-level value.
df_tensor *df_key_texts(df_key key);

// The number of differences: values of `now` that do not fit `before`.
int df_key_distance(df_key before, df_key now);

// The first few of those differences, as a string matrix with a row for each: the path, what it was
// and what it is.
df_tensor *df_key_changes(df_key before, df_key now, const df_tensor *names);

#endif
