// Memory planning. A tensor whose shape is known, and that does not outlive the nodes that read it,
// lies in an arena that belongs to the call. Tensors whose lifetimes do not overlap share memory.
#ifndef DF_COMPILE_PLAN_ARENA_H
#define DF_COMPILE_PLAN_ARENA_H

#include "graph/graph.h"

// Sets `arena_bytes` of a function that is scheduled (see fuse.h), and each output's
// `arena_offset`.
df_status df_plan_arena(df_graph *function);

#endif
