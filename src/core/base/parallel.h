// Splitting one kernel across the threads. How it is split depends only on its cost and on the
// size of the pool, never on timing, so results repeat from run to run.
#ifndef DF_BASE_PARALLEL_H
#define DF_BASE_PARALLEL_H

#include "base/status.h"
#include "base/threads.h"

// How many threads can run at once, the owner included.
extern int df_parallel_width;

// The slow path of df_parallel_parts.
int df_count_parts(int64_t nanoseconds);

// How many parts to make of work that takes one core about this long. It is 1 for small work,
// without workers, and on a worker.
static inline int df_parallel_parts(int64_t nanoseconds) {
  return df_threaded ? df_count_parts(nanoseconds) : 1;
}

// Does one part. It runs on any thread, and writes nothing that another part touches.
typedef void df_part(void *context, int part, int parts);

// The slow path of df_parallel_for.
void df_parallel_share(int parts, df_part *body, void *context);

// Returns when every part is done. `parts` is at most what df_parallel_parts gave.
static inline void df_parallel_for(int parts, df_part *body, void *context) {
  if (parts > 1) {
    df_parallel_share(parts, body, context);
  } else {
    body(context, 0, 1);
  }
}

// Where part `part` of `total` items starts: at a multiple of `step`, or for `parts`, at `total`.
static inline int df_part_start(int total, int step, int part, int parts) {
  int64_t start = ((int64_t)total + step - 1) / step * part / parts * step;
  return start < total ? (int)start : total;
}

// For the owner: lets no more parts be claimed, and waits for those that workers have begun.
void df_parallel_join(void);

// For a worker: claims and does parts of the loop in progress, if there is one.
void df_parallel_help(void);

// Fails, once, if a worker has died in a part and so left the output of a kernel incomplete.
df_status df_parallel_check(void);

#endif
