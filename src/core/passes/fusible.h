// Which nodes can be fused. A fusible node computes each element from a formula, on shapes that are
// known, and cannot fail. So it can also be moved, or run when it need not be.
#ifndef DF_PASSES_FUSIBLE_H
#define DF_PASSES_FUSIBLE_H

#include "graph/graph.h"

// The most elements of a value that is kept in registers.
enum { DF_TINY = 16 };

// The number of elements of a value; 0 if it is not of a plain dtype and a known shape, or is huge.
int64_t df_plain_size(df_value value);

// How many inputs of `node` are operands of its formula; 0 if it is not fusible.
int df_fusible_operands(const df_node *node);

// The element of a constant that has only one, or NULL.
const df_tensor *df_single_constant(df_value value);

// Whether a node only rearranges tiny values, in a way that is known. If so, it appends an int32
// tensor for each output, in which element j of input i is 1 + DF_TINY * i + j, and 0 is padding.
bool df_find_moves(const df_node *node, df_tensors *labels);

// For a sum, max or min of all of a tiny value: the op that combines two of its elements. Else
// NULL.
const df_op *df_tiny_reduction(const df_node *node);

// Appends the nodes that `function` runs, but for parameters and constants, and gives true if there
// are at most `most`, all tiny. Each rearranges, reduces, or is fusible and broadcasts nothing but
// single elements.
bool df_is_tiny_function(const df_graph *function, int most, df_nodes *nodes);

#endif
