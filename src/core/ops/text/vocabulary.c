#include "ops/text/vocabulary.h"

#include <string.h>

#include "ops/text/common.h"
#include "value/summary.h"

typedef struct reader {
  const df_vocabulary_format *format;
  df_span rest;
  char newline;
  int32_t line;     // of the last line taken, from 1
  int32_t columns;  // on the first line of entries
} reader;

static const char *find_byte(df_span span, char byte) {
  const char *found = memchr(span.start, byte, df_span_length(span));
  return found ? found : span.end;
}

static bool drop_prefix(df_span *span, const char *prefix, size_t length) {
  if (df_span_length(*span) < length || memcmp(span->start, prefix, length) != 0) return false;
  span->start += length;
  return true;
}

// Lines end with LF, after any number of CRs; or with CR, in a file that has no LF.
static char newline_of(df_span text) { return find_byte(text, '\n') < text.end ? '\n' : '\r'; }

static int line_at(df_span text, const char *at) {
  int line = 1;
  for (char newline = newline_of(text); text.start < at; text.start++) {
    line += *text.start == newline;
  }
  return line;
}

static df_status convert_utf16(df_span *text, bool big_endian, char **converted) {
  df_span rest = *text;
  *converted = df_alloc((uint64_t)df_span_length(rest) / 2 * 3);
  if (!*converted) return df_error_code();
  *text = (df_span){*converted, df_utf8_from_utf16(&rest, big_endian, *converted)};
  if (rest.start == rest.end) return DF_OK;
  return df_invalid("line %d is not valid UTF-16: the file is damaged or cut short",
                    line_at(*text, text->end));
}

// Makes `text` UTF-8 with no byte order mark. The caller frees `converted`.
static df_status decode(df_span *text, char **converted) {
  bool big_endian = drop_prefix(text, "\xfe\xff", 2);
  if (big_endian || drop_prefix(text, "\xff\xfe", 2)) {
    DF_TRY(convert_utf16(text, big_endian, converted));
  }
  while (drop_prefix(text, "\xef\xbb\xbf", 3)) continue;

  const char *nul = find_byte(*text, 0);
  const char *bad = nul < text->end ? nul : df_utf8_find_error(*text);
  if (bad == text->end) return DF_OK;
  return df_invalid(
      "line %d is not UTF-8 text (it has the byte 0x%02x), and may be %s. Save the file as UTF-8, "
      "or give raw: true to take its bytes as they are",
      line_at(*text, bad), (uint8_t)*bad, *bad ? "Windows-1252" : "UTF-16");
}

static df_span take_line(reader *r) {
  df_span line = {r->rest.start, find_byte(r->rest, r->newline)};
  r->rest.start = line.end + (line.end < r->rest.end);
  r->line++;
  while (line.end > line.start && line.end[-1] == '\r') {
    line.end--;
    if (r->format->tensorflow) break;
  }
  return line;
}

static bool has_columns(const df_vocabulary_format *format) {
  return format->key_column >= 0 || format->value_column >= 0;
}

// A spreadsheet saves an empty row as its delimiters.
static bool is_blank(const df_vocabulary_format *format, df_span line) {
  df_span delimiter = format->delimiter;
  bool has_cells = has_columns(format) && !format->tensorflow;
  while (has_cells && drop_prefix(&line, delimiter.start, df_span_length(delimiter))) {
  }
  return line.start == line.end;
}

static df_status count_entries(reader r, int32_t *count) {
  int32_t first_blank = 0;
  int32_t size = r.format->size;
  for (*count = 0; r.rest.start < r.rest.end && *count != size;) {
    if (is_blank(r.format, take_line(&r))) {
      if (r.format->tensorflow && r.rest.start[-1] == '\n') {
        return df_invalid("line %d is blank", r.line);
      }
      if (!first_blank) first_blank = r.line;
    } else if (first_blank) {
      return df_invalid("line %d is blank, but entries go on at line %d; remove it or fill it in",
                        first_blank, r.line);
    } else {
      ++*count;
    }
  }
  if (*count < size) return df_invalid("expected %d entries, got %d", size, *count);
  return *count > 0 ? DF_OK : df_invalid("the vocabulary has no entries");
}

typedef struct field {
  df_span text;
  bool quoted;  // `text` was in quotes, and those inside it are doubled
} field;

// The quote that closes a CSV field at the start of `line`, or NULL. With other delimiters a quote
// is an ordinary character, since it is a token in many vocabularies.
static const char *closing_quote(df_span line, df_span delimiter) {
  char separator = df_span_length(delimiter) == 1 ? *delimiter.start : '\0';
  if ((separator != ',' && separator != ';') || !drop_prefix(&line, "\"", 1)) return NULL;
  for (const char *quote; (quote = find_byte(line, '"')) < line.end; line.start = quote + 2) {
    if (quote + 1 == line.end || quote[1] == separator) return quote;
    if (quote[1] != '"') break;
  }
  return NULL;
}

static field take_field(df_span *line, const df_vocabulary_format *format) {
  const char *start = line->start;
  const char *quote = format->tensorflow ? NULL : closing_quote(*line, format->delimiter);
  line->start = quote ? quote + 1 : df_span_find(*line, format->delimiter);
  return quote ? (field){{start + 1, quote}, true} : (field){{start, line->start}, false};
}

static df_status pick_columns(reader *r, df_span line, field *key, field *value) {
  const df_vocabulary_format *format = r->format;
  df_span rest = line;
  int32_t count = 0;
  do {
    field next = take_field(&rest, format);
    if (count == format->key_column) *key = next;
    if (count++ == format->value_column) *value = next;
  } while (drop_prefix(&rest, format->delimiter.start, df_span_length(format->delimiter)));

  int32_t last =
      format->key_column > format->value_column ? format->key_column : format->value_column;
  if (!r->columns || format->tensorflow) r->columns = count;
  // A stray delimiter would shift the columns without a word.
  if (count != r->columns) {
    df_error_set(DF_INVALID_ARGUMENT, "expected %d columns like the lines before, got %d",
                 r->columns, count);
  } else if (count <= last) {
    df_error_set(DF_INVALID_ARGUMENT, "there is no column %d (the first is 0)", last);
  } else {
    return DF_OK;
  }
  df_error_append(" in ");
  df_error_append_quoted(line);
  df_error_append(" with the delimiter ");
  df_error_append_quoted(format->delimiter);
  return df_error_code();
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool has_comma_between_digits(df_span text) {
  for (size_t i = 2; i < df_span_length(text); i++) {
    const char *c = text.start + i;
    if (is_digit(c[-2]) && c[-1] == ',' && is_digit(c[0])) return true;
  }
  return false;
}

static int32_t count_columns(df_span line, char delimiter) {
  df_vocabulary_format format = {.delimiter = {&delimiter, &delimiter + 1}};
  int32_t count = 0;
  do {
    take_field(&line, &format);
    count++;
  } while (drop_prefix(&line, &delimiter, 1));
  return count;
}

// The number of columns that `delimiter` makes of each of the next `count` lines, if that is the
// same for all, and each has what may be a decimal comma. Otherwise 0.
static int32_t columns_with_decimal_commas(reader r, int32_t count, char delimiter) {
  int32_t columns = 0;
  for (int32_t i = 0; i < count; i++) {
    df_span line = take_line(&r);
    if (!has_comma_between_digits(line)) return 0;
    int32_t found = count_columns(line, delimiter);
    if (i > 0 && found != columns) return 0;
    columns = found;
  }
  return columns;
}

// Where one half is written 0,5, a spreadsheet's "CSV" has lines such as `the;0,5`, which also read
// without a fault as the key "the;0" and the value 5. Only a header tells the two apart for
// certain.
static df_status check_decimal_commas(reader r, df_span header, int32_t count) {
  const df_vocabulary_format *format = r.format;
  bool splits_at_commas = df_span_length(format->delimiter) == 1 && *format->delimiter.start == ',';
  if (!splits_at_commas || !has_columns(format) || format->tensorflow) return DF_OK;
  int32_t titles = count_columns(header, ',');
  for (const char *other = ";\t"; *other; other++) {
    int32_t columns = columns_with_decimal_commas(r, count, *other);
    bool is_certain = titles == 1 && count_columns(header, *other) == columns;
    if (columns < 2 || !(is_certain || format->wary)) continue;
    return df_fail(is_certain ? DF_INVALID_ARGUMENT : DF_DATA_LOSS,
                   "from line %d on, the columns seem to be separated by \"%s\" and the commas to "
                   "be decimal commas. If so, give that delimiter and write 0.5 for 0,5; if not, "
                   "put the text in double quotes",
                   r.line + 1, *other == ';' ? ";" : "\\t");
  }
  if (!format->wary || titles < 2 || columns_with_decimal_commas(r, count, ',') <= titles) {
    return DF_OK;
  }
  return df_fail(DF_DATA_LOSS,
                 "from line %d on, there are more columns than the header's %d, so commas may be "
                 "splitting numbers. If so, write 1234.5 for 1,234.5 or 1234,5",
                 r.line + 1, titles);
}

static df_string *string_of(field f) {
  if (!f.quoted) return df_string_new(f.text.start, df_span_length(f.text));
  df_text text = {0};
  for (const char *c = f.text.start; c < f.text.end; c += *c == '"' ? 2 : 1) {
    df_text_write(&text, c, 1);
  }
  return df_text_finish(&text);
}

static df_status store(df_tensor *t, int32_t entry, int32_t column, field f, int64_t offset) {
  if (column == DF_LINE_NUMBER) {
    df_tensor_set_int(t, entry, (int64_t)((uint64_t)offset + (uint64_t)entry));
    return DF_OK;
  }
  df_string *s = string_of(f);
  if (!s) return df_error_code();
  if (t->spec.dtype == DF_STRING) return df_store_string(t, entry, s);
  df_status status = df_parse_number(s, t, entry);
  df_release(s);
  if (status != DF_INVALID_ARGUMENT) return status;
  if (has_comma_between_digits(f.text)) {
    df_error_append("; write numbers with no comma, as 1234.5");
  } else if (entry == 0) {
    df_error_append("; use skipLines if it is a header, or else choose another dtype");
  }
  return status;
}

static df_status read_entry(reader *r, df_tensor *keys, df_tensor *values, int32_t entry) {
  df_span line = take_line(r);
  field key = {line, false};
  field value = key;
  if (has_columns(r->format)) DF_TRY(pick_columns(r, line, &key, &value));
  DF_TRY(store(keys, entry, r->format->key_column, key, r->format->offset));
  return store(values, entry, r->format->value_column, value, r->format->offset);
}

static df_status refuse_repeat(const df_table *table, int32_t first, int32_t second,
                               void *context) {
  const df_vocabulary_format *format = ((const reader *)context)->format;
  if (format->tensorflow && df_table_same_value(table, first, second)) return DF_OK;
  int32_t first_line = format->skip_lines + 1;
  df_error_set(DF_INVALID_ARGUMENT, "lines %d and %d have the same key, ", first_line + first,
               first_line + second);
  df_error_append_element(table->keys, first);
  return df_error_code();
}

static df_status read_entries(df_table *table, df_span text, const df_vocabulary_format *format) {
  reader r = {
      .format = format, .rest = text, .newline = format->tensorflow ? '\n' : newline_of(text)};
  df_span header = {text.start, text.start};
  while (r.line < format->skip_lines && r.rest.start < r.rest.end) header = take_line(&r);
  int32_t count;
  DF_TRY(count_entries(r, &count));
  DF_TRY(check_decimal_commas(r, header, count));

  df_spec key_spec = df_spec_vector(table->key_dtype, count);
  df_spec value_spec = df_spec_vector(table->value_dtype, count);
  df_tensor *keys = df_tensor_new(&key_spec);
  df_tensor *values = keys ? df_tensor_new(&value_spec) : NULL;
  df_status status = values ? DF_OK : DF_RESOURCE_EXHAUSTED;
  for (int32_t entry = 0; entry < count && status == DF_OK; entry++) {
    status = read_entry(&r, keys, values, entry);
    if (status != DF_OK) df_error_prepend("line %d: ", r.line);
  }
  if (status == DF_OK) status = df_table_fill(table, keys, values, refuse_repeat, &r);
  df_release(keys);
  df_release(values);
  return status;
}

static df_status check_source(int32_t column, df_dtype dtype) {
  df_dtypes allowed = column == DF_LINE_NUMBER ? DF_INDICES : DF_SIGNED | DF_ONLY(DF_STRING);
  if (df_dtype_in(dtype, allowed)) return DF_OK;
  return df_invalid("%s cannot be read as %s", column == DF_LINE_NUMBER ? "a line number" : "text",
                    df_dtype_name(dtype));
}

df_status df_vocabulary_read(df_table *table, df_span text, const df_vocabulary_format *format) {
  if (table->keys) return df_fail(DF_FAILED_PRECONDITION, "the table is already filled");
  if (df_span_length(format->delimiter) == 0) return df_invalid("the delimiter is empty");
  DF_TRY(check_source(format->key_column, table->key_dtype));
  DF_TRY(check_source(format->value_column, table->value_dtype));
  char *converted = NULL;
  df_status status = format->raw || format->tensorflow ? DF_OK : decode(&text, &converted);
  if (status == DF_OK) status = read_entries(table, text, format);
  df_free(converted);
  return status;
}
