// The vocabulary reader on damaged files and without memory. What it reads is tested from
// JavaScript.
#include "ops/text/vocabulary.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"

static const char comma[] = ",";
static const df_vocabulary_format csv = {
    .value_column = 1, .delimiter = {comma, comma + 1}, .size = -1};

// The text is copied to a block of its exact size, so that ASan sees any read past it.
static df_status read_text(const char *bytes, size_t length, const df_vocabulary_format *format,
                           df_dtype value_dtype) {
  char *text = malloc(length > 0 ? length : 1);
  memcpy(text, bytes, length);
  df_table *table = df_table_new(DF_STRING, value_dtype);
  df_status status = table ? df_vocabulary_read(table, (df_span){text, text + length}, format)
                           : DF_RESOURCE_EXHAUSTED;
  for (int32_t i = 0; status == DF_OK && i < table->size; i++) {
    CHECK_EQ(df_table_find(table, table->keys, i), i);
  }
  CHECK(status == DF_OK || !table || !table->keys);
  df_release(table);
  free(text);
  return status;
}

TEST(any_short_text_is_read_or_refused) {
  static const char alphabet[] = "a1,\"\n\r\0\xff\xfe\xd8\xdc\xe2\x82";
  enum { LETTERS = sizeof alphabet - 1, LONGEST = 5 };
  df_vocabulary_format lines = csv;
  lines.key_column = DF_WHOLE_LINE;
  lines.value_column = DF_LINE_NUMBER;
  df_vocabulary_format asset = csv;
  asset.tensorflow = true;
  int accepted = 0;
  for (int length = 0, texts = 1; length <= LONGEST; length++, texts *= LETTERS) {
    for (int n = 0; n < texts; n++) {
      char text[LONGEST];
      for (int i = 0, rest = n; i < length; i++, rest /= LETTERS)
        text[i] = alphabet[rest % LETTERS];
      df_status status = read_text(text, (size_t)length, n % 2 ? &csv : &lines, DF_INT64);
      CHECK(status == DF_OK || status == DF_INVALID_ARGUMENT);
      accepted += status == DF_OK;
      status = read_text(text, (size_t)length, &asset, DF_STRING);
      CHECK(status == DF_OK || status == DF_INVALID_ARGUMENT);
    }
  }
  CHECK(accepted > 0);
}

TEST(a_vocabulary_survives_each_failed_allocation) {
  static const char utf16[] = "\xff\xfe\"\0a\0\"\0,\0001\0\n\0b\0,\0002\0";
  for (uint32_t n = 1;; n++) {
    df_fail_allocation(n);
    df_status status = read_text(utf16, sizeof utf16 - 1, &csv, DF_FLOAT32);
    if (df_fail_allocation(0) > 0) {
      CHECK_OK(status);
      break;
    }
    CHECK_FAILS(status, DF_RESOURCE_EXHAUSTED, "out of memory");
  }
}

TEST(only_well_formed_utf8_passes) {
  static const char *const good[] = {"\x7f",         "\xc2\x80",         "\xe0\xa0\x80",
                                     "\xed\x9f\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
  static const char *const bad[] = {"\x80",         "\xc1\xbf",         "\xe0\x9f\xbf",
                                    "\xed\xa0\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
                                    "\xe2\x82",     "\xe2\x28\xa1",     "\xf8\x90\x80\x80"};
  for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
    df_span span = {good[i], good[i] + strlen(good[i])};
    CHECK_MSG(df_utf8_find_error(span) == span.end, "good[%zu]", i);
  }
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    df_span span = {bad[i], bad[i] + strlen(bad[i])};
    CHECK_MSG(df_utf8_find_error(span) == span.start, "bad[%zu]", i);
  }
}
