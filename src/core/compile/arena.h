// Memory planning. A tensor whose shape is known, and that nothing keeps beyond the node that reads
// it, lies in an arena that belongs to the activation. Tensors whose lives do not overlap share
// room.
#ifndef DF_COMPILE_ARENA_H
#define DF_COMPILE_ARENA_H

#include "graph/graph.h"

// Sets `arena_bytes` of a function that is scheduled (see fuse.h), and `place` of its outputs.
df_status df_plan_arena(df_graph *function);

#endif
