// The verifier: what must hold of a graph, however it was built or edited.
#ifndef DF_GRAPH_VERIFY_H
#define DF_GRAPH_VERIFY_H

#include "graph/graph.h"

// Checks that every edge, parameter, result and target refers to something in this graph, that
// there is no cycle, and that each node's shape rule accepts its inputs and agrees with its
// outputs. It does not look into the functions that the graph calls.
df_status df_graph_verify(const df_graph *graph);

#endif
