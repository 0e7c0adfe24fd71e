// The op that writes tensors into a template, in the very layout of TensorFlow's print.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ops/text/common.h"
#include "value/summary.h"

enum { TEMPLATE, PLACEHOLDER, SUMMARIZE };

// Both default to "%s".
static df_span pattern_of(const df_attr *attr) {
  static const char fallback[] = "%s";
  return attr->string ? df_span_of(attr->string) : (df_span){fallback, fallback + 2};
}

// Moves `rest` past its next placeholder, and gives the text before that. False at the last piece.
static bool next_piece(df_span *rest, df_span placeholder, df_span *piece) {
  *piece = (df_span){rest->start, df_span_find(*rest, placeholder)};
  if (piece->end == rest->end) return false;
  rest->start = piece->end + df_span_length(placeholder);
  return true;
}

static df_status format_infer(df_infer *c) {
  df_span rest = pattern_of(&c->attrs[TEMPLATE]), placeholder = pattern_of(&c->attrs[PLACEHOLDER]);
  if (df_span_length(placeholder) == 0) return df_invalid("the placeholder is empty");
  int count = 0;
  for (df_span piece; next_piece(&rest, placeholder, &piece);) count++;
  if (count != c->input_count) {
    return df_invalid("the template has %d placeholders for %d tensors", count, c->input_count);
  }
  return df_out(c, &(df_spec){.dtype = DF_STRING});
}

static void write_escaped(df_text *text, df_span s) {
  static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  df_text_write(text, "\"", 1);
  for (; s.start < s.end; s.start++) {
    uint8_t byte = (uint8_t)*s.start;
    const char *found = memchr(special, byte, sizeof special - 1);
    if (found) {
      df_text_print(text, "\\%c", letters[found - special]);
    } else {
      df_text_print(text, byte < ' ' || byte == 0x7f ? "\\%03o" : "%c", byte);
    }
  }
  df_text_write(text, "\"", 1);
}

// The digits that the type always keeps, or else all that it can need.
static void write_float(df_text *text, double value, bool single) {
  char digits[32];
  (void)snprintf(digits, sizeof digits, "%.*g", single ? 6 : 15, value);
  if (isnan(value)) {
    df_text_print(text, "nan");
  } else if (df_reads_back(digits, value, single)) {
    df_text_print(text, "%s", digits);
  } else {
    df_text_print(text, "%.*g", single ? 9 : 17, value);
  }
}

static void write_element(df_text *text, const df_tensor *t, int32_t i) {
  if (t->spec.dtype == DF_STRING) {
    write_escaped(text, df_span_of(df_strings(t)[i]));
  } else if (df_dtype_in(t->spec.dtype, DF_FLOATS)) {
    write_float(text, df_tensor_number(t, i), t->spec.dtype == DF_FLOAT32);
  } else if (t->spec.dtype == DF_COMPLEX64) {
    df_text_element(text, t, i);
  } else {
    df_text_print(text, "%lld", (long long)df_tensor_int(t, i));
  }
}

static df_status format_kernel(df_kernel *k) {
  df_span rest = pattern_of(&k->attrs[TEMPLATE]), placeholder = pattern_of(&k->attrs[PLACEHOLDER]);
  int64_t edge = k->attrs[SUMMARIZE].i;
  df_text text = {0};
  df_span piece;
  for (int i = 0; next_piece(&rest, placeholder, &piece); i++) {
    const df_tensor *t = k->in[i];
    df_text_write(&text, piece.start, df_span_length(piece));
    df_print_style style = {write_element,
                            .edge = edge < 0 || edge > t->size ? t->size : (int32_t)edge,
                            .limit = INT64_MAX, .aligned = true};
    df_text_styled(&text, t, &style);
  }
  df_text_write(&text, piece.start, df_span_length(piece));
  return df_store_string(k->out[0], 0, df_text_finish(&text));
}

const df_op df_op_string_format = {
    .name = "StringFormat",
    .label = "print",
    .inputs = DF_ARGS(DF_ARG_MIXED("inputs", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_STRING)),
    .attrs =
        DF_ATTRS(DF_ATTR("template", DF_ATTR_STRING, 0), DF_ATTR("placeholder", DF_ATTR_STRING, 0),
                 DF_ATTR("summarize", DF_ATTR_INT, 3)),
    .infer = format_infer,
    .kernel = format_kernel,
};

static df_status print_infer(df_infer *c) { return df_require_rank(c, 0, 0, 0); }

static df_status print_kernel(df_kernel *k) {
  static df_host printer = {.key.id = DF_PRINTER_ID};
  if (k->phase++ > 0) return df_kernel_receive(k);
  DF_TRY(df_kernel_send(k, k->in, 1));
  return df_kernel_ask_host(k, &printer);
}

// The text always goes to the console, as a line of its own.
const df_op df_op_print_v2 = {
    .name = "PrintV2",
    .label = "print",
    .inputs = DF_ARGS(DF_ARG_FIXED("input", DF_STRING)),
    .attrs =
        DF_ATTRS(DF_ATTR("output_stream", DF_ATTR_STRING, 0), DF_ATTR("end", DF_ATTR_STRING, 0)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_AWAITED,
    .infer = print_infer,
    .kernel = print_kernel,
};
