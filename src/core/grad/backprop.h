// Backpropagation: a walk over nodes from the last to the first, which builds the gradients of each
// node's inputs from those of its outputs, by the rules in the ops' descriptors. It serves traced
// graphs and eager tapes alike.
//
// A df_backprop borrows the nodes and the builder, which takes the new nodes and keeps the first
// error. The builder's graph need not be the one that is walked.
#ifndef DF_GRAD_BACKPROP_H
#define DF_GRAD_BACKPROP_H

#include "grad/activity.h"
#include "grad/gradient.h"

struct df_backprop {
  df_builder *b;
  df_activity activity;
  df_map gradients;  // df_value_key -> an item of `owned`
  DF_VEC(df_gradient *) owned;
  // For a tape: each call that has run already -> its df_taped_call. The caller fills it in.
  df_map taped;
  // The nodes are those of a function that recomputes; see derivative.h.
  bool recomputes;
};

// The steps, in order. Start with (df_backprop){.b = b}.

// Declares a value that a gradient is wanted for.
void df_backprop_add_source(df_backprop *bp, df_value source);
// Finds what varies with the sources among `order`, the nodes in the order of execution.
void df_backprop_analyse(df_backprop *bp, const df_nodes *order);
// Adds to the gradient of `value`, if that varies. It seeds the outputs, and rules use it too.
void df_backprop_add(df_backprop *bp, df_value value, df_value dense);
void df_backprop_run(df_backprop *bp, const df_nodes *order);
// Borrowed; zero after an error.
df_gradient *df_backprop_gradient(df_backprop *bp, df_value value);
void df_backprop_free(df_backprop *bp);

// For a df_joint_grad.

static inline bool df_backprop_wants(const df_backprop *bp, df_value value) {
  return df_activity_varies(&bp->activity, value);
}
void df_backprop_add_slices(df_backprop *bp, df_value value, df_indexed_slices slices);
// Adds output i of `gradients` to the gradient of input i of `node`, for the first `count` inputs.
void df_backprop_add_each(df_backprop *bp, const df_node *node, int count,
                          const df_node *gradients);
// Records the error that `node` has no gradient.
void df_backprop_refuse(df_backprop *bp, const df_node *node);

#endif
