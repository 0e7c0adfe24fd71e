#include "kernels/characters.h"

#include <string.h>

df_span df_span_strip(df_span span) {
  while (span.start < span.end && df_is_space(span.start[0])) span.start++;
  while (span.start < span.end && df_is_space(span.end[-1])) span.end--;
  return span;
}

const char *df_span_find(df_span span, df_span pattern) {
  size_t length = df_span_length(pattern);
  for (; df_span_length(span) >= length; span.start++) {
    if (*span.start == *pattern.start && memcmp(span.start, pattern.start, length) == 0) {
      return span.start;
    }
  }
  return span.end;
}

static bool is_continuation(char c) { return (c & 0xc0) == 0x80; }

int32_t df_utf8_count(df_span span) {
  int32_t count = 0;
  for (; span.start < span.end; span.start++) count += !is_continuation(*span.start);
  return count;
}

const char *df_utf8_skip(df_span span, int64_t count) {
  for (; count > 0 && span.start < span.end; count--) {
    span.start++;
    while (span.start < span.end && is_continuation(*span.start)) span.start++;
  }
  return span.start;
}

static bool is_surrogate(uint32_t code) { return code >= 0xd800 && code <= 0xdfff; }

// How many continuation bytes a code point takes.
static int continuations_for(uint32_t code) {
  return (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

const char *df_utf8_find_error(df_span span) {
  for (; span.start < span.end; span.start++) {
    uint8_t lead = (uint8_t)*span.start;
    if (lead < 0x80) continue;
    int more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead >= 0xf8 || span.end - span.start <= more) break;
    uint32_t code = lead & 0x3f >> more;
    for (int i = 1; i <= more; i++) {
      if (!is_continuation(span.start[i])) return span.start;
      code = code << 6 | (span.start[i] & 0x3f);
    }
    if (more == 0 || more != continuations_for(code) || is_surrogate(code) || code > 0x10ffff)
      break;
    span.start += more;
  }
  return span.start;
}

static uint32_t unit_at(const char *at, bool big_endian) {
  return (uint32_t)(uint8_t)at[!big_endian] << 8 | (uint8_t)at[big_endian];
}

char *df_utf8_from_utf16(df_span *text, bool big_endian, char *out) {
  static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  for (; df_span_length(*text) >= 2; text->start += 2) {
    uint32_t code = unit_at(text->start, big_endian);
    if (is_surrogate(code)) {
      uint32_t low = df_span_length(*text) >= 4 ? unit_at(text->start + 2, big_endian) : 0;
      if (code >= 0xdc00 || low < 0xdc00 || !is_surrogate(low)) break;
      code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
      text->start += 2;
    }
    int more = continuations_for(code);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
  }
  return out;
}
