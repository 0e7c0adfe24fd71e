// Keys in words: what a signature is, and how one differs from another. `names` is a string vector
// with a name for each of the top-level values of either key.
#ifndef DF_TRACE_EXPLAIN_H
#define DF_TRACE_EXPLAIN_H

#include "trace/key.h"
#include "value/tensor.h"

// A string vector with the text of each top-level value.
df_tensor *df_key_texts(df_key key);

// The number of places where `now` does not fit `before`.
int df_key_distance(df_key before, df_key now);

// The first few of those places, as a string matrix with a row for each: the path, what it was and
// what it is.
df_tensor *df_key_changes(df_key before, df_key now, const df_tensor *names);

#endif
