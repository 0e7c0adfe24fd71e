// Shape inference and constant propagation for a new node: it finds the specs of the outputs, and
// the elements of small integer tensors, even in part, so that a shape survives Shape ->
// StridedSlice -> Pack -> Reshape. The node owns the constants that are found.
#ifndef DF_GRAPH_PROPAGATE_H
#define DF_GRAPH_PROPAGATE_H

#include "graph/graph.h"

// Checks `node`, which has its inputs and attributes, and gives it its outputs.
df_status df_propagate(df_node *node);

#endif
