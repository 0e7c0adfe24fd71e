// Fusion, and the order that a specialised function runs in.
#ifndef DF_COMPILE_PLAN_FUSE_H
#define DF_COMPILE_PLAN_FUSE_H

#include "graph/graph.h"

// Adds fused nodes to `function`, and makes its targets all the nodes that are to run, in their
// order. Its bodies are left as they are.
df_status df_fuse(df_graph *function);

#endif
