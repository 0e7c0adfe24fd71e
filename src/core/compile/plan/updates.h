// Updates of variables, such as assignAdd, in a form that fuses and is still atomic.
#ifndef DF_COMPILE_PLAN_UPDATES_H
#define DF_COMPILE_PLAN_UPDATES_H

#include "graph/graph.h"

// Turns each `v += x` into `v = current + x`, and each `v -= x` likewise. The sum is fusible and
// runs just before the assignment, so the two always end up in one fused node. `current` never
// runs: that node reads the variable itself, under the lock that it holds until it has assigned.
df_status df_expand_updates(df_graph *function);

// Turns each `v = scatter(v, ...)` into one node that writes in place, and that gives the result to
// the nodes after it. The scatter's own node only checks, so that a bad index fails as early.
df_status df_scatter_in_place(df_graph *function);

// Whether `node` is such a `current`.
bool df_is_current_value(const df_node *node);

// Whether `node` assigns a value that is known to have the variable's spec.
bool df_is_fusible_assignment(const df_node *node);

#endif
