// Rerouting the consumers of a value, so that side effects run whenever it is used. Every argument
// is borrowed, and a failure leaves the edges as they were.
#ifndef DF_GRAPH_SUBSCRIBE_H
#define DF_GRAPH_SUBSCRIBE_H

#include "graph/graph.h"

// Makes `relay`, an Identity, wait for `effects`. Each of the first `older` nodes of the graph that
// read its input reads the relay instead, and each that waits for the node of that input, or for
// the relay of another of its outputs, waits for this one. Fails if an effect needs such a node.
df_status df_subscribe(df_node *relay, int older, int effect_count, df_node *const *effects);

#endif
