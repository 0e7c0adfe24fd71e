// Runs: the executor as a coroutine. A run keeps its own stack of frames on the heap, so
// calls, branches and loops never recurse in C. It runs until it has its results, needs a host
// callback, or has used up its budget, and then returns to whoever resumed it. Releasing a run
// at any point cancels it and frees all that it holds.
#ifndef DF_EXEC_RUN_H
#define DF_EXEC_RUN_H

#include "exec/tiering.h"
#include "graph/kernel.h"

enum { DF_MAX_CALL_DEPTH = 100000 };

// One activation of a program.
typedef struct df_frame {
  struct df_frame *caller;
  df_graph *graph;
  df_graph *traced;  // what `graph` was compiled from, or NULL
  df_program *program;
  char *arena;          // or NULL
  df_version *version;  // if it is interpreted: the version that its work counts towards
  int64_t work;
  const df_step *step;  // the one that is running, or is next
  bool waiting;         // its kernel has suspended
  void *placement;      // owned; see placement.h
  void *statuses;       // owned; see gpu/run/checks.h
  df_kernel kernel;
  df_tensor *slots[];  // the program's slots, then the kernel's inputs and outputs
} df_frame;

typedef struct df_run df_run;

// Sees each node of a run, in the functions that it calls too: `before` with the inputs
// in `k`, and `after` with the outputs. The latter may return DF_SUSPENDED to pause the run. A
// watcher is an object that starts with this.
typedef struct df_watcher {
  df_object object;
  df_status (*before)(struct df_watcher *self, const df_kernel *k);
  df_status (*after)(struct df_watcher *self, const df_node *node, const df_kernel *k);
} df_watcher;

struct df_run {
  df_object object;
  df_frame *top;  // NULL once it has ended
  int depth;
  df_tensors results;
  df_watcher *watcher;  // owned; may be set before the first resume of df_run_interpreted
  df_spec_vec specs;
  df_compilations compilations;  // since it was last resumed
  bool interprets;               // it uses no compiled code
  bool resumed;
  bool is_running;  // still set if an exception has unwound df_run_resume
  bool blocked;  // it has suspended to wait for tasks, so resuming it is of no use until they go on
};

extern const df_class df_run_class;

// A new run of `program` of `graph`. On success it has emptied `feeds`.
df_run *df_run_new(df_graph *graph, df_program *program, df_tensors *feeds);
// The same, for a run that will get a watcher, and so uses no compiled code.
df_run *df_run_interpreted(df_graph *graph, df_program *program, df_tensors *feeds);

// Gives DF_OK when `results` are ready, and DF_SUSPENDED when it waits for a host or has only
// paused. An error ends the run, with the chain of calls in its message. `budget` is in units of
// about one small op; zero is no limit.
df_status df_run_resume(df_run *run, int32_t budget);

// Ends a run where it is, and drops its tasks. It must not be resumed.
void df_run_cancel(df_run *run);

// The kernel that waits for its `host`, or NULL. Replace the arguments in its `transfer` with the
// callback's results before resuming.
static inline df_kernel *df_run_request(const df_run *run) {
  df_frame *top = run->top;
  return top && top->waiting && top->kernel.host ? &top->kernel : NULL;
}

// Adds the chain of calls that the run is in to the recorded error.
void df_run_locate_error(const df_run *run);

#endif
