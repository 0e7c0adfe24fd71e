// Building branches and loops from finished functions.
//
// The nodes have TensorFlow's form. Every function of a node has no captures, and takes the same
// parameters: the node's inputs, after the predicate or index of a branch. What the functions had
// captured comes last among them, and a loop's body returns it unchanged.
//
// To that end these rewrite the functions that they are given, unless none has captures: such
// functions must be made for the one node. Every argument is borrowed.
#ifndef DF_GRAPH_CONTROL_H
#define DF_GRAPH_CONTROL_H

#include "graph/builder.h"

// An If or a Case. Each branch declares a parameter for each of `args`. The outputs have the most
// specific specs that the results of all branches fit. An index out of range takes the last branch.
df_node *df_if(df_builder *b, df_value predicate, df_graph *on_true, df_graph *on_false, int count,
               const df_value *args);
df_node *df_case(df_builder *b, df_value index, int branch_count, df_graph *const *branches,
                 int count, const df_value *args);

// A While, whose first `count` outputs are the final state. Both functions declare a parameter for
// each of `state`, and `body` gives a result for each. The specs of the body's parameters are the
// loop's invariants, and those of its outputs: a value that might not fit is checked at run time.
df_node *df_while(df_builder *b, df_graph *cond, df_graph *body, int count, const df_value *state);

// Gives a node the inputs for what its functions have captured since it was built. That happens
// only to a recursive function, which is called before it is finished. `b` builds the node's graph.
df_status df_pass_captures(df_builder *b, df_node *node);

// Whether `node` is a call, a branch or a loop.
static inline bool df_runs_functions(const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  return kind == DF_OP_CALL || kind == DF_OP_BRANCH || kind == DF_OP_LOOP;
}

// The index of the first input that such a node passes to its functions.
static inline int df_first_argument(const df_node *node) {
  return df_node_kind(node) == DF_OP_BRANCH;
}

// The value that `value` is a copy of through any number of Identity nodes; or itself.
df_value df_skip_identities(df_value value);

// Whether the body of a loop returns variable `index` unchanged.
bool df_is_loop_invariant(const df_graph *body, int index);

#endif
