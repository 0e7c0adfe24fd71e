// The gradient of one value, as it accumulates over the uses of that value. The gradient of a
// variable's handle is that of its content. The gradient of a list is a list of the same length,
// in which an item that is not set stands for zeros; it names no shape, so a reader gives one.
//
// A use that picks a few rows of a tensor, or one item of a list, contributes IndexedSlices. They
// are made dense as late as possible, so that their cost does not grow with the size of the value.
//
// A df_gradient owns its vector of slices. Every argument is borrowed.
#ifndef DF_GRAD_GRADIENT_H
#define DF_GRAD_GRADIENT_H

#include "graph/expr.h"

// For a tensor, an int32 vector of row numbers, which may repeat, and a row for each. For a list, a
// scalar index and an item.
typedef struct df_indexed_slices {
  df_value indices;
  df_value values;
} df_indexed_slices;

// The sum of `dense`, if there is one, and all the slices. A zeroed gradient is zero.
typedef struct df_gradient {
  df_value dense;
  DF_VEC(df_indexed_slices) slices;
} df_gradient;

static inline bool df_gradient_is_zero(const df_gradient *g) {
  return !g->dense.node && g->slices.count == 0;
}

// Whether a value of this spec can have a gradient, and the spec of that gradient.
bool df_is_differentiable(const df_spec *spec);
df_spec df_gradient_spec(const df_spec *primal);

// In these, `primal` is the value that `g` is the gradient of.

void df_gradient_add(df_builder *b, df_gradient *g, df_value primal, df_value dense);
// Leaves the gradient of a tensor with at most one IndexedSlices.
void df_gradient_concat_slices(df_builder *b, df_gradient *g, df_value primal);
// All of `g` as one value; zeros if it is zero.
df_value df_gradient_to_dense(df_builder *b, df_gradient *g, df_value primal);

// The IndexedSlices for `rows`, which were gathered along axis 0 by `indices` of any shape.
df_indexed_slices df_gathered_slices(df_builder *b, df_value indices, df_value rows);
// IndexedSlices with no rows.
df_indexed_slices df_empty_slices(df_builder *b, df_value primal);

// The gradient of `list` that is zero.
df_value df_zero_list(df_builder *b, df_value list);
// The shape to give when reading the gradient of `item` from a list.
df_value df_item_shape(df_builder *b, df_value item);
// The item at `index` of the gradient of a list, which has the shape of `like`.
df_value df_list_item(df_builder *b, df_value list, df_value index, df_value like);

#endif
