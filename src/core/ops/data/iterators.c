// Ops that take the elements of a dataset.
#include "ops/data/common.h"

df_status df_pipeline_enter(df_pipeline *pipeline) {
  if (df_was_interrupted(&pipeline->lock)) return df_fail_interrupted();
  if (df_try_lock(&pipeline->lock)) return DF_OK;
  if (!df_holds(&pipeline->lock)) return df_yield();
  return df_fail(DF_FAILED_PRECONDITION, "an iterator cannot be used by its own pipeline");
}

df_status df_pipeline_close(df_pipeline *pipeline) {
  if (df_was_interrupted(&pipeline->lock)) return DF_OK;
  DF_TRY(df_pipeline_enter(pipeline));
  df_status status = pipeline->iterator ? df_iterator_close(pipeline->iterator) : DF_OK;
  if (status == DF_OK) {
    df_release(pipeline->iterator);
    pipeline->iterator = NULL;
  }
  df_unlock(&pipeline->lock);
  return status;
}

// Errors are dropped, since the iterator has no user left.
static bool wind_up(df_job *job) {
  df_status status = df_pipeline_close((df_pipeline *)job);
  if (status != DF_OK && status != DF_SUSPENDED) df_yield();
  return status == DF_OK;
}

static bool abandon_pipeline(void *object) {
  df_pipeline *pipeline = object;
  if (!pipeline->closes_itself || !pipeline->iterator) return false;
  pipeline->closes_itself = false;
  df_job_post(&pipeline->job, 0);
  return true;
}

static void clear_pipeline(void *object) {
  df_pipeline *pipeline = object;
  if (!df_was_interrupted(&pipeline->lock)) df_release(pipeline->iterator);
}

static const df_class pipeline_class = {
    .name = "iterator", .clear = clear_pipeline, .abandon = abandon_pipeline};

df_pipeline *df_pipeline_new(const df_tensor *dataset, bool closes_itself) {
  df_pipeline *pipeline = df_object_new(df_pipeline, &pipeline_class);
  if (!pipeline) return NULL;
  pipeline->job.step = wind_up;
  pipeline->closes_itself = closes_itself;
  pipeline->iterator = df_iterator_new(dataset);
  if (pipeline->iterator) return pipeline;
  df_release(pipeline);
  return NULL;
}

df_status df_infer_resource(df_infer *c) {
  df_spec handle = df_spec_of_rank(DF_RESOURCE, DF_UNKNOWN);
  return df_out(c, &handle);
}

static df_status iterator_kernel(df_kernel *k) {
  df_pipeline *pipeline = df_pipeline_new(k->in[0], k->attrs[0].i);
  return df_kernel_give(k, 0, df_handle_taking(DF_RESOURCE, pipeline));
}

const df_op df_op_make_iterator = {
    .name = "_MakeIterator",
    .label = "iterator",
    .kind = DF_OP_DATASET,
    .inputs = DF_ARGS(DF_INPUT_DATASET),
    .outputs = DF_ARGS(DF_ARG_FIXED("iterator", DF_RESOURCE)),
    .attrs = DF_ATTRS(DF_ATTR("closes_itself", DF_ATTR_BOOL, true)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_OWN,
    .infer = df_infer_resource,
    .kernel = iterator_kernel,
};

// Leaves the next element of the iterator that is input 0 in `element`.
static df_status get_next(df_kernel *k, df_tensors *element) {
  df_pipeline *pipeline = df_tensor_object(k->in[0], &pipeline_class);
  if (!pipeline) return df_error_code();
  DF_TRY(df_pipeline_enter(pipeline));
  df_iterator *it = pipeline->iterator;
  df_status status = it ? df_iterator_next(it, element) : df_end_of_data();
  if (status == DF_OUT_OF_RANGE) {
    df_release(it);
    pipeline->iterator = NULL;
  }
  df_unlock(&pipeline->lock);
  return status;
}

static df_status next_infer(df_infer *c) {
  const df_specs *specs = c->attrs[0].specs;
  for (int i = 0; specs && i < specs->count; i++) DF_TRY(df_out(c, &specs->items[i]));
  return DF_OK;
}

static df_status next_kernel(df_kernel *k) {
  DF_TRY(get_next(k, &k->transfer));
  return df_kernel_receive(k);
}

const df_op df_op_iterator_get_next = {
    .name = "_IteratorGetNext",
    .label = "next",
    .kind = DF_OP_DATASET,
    .inputs = DF_ARGS(DF_ARG_FIXED("iterator", DF_RESOURCE)),
    .outputs = DF_ARGS(DF_ARG_MIXED("components", "output_types", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("output_shapes", DF_ATTR_SPECS, 0)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_AWAITED,
    .infer = next_infer,
    .kernel = next_kernel,
};

static df_status delete_infer(df_infer *c) { return (void)c, DF_OK; }

static df_status delete_kernel(df_kernel *k) {
  df_pipeline *pipeline = df_tensor_object(k->in[0], &pipeline_class);
  if (!pipeline) return df_error_code();
  pipeline->closes_itself = true;
  return df_pipeline_close(pipeline);
}

const df_op df_op_delete_iterator = {
    .name = "_DeleteIterator",
    .label = "dispose",
    .kind = DF_OP_DATASET,
    .inputs = DF_ARGS(DF_ARG_FIXED("handle", DF_RESOURCE)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_AWAITED,
    .infer = delete_infer,
    .kernel = delete_kernel,
};

// The function takes the state, an element and its captures; the inputs are an iterator, the first
// state and those captures.
static df_status reduce_infer(df_infer *c) {
  const df_graph *f = c->attrs[0].function;
  int count = f->results.count;
  if (count > f->params.count || c->input_count != 1 + count + f->captures.count) {
    return df_invalid("the inputs do not suit %s", df_string_bytes(f->name));
  }
  for (int i = 0; i < count; i++) DF_TRY(df_out(c, df_spec_of(df_result(f->params.items[i], 0))));
  return DF_OK;
}

enum { STARTING, PULLING, REDUCING };

// The state waits in the outputs while an element is fetched.
static df_status reduce_kernel(df_kernel *k) {
  int count = k->output_count;
  if (k->phase == STARTING) DF_TRY(df_kernel_send(k, k->in + 1, count));
  if (k->phase != PULLING) DF_TRY(df_kernel_receive(k));
  k->phase = PULLING;
  df_tensors element = {0};
  df_status status = get_next(k, &element);
  if (status == DF_OK) status = df_kernel_send(k, k->out, count);
  if (status == DF_OK) status = df_tensors_move(&k->transfer, &element);
  df_tensors_free(&element);
  if (status != DF_OK) return status == DF_OUT_OF_RANGE ? DF_OK : status;
  DF_TRY(df_tensors_share(&k->transfer, k->in + 1 + count, k->input_count - 1 - count));
  k->phase = REDUCING;
  return df_kernel_call(k, k->attrs[0].function);
}

const df_op df_op_reduce_dataset = {
    .name = "_ReduceDataset",
    .label = "reduce",
    .kind = DF_OP_DATASET,
    .inputs = DF_ARGS(DF_ARG_FIXED("iterator", DF_RESOURCE), DF_CAPTURES),
    .outputs = DF_ARGS(DF_ARG_MIXED("components", "Tstate", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("f", DF_ATTR_FUNCTION)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_AWAITED,
    .infer = reduce_infer,
    .kernel = reduce_kernel,
};
