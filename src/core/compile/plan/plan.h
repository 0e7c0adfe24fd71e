// The plan of a specialised function: what is fused, in which order the nodes run, and where each
// buffer lies. It knows no target, and is plain data in the function itself:
//
// - `targets` is the schedule: every node that runs, in order.
// - A fused node has a df_fusion, which says all that a code generator needs; see fusion.h.
// - Each output has an `arena_offset`, and the function has `arena_bytes`; see arena.h.
#ifndef DF_COMPILE_PLAN_PLAN_H
#define DF_COMPILE_PLAN_PLAN_H

#include "graph/graph.h"

// Plans `function`, and the specialised bodies of its branches and loops. It can run once a target
// has given each fusion its code.
df_status df_plan(df_graph *function);

typedef df_status df_function_visitor(df_graph *function, void *context);

// Calls `visit` on `function`, and then in the same way on each specialised body that its schedule
// runs. The bodies of a fused loop are not among those.
df_status df_visit_functions(df_graph *function, df_function_visitor *visit, void *context);

#endif
