// Outcomes: tensors or an error, kept for later or for another thread. A zeroed one is empty.
// It owns its tensors and its message.
#ifndef DF_VALUE_OUTCOME_H
#define DF_VALUE_OUTCOME_H

#include "value/tensor.h"

typedef struct df_outcome {
  df_tensors tensors;
  df_status status;
  uint32_t cause;
  df_string *message;
} df_outcome;

// Keeps the recorded error, unless `status` is DF_OK or the outcome has an error already.
void df_outcome_note(df_outcome *outcome, df_status status);
// Records its error again, or else moves its tensors to the end of `to`. It is then empty.
df_status df_outcome_take(df_outcome *outcome, df_tensors *to);
void df_outcome_free(df_outcome *outcome);

#endif
