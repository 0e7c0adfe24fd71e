// Helpers for transformations that derive new functions from old ones. Every argument is borrowed.
#ifndef DF_GRAPH_FUNCTION_H
#define DF_GRAPH_FUNCTION_H

#include "graph/builder.h"

// A builder for a new function, whose name is `name` followed by `suffix`. It is not `ordered`:
// copied control edges state the order of effects.
df_builder df_begin_function(const df_string *name, const char *suffix);
// Finishes the function and closes the builder. Gives a new reference, or NULL on failure.
df_graph *df_end_function(df_builder *b, const df_values *results);

// A new parameter with the name, spec and known elements of `model`.
df_value df_parameter_like(df_builder *b, df_value model);
// Appends such a parameter for each parameter and capture of `function`.
void df_parameters_like(df_builder *b, const df_graph *function, df_values *params);

// Makes a transformed function trade time for memory as its source does.
static inline void df_inherit_recomputation(df_graph *function, const df_graph *source) {
  function->recomputes = source->recomputes;
  function->is_recomputation = source->is_recomputation;
}

// The first node that `matches`, in `function` or in one that it reaches; NULL if there is none.
const df_node *df_find_node(df_builder *b, const df_graph *function,
                            bool (*matches)(const df_node *));
bool df_writes_variable(const df_node *node);

// Edits a call, branch or loop in place: it gets the functions in `attrs`, and `added` (which may
// be NULL) as further inputs. The functions must keep its outputs as they were, and may add more.
df_status df_extend_node(df_node *node, const df_attr *attrs, const df_values *added);

#endif
