// Fuzzes the vocabulary reader: a format, and then the rest of the bytes as the file.
#include "ops/text/vocabulary.h"

#include "targets.h"

bool fuzz_vocabulary(fuzz_input *in) {
  static const char delimiters[] = "\t,; ::";
  const char *delimiter = delimiters + fuzz_below(in, 5);
  df_vocabulary_format format = {.delimiter = {delimiter, delimiter + (*delimiter == ':' ? 2 : 1)}};
  format.key_column = fuzz_below(in, 5) + DF_WHOLE_LINE;
  format.value_column = fuzz_below(in, 5) + DF_WHOLE_LINE;
  format.skip_lines = fuzz_below(in, 8) / 6;
  format.raw = fuzz_below(in, 2);
  format.wary = !format.raw;
  format.tensorflow = fuzz_below(in, 4) == 3;
  format.size = fuzz_below(in, 8) / 6 * 4 - 1;
  format.offset = fuzz_integer(in);
  df_dtype keys = format.key_column == DF_LINE_NUMBER ? DF_INT64 : DF_STRING;
  df_dtype values = format.value_column == DF_LINE_NUMBER ? DF_INT64 : DF_STRING;
  if (fuzz_below(in, 4) == 3) keys = fuzz_dtype(in, DF_TABLE_KEYS);
  if (fuzz_below(in, 4) == 3) values = fuzz_dtype(in, DF_TENSORS);
  df_table *table = df_table_new(keys, values);
  df_span text = {(const char *)in->next, (const char *)in->end};
  bool read = table && df_vocabulary_read(table, text, &format) == DF_OK;
  if (table && read != (table->keys != NULL)) fuzz_fail("A table is half filled");
  for (int32_t i = 0; read && i < table->keys->size; i++) {
    int32_t found = df_table_find(table, table->keys, i);
    if (found < 0 || !df_table_same_value(table, found, i)) fuzz_fail("A key has been lost");
  }
  df_release(table);
  return read;
}
