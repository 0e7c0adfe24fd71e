#include "base/str.h"

#include <string.h>

const df_class df_string_class = {.name = "string"};

df_string *df_string_alloc(uint64_t length) {
  df_string *s = df_object_alloc(&df_string_class, sizeof(df_string) + length + 1, 0);
  if (!s) return NULL;
  s->length = (int32_t)length;
  s->bytes[length] = 0;
  return s;
}

df_string *df_string_new(const void *bytes, size_t length) {
  df_string *s = df_string_alloc(length);
  if (s && length > 0) memcpy(s->bytes, bytes, length);
  return s;
}

df_string *df_string_from(const char *text) { return df_string_new(text, strlen(text)); }

bool df_string_equal(const df_string *a, const df_string *b) {
  int32_t length = df_string_length(a);
  return length == df_string_length(b) &&
         memcmp(df_string_bytes(a), df_string_bytes(b), (size_t)length) == 0;
}
