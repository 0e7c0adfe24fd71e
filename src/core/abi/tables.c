// The export that fills a lookup table from the bytes of a file.
#include "abi/abi.h"
#include "ops/text/common.h"
#include "ops/text/vocabulary.h"

// The numbers are those of df_vocabulary_format.
df_status DF_EXPORT(readVocabulary)(const df_tensor *handle, const df_string *text,
                                    const df_string *delimiter, int32_t key_column,
                                    int32_t value_column, int32_t skip_lines, bool raw, bool wary,
                                    bool tensorflow, int32_t size, int64_t offset) {
  df_table *table = df_tensor_object(handle, &df_table_class);
  if (!table) return df_error_code();
  df_vocabulary_format format = {.key_column = key_column,
                                 .value_column = value_column,
                                 .delimiter = df_span_of(delimiter),
                                 .skip_lines = skip_lines,
                                 .raw = raw,
                                 .wary = wary,
                                 .tensorflow = tensorflow,
                                 .size = size,
                                 .offset = offset};
  return df_vocabulary_read(table, df_span_of(text), &format);
}
