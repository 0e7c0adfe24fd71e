// Works out what is known of a new node's outputs: their specs, and the elements of small integer
// tensors, even in part, so that a shape survives Shape -> StridedSlice -> Pack -> Reshape.
#ifndef DF_GRAPH_PROPAGATE_H
#define DF_GRAPH_PROPAGATE_H

#include "graph/graph.h"

// Checks `node`, which has its inputs and attributes, and gives it its outputs.
df_status df_propagate(df_node *node);

#endif
