#include "value/summary.h"

void df_text_element(df_text *text, const df_tensor *t, int32_t i) {
  if (t->spec.dtype == DF_STRING) {
    const df_string *s = ((df_string *const *)t->data)[i];
    df_text_quote(text, df_string_bytes(s), (size_t)df_string_length(s));
  } else if (df_dtype_in(t->spec.dtype, DF_FLOATS)) {
    df_text_number(text, df_tensor_number(t, i), t->spec.dtype == DF_FLOAT32);
  } else if (t->spec.dtype == DF_BOOL) {
    df_text_print(text, "%s", df_tensor_int(t, i) ? "true" : "false");
  } else {
    df_text_print(text, "%lld", (long long)df_tensor_int(t, i));
  }
}

// Writes the slice along `axis` that starts at element `*next`. False once the limit has cut it.
static bool write_slice(df_text *text, const df_tensor *t, int axis, int32_t *next, int64_t limit) {
  if (axis == t->spec.rank) {
    df_text_element(text, t, (*next)++);
    return true;
  }
  bool whole = true;
  df_text_print(text, "[");
  for (int32_t i = 0; whole && t->size > 0 && i < t->spec.dims[axis]; i++) {
    if (i > 0) df_text_print(text, ", ");
    if (*next >= limit) df_text_print(text, "...");
    whole = *next < limit && write_slice(text, t, axis + 1, next, limit);
  }
  df_text_print(text, "]");
  return whole;
}

void df_text_tensor(df_text *text, const df_tensor *t, int64_t limit) {
  int32_t next = 0;
  write_slice(text, t, 0, &next, limit);
}

void df_error_append_element(const df_tensor *t, int32_t i) {
  df_text text = {0};
  df_text_element(&text, t, i);
  if (!text.failed) df_error_append("%s", df_text_chars(&text));
  df_text_free(&text);
}

bool df_error_append_call(int *level, const df_string *function, const df_string *source) {
  enum { MOST_SHOWN = 10 };
  // An eager op runs in a function of no name.
  if (df_string_length(function) == 0) return true;
  if (*level == MOST_SHOWN) {
    df_error_append(", ...");
    return false;
  }
  df_error_append((*level)++ == 0 ? "\n  at %s" : ", called from %s", function->bytes);
  if (df_string_length(source) > 0) df_error_append(" (%s)", source->bytes);
  return true;
}
