// Reverse mode: a walk over nodes from the last to the first, which builds the gradients of each
// node's inputs from those of its outputs. It serves traced graphs and eager tapes alike.
//
// A call, branch or loop that it meets is changed in place, to give the intermediate values that
// its gradient needs as further outputs.
#ifndef DF_GRAD_SWEEP_H
#define DF_GRAD_SWEEP_H

#include "grad/flow.h"
#include "grad/gradient.h"

// It borrows the builder, which takes the new nodes and keeps the first error. That may build
// another graph than the one that is walked.
typedef struct df_sweep {
  df_builder *b;
  df_flow flow;
  df_map gradients;  // by df_value_key
  DF_VEC(df_gradient *) owned;
  // For a tape: each call that has run already -> its df_taped_call. The caller fills it in.
  df_map taped;
} df_sweep;

// The steps, in order. Start with (df_sweep){.b = b}.

void df_sweep_add_source(df_sweep *s, df_value source);
// Finds what varies among `order`, the nodes in the order of execution.
void df_sweep_follow(df_sweep *s, const df_nodes *order);
// Adds to the gradient of `value`, if that varies. Rules use these too.
void df_sweep_add(df_sweep *s, df_value value, df_value whole);
void df_sweep_add_part(df_sweep *s, df_value value, df_part part);
void df_sweep_run(df_sweep *s, const df_nodes *order);
// Borrowed; zero after an error.
df_gradient *df_sweep_gradient(df_sweep *s, df_value value);
void df_sweep_free(df_sweep *s);

static inline bool df_sweep_wants(const df_sweep *s, df_value value) {
  return df_flow_varies(&s->flow, value);
}

// The rules that need more than a descriptor can give. `upstream` has an entry for each output,
// DF_NO_VALUE for zero.
typedef void df_sweep_rule(df_sweep *s, df_node *node, const df_value *upstream);
df_sweep_rule df_call_rule, df_branch_rule, df_loop_rule, df_host_rule, df_custom_rule;

#endif
