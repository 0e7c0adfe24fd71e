// Launches: the calls of a replicated step. A launch is a job, so it goes on whether or not the run
// that started it is resumed, and any caller can wait for it.
//
// Launches of one step that may write a variable, and have one in common, take turns in the order
// in which they began. So each starts from what the last left.
#ifndef DF_OPS_DISTRIBUTE_LAUNCH_H
#define DF_OPS_DISTRIBUTE_LAUNCH_H

#include "ops/distribute/mirror.h"
#include "ops/distribute/replicas.h"

typedef struct df_launch {
  df_job job;
  int64_t step;  // the same for all the traces of one replicated function
  df_graph *function;
  df_tensor *devices;
  df_tensors inputs;  // the arguments of each replica in turn, and then the captures, once
  df_team *team;
  DF_VEC(df_mirror) mirrors;
  bool takes_turns;
  bool is_queued;
  struct df_launch *older;  // in the queue
  bool has_started;
  df_task *tasks[DF_MAX_THREADS];
  // Once the job is done: an error, or else the results of each replica.
  df_outcome outcome;
  df_tensors results[DF_MAX_THREADS];
} df_launch;

// Posts a launch on this thread. Whoever gets it must df_job_drop it.
df_launch *df_launch_start(int64_t step, df_graph *function, df_tensor *devices,
                           df_tensor *const *inputs, int input_count);

#endif
