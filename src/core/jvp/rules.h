// The forward rules. Every argument is borrowed.
#ifndef DF_JVP_RULES_H
#define DF_JVP_RULES_H

#include "grad/backprop.h"
#include "jvp/jvp.h"

// One node that is being differentiated. Some of its inputs have tangents.
typedef struct df_jvp {
  df_builder *b;
  const df_node *node;
  const df_value *inputs;
  const df_tangent *tangents;  // of the inputs
  df_values *outputs;          // a rule appends the node's own
  df_tangent *results;         // their tangents, which start as zero; refusals are borrowed
} df_jvp;

// For an op; see ops.c. `activity` is that of the function that the node is in.
void df_jvp_of_op(df_jvp *j, const df_activity *activity);
// For a call, a branch or a loop; see control.c.
void df_jvp_of_control(df_jvp *j);

// Adds the node itself.
void df_add_primal(df_jvp *j);
// Gives every output that could vary this refusal.
void df_refuse_tangents(df_jvp *j, df_string *refusal);
// The same for the last error, unless that is one of memory, which the builder gets.
void df_refuse_with_error(df_jvp *j);
// The first refusal among the inputs from `first` up to `end`; NULL if there is none.
df_string *df_input_refusal(const df_jvp *j, int first, int end);

// `tangent`, or if that is none, zeros for `primal`.
df_value df_tangent_or_zeros(df_builder *b, df_value tangent, df_value primal);

#endif
