// Ops that split strings into tokens, as the three parts of a sparse matrix with a row for each
// string.
#include <string.h>

#include "ops/text/common.h"

enum { INDICES, VALUES, SHAPE };

static df_status split_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 1, 1));
  DF_TRY(df_require_rank(c, 1, 0, 0));
  DF_TRY(df_out(c, &(df_spec){.dtype = DF_INT64, .rank = 2, .dims = {DF_UNKNOWN, 2}}));
  DF_TRY(df_out(c, &(df_spec){.dtype = DF_STRING, .rank = 1, .dims = {DF_UNKNOWN}}));
  return df_out(c, &(df_spec){.dtype = DF_INT64, .rank = 1, .dims = {2}});
}

typedef struct splitter {
  df_span rest;
  df_span separator;
  int64_t splits_left;  // negative for any number
  bool skips_empty;
  bool has_started, done;
} splitter;

// Gives false when there are no more.
typedef bool next_token(splitter *s, df_span *token);

static void skip_spaces(splitter *s) {
  while (s->rest.start < s->rest.end && df_is_space(*s->rest.start)) s->rest.start++;
}

// An empty separator stands for runs of white space.
static bool until_separator(splitter *s, df_span *token) {
  if (s->done) return false;
  if (s->splits_left == 0) {
    *token = s->rest;
    s->done = true;
    return true;
  }
  if (s->splits_left > 0) s->splits_left--;
  if (df_span_length(s->separator) > 0) {
    *token = (df_span){s->rest.start, df_span_find(s->rest, s->separator)};
    s->done = token->end == s->rest.end;
    if (!s->done) s->rest.start = token->end + df_span_length(s->separator);
    return true;
  }
  skip_spaces(s);
  token->start = s->rest.start;
  while (s->rest.start < s->rest.end && !df_is_space(*s->rest.start)) s->rest.start++;
  token->end = s->rest.start;
  skip_spaces(s);
  return token->start < token->end;
}

// Each byte of the separator is a delimiter. With none, each byte of the string is a token.
static bool until_delimiter(splitter *s, df_span *token) {
  size_t count = df_span_length(s->separator);
  // An empty string has no tokens, where one that ends with a delimiter has an empty last one.
  while (!s->done && (s->rest.start < s->rest.end || s->has_started)) {
    const char *end = s->rest.start + (count == 0);
    while (count > 0 && end < s->rest.end && !memchr(s->separator.start, *end, count)) end++;
    *token = (df_span){s->rest.start, end};
    s->done = end == s->rest.end;
    s->has_started = true;
    if (!s->done) s->rest.start = end + (count > 0);
    if (token->start < end || !s->skips_empty) return true;
  }
  return false;
}

static splitter split_row(const df_kernel *k, splitter settings, int32_t row) {
  settings.rest = df_span_of(df_strings(k->in[0])[row]);
  settings.separator = df_span_of(df_strings(k->in[1])[0]);
  return settings;
}

// Counts the tokens, and makes the outputs for that many.
static df_status allocate_outputs(df_kernel *k, next_token *next, splitter settings) {
  int64_t total = 0;
  int64_t shape[2] = {k->in[0]->size, 0};
  for (int32_t row = 0; row < k->in[0]->size; row++) {
    int64_t count = 0;
    df_span token;
    for (splitter s = split_row(k, settings, row); next(&s, &token);) count++;
    total += count;
    if (count > shape[1]) shape[1] = count;
  }
  df_spec values = df_spec_scalar(DF_STRING);
  DF_TRY(df_spec_append(&values, total));
  df_spec indices = df_spec_as(&values, DF_INT64);
  DF_TRY(df_spec_append(&indices, 2));
  DF_TRY(df_kernel_give(k, INDICES, df_tensor_new(&indices)));
  DF_TRY(df_kernel_give(k, VALUES, df_tensor_new(&values)));
  return df_kernel_give(k, SHAPE, df_tensor_ints(DF_INT64, 2, shape));
}

static df_status split(df_kernel *k, next_token *next, splitter settings) {
  DF_TRY(allocate_outputs(k, next, settings));
  int64_t *indices = k->out[INDICES]->data;
  for (int32_t row = 0, at = 0; row < k->in[0]->size; row++) {
    splitter s = split_row(k, settings, row);
    df_span token;
    for (int32_t column = 0; next(&s, &token); column++) {
      *indices++ = row;
      *indices++ = column;
      DF_TRY(df_store_string(k->out[VALUES], at++, df_substring(df_strings(k->in[0])[row], token)));
    }
  }
  return DF_OK;
}

#define SPLIT_OP(separator_)                                                                \
  .inputs = DF_ARGS(DF_ARG_FIXED("input", DF_STRING), DF_ARG_FIXED(separator_, DF_STRING)), \
  .outputs = DF_ARGS(DF_ARG_FIXED("indices", DF_INT64), DF_ARG_FIXED("values", DF_STRING),  \
                     DF_ARG_FIXED("shape", DF_INT64)),                                      \
  .storage = DF_OUTPUTS_OWN, .infer = split_infer

static df_status delimiter_kernel(df_kernel *k) {
  return split(k, until_delimiter, (splitter){.skips_empty = k->attrs[0].i});
}

const df_op df_op_string_split = {
    .name = "StringSplit",
    SPLIT_OP("delimiter"),
    .attrs = DF_ATTRS(DF_ATTR("skip_empty", DF_ATTR_BOOL, true)),
    .kernel = delimiter_kernel,
};

static df_status separator_kernel(df_kernel *k) {
  return split(k, until_separator, (splitter){.splits_left = k->attrs[0].i});
}

const df_op df_op_string_split_v2 = {
    .name = "StringSplitV2",
    .label = "strings.split",
    SPLIT_OP("sep"),
    .attrs = DF_ATTRS(DF_ATTR("maxsplit", DF_ATTR_INT, -1)),
    .kernel = separator_kernel,
};
