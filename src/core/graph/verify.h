// The verifier: what must hold of a graph, however it was built or edited. Tests turn it on, and
// each pass then checks its own result. Every argument is borrowed.
#ifndef DF_GRAPH_VERIFY_H
#define DF_GRAPH_VERIFY_H

#include "graph/graph.h"

// Checks that every edge, parameter, result and target refers to something in this graph, that
// there is no cycle, and that each node's shape rule accepts its inputs and proves what its outputs
// claim. It does not look into the functions that the graph calls.
df_status df_graph_verify(const df_graph *graph);

// The same for a compiled function, whose targets are its schedule. Also checks that each node runs
// after what it needs, and that no two live tensors overlap in the arena.
df_status df_schedule_verify(const df_graph *function);

// Whether passes check their results. It is off for users.
extern bool df_verifying;

// What a pass ends with. `pass` names it, as in "after fusing". While `df_verifying`, these apply
// the functions above, and give their error.
df_status df_verify_after(const char *pass, const df_graph *graph);
df_status df_verify_schedule_after(const char *pass, const df_graph *function);

// The message for the first malformed graph since the last call, or NULL; valid until the next
// fault. A test must ask, since a function that fails to compile just runs uncompiled.
const char *df_take_verifier_fault(void);

#endif
