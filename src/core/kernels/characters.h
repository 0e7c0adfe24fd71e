// Classes of bytes in text, and the encodings UTF-8 and UTF-16. Nothing here depends on a locale.
// The caller owns all memory.
#ifndef DF_KERNELS_CHARACTERS_H
#define DF_KERNELS_CHARACTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Some bytes of a longer text.
typedef struct df_span {
  const char *start;
  const char *end;
} df_span;

static inline size_t df_span_length(df_span span) { return (size_t)(span.end - span.start); }

// ASCII's white space: the space, and tab to carriage return.
static inline bool df_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Without the white space at either end.
df_span df_span_strip(df_span span);
// Where `pattern`, which is not empty, first starts in `span`; `span.end` if nowhere.
const char *df_span_find(df_span span, df_span pattern);

// A character is a byte and the continuation bytes after it, so these two accept any bytes.
int32_t df_utf8_count(df_span span);
// Where the character after the first `count` starts, or `span.end`.
const char *df_utf8_skip(df_span span, int64_t count);
// Where the first sequence that is not UTF-8 starts, or `span.end`.
const char *df_utf8_find_error(df_span span);

// Converts up to the first sequence that is not UTF-16, and leaves `text->start` there. `out` has
// room for three bytes for every two of the text. Returns the end of what was written.
char *df_utf8_from_utf16(df_span *text, bool big_endian, char *out);

#endif
