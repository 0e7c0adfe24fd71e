// Jobs: work that goes on beside a run, on one thread. A job never waits. It does what it can and
// returns, and is tried again after the next df_notify_all, so any number of them share a thread
// without deadlock. Workers do their jobs as they come; the owner does when JavaScript calls
// df_jobs_work.
#ifndef DF_BASE_JOBS_H
#define DF_BASE_JOBS_H

#include "base/object.h"
#include "base/status.h"

// A job is an object that starts with this.
typedef struct df_job {
  df_object object;
  // Gives true when there is nothing left to do.
  bool (*step)(struct df_job *job);
  struct df_job *next;
  bool cancelled;  // it will be marked done without another step
  bool done;
  bool is_lost;  // its thread died, or was interrupted, before it was done
  int lost_on;   // that thread
} df_job;

// The devices are cpu:0 to cpu:(count - 1). Device n is thread n, unless there are no workers: then
// the owner stands in for all.
extern int df_device_count;
extern int df_worker_count;

// Fails, naming those that exist, if `device` does not.
df_status df_check_device(int device);

// Queues a job, which it retains, for a device.
void df_job_post(df_job *job, int device);
// DF_SUSPENDED until the job is done, and an error if it was lost.
df_status df_job_status(const df_job *job);
// Both accept NULL. To drop is to cancel and release.
void df_job_cancel(df_job *job);
void df_job_drop(df_job *job);

// Notes that the caller suspends although it could go on, so it needs no event to be tried again.
// Returns DF_SUSPENDED.
df_status df_yield(void);
// Steps each of this thread's jobs once. True if anything on this thread has yielded since it was
// last called.
bool df_jobs_work(void);
// Whether every worker has nothing to do until the epoch is no longer `seen`.
bool df_workers_are_idle(int32_t seen);

// For the owner, after it was interrupted: loses the job that it was in the middle of.
void df_jobs_recover(void);

// A worker's main loop. It returns once df_worker_count is below its number, leaving its jobs to
// the owner. It calls `between_jobs` after each event, while no job is in the middle of a step.
void df_worker_serve(void (*between_jobs)(void));
// Records that a worker has died. `reason` lasts until the pool has stopped. From then on any
// thread may take a lock from it, so it must touch nothing that a lock guards, the heap included.
void df_worker_mark_dead(int thread, const char *reason);
// For the owner: loses the jobs of the workers that have died. df_jobs_work starts with this.
void df_jobs_reap(void);

#endif
