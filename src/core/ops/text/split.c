// The op that splits strings into tokens, as the three parts of a sparse matrix with a row for each
// string.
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
  df_span separator;    // empty for runs of white space
  int64_t splits_left;  // negative for any number
  bool done;
} splitter;

static void skip_spaces(splitter *s) {
  while (s->rest.start < s->rest.end && df_is_space(*s->rest.start)) s->rest.start++;
}

static bool next_token(splitter *s, df_span *token) {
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

static splitter split_row(const df_kernel *k, int32_t row) {
  return (splitter){.rest = df_span_of(df_strings(k->in[0])[row]),
                    .separator = df_span_of(df_strings(k->in[1])[0]),
                    .splits_left = k->attrs[0].i};
}

// Counts the tokens, and makes the outputs for that many.
static df_status allocate_outputs(df_kernel *k) {
  int64_t total = 0;
  int64_t shape[2] = {k->in[0]->size, 0};
  for (int32_t row = 0; row < k->in[0]->size; row++) {
    int64_t count = 0;
    df_span token;
    for (splitter s = split_row(k, row); next_token(&s, &token);) count++;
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

static df_status split_kernel(df_kernel *k) {
  DF_TRY(allocate_outputs(k));
  int64_t *indices = k->out[INDICES]->data;
  for (int32_t row = 0, at = 0; row < k->in[0]->size; row++) {
    splitter s = split_row(k, row);
    df_span token;
    for (int32_t column = 0; next_token(&s, &token); column++) {
      *indices++ = row;
      *indices++ = column;
      DF_TRY(df_store_string(k->out[VALUES], at++, df_substring(df_strings(k->in[0])[row], token)));
    }
  }
  return DF_OK;
}

const df_op df_op_string_split_v2 = {
    .name = "StringSplitV2",
    .label = "strings.split",
    .inputs = DF_ARGS(DF_ARG_FIXED("input", DF_STRING), DF_ARG_FIXED("sep", DF_STRING)),
    .outputs = DF_ARGS(DF_ARG_FIXED("indices", DF_INT64), DF_ARG_FIXED("values", DF_STRING),
                       DF_ARG_FIXED("shape", DF_INT64)),
    .attrs = DF_ATTRS(DF_ATTR("maxsplit", DF_ATTR_INT, -1)),
    .storage = DF_OUTPUTS_OWN,
    .infer = split_infer,
    .kernel = split_kernel,
};
