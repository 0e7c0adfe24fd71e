// Which values vary smoothly with the sources of a gradient. Only those need one, so nothing is
// built for the others, and an op that has no rule is harmless among them.
//
// A gradient cannot pass through an assignment. So this also follows which variables hold a value
// that varies, and refuses a read of one, whose gradient would silently be wrong.
#ifndef DF_GRAD_FLOW_H
#define DF_GRAD_FLOW_H

#include "graph/graph.h"

// A zeroed flow has no sources. It borrows the nodes.
typedef struct df_flow {
  df_map marks;  // by df_value_key
} df_flow;

df_status df_flow_add_source(df_flow *flow, df_value source);
// Follows the sources through nodes that are in the order of execution.
df_status df_flow_follow(df_flow *flow, const df_nodes *order);
bool df_flow_varies(const df_flow *flow, df_value value);
void df_flow_free(df_flow *flow);

// The value that `value` is a plain copy of, or itself.
df_value df_origin(df_value value);
// Whether the body of a loop returns variable `index` unchanged.
bool df_is_invariant(const df_graph *body, int index);

// Adds to the recorded error that it concerns `node`.
void df_error_locate(const df_node *node);

#endif
