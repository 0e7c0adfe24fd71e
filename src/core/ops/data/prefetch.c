// Datasets that work ahead of whoever takes their elements, on workers if there are any.
#include "ops/data/common.h"

// The next living worker in turn, among the first `limit`, or among all if that is zero.
static int next_worker(int64_t *turn, int64_t limit) {
  int count = df_atomic_load(&df_worker_count);
  if (limit > 0 && limit < count) count = (int)limit;
  for (int tries = 0; tries < count; tries++) {
    int worker = 1 + (int)((*turn)++ % count);
    if (!df_atomic_load(&df_death_reasons[worker])) return worker;
  }
  return DF_HERE;
}

enum { FUNCTION, PARALLEL, POOL_SIZE };

static df_status start_call(df_iterator *it, df_tensors *scratch) {
  const df_attr *attrs = it->dataset->attrs;
  DF_TRY(df_queue_reserve(&it->tasks));
  DF_TRY(df_iterator_pull(it, 0, scratch));
  int device = attrs[PARALLEL].i > 1 ? next_worker(&it->count, attrs[POOL_SIZE].i) : DF_HERE;
  df_task *task = df_dataset_call(it, FUNCTION, scratch, device);
  if (!task) return df_error_code();
  df_queue_push(&it->tasks, task);
  return DF_OK;
}

// The end of the input, or an error from it, waits in `held` behind the calls in flight.
static df_status map_next(df_iterator *it, df_tensors *element) {
  int64_t most = it->dataset->attrs[PARALLEL].i;
  while ((it->tasks.count == 0 || it->tasks.count < most) && it->held.status == DF_OK) {
    df_status status = start_call(it, element);
    if (status == DF_SUSPENDED) break;
    df_outcome_note(&it->held, status);
  }
  if (it->tasks.count == 0) {
    return it->held.status == DF_OK ? DF_SUSPENDED : df_outcome_take(&it->held, element);
  }
  df_task *oldest = *df_queue_at(&it->tasks, 0);
  df_status status = df_task_finish(&oldest, element);
  if (!oldest) df_queue_pop(&it->tasks);
  return status;
}

DF_STAGE(map, .next = map_next)

const df_op df_op_map_dataset = {
    .name = "_MapDataset",
    .label = "map",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_CAPTURES),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("f", DF_ATTR_FUNCTION),
                      DF_ATTR("num_parallel_calls", DF_ATTR_INT, 1),
                      DF_ATTR("num_threads", DF_ATTR_INT, 0)),
    DF_DATASET_OP(map),
};

// The job that fills the buffer of a prefetch. Until it is done, only it uses the input.
typedef struct fetcher {
  df_job job;
  df_iterator *input;
  int64_t limit;
  df_mutex lock;  // for the buffer
  df_queue buffer;
  df_outcome last;  // why it stopped
} fetcher;

static void clear_fetcher(void *object) {
  fetcher *f = object;
  df_release(f->input);
  df_queue_free(&f->buffer);
  df_outcome_free(&f->last);
}

static const df_class fetcher_class = {.name = "prefetch", .clear = clear_fetcher};

static df_status fetch_one(fetcher *f) {
  df_lock(&f->lock);
  bool full = f->buffer.count >= f->limit;
  df_element *next = full ? NULL : df_element_for(&f->buffer);
  df_unlock(&f->lock);
  if (!next) return full ? DF_SUSPENDED : df_error_code();
  df_status status = df_iterator_next(f->input, &next->outcome.tensors);
  if (status == DF_SUSPENDED || status == DF_OUT_OF_RANGE) {
    df_release(next);
    return status;
  }
  df_outcome_note(&next->outcome, status);
  df_lock(&f->lock);
  df_queue_push(&f->buffer, next);
  df_unlock(&f->lock);
  df_notify_all();
  return DF_OK;
}

static bool fetch(df_job *job) {
  fetcher *f = (fetcher *)job;
  df_status status = fetch_one(f);
  if (status == DF_OK) status = df_yield();
  if (status != DF_SUSPENDED) df_outcome_note(&f->last, status);
  return status != DF_SUSPENDED;
}

static df_status start_fetching(df_iterator *it) {
  df_iterator *input = df_iterator_new(it->dataset->in[0]);
  fetcher *f = input ? df_object_new(fetcher, &fetcher_class) : NULL;
  if (!f) {
    df_release(input);
    return df_error_code();
  }
  f->job.step = fetch;
  f->input = input;
  f->limit = df_dataset_int(it, 1);
  it->job = &f->job;
  static _Thread_local int64_t turn;
  int device = next_worker(&turn, 0);
  df_job_post(it->job, device == DF_HERE ? df_thread : device);
  return DF_OK;
}

static df_status prefetch_next(df_iterator *it, df_tensors *element) {
  if (df_dataset_int(it, 1) < 1) return df_iterator_pull(it, 0, element);
  if (!it->job) DF_TRY(start_fetching(it));
  fetcher *f = (fetcher *)it->job;
  df_status status = df_job_status(it->job);
  df_lock(&f->lock);
  df_element *oldest = df_queue_pop(&f->buffer);
  df_unlock(&f->lock);
  if (oldest) {
    df_notify_all();
    return df_element_take(oldest, element);
  }
  // A fetcher that is lost keeps failing, so that its loss never passes for the end of the data.
  DF_TRY(status);
  it->ended = true;
  return df_outcome_take(&f->last, element);
}

// Takes the input back, to be closed like any other.
static df_status prefetch_close(df_iterator *it) {
  fetcher *f = (fetcher *)it->job;
  if (!f) return DF_OK;
  df_job_cancel(it->job);
  df_status status = df_job_status(it->job);
  if (status == DF_OK) it->inputs[0] = df_retain(f->input);
  return status == DF_SUSPENDED ? status : DF_OK;
}

DF_STAGE(prefetch, .next = prefetch_next, .close = prefetch_close)

const df_op df_op_prefetch_dataset = {
    .name = "_PrefetchDataset",
    .label = "prefetch",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_COUNT("buffer_size")),
    DF_DATASET_OP(prefetch),
};
