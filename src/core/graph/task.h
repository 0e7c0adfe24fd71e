// Tasks: calls that go on beside the run that starts them, on any device. The executor
// implements them. A kernel that waits for one returns DF_SUSPENDED with neither a callee nor a
// host, and is entered again whenever something may have changed. A task is counted, and its
// starter holds a reference until it finishes or drops it.
#ifndef DF_GRAPH_TASK_H
#define DF_GRAPH_TASK_H

#include "base/jobs.h"
#include "graph/graph.h"
#include "value/host.h"
#include "value/outcome.h"

typedef struct df_task {
  df_job job;
  struct df_run *run;
  // Its results; and before that, the arguments for a host callback and then the answer.
  df_outcome outcome;
  df_host_key host;  // of the callback that it waits for; otherwise its id is zero
  bool answered;
  void *replica;  // owned
} df_task;

// As a device: the thread that starts the task.
enum { DF_HERE = -1 };

// The replica of the running task, borrowed, or NULL. The tasks that it starts belong to it too.
extern _Thread_local void *df_replica;

// Calls `function` on `arguments`, which it empties. On this thread, the call begins at once.
// Whoever does not finish the task must df_job_drop it.
df_task *df_task_start(df_graph *function, df_tensors *arguments, int device);

// DF_SUSPENDED while the task runs. Otherwise it gives the task's error or moves its results to the
// end of `results`, and releases it, leaving NULL.
df_status df_task_finish(df_task **task, df_tensors *results);

#endif
