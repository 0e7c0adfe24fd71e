#include "exec/task.h"

#include "base/parallel.h"
#include "base/queue.h"

// A task that begins at once does so on the C stack of the one that starts it.
enum { BUDGET = 4096, MOST_NESTED = 16 };

_Thread_local void *df_replica;

static _Thread_local int nested;
static df_mutex requests_lock;
static df_queue requests;

static void clear_task(void *object) {
  df_task *task = object;
  df_release(task->run);
  df_release(task->replica);
  df_outcome_free(&task->outcome);
}

static const df_class task_class = {.name = "task", .clear = clear_task};

static df_status send_request(df_task *task, df_kernel *k) {
  DF_TRY(df_tensors_move(&task->outcome.tensors, &k->transfer));
  task->host = k->host->key;
  task->answered = false;
  df_lock(&requests_lock);
  df_status status = df_queue_reserve(&requests);
  if (status == DF_OK) df_queue_push(&requests, df_retain(task));
  df_unlock(&requests_lock);
  df_notify_all();
  return status == DF_OK ? DF_SUSPENDED : status;
}

static df_status receive_answer(df_task *task) {
  if (!df_atomic_load(&task->answered)) return DF_SUSPENDED;
  df_observe_growth();
  task->host.id = 0;
  df_status status = df_outcome_take(&task->outcome, &df_run_request(task->run)->transfer);
  if (status != DF_OK) df_run_locate_error(task->run);
  return status;
}

static df_status advance(df_task *task) {
  df_run *run = task->run;
  if (task->host.id) DF_TRY(receive_answer(task));
  df_status status = df_run_resume(run, BUDGET);
  DF_TRY(df_parallel_check());
  if (status == DF_OK) return df_tensors_move(&task->outcome.tensors, &run->results);
  if (status != DF_SUSPENDED || run->blocked) return status;
  df_kernel *request = df_run_request(run);
  return request ? send_request(task, request) : df_yield();
}

static bool step(df_job *job) {
  df_task *task = (df_task *)job;
  void *outer = df_replica;
  df_replica = task->replica;
  df_status status = advance(task);
  df_replica = outer;
  if (status == DF_SUSPENDED) return false;
  df_outcome_note(&task->outcome, status);
  df_release(task->run);
  task->run = NULL;
  return true;
}

df_task *df_task_of(df_run *run, int device) {
  df_task *task = run ? df_object_new(df_task, &task_class) : NULL;
  if (!task) {
    df_release(run);
    return NULL;
  }
  task->job.step = step;
  task->run = run;
  task->replica = df_retain(df_replica);
  if (device == DF_HERE && nested < MOST_NESTED) {
    nested++;
    task->job.done = step(&task->job);
    nested--;
  }
  if (!task->job.done) df_job_post(&task->job, device == DF_HERE ? df_thread : device);
  return task;
}

df_task *df_task_start(df_graph *function, df_tensors *arguments, int device) {
  return df_task_of(df_run_new(function, df_program_of_function(function), arguments), device);
}

df_status df_task_finish(df_task **task, df_tensors *results) {
  df_status status = df_job_status(&(*task)->job);
  if (status == DF_SUSPENDED) return status;
  if (status == DF_OK) status = df_outcome_take(&(*task)->outcome, results);
  df_release(*task);
  *task = NULL;
  return status;
}

void df_tasks_recover(void) {
  nested = 0;
  df_replica = NULL;
}

int df_request_count(void) { return df_atomic_load(&requests.count); }

df_task *df_request_take(int index) {
  df_lock(&requests_lock);
  df_task *task = *df_queue_at(&requests, index);
  for (; index > 0; index--) *df_queue_at(&requests, index) = *df_queue_at(&requests, index - 1);
  df_queue_pop(&requests);
  if (requests.count == 0) df_queue_free(&requests);
  df_unlock(&requests_lock);
  return task;
}

const df_host_key *df_request_host(int index) {
  for (;;) {
    df_lock(&requests_lock);
    const df_task *task = index < requests.count ? *df_queue_at(&requests, index) : NULL;
    df_unlock(&requests_lock);
    if (!task) return NULL;
    if (!df_atomic_load(&task->job.cancelled) && !df_atomic_load(&task->job.done))
      return &task->host;
    df_release(df_request_take(index));
  }
}

void df_request_answer(df_task *task) {
  df_atomic_store(&task->answered, true);
  df_release(task);
  df_notify_all();
}
