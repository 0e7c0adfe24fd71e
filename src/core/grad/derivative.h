// The vector-Jacobian product of a function, as two functions: a forward one that also gives the
// intermediate values (the residuals), and a backward one that takes them. Calls, branches and
// loops are all differentiated through it.
//
// If the function `recomputes`, the residuals are only its inputs and what it got from effects:
// the values of variables, and random seeds. The backward function computes the rest again. A call,
// branch or loop in it that writes cannot run twice, and recomputes inside instead.
//
// A derivative owns its two functions, and is cached on the function that it is of; see memo.h.
// Every argument is borrowed.
#ifndef DF_GRAD_DERIVATIVE_H
#define DF_GRAD_DERIVATIVE_H

#include "grad/backprop.h"
#include "grad/memo.h"

// The form of gradient that is wanted for an input of the function.
typedef enum df_want {
  DF_WANT_NOTHING,  // the input does not vary
  DF_WANT_ANY,      // whatever gradient it has, which may be none
  DF_WANT_DENSE,    // one dense value, even if it is zero
  DF_WANT_TOTAL,    // the same, added to a total that the backward function takes
  DF_WANT_SLICES,   // one IndexedSlices, even if it is empty; it has no other gradient
} df_want;

// A contribution to the gradient of an input. Among the results of the backward function it is one
// dense value, or the indices and the values of an IndexedSlices.
typedef struct df_gradient_term {
  int input;
  bool is_indexed;
} df_gradient_term;

typedef struct df_derivative {
  df_object object;
  // It takes the function's parameters and captures, and gives its results and then the other
  // values to save. NULL if there are no others.
  df_graph *forward;
  // It takes the saved values, then the upstream gradients, then the totals, and gives the terms.
  df_graph *backward;
  // The slot of each saved value: its index among the inputs and then the results of `forward`.
  DF_VEC(int) saved;
  DF_VEC(df_gradient_term) terms;
} df_derivative;

// Appends the key that selects a derivative: a df_want for each input of `node` from `first` on,
// then for each output whether it has an upstream gradient.
void df_derivative_key(df_backprop *bp, const df_node *node, int first, const df_value *upstream,
                       df_marks *key);

// The derivative for `key`, which lasts until the builder closes. On failure it gives NULL, and the
// builder has the error. With `recomputes`, it is as if the function did.
const df_derivative *df_derive(df_builder *b, df_graph *function, const df_marks *key,
                               bool recomputes);
// That argument for the functions of `node`.
static inline bool df_recomputes_inside(const df_backprop *bp, const df_node *node) {
  return bp->recomputes && node->effects == DF_WRITES;
}

// The function to run instead of `function`.
static inline df_graph *df_forward_of(const df_derivative *d, df_graph *function) {
  return d->forward ? d->forward : function;
}

// Adds the outputs of the node `backward`, which are `terms`, to the gradients of the inputs of
// `node` from `first` on.
void df_add_terms(df_backprop *bp, const df_node *node, int first, int count,
                  const df_gradient_term *terms, const df_node *backward);

#endif
