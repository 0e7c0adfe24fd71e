// Which nodes can be worked out lane by lane from formulas. They never fail, so they can be fused,
// moved, or run when they need not be.
#ifndef DF_PASSES_LANEWISE_H
#define DF_PASSES_LANEWISE_H

#include "graph/graph.h"

// The most elements of a value that is kept in registers.
enum { DF_TINY = 16 };

// How many inputs of `node` are operands of its formula; 0 if it is not lanewise.
int df_lanewise_operands(const df_node *node);

// The element of a constant that has only one, or NULL.
const df_tensor *df_single_constant(df_value value);

// Appends the nodes that `function` runs, but for parameters and constants, and gives true if there
// are at most `most`, all lanewise and tiny, and broadcast nothing but single elements.
bool df_is_tiny_function(const df_graph *function, int most, df_nodes *nodes);

#endif
