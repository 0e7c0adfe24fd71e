// Building the functions of a call, a branch or a loop from within the builder of its node. Such a
// function captures whichever outer values it uses, and keeps its effects in program order.
//
// The outer builder gets every error, and keeps the functions until it closes. Every argument is
// borrowed.
#ifndef DF_GRAPH_BODY_H
#define DF_GRAPH_BODY_H

#include "graph/builder.h"

// A builder for a function whose name is `name` followed by `suffix`.
df_builder df_begin_body(const df_builder *outer, const df_string *name, const char *suffix);
// Closes `b` and frees `results`. Gives the function, or NULL after an error.
df_graph *df_end_body(df_builder *outer, df_builder *b, df_values *results);

// The body of a loop, which appends the next state, and its condition.
typedef void df_loop_step(df_builder *b, void *context, const df_value *state, df_values *next);
typedef df_value df_loop_test(df_builder *b, void *context, const df_value *state);

// The body of a loop from `state`. It is built again for as long as a shape must be widened.
df_graph *df_build_loop_body(df_builder *b, const df_string *name, const char *suffix,
                             const df_values *state, df_loop_step *step, void *context);
// A While of a body that has a parameter for each of `state`.
df_node *df_add_loop(df_builder *b, df_graph *body, const df_values *state, df_loop_test *test,
                     void *context);

#endif
