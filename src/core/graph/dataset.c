#include "graph/dataset.h"

#include "value/random_state.h"

// Iterators call those of their inputs on the C stack. They yield after a number of elements.
enum { MOST_STAGES = 256, ELEMENTS_PER_TURN = 128 };

static void clear_dataset(void *object) {
  df_dataset *dataset = object;
  df_attrs_release(dataset->op->attrs, dataset->attrs);
  for (int i = 0; i < dataset->input_count; i++) df_release(dataset->in[i]);
}

static const df_class dataset_class = {.name = "dataset", .clear = clear_dataset};

// The number of captures that the functions from attribute `first` on take.
static int captures_from(const df_op *op, const df_attr *attrs, int first) {
  int count = 0;
  for (int i = first; i < df_attrs_count(op->attrs); i++) {
    if (op->attrs[i].kind == DF_ATTR_FUNCTION) count += attrs[i].function->captures.count;
  }
  return count;
}

static df_status check_inputs(const df_infer *c) {
  int captures = captures_from(c->op, c->attrs, 0);
  for (int i = 0; i < c->input_count; i++) {
    const df_arg *arg = df_arg_at(c->op->inputs, c->input_count, i);
    if (arg->mixed) captures--;
    if (!arg->mixed && !(arg->dtypes & DF_HANDLES) && df_in(c, i)->rank > 0) {
      return df_invalid("%s must be a scalar, got %s", arg->name, df_spec_text(df_in(c, i)));
    }
  }
  return captures > 0 ? df_invalid("%d captures are missing", captures) : DF_OK;
}

df_status df_dataset_infer(df_infer *c) {
  DF_TRY(check_inputs(c));
  df_spec handle = df_spec_of_rank(DF_VARIANT, DF_UNKNOWN);
  return df_out(c, &handle);
}

// Each pass draws random numbers from a stream of its own, so they repeat wherever it runs.
static df_status keep_inputs(df_dataset *dataset, const df_kernel *k) {
  for (int i = 0; i < k->input_count; i++) {
    const df_tensor *t = dataset->in[i] = df_fork_if_random(k->in[i]);
    if (!t) return df_error_code();
    const df_dataset *input = t->spec.dtype == DF_VARIANT ? *(void **)t->data : NULL;
    if (df_is(input, &dataset_class) && input->depth >= dataset->depth) {
      dataset->depth = input->depth + 1;
    }
  }
  if (dataset->depth < MOST_STAGES) return DF_OK;
  return df_fail(DF_RESOURCE_EXHAUSTED, "a pipeline can have at most %d stages", MOST_STAGES);
}

df_status df_dataset_make(df_kernel *k, const df_stage *stage) {
  df_infer inputs = df_kernel_inputs(k);
  DF_TRY(check_inputs(&inputs));
  size_t bytes = sizeof(df_dataset) + (size_t)k->input_count * sizeof(df_tensor *);
  df_dataset *dataset = df_object_alloc(&dataset_class, bytes, bytes);
  if (!dataset) return df_error_code();
  dataset->stage = stage;
  dataset->op = k->op;
  dataset->input_count = k->input_count;
  for (int i = 0; i < df_attrs_count(k->op->attrs); i++) dataset->attrs[i] = k->attrs[i];
  df_attrs_retain(k->op->attrs, dataset->attrs);
  DF_TRY(df_kernel_give(k, 0, df_handle_taking(DF_VARIANT, dataset)));
  return keep_inputs(dataset, k);
}

df_task *df_dataset_call(const df_iterator *it, int index, df_tensors *arguments, int device) {
  const df_dataset *dataset = it->dataset;
  df_graph *function = dataset->attrs[index].function;
  df_tensor *const *captures =
      dataset->in + dataset->input_count - captures_from(dataset->op, dataset->attrs, index);
  df_status status = DF_OK;
  for (int i = 0; i < function->captures.count && status == DF_OK; i++) {
    status = df_tensors_take(arguments, df_fork_if_random(captures[i]));
  }
  df_task *task = status == DF_OK ? df_task_start(function, arguments, device) : NULL;
  df_tensors_clear(arguments);
  return task;
}

static void empty_iterator(df_iterator *it) {
  while (it->tasks.count > 0) df_job_drop(df_queue_pop(&it->tasks));
  df_queue_free(&it->tasks);
  df_queue_free(&it->queue);
  df_outcome_free(&it->held);
  df_job_drop(it->job);
  df_release(it->state);
  it->state = it->job = NULL;
}

static void clear_iterator(void *object) {
  df_iterator *it = object;
  empty_iterator(it);
  for (int i = 0; i < it->dataset->input_count; i++) df_release(it->inputs[i]);
  df_release(it->dataset);
}

static const df_class iterator_class = {.name = "pass", .clear = clear_iterator};

df_iterator *df_iterator_new(const df_tensor *handle) {
  df_dataset *dataset = df_tensor_object(handle, &dataset_class);
  if (!dataset) return NULL;
  size_t bytes = sizeof(df_iterator) + (size_t)dataset->input_count * sizeof(df_iterator *);
  df_iterator *it = df_object_alloc(&iterator_class, bytes, bytes);
  if (it) it->dataset = df_retain(dataset);
  return it;
}

df_status df_end_of_data(void) { return df_fail(DF_OUT_OF_RANGE, "there are no more elements"); }

df_status df_iterator_next(df_iterator *it, df_tensors *element) {
  static _Thread_local int given;
  if (given >= ELEMENTS_PER_TURN) {
    given = 0;
    return df_yield();
  }
  if (!it->ended) {
    df_status status = it->dataset->stage->next(it, element);
    if (status != DF_SUSPENDED) given++;
    if (status != DF_OK) df_tensors_clear(element);
    if (status != DF_OUT_OF_RANGE) return status;
  }
  DF_TRY(df_iterator_close(it));
  return df_end_of_data();
}

df_status df_iterator_pull(df_iterator *it, int index, df_tensors *element) {
  if (!it->inputs[index]) it->inputs[index] = df_iterator_new(it->dataset->in[index]);
  return it->inputs[index] ? df_iterator_next(it->inputs[index], element) : df_error_code();
}

df_status df_iterator_close(df_iterator *it) {
  it->ended = true;
  if (it->dataset->stage->close) DF_TRY(it->dataset->stage->close(it));
  empty_iterator(it);
  for (int i = 0; i < it->dataset->input_count; i++) {
    if (it->inputs[i]) DF_TRY(df_iterator_close(it->inputs[i]));
    df_release(it->inputs[i]);
    it->inputs[i] = NULL;
  }
  return DF_OK;
}

static void clear_element(void *object) { df_outcome_free(&((df_element *)object)->outcome); }

static const df_class element_class = {.name = "element", .clear = clear_element};

df_element *df_element_for(df_queue *queue) {
  return df_queue_reserve(queue) == DF_OK ? df_object_new(df_element, &element_class) : NULL;
}

df_status df_element_take(df_element *element, df_tensors *to) {
  df_status status = df_outcome_take(&element->outcome, to);
  df_release(element);
  return status;
}
