#include "value/summary.h"

#include <math.h>

void df_text_element(df_text *text, const df_tensor *t, int32_t i) {
  if (t->spec.dtype == DF_STRING) {
    const df_string *s = ((df_string *const *)t->data)[i];
    df_text_quote(text, df_string_bytes(s), (size_t)df_string_length(s));
  } else if (df_dtype_in(t->spec.dtype, DF_FLOATS)) {
    df_text_number(text, df_tensor_number(t, i), t->spec.dtype == DF_FLOAT32);
  } else if (t->spec.dtype == DF_COMPLEX64) {
    const float *parts = df_tensor_parts(t, i);
    df_text_number(text, parts[0], true);
    df_text_write(text, signbit(parts[1]) && !isnan(parts[1]) ? "-" : "+", 1);
    df_text_number(text, fabsf(parts[1]), true);
    df_text_write(text, "i", 1);
  } else if (t->spec.dtype == DF_BOOL) {
    df_text_print(text, "%s", df_tensor_int(t, i) ? "true" : "false");
  } else {
    df_text_print(text, "%lld", (long long)df_tensor_int(t, i));
  }
}

typedef struct printer {
  df_text *text;
  const df_tensor *t;
  const df_print_style *style;
  int64_t shown;
} printer;

// TensorFlow's gap is a line break for each axis after this one, and an indent to below the
// bracket.
static void write_gap(const printer *p, int axis) {
  int rank = p->t->spec.rank;
  if (!p->style->aligned) {
    df_text_write(p->text, ", ", 2);
    return;
  }
  for (int i = axis + 1; i < rank; i++) df_text_write(p->text, "\n", 1);
  df_text_print(p->text, "%*s", axis + 1 < rank ? axis + 1 : 1, "");
}

// Writes slice `index` of those that span the axes from `axis` on. False if the limit cut it short.
static bool write_slice(printer *p, int axis, int32_t index) {
  const df_print_style *style = p->style;
  if (axis == p->t->spec.rank) {
    style->element(p->text, p->t, index);
    p->shown++;
    return true;
  }
  int32_t count = p->t->size > 0 || style->aligned ? p->t->spec.dims[axis] : 0;
  bool complete = true;
  df_text_write(p->text, "[", 1);
  for (int32_t i = 0; i < count && (complete || style->marks_outer_cuts); i++) {
    bool elided = i >= style->edge && i < count - style->edge;
    if (i > 0 || elided) write_gap(p, axis);
    if (p->shown >= style->limit) {
      df_text_write(p->text, "...", 3);
      complete = false;
      break;
    }
    if (elided) {
      df_text_write(p->text, "...", 3);
      i = count - style->edge - 1;
    } else {
      complete = write_slice(p, axis + 1, index * count + i);
    }
  }
  df_text_write(p->text, "]", 1);
  return complete;
}

void df_text_styled(df_text *text, const df_tensor *t, const df_print_style *style) {
  write_slice(&(printer){.text = text, .t = t, .style = style}, 0, 0);
}

void df_text_tensor(df_text *text, const df_tensor *t, int64_t limit) {
  df_text_styled(text, t, &(df_print_style){df_text_element, .edge = INT32_MAX, .limit = limit});
}

void df_error_append_element(const df_tensor *t, int32_t i) {
  df_text text = {0};
  df_text_element(&text, t, i);
  if (!text.failed) df_error_append("%s", df_text_chars(&text));
  df_text_free(&text);
}

bool df_error_append_call(int *level, const df_string *function, const df_string *source) {
  enum { MOST_SHOWN = 10 };
  // An eager op runs in a function of no name.
  if (df_string_length(function) == 0) return true;
  if (*level == MOST_SHOWN) {
    df_error_append(", ...");
    return false;
  }
  df_error_append((*level)++ == 0 ? "\n  at %s" : ", called from %s", function->bytes);
  if (df_string_length(source) > 0) df_error_append(" (%s)", source->bytes);
  return true;
}
