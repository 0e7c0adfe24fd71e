// The derivative of a function: a forward function that gives the intermediate values too, and a
// backward function that takes them. Calls, branches and loops are all differentiated through it.
#ifndef DF_GRAD_DERIVATIVE_H
#define DF_GRAD_DERIVATIVE_H

#include "grad/backprop.h"
#include "grad/memo.h"

// What is wanted for an input of the function.
typedef enum df_want {
  DF_WANT_NOTHING,  // it does not vary
  DF_WANT_ANY,      // whatever gradient it has, which may be none
  DF_WANT_DENSE,    // one value, even if it is zero
  DF_WANT_SLICES,   // one slices, even if it is empty; it has no other gradient
} df_want;

// What the backward function gives for an input: a whole, or the index and the value of a part.
typedef struct df_term {
  int input;
  bool is_indexed;
} df_term;

typedef struct df_derivative {
  df_object object;
  // It has the parameters of the function, captures included, and gives more results. NULL if no
  // more are needed.
  df_graph *forward;
  // It takes the saved values, then the upstream gradients, and gives the terms.
  df_graph *backward;
  // Where each saved value is among the inputs and then the results of the forward function.
  DF_VEC(int) saved;
  DF_VEC(df_term) terms;
} df_derivative;

// The key for a derivative: a df_want for each input of `node` from `first` on, then for each
// output whether it has an upstream gradient.
void df_derivative_key(df_backprop *bp, const df_node *node, int first, const df_value *upstream,
                       df_marks *key);

// The builder keeps the derivative, or else the error.
const df_derivative *df_derive(df_builder *b, df_graph *function, const df_marks *key);

// The function to run in place of `function`.
static inline df_graph *df_forward_of(const df_derivative *d, df_graph *function) {
  return d->forward ? d->forward : function;
}

// Adds the terms that are the outputs of `backward` to the inputs of `node` from `first` on.
void df_add_terms(df_backprop *bp, const df_node *node, int first, int count, const df_term *terms,
                  const df_node *backward);

#endif
