// Exports for the owner thread's share of the work of tasks: its jobs, and all host callbacks.
#include "abi/abi.h"
#include "exec/task.h"
#include "ops/distribute/replicas.h"

int32_t *DF_EXPORT(epoch)(void) { return &df_epoch; }
void DF_EXPORT(sleep)(int32_t seen, int32_t microseconds) { df_wait_for_event(seen, microseconds); }
bool DF_EXPORT(workersAreIdle)(int32_t seen) { return df_workers_are_idle(seen); }
bool DF_EXPORT(isBlocked)(const df_run *run) { return run->blocked; }
bool DF_EXPORT(awaitsTurn)(const df_run *run) {
  return run->top && df_awaits_turn(&run->top->kernel);
}
void DF_EXPORT(cancel)(df_run *run) { df_run_cancel(run); }

bool DF_EXPORT(work)(void) {
  df_release_deferred();
  return df_jobs_work();
}

int DF_EXPORT(requestCount)(void) { return df_request_count(); }
const df_host_key *DF_EXPORT(requestHost)(int index) { return df_request_host(index); }
df_task *DF_EXPORT(takeRequest)(int index) { return df_request_take(index); }
df_status DF_EXPORT(marshalRequest)(df_task *task) {
  return df_marshal_all(&task->outcome.tensors);
}

// Answers with the marshalled tensors.
void DF_EXPORT(answer)(df_task *task) {
  df_outcome *outcome = &task->outcome;
  df_outcome_note(outcome, df_tensors_move(&outcome->tensors, &df_marshalled.tensors));
  df_request_answer(task);
}

// Answers with an error. `cause` is JavaScript's number for what the callback threw, or zero.
void DF_EXPORT(refuse)(df_task *task, df_status code, uint32_t cause, const df_string *message) {
  df_error_set(code, "%s", df_string_bytes(message));
  df_error_cause = cause;
  df_outcome_note(&task->outcome, code);
  df_request_answer(task);
}

uint32_t DF_EXPORT(errorCause)(void) { return df_error_cause; }
