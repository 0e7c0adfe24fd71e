#include "value/outcome.h"

void df_outcome_note(df_outcome *outcome, df_status status) {
  if (status == DF_OK || outcome->status != DF_OK) return;
  outcome->cause = df_error_cause;
  outcome->message = df_string_from(df_error_message());
  outcome->status = outcome->message ? status : DF_RESOURCE_EXHAUSTED;
}

df_status df_outcome_take(df_outcome *outcome, df_tensors *to) {
  df_status status = outcome->status;
  if (status == DF_OK) {
    status = df_tensors_move(to, &outcome->tensors);
  } else {
    df_error_set(status, "%s", outcome->message ? outcome->message->bytes : "out of memory");
    df_error_cause = outcome->cause;
  }
  df_outcome_free(outcome);
  return status;
}

void df_outcome_free(df_outcome *outcome) {
  df_tensors_free(&outcome->tensors);
  df_release(outcome->message);
  *outcome = (df_outcome){0};
}
