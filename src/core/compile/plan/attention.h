// Finds attention in a specialised function: a product whose first operand comes, through a softmax
// and elementwise nodes, of another product, where nothing else needs the values in between. Each
// becomes one node of df_fused_attention (ops/nn/attention.h), which takes in the transposes around
// it and the elementwise nodes that make its masks.
#ifndef DF_COMPILE_PLAN_ATTENTION_H
#define DF_COMPILE_PLAN_ATTENTION_H

#include "graph/graph.h"

df_status df_fuse_attention(df_graph *function);

#endif
