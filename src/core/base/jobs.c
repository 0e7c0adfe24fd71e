#include "base/jobs.h"

#include "base/parallel.h"

typedef struct job_queue {
  df_job *first, *last;
  int count;
  df_job *current;
  bool serving;
  int32_t idle_at;  // the last epoch at which it found nothing to do
} job_queue;

int df_device_count = 1;
int df_worker_count;

static df_mutex lock;
static job_queue queues[DF_MAX_THREADS];
static _Thread_local bool yielded;

df_status df_check_device(int device) {
  if (device >= 0 && device < df_device_count) return DF_OK;
  df_error_set(DF_NOT_FOUND, "there is no device cpu:%d; the devices are cpu:0", device);
  for (int i = 1; i < df_device_count; i++) df_error_append(", cpu:%d", i);
  if (df_device_count == 1) df_error_append(" alone, until startWorkers is called");
  return DF_NOT_FOUND;
}

static void push(job_queue *q, df_job *job) {
  job->next = NULL;
  *(q->count++ ? &q->last->next : &q->first) = job;
  q->last = job;
}

static df_job *pop(job_queue *q) {
  df_lock(&lock);
  df_job *job = q->current = q->first;
  if (job) {
    q->first = job->next;
    q->count--;
  }
  df_unlock(&lock);
  return job;
}

static void finish(df_job *job) {
  df_atomic_store(&job->done, true);
  df_release(job);
  df_notify_all();
}

static void lose(df_job *job, int thread) {
  job->is_lost = true;
  job->lost_on = thread;
  finish(job);
}

// A job that was cut off in a step may be in any state, so it is never freed.
static void lose_current(int thread) {
  df_job *job = queues[thread].current;
  queues[thread].current = NULL;
  if (job) lose(df_retain(job), thread);
}

void df_job_post(df_job *job, int device) {
  df_retain(job);
  df_lock(&lock);
  int thread = device <= df_atomic_load(&df_worker_count) ? device : 0;
  push(&queues[thread], job);
  df_unlock(&lock);
  df_notify_all();
}

df_status df_job_status(const df_job *job) {
  if (!df_atomic_load(&job->done)) return DF_SUSPENDED;
  df_observe_growth();
  if (!job->is_lost) return DF_OK;
  if (job->lost_on == 0) return df_fail_interrupted();
  const char *reason = df_death_reasons[job->lost_on];
  return df_fail(DF_DATA_LOSS, "the worker cpu:%d has died: %s", job->lost_on,
                 reason ? reason : "its pool has since stopped");
}

void df_job_cancel(df_job *job) {
  if (!job || df_atomic_load(&job->done) || df_atomic_load(&job->cancelled)) return;
  df_atomic_store(&job->cancelled, true);
  df_notify_all();
}

void df_job_drop(df_job *job) {
  df_job_cancel(job);
  df_release(job);
}

df_status df_yield(void) {
  yielded = true;
  return DF_SUSPENDED;
}

void df_jobs_reap(void) {
  for (int thread = 1; thread < DF_MAX_THREADS; thread++) {
    if (!df_atomic_load(&df_death_reasons[thread])) continue;
    job_queue *q = &queues[thread];
    df_observe_growth();
    lose_current(thread);
    for (df_job *job; (job = pop(q)); lose(job, thread)) q->current = NULL;
    df_atomic_store(&q->serving, false);
  }
}

bool df_jobs_work(void) {
  if (df_threaded && df_thread == 0) df_jobs_reap();
  job_queue *q = &queues[df_thread];
  for (int left = df_atomic_load(&q->count); left > 0; left--) {
    df_parallel_help();
    df_job *job = pop(q);
    bool done = df_atomic_load(&job->cancelled) || job->step(job);
    df_lock(&lock);
    q->current = NULL;
    if (!done) push(q, job);
    df_unlock(&lock);
    if (done) finish(job);
  }
  bool busy = yielded;
  yielded = false;
  return busy;
}

bool df_workers_are_idle(int32_t seen) {
  for (int thread = 1; thread < DF_MAX_THREADS; thread++) {
    const job_queue *q = &queues[thread];
    bool is_alive = thread <= df_worker_count && !df_atomic_load(&df_death_reasons[thread]);
    bool present = is_alive || df_atomic_load(&q->serving) || df_atomic_load(&q->count) > 0;
    if (present && df_atomic_load(&q->idle_at) != seen) return false;
  }
  return df_atomic_load(&df_epoch) == seen;
}

void df_jobs_recover(void) { lose_current(0); }

void df_worker_serve(void (*between_jobs)(void)) {
  job_queue *q = &queues[df_thread];
  df_atomic_store(&q->serving, true);
  for (;;) {
    int32_t seen = df_atomic_load(&df_epoch);
    if (df_thread > df_atomic_load(&df_worker_count)) break;
    between_jobs();
    df_parallel_help();
    if (df_jobs_work()) continue;
    df_atomic_store(&q->idle_at, seen);
    // If it has a core to itself, it spins through the small ops between two large kernels.
    if (df_worker_count < df_parallel_width) df_spin_for_event(seen);
    df_wait_for_event(seen, -1);
  }
  for (df_job *job; (job = pop(q)); df_release(job)) df_job_post(job, 0);
  df_atomic_store(&q->serving, false);
}

void df_worker_mark_dead(int thread, const char *reason) {
  df_atomic_store(&df_death_reasons[thread], reason);
  df_notify_all();
}
