// Vectorising: from a function of one element, the nodes that do its work for a whole batch. An op
// has a rule by its kind, or else runs in a loop over the batch, so that every function is covered.
#ifndef DF_VMAP_VMAP_H
#define DF_VMAP_VMAP_H

#include "graph/builder.h"

// Adds the nodes of `function` for a batch of `size`, an int32 scalar. `args` has a batch for each
// declared parameter, and what the function captures is shared by all. Appends a batch for each
// result, and to `looped` each node, borrowed from its function, that has made a loop necessary.
// The batch axis is the first. Every argument is borrowed.
//
// Effects happen for each element, as in a loop. With `shares_effects` those on shared values
// happen once: the elements are then the columns of a Jacobian, which are all of one run of the
// function.
void df_vmap(df_builder *b, df_graph *function, df_value size, bool shares_effects,
             const df_value *args, df_values *results, df_nodes *looped);

#endif
