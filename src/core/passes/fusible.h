// Which nodes can be fused. A fusible node computes each element from a formula, on shapes that are
// known, and cannot fail. So it can also be moved, or run when it need not be.
#ifndef DF_PASSES_FUSIBLE_H
#define DF_PASSES_FUSIBLE_H

#include "graph/graph.h"

// The number of elements of a value; 0 if it is not of a plain dtype and a known shape, or is huge.
int64_t df_plain_size(df_value value);

// The bytes of one of its elements.
static inline int df_width_of(df_value value) {
  return (int)df_dtype_size(df_spec_of(value)->dtype);
}

// How many inputs of `node` are operands of its formula; 0 if it is not fusible.
int df_fusible_operands(const df_node *node);

// The element of a constant that has only one, or NULL.
const df_tensor *df_single_constant(df_value value);

// Whether a node only rearranges values of at most `most` elements, in a way that is known. If so,
// it appends an int32 tensor for each output, in which element j of input i is 1 + most * i + j,
// and 0 is padding.
bool df_find_moves(const df_node *node, int most, df_tensors *labels);

// Whether `function` runs at most `most` nodes, but for parameters and constants, all on tiny
// values. Each rearranges, reduces or is fusible, and so cannot fail.
bool df_is_tiny_function(const df_graph *function, int most);

#endif
