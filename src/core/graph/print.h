// Graphs as text, for people and for Graphviz. Both forms show the graph and then each function
// that it reaches, once. The graph is borrowed, and the string is new; NULL on failure.
#ifndef DF_GRAPH_PRINT_H
#define DF_GRAPH_PRINT_H

#include "graph/graph.h"

df_string *df_graph_text(const df_graph *graph);
df_string *df_graph_dot(const df_graph *graph);

#endif
