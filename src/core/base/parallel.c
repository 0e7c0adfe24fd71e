#include "base/parallel.h"

// A part must be worth waking a thread for. Long work gets several parts for each thread, so that
// one that is late or slow takes fewer.
enum { LEAST_NANOSECONDS = 25000, AMPLE_NANOSECONDS = 1000000, MOST_PARTS_EACH = 4 };

int df_parallel_width = 1;

// The parallel loop in progress, which only the owner starts. A thread claims a part by
// decrementing `unclaimed`, and may read the other fields only then.
static struct {
  int32_t unclaimed;
  int parts;
  df_part *body;
  void *context;
} loop;

static int32_t helping[DF_MAX_THREADS];
// A worker that has died in the middle of a part, until that is reported; else zero.
static int dead_helper;

int df_count_parts(int64_t nanoseconds) {
  int width = df_parallel_width;
  if (df_thread != 0 || width == 1 || nanoseconds / LEAST_NANOSECONDS < 2) return 1;
  if (nanoseconds / LEAST_NANOSECONDS < width) return (int)(nanoseconds / LEAST_NANOSECONDS);
  int64_t each = nanoseconds / AMPLE_NANOSECONDS / width;
  return width * (each < 1 ? 1 : each < MOST_PARTS_EACH ? (int)each : MOST_PARTS_EACH);
}

static void do_parts(void) {
  for (int32_t left; (left = df_atomic_load(&loop.unclaimed)) > 0;) {
    if (!df_compare_exchange(&loop.unclaimed, &left, left - 1)) continue;
    df_observe_growth();
    loop.body(loop.context, loop.parts - left, loop.parts);
  }
}

void df_parallel_help(void) {
  if (df_atomic_load(&loop.unclaimed) == 0) return;
  df_atomic_store(&helping[df_thread], 1);
  do_parts();
  df_atomic_store(&helping[df_thread], 0);
}

static void wait_for_helper(int thread) {
  for (int turns = 0; df_atomic_load(&helping[thread]); df_back_off(&helping[thread], 1, &turns)) {
    if (!df_atomic_load(&df_death_reasons[thread])) continue;
    dead_helper = thread;
    helping[thread] = 0;
  }
}

void df_parallel_join(void) {
  df_atomic_store(&loop.unclaimed, 0);
  for (int thread = 1; thread < DF_MAX_THREADS; thread++) wait_for_helper(thread);
}

void df_parallel_share(int parts, df_part *body, void *context) {
  loop.parts = parts;
  loop.body = body;
  loop.context = context;
  df_atomic_store(&loop.unclaimed, parts);
  df_notify_all();
  do_parts();
  df_parallel_join();
}

df_status df_parallel_check(void) {
  if (!dead_helper || df_thread != 0) return DF_OK;
  int thread = dead_helper;
  dead_helper = 0;
  return df_fail(DF_DATA_LOSS, "the worker cpu:%d died in the middle of a kernel: %s", thread,
                 df_death_reasons[thread]);
}
