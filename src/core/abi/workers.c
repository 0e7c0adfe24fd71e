// Exports for the life of a pool of workers. `serve` runs on a worker, and `markDead` may.
#include "abi/abi.h"
#include "base/jobs.h"
#include "base/parallel.h"
#include "compile/wasm/module.h"
#include "compile/wasm/relaxed.h"

// Memory for a worker's stack and thread-locals, which JavaScript lays out.
void *DF_EXPORT(allocate)(uint32_t bytes) { return df_alloc_zeroed(bytes); }
void DF_EXPORT(free)(void *block) { df_free(block); }

void DF_EXPORT(shareMemory)(void) { df_memory_is_shared = true; }
void DF_EXPORT(allowSleep)(void) { df_may_sleep = true; }

// Call before starting any worker, and again with false when all have stopped.
void DF_EXPORT(setThreaded)(bool threaded) {
  df_jobs_reap();
  df_release_deferred();
  df_threaded = threaded;
  for (int thread = 0; thread < DF_MAX_THREADS; thread++) df_death_reasons[thread] = NULL;
}

// A worker whose number is above `workers` stops.
void DF_EXPORT(setDevices)(int devices, int workers, int cores) {
  df_device_count = devices;
  df_parallel_width = workers + 1 < cores ? workers + 1 : cores;
  df_atomic_store(&df_worker_count, workers);
  df_notify_all();
}

df_status DF_EXPORT(checkDevice)(int device) { return df_check_device(device); }

static void reset_table(void) {
  df_table_reset();
  df_instantiate_multiply_add();
}

static void drop_freed_code(void) {
  if (df_table_is_stale()) reset_table();
}

void DF_EXPORT(serve)(int thread) {
  df_thread = thread;
  df_may_sleep = true;
  df_observe_growth();
  reset_table();
  df_worker_serve(drop_freed_code);
}

void DF_EXPORT(markDead)(int thread, const char *reason) { df_worker_mark_dead(thread, reason); }
