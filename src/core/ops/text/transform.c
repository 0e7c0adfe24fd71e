// Ops that measure, change or cut each string of a tensor. Strings are bytes: case and white
// space are ASCII's.
#include "ops/text/common.h"

#define STRING_INPUT DF_ARG_FIXED("input", DF_STRING)
#define STRING_OUTPUT DF_ARGS(DF_ARG_FIXED("output", DF_STRING))
#define UNIT_ATTR DF_ATTRS(DF_ATTR_ONE_OF("unit", "BYTE|UTF8_CHAR"))
enum { UNIT_BYTE, UNIT_CHARACTER };

df_string *df_substring(const df_string *whole, df_span part) {
  size_t length = df_span_length(part);
  if (whole && length == (size_t)whole->length) return df_retain(whole);
  return df_string_new(part.start, length);
}

void df_error_append_quoted(df_span span) {
  enum { SHOWN = 60 };
  const char *end = df_utf8_skip(span, SHOWN);
  df_text quoted = {0};
  df_text_quote(&quoted, span.start, (size_t)(end - span.start));
  if (!quoted.failed) df_error_append("%s%s", df_text_chars(&quoted), end < span.end ? "..." : "");
  df_text_free(&quoted);
}

static int32_t length_in(int64_t unit, const df_string *s) {
  return unit == UNIT_BYTE ? df_string_length(s) : df_utf8_count(df_span_of(s));
}

static df_status length_infer(df_infer *c) { return df_out_same_shape(c, DF_INT32); }

static df_status length_kernel(df_kernel *k) {
  int32_t *lengths = k->out[0]->data;
  for (int32_t i = 0; i < k->out[0]->size; i++) {
    lengths[i] = length_in(k->attrs[0].i, df_strings(k->in[0])[i]);
  }
  return DF_OK;
}

const df_op df_op_string_length = {
    .name = "StringLength",
    .label = "strings.length",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(STRING_INPUT),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_INT32)),
    .attrs = UNIT_ATTR,
    .infer = length_infer,
    .kernel = length_kernel,
};

// Flips the case of the 26 letters from `a` on.
static df_status change_case(df_kernel *k, char a) {
  if (df_string_length(k->attrs[0].string) > 0) {
    return df_fail(DF_UNIMPLEMENTED, "only ASCII letters can change case; encoding must be empty");
  }
  for (int32_t i = 0; i < k->out[0]->size; i++) {
    df_span s = df_span_of(df_strings(k->in[0])[i]);
    df_string *changed = df_string_alloc(df_span_length(s));
    if (!changed) return df_error_code();
    df_strings(k->out[0])[i] = changed;
    for (char *to = changed->bytes; s.start < s.end; s.start++) {
      *to++ = (char)((uint8_t)(*s.start - a) < 26 ? *s.start ^ ('a' ^ 'A') : *s.start);
    }
  }
  return DF_OK;
}

static df_status lower_kernel(df_kernel *k) { return change_case(k, 'A'); }
static df_status upper_kernel(df_kernel *k) { return change_case(k, 'a'); }

#define CASE_OP(name_, label_, kernel_)                                                         \
  {                                                                                             \
    .name = (name_), .label = (label_), .kind = DF_OP_ELEMENTWISE,                              \
    .inputs = DF_ARGS(STRING_INPUT), .outputs = STRING_OUTPUT,                                  \
    .attrs = DF_ATTRS(DF_ATTR("encoding", DF_ATTR_STRING, 0)), .infer = df_infer_same_as_input, \
    .kernel = (kernel_),                                                                        \
  }

const df_op df_op_string_lower = CASE_OP("StringLower", "strings.lower", lower_kernel);
const df_op df_op_string_upper = CASE_OP("StringUpper", "strings.upper", upper_kernel);

static df_status strip_kernel(df_kernel *k) {
  for (int32_t i = 0; i < k->out[0]->size; i++) {
    const df_string *s = df_strings(k->in[0])[i];
    DF_TRY(df_store_string(k->out[0], i, df_substring(s, df_span_strip(df_span_of(s)))));
  }
  return DF_OK;
}

const df_op df_op_string_strip = {
    .name = "StringStrip",
    .label = "strings.strip",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(STRING_INPUT),
    .outputs = STRING_OUTPUT,
    .infer = df_infer_same_as_input,
    .kernel = strip_kernel,
};

static df_status substr_infer(df_infer *c) {
  df_spec positions = *df_in(c, 1);
  if (!df_spec_refine(&positions, df_in(c, 2))) {
    return df_invalid("pos and len must have the same shape, got %s and %s",
                      df_spec_text(df_in(c, 1)), df_spec_text(df_in(c, 2)));
  }
  df_spec spec;
  DF_TRY(df_spec_broadcast(df_in(c, 0), &positions, &spec));
  return df_out(c, &spec);
}

// The element of `input` that broadcasts to element `i` of `result`.
static int32_t broadcast_source(const df_spec *input, const df_spec *result, int32_t i) {
  int32_t source = 0;
  for (int32_t back = 1, stride = 1; back <= input->rank; back++) {
    int32_t size = df_spec_dim(result, -back);
    source += i % size % df_spec_dim(input, -back) * stride;
    stride *= df_spec_dim(input, -back);
    i /= size;
  }
  return source;
}

// Where `s` goes on after `count` units; its end if it has fewer.
static const char *skip(int64_t unit, df_span s, int64_t count) {
  if (unit == UNIT_CHARACTER) return df_utf8_skip(s, count);
  // As in TensorFlow, a negative count of bytes means all, and one of characters none.
  return (uint64_t)count < df_span_length(s) ? s.start + count : s.end;
}

static df_status substr_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  int64_t unit = k->attrs[0].i;
  for (int32_t i = 0; i < out->size; i++) {
    const df_string *s = df_strings(k->in[0])[broadcast_source(&k->in[0]->spec, &out->spec, i)];
    int32_t at = broadcast_source(&k->in[1]->spec, &out->spec, i);
    int64_t position = df_tensor_int(k->in[1], at);
    int32_t length = length_in(unit, s);
    df_span part = df_span_of(s);
    if (position < -length || position > length) {
      df_error_set(DF_INVALID_ARGUMENT, "position %lld is outside the %d %s of ",
                   (long long)position, length, unit == UNIT_BYTE ? "bytes" : "characters");
      df_error_append_quoted(part);
      return df_error_code();
    }
    part.start = skip(unit, part, position < 0 ? position + length : position);
    part.end = skip(unit, part, df_tensor_int(k->in[2], at));
    DF_TRY(df_store_string(out, i, df_substring(s, part)));
  }
  return DF_OK;
}

const df_op df_op_substr = {
    .name = "Substr",
    .label = "strings.substr",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(STRING_INPUT, DF_ARG("pos", "T", DF_INDICES), DF_ARG("len", "T", DF_INDICES)),
    .outputs = STRING_OUTPUT,
    .attrs = UNIT_ATTR,
    .infer = substr_infer,
    .kernel = substr_kernel,
};
