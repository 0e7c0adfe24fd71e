// Immutable byte strings: the elements of string tensors, and names. NULL is the empty string.
#ifndef DF_BASE_STR_H
#define DF_BASE_STR_H

#include "base/object.h"

typedef struct df_string {
  df_object object;
  int32_t length;
  // Any bytes, then a NUL that `length` does not count.
  char bytes[];
} df_string;

extern const df_class df_string_class;

// A string for the caller to fill in. These give NULL only on failure.
df_string *df_string_alloc(uint64_t length);
df_string *df_string_new(const void *bytes, size_t length);
df_string *df_string_from(const char *text);

static inline const char *df_string_bytes(const df_string *s) { return s ? s->bytes : ""; }
static inline int32_t df_string_length(const df_string *s) { return s ? s->length : 0; }
bool df_string_equal(const df_string *a, const df_string *b);

#endif
