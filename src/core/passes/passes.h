// Optimised copies of a finished function: calls are inlined, constants folded, common
// subexpressions merged and dead nodes left out. Each function borrows its arguments, and gives a
// new reference, or NULL.
#ifndef DF_PASSES_PASSES_H
#define DF_PASSES_PASSES_H

#include "graph/graph.h"

// A copy for tensors of the specs of `feeds`, which declares a parameter for each of them. Its
// nodes point at those that they came from, so it must not be used once `function` has gone.
// A node that has a device is an error, unless the copy `keeps_devices`.
df_graph *df_specialise(const df_graph *function, df_tensor *const *feeds, bool keeps_devices);

// A copy with the same parameters, in which the variables that `function` captures are constants.
// Fails if it assigns to one.
df_graph *df_freeze(const df_graph *function);

#endif
