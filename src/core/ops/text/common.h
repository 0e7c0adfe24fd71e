// What the ops on strings share. The elements of a string tensor are borrowed from it.
#ifndef DF_OPS_TEXT_COMMON_H
#define DF_OPS_TEXT_COMMON_H

#include "base/text.h"
#include "graph/kernel.h"
#include "kernels/characters.h"

static inline df_span df_span_of(const df_string *s) {
  return (df_span){df_string_bytes(s), df_string_bytes(s) + df_string_length(s)};
}

static inline df_string **df_strings(const df_tensor *t) { return t->data; }

// Stores a new string in an empty element. NULL passes on its maker's error.
static inline df_status df_store_string(df_tensor *t, int32_t i, df_string *s) {
  df_strings(t)[i] = s;
  return s ? DF_OK : df_error_code();
}

// `part` of `whole` as a string: `whole` itself, if the part is all of it.
df_string *df_substring(const df_string *whole, df_span part);

// Adds the start of a user's text, in quotes, to the recorded error.
void df_error_append_quoted(df_span span);

// Reads a number of the tensor's dtype into element `i`, as TensorFlow's StringToNumber does.
df_status df_parse_number(const df_string *s, df_tensor *t, int32_t i);

// The rule of an op whose one output has the shape of its first input, and this dtype.
static inline df_status df_out_same_shape(df_infer *c, df_dtype dtype) {
  df_spec spec = df_spec_as(df_in(c, 0), dtype);
  return df_out(c, &spec);
}

#endif
