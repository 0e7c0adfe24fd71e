// Ops between numbers and their text.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/text/common.h"

// Decimal digits after an optional sign, from -greatest - 1 to greatest.
static bool parse_integer(df_span s, uint64_t greatest, int64_t *value) {
  bool negative = *s.start == '-';
  if (negative || *s.start == '+') s.start++;
  if (s.start == s.end) return false;
  uint64_t magnitude = 0;
  for (; s.start < s.end; s.start++) {
    uint8_t digit = (uint8_t)(*s.start - '0');
    if (digit > 9 || magnitude > greatest / 10) return false;
    magnitude = magnitude * 10 + digit;
  }
  *value = (int64_t)(negative ? 0 - magnitude : magnitude);
  return magnitude <= greatest + negative;
}

// `s` is not empty, and white space or a NUL follows it.
static bool parse_number(df_span s, df_tensor *t, int32_t i) {
  char *end;
  if (t->spec.dtype == DF_FLOAT32) {
    ((float *)t->data)[i] = strtof(s.start, &end);
  } else if (t->spec.dtype == DF_FLOAT64) {
    ((double *)t->data)[i] = strtod(s.start, &end);
  } else {
    int64_t value;
    if (!parse_integer(s, t->spec.dtype == DF_INT32 ? INT32_MAX : INT64_MAX, &value)) return false;
    df_tensor_set_int(t, i, value);
    return true;
  }
  // The C library also takes "nan(payload)".
  return end == s.end && end[-1] != ')';
}

df_status df_parse_number(const df_string *s, df_tensor *t, int32_t i) {
  df_span digits = df_span_strip(df_span_of(s));
  if (digits.start < digits.end && parse_number(digits, t, i)) return DF_OK;
  df_error_set(DF_INVALID_ARGUMENT, "cannot read ");
  df_error_append_quoted(df_span_of(s));
  df_error_append(" as %s", df_dtype_name(t->spec.dtype));
  return df_error_code();
}

static df_status to_number_infer(df_infer *c) {
  return df_out_same_shape(c, (df_dtype)c->attrs[0].i);
}

static df_status to_number_kernel(df_kernel *k) {
  for (int32_t i = 0; i < k->out[0]->size; i++) {
    if (df_parse_number(df_strings(k->in[0])[i], k->out[0], i) == DF_OK) continue;
    if (k->out[0]->size > 1) df_error_append(", at element %d", i);
    return df_error_code();
  }
  return DF_OK;
}

const df_op df_op_string_to_number = {
    .name = "StringToNumber",
    .label = "strings.toNumber",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(DF_ARG_FIXED("string_tensor", DF_STRING)),
    .outputs = DF_ARGS(DF_ARG("output", "out_type", DF_SIGNED)),
    .attrs = DF_ATTRS(DF_ATTR("out_type", DF_ATTR_DTYPE, DF_FLOAT32)),
    .infer = to_number_infer,
    .kernel = to_number_kernel,
};

enum { PRECISION, SCIENTIFIC, SHORTEST, WIDTH, FILL };

// More than the digits of any float64, and little enough that no length overflows.
enum { LONGEST_FIELD = 10000 };

static df_status as_string_infer(df_infer *c) {
  const df_attr *attrs = c->attrs;
  if (!df_dtype_in(df_in(c, 0)->dtype, DF_FLOATS) &&
      (attrs[PRECISION].i >= 0 || attrs[SCIENTIFIC].i || attrs[SHORTEST].i)) {
    return df_invalid("precision, scientific and shortest are for floats, got %s",
                      df_spec_text(df_in(c, 0)));
  }
  if (attrs[SCIENTIFIC].i && attrs[SHORTEST].i) {
    return df_invalid("choose scientific or shortest, not both");
  }
  if (attrs[PRECISION].i > LONGEST_FIELD || attrs[WIDTH].i > LONGEST_FIELD) {
    return df_invalid("precision and width can be at most %d", LONGEST_FIELD);
  }
  df_span fill = df_span_of(attrs[FILL].string);
  if (df_span_length(fill) > 1 || strspn(fill.start, " 0-+#") < df_span_length(fill)) {
    df_error_set(DF_INVALID_ARGUMENT, "fill must be \" \", \"0\", \"-\", \"+\" or \"#\", got ");
    df_error_append_quoted(fill);
    return df_error_code();
  }
  return df_out_same_shape(c, DF_STRING);
}

static void write_padded(df_text *text, const df_string *s, int width, bool pad_after) {
  int padding = width > df_string_length(s) ? width - df_string_length(s) : 0;
  df_text_print(text, "%*s", pad_after ? 0 : padding, "");
  df_text_write(text, df_string_bytes(s), (size_t)df_string_length(s));
  df_text_print(text, "%*s", pad_after ? padding : 0, "");
}

// The attributes are the parts of a printf conversion, with `fill` for its flag.
static df_status as_string_kernel(df_kernel *k) {
  const df_tensor *x = k->in[0];
  bool floats = df_dtype_in(x->spec.dtype, DF_FLOATS);
  const char *flag = df_string_bytes(k->attrs[FILL].string);
  const char *notation = k->attrs[SCIENTIFIC].i ? "e" : k->attrs[SHORTEST].i ? "g" : "f";
  int width = k->attrs[WIDTH].i < 0 ? 0 : (int)k->attrs[WIDTH].i;
  int precision = k->attrs[PRECISION].i < 0 ? -1 : (int)k->attrs[PRECISION].i;
  char format[16];
  snprintf(format, sizeof format, "%%%s*.*%s", floats || *flag != '#' ? flag : "",
           floats ? notation : "lld");

  for (int32_t i = 0; i < x->size; i++) {
    df_text text = {0};
    if (floats) {
      df_text_print(&text, format, width, precision, df_tensor_number(x, i));
    } else if (x->spec.dtype == DF_STRING) {
      write_padded(&text, df_strings(x)[i], width, *flag == '-');
    } else if (x->spec.dtype == DF_BOOL) {
      df_text_print(&text, "%s", df_tensor_int(x, i) ? "true" : "false");
    } else {
      df_text_print(&text, format, width, precision, (long long)df_tensor_int(x, i));
    }
    DF_TRY(df_store_string(k->out[0], i, df_text_finish(&text)));
  }
  return DF_OK;
}

const df_op df_op_as_string = {
    .name = "AsString",
    .label = "strings.fromNumber",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS & ~DF_COMPLEX)),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_STRING)),
    .attrs =
        DF_ATTRS(DF_ATTR("precision", DF_ATTR_INT, -1), DF_ATTR("scientific", DF_ATTR_BOOL, false),
                 DF_ATTR("shortest", DF_ATTR_BOOL, false), DF_ATTR("width", DF_ATTR_INT, -1),
                 DF_ATTR("fill", DF_ATTR_STRING, 0)),
    .infer = as_string_infer,
    .kernel = as_string_kernel,
};
