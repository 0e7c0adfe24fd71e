// Topological order, of the nodes that some values need. Nothing here recurses, so a graph may be
// of any depth. Every argument is borrowed, and so are the nodes in the order.
#ifndef DF_GRAPH_ORDER_H
#define DF_GRAPH_ORDER_H

#include "graph/graph.h"

// What is wanted of a graph. It borrows everything.
typedef struct df_demand {
  const df_value *values;
  int value_count;
  df_node *const *nodes;
  int node_count;
  // The keys (df_value_key) of values that are given, so that nothing runs for their sake. May be
  // NULL.
  const df_map *given;
  bool data_only;  // control edges are not followed
} df_demand;

// The demand of a call: the results and the effects.
df_demand df_function_demand(const df_graph *function);

// Appends the nodes that `demand` needs, each after its inputs and control inputs, and otherwise in
// the order of their creation. Fails on a cycle.
df_status df_graph_order(const df_graph *graph, const df_demand *demand, df_nodes *order);

#endif
