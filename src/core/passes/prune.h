// Pruning: the part of a function between some of its values. It takes two steps, so that the
// caller can look up names in between. Each function borrows its arguments, and gives a new
// reference, or NULL.
#ifndef DF_PASSES_PRUNE_H
#define DF_PASSES_PRUNE_H

#include "graph/graph.h"

// A copy with every node of `function`, needed or not, in which calls are inlined and nothing else
// is changed. A node of a callee is called "call/node", and the results of a call "call", "call:1"
// and so on. Calls of recursive functions stay, and so do those on a device.
df_graph *df_inline_calls(const df_graph *function);

// The function from `inputs` to `outputs`, which are values of `flat`, a result of df_inline_calls.
// Of its effects, it keeps the changes to state that a node which the outputs need goes on to use.
// Fails if the outputs need a parameter that is not among the inputs.
df_graph *df_prune(const df_graph *flat, int input_count, const df_value *inputs, int output_count,
                   const df_value *outputs);

#endif
