#include "ops/math/equation.h"

#include <string.h>

#include "ops/named.h"

bool df_term_has(const df_term *term, char label) { return strchr(term->labels, label) != NULL; }

void df_term_spell_out(df_term *term, const char *labels) {
  char *at = strchr(term->labels, DF_ELLIPSIS);
  if (!at) return;
  memmove(at + strlen(labels), at + 1, strlen(at));
  while (*labels) *at++ = *labels++;
}

static int named_axes(const df_term *term) {
  return (int)strlen(term->labels) - df_term_has(term, DF_ELLIPSIS);
}

// Reads as much of the text as is one term.
static df_status parse_term(const char **text, df_term *term) {
  for (int count = 0; **text > ' ' && **text <= '~' && !strchr(",->", **text); ++*text) {
    if (**text == DF_ELLIPSIS) {
      if (strncmp(*text, "...", 3) != 0 || df_term_has(term, DF_ELLIPSIS)) {
        return df_invalid("dots must form one \"...\" in a term");
      }
      *text += 2;
    } else if (named_axes(term) == DF_MAX_RANK) {
      return df_invalid("a tensor has at most %d dimensions", DF_MAX_RANK);
    }
    term->labels[count++] = **text;
  }
  return DF_OK;
}

static df_status parse(const df_string *text, df_equation *e) {
  const char *at = df_string_bytes(text), *end = at + df_string_length(text);
  for (int i = 0; i < e->operand_count; i++) {
    DF_TRY(parse_term(&at, &e->terms[i]));
    const char *separator = i + 1 < e->operand_count ? "," : "->";
    if (strncmp(at, separator, strlen(separator)) != 0) {
      return df_invalid("expected \"%s\" after term %d of %d", separator, i + 1, e->operand_count);
    }
    at += strlen(separator);
  }
  DF_TRY(parse_term(&at, &e->terms[DF_RESULT_TERM]));
  if (at != end) return df_invalid("expected only labels after \"->\"");
  for (const char *label = e->terms[DF_RESULT_TERM].labels; *label; label++) {
    if (*label == DF_ELLIPSIS || df_term_has(&e->terms[0], *label)) continue;
    if (!df_term_has(&e->terms[1], *label))
      return df_invalid("no operand has the label %c", *label);
  }
  return DF_OK;
}

df_status df_equation_parse(const df_string *text, int operand_count, df_equation *equation) {
  if (operand_count < 1 || operand_count > 2) {
    return df_invalid("takes one or two operands, got %d", operand_count);
  }
  *equation = (df_equation){.operand_count = operand_count};
  df_status status = parse(text, equation);
  if (status != DF_OK) df_error_append(", in \"%s\"", df_string_bytes(text));
  return status;
}

df_string *df_equation_text(const df_equation *equation) {
  char text[DF_TERM_COUNT * (sizeof(df_term) + sizeof "...->")], *end = text;
  for (int i = 0; i < DF_TERM_COUNT; i++) {
    if (i == DF_RESULT_TERM) {
      *end++ = '-';
      *end++ = '>';
    } else if (i >= equation->operand_count) {
      continue;
    } else if (i > 0) {
      *end++ = ',';
    }
    for (const char *label = equation->terms[i].labels; *label; label++) {
      for (int n = *label == DF_ELLIPSIS ? 3 : 1; n > 0; n--) *end++ = *label;
    }
  }
  return df_string_new(text, (size_t)(end - text));
}

static void number_ellipsis(df_term *term, int rank) {
  char labels[DF_MAX_RANK + 1] = {0};
  for (int i = 0; i < rank; i++) labels[i] = (char)(rank - i);
  df_term_spell_out(term, labels);
}

// Takes the sizes of one operand's labels, and gives the shape that its ellipsis stands for.
static df_status bind_operand(df_equation *e, int operand, const df_spec *spec, df_spec *ellipsis) {
  df_term *term = &e->terms[operand];
  bool open = df_term_has(term, DF_ELLIPSIS);
  *ellipsis = df_spec_of_rank(spec->dtype, open && spec->rank == DF_UNKNOWN ? DF_UNKNOWN : 0);
  if (spec->rank == DF_UNKNOWN) return DF_OK;
  int extra = spec->rank - named_axes(term);
  if (extra < 0 || (extra > 0 && !open)) {
    return df_invalid("the equation names %d axes of operand %d, which is %s", named_axes(term),
                      operand, df_spec_text(spec));
  }
  number_ellipsis(term, extra);
  for (int axis = 0; axis < spec->rank; axis++) {
    int label = (unsigned char)term->labels[axis];
    if (label <= DF_MAX_RANK) {
      ellipsis->dims[ellipsis->rank++] = spec->dims[axis];
    } else if (!df_dim_refine(&e->sizes[label], spec->dims[axis])) {
      return df_invalid("label %c has size %d, but %d in operand %d, %s", label, e->sizes[label],
                        spec->dims[axis], operand, df_spec_text(spec));
    }
  }
  return DF_OK;
}

df_status df_equation_bind(df_equation *e, const df_spec *first, const df_spec *last) {
  for (int i = 0; i < DF_LABEL_COUNT; i++) e->sizes[i] = DF_UNKNOWN;
  df_spec ellipses[2] = {0}, batch;
  for (int i = 0; i < e->operand_count; i++)
    DF_TRY(bind_operand(e, i, i ? last : first, &ellipses[i]));
  if (df_spec_broadcast(&ellipses[0], &ellipses[1], &batch) != DF_OK) {
    return df_invalid("the axes under \"...\" do not broadcast, %s and %s", df_spec_text(first),
                      df_spec_text(last));
  }
  df_term *result = &e->terms[DF_RESULT_TERM];
  bool open = df_term_has(result, DF_ELLIPSIS);
  if (!open && batch.rank > 0) {
    return df_invalid("the result needs \"...\" for the %d axes that have no label", batch.rank);
  }
  e->result = df_spec_of_rank(batch.dtype, open && batch.rank == DF_UNKNOWN ? DF_UNKNOWN : 0);
  if (e->result.rank == DF_UNKNOWN) return DF_OK;
  if (named_axes(result) + batch.rank > DF_MAX_RANK) {
    return df_invalid("a tensor has at most %d dimensions", DF_MAX_RANK);
  }
  number_ellipsis(result, batch.rank);
  for (int i = 1; i <= batch.rank; i++) e->sizes[i] = batch.dims[batch.rank - i];
  for (const char *label = result->labels; *label; label++) {
    DF_TRY(df_spec_append(&e->result, e->sizes[(unsigned char)*label]));
  }
  return DF_OK;
}

bool df_equation_of(const df_node *node, df_equation *equation) {
  int count = node->inputs.count;
  if (node->op == &df_op_einsum) {
    if (df_equation_parse(node->attrs[0].string, count, equation) != DF_OK) return false;
  } else if (node->op == &df_op_matmul || node->op == &df_op_batch_matmul) {
    *equation = (df_equation){2, .terms = {{".ik"}, {".kj"}, {".ij"}}};
    if (node->attrs[0].i) equation->terms[0] = (df_term){".ki"};
    if (node->attrs[1].i) equation->terms[1] = (df_term){".jk"};
  } else {
    return false;
  }
  return df_equation_bind(equation, df_spec_of(df_input(node, 0)),
                          df_spec_of(df_input(node, count - 1))) == DF_OK;
}
