// A buffer for composing text. A zeroed df_text is empty. It remembers a failed allocation and
// ignores later writes, so a writer checks once, at df_text_finish.
#ifndef DF_BASE_TEXT_H
#define DF_BASE_TEXT_H

#include "base/str.h"
#include "base/vec.h"

typedef struct df_text {
  DF_VEC(char) chars;
  bool failed;
} df_text;

void df_text_write(df_text *text, const void *bytes, size_t length);
void df_text_print(df_text *text, const char *format, ...) DF_PRINTF(2, 3);
// Writes `bytes` as a JSON string: in double quotes, with control characters escaped.
void df_text_quote(df_text *text, const void *bytes, size_t length);
// Writes the fewest digits that read back as `value`, at float32 precision if `single`.
void df_text_number(df_text *text, double value, bool single);

// Whether `digits` are read as `value`, at float32 precision if `single`.
bool df_reads_back(const char *digits, double value, bool single);

// What has been written so far, valid until the next write.
const char *df_text_chars(const df_text *text);
// Empties the buffer into a string; NULL if any write failed.
df_string *df_text_finish(df_text *text);
void df_text_free(df_text *text);

#endif
