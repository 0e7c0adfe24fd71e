// Forward-mode differentiation: from a function, one that also carries a tangent beside each value
// that varies. Nothing is saved for later, so a loop takes no more memory with its steps.
//
// The tangent of a variable's handle is that of its content, and that of a list is a list like it.
#ifndef DF_JVP_JVP_H
#define DF_JVP_JVP_H

#include "grad/memo.h"

// A key has a byte for each parameter and capture, which is true if it has a tangent, and then one
// of these for each result.
typedef enum df_tangent_want {
  DF_TANGENT_IF_ANY,
  DF_TANGENT_ALWAYS,  // zeros if it does not vary
  DF_TANGENT_NEVER,
} df_tangent_want;

// The tangent of one value. It is zero if neither field is set.
typedef struct df_tangent {
  df_value value;
  // The message of an error, if the value varies through an op that has no derivative. That is
  // raised only if the tangent is asked for in the end.
  df_string *refusal;
} df_tangent;

typedef struct df_pushforward {
  df_object object;
  // It takes the parameters and captures, and then their tangents. It gives the results, and then
  // the tangents of those whose `value` is set.
  df_graph *function;
  DF_VEC(df_tangent) results;  // it owns the refusals
  // For each parameter and capture: whether it is a variable that is left with a value that varies.
  df_marks overwritten;
} df_pushforward;

// Borrowed from `function`, which caches it; see grad/memo.h. NULL on failure, which is
// DF_UNIMPLEMENTED if the function is recursive.
const df_pushforward *df_push_forward(df_graph *function, const df_marks *key);

#endif
