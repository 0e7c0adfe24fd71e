// Einsum equations, such as "...ij,jk->...ik": reading one, and matching it to shapes. They are
// plain values, and every pointer is borrowed.
#ifndef DF_OPS_MATH_EQUATION_H
#define DF_OPS_MATH_EQUATION_H

#include "graph/graph.h"

// A label is a printable ASCII character. Once an ellipsis is spelled out, its axes have the labels
// 1, 2, ..., counted from its end, so that those that broadcast together share a label.
enum { DF_LABEL_COUNT = 128, DF_ELLIPSIS = '.' };

// The labels of one tensor as a C string, in which an ellipsis is one character.
typedef struct df_term {
  char labels[DF_MAX_RANK + 2];
} df_term;

enum { DF_RESULT_TERM = 2, DF_TERM_COUNT };

typedef struct df_equation {
  int operand_count;
  df_term terms[DF_TERM_COUNT];
  // Set by df_equation_bind.
  int32_t sizes[DF_LABEL_COUNT];
  df_spec result;
} df_equation;

df_status df_equation_parse(const df_string *text, int operand_count, df_equation *equation);
// The reverse: a new string.
df_string *df_equation_text(const df_equation *equation);

// Checks the operands against a parsed equation, and finds the sizes of its labels and its result
// as far as they are known. Ellipses are spelled out where the rank is known.
df_status df_equation_bind(df_equation *equation, const df_spec *first, const df_spec *last);

// The bound equation of an Einsum or of a matrix product. False for any other node.
bool df_equation_of(const df_node *node, df_equation *equation);

bool df_term_has(const df_term *term, char label);
// Replaces the ellipsis of `term`, if it has one, with `labels`. They must fit.
void df_term_spell_out(df_term *term, const char *labels);

#endif
