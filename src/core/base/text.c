#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Room for `length` more bytes, which are counted as written and followed by a NUL.
static char *extend(df_text *text, size_t length) {
  text->failed = text->failed || df_vec_reserve(&text->chars, (int64_t)length + 1) != DF_OK;
  if (text->failed) return NULL;
  char *room = text->chars.items + text->chars.count;
  text->chars.count += (int)length;
  room[length] = 0;
  return room;
}

void df_text_write(df_text *text, const void *bytes, size_t length) {
  char *room = extend(text, length);
  if (room && length > 0) memcpy(room, bytes, length);
}

void df_text_print(df_text *text, const char *format, ...) {
  va_list args;
  va_start(args, format);
  int length = vsnprintf(NULL, 0, format, args);
  va_end(args);
  char *room = length > 0 ? extend(text, (size_t)length) : NULL;
  if (!room) return;
  va_start(args, format);
  (void)vsnprintf(room, (size_t)length + 1, format, args);
  va_end(args);
}

void df_text_quote(df_text *text, const void *bytes, size_t length) {
  df_text_write(text, "\"", 1);
  for (const uint8_t *c = bytes; length > 0; c++, length--) {
    if (*c == '\n') {
      df_text_write(text, "\\n", 2);
    } else if (*c < ' ') {
      df_text_print(text, "\\u%04x", *c);
    } else {
      if (*c == '"' || *c == '\\') df_text_write(text, "\\", 1);
      df_text_write(text, c, 1);
    }
  }
  df_text_write(text, "\"", 1);
}

bool df_reads_back(const char *digits, double value, bool single) {
  return single ? strtof(digits, NULL) == (float)value : strtod(digits, NULL) == value;
}

void df_text_number(df_text *text, double value, bool single) {
  if (!isfinite(value)) {
    df_text_print(text, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    return;
  }
  // %g drops trailing zeros, so starting at the digits that the type always keeps loses nothing.
  char digits[32];
  for (int precision = single ? 6 : 15; precision <= 17; precision++) {
    (void)snprintf(digits, sizeof digits, "%.*g", precision, value);
    if (df_reads_back(digits, value, single)) break;
  }
  df_text_print(text, "%s", digits);
}

const char *df_text_chars(const df_text *text) {
  return text->chars.items ? text->chars.items : "";
}

df_string *df_text_finish(df_text *text) {
  df_string *s = text->failed ? NULL : df_string_new(text->chars.items, (size_t)text->chars.count);
  df_text_free(text);
  return s;
}

void df_text_free(df_text *text) {
  df_vec_free(&text->chars);
  text->failed = false;
}
