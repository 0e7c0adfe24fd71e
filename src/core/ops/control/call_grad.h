// Calls on an eager tape. Such a call runs before it is known which of its results will have a
// gradient, and must not run twice. So it runs as the forward function of the derivative for all of
// them. A df_taped_call owns its key and a reference to that derivative.
#ifndef DF_OPS_CONTROL_CALL_GRAD_H
#define DF_OPS_CONTROL_CALL_GRAD_H

#include "grad/derivative.h"

typedef struct df_taped_call {
  df_object object;
  df_marks key;
  const df_derivative *d;
} df_taped_call;

// Borrowed from `function`; NULL on failure. `wants` has a df_want for each of its inputs.
const df_taped_call *df_tape_call(df_graph *function, const df_marks *wants);

#endif
