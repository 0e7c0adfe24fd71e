// The gradient of one value, as the uses of that value add up. The gradient of a variable's handle
// is that of its content, and the gradient of a list is a list.
//
// A use that picks a few rows of a tensor, or one item of a list, adds only those. They are kept
// apart for as long as can be, so that their cost does not grow with the size of the whole.
#ifndef DF_GRAD_GRADIENT_H
#define DF_GRAD_GRADIENT_H

#include "graph/formula.h"

// For a tensor, an int32 vector that may repeat, and a row for each. For a list, a scalar and an
// item.
typedef struct df_part {
  df_value index;
  df_value value;
} df_part;

// The sum of `whole`, if there is one, and the parts. A zeroed gradient is zero.
typedef struct df_gradient {
  df_value whole;
  DF_VEC(df_part) parts;
} df_gradient;

static inline bool df_gradient_is_zero(const df_gradient *g) {
  return !g->whole.node && g->parts.count == 0;
}

// Whether a value of this spec can have a gradient, and the spec of that.
bool df_is_differentiable(const df_spec *spec);
df_spec df_gradient_spec(const df_spec *primal);

// `value`, with a check at run time if it is a tensor that is not known to fit `spec`.
df_value df_conform(df_builder *b, df_value value, const df_spec *spec);

// In these, `primal` is the value that `g` is the gradient of.

void df_gradient_add(df_builder *b, df_gradient *g, df_value primal, df_value whole);
// The part that `rows` make, which were gathered along axis 0 by `indices` of any shape.
df_part df_gathered_part(df_builder *b, df_value indices, df_value rows);
// Leaves the gradient of a tensor with one part at most.
void df_gradient_join_rows(df_builder *b, df_gradient *g, df_value primal);
// A part with no rows.
df_part df_empty_part(df_builder *b, df_value primal);
// All of `g` as one value; zeros if it is zero.
df_value df_gradient_total(df_builder *b, df_gradient *g, df_value primal);

#endif
