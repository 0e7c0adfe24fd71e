// Reads a vocabulary file into a lookup table: an entry on each line, in time linear in the size.
// It takes such files as editors and spreadsheets save them, and refuses, with the line, whatever
// would give a table other than the one that the author saw. Every argument is borrowed.
#ifndef DF_OPS_TEXT_VOCABULARY_H
#define DF_OPS_TEXT_VOCABULARY_H

#include "kernels/characters.h"
#include "value/table.h"

// Where a key or value comes from, if not from a column. The numbers are TensorFlow's.
enum { DF_WHOLE_LINE = -2, DF_LINE_NUMBER = -1 };

typedef struct df_vocabulary_format {
  int32_t key_column;  // counted from 0
  int32_t value_column;
  df_span delimiter;
  int32_t skip_lines;  // a header; line numbers count from 0 after it
  bool raw;            // the text is any bytes, in no encoding
  // Also refuse, with DF_DATA_LOSS, a file that can be read but probably not as its author meant.
  bool wary;
  // Read it as TensorFlow's InitializeTableFromTextFileV2 does, for the assets of its models: any
  // bytes, no blank lines, no quotes, and a key may come again with the same value.
  bool tensorflow;
  int32_t size;    // if not negative, how many lines to read; the file may have more
  int64_t offset;  // added to line numbers
} df_vocabulary_format;

// Fills an empty table.
df_status df_vocabulary_read(df_table *table, df_span text, const df_vocabulary_format *format);

#endif
