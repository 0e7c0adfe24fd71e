// What the dataset ops share. They do what TensorFlow's ops of these names do, but do not take
// all the same arguments; so they are private, which a leading underscore marks, and cannot be
// saved.
#ifndef DF_OPS_DATA_COMMON_H
#define DF_OPS_DATA_COMMON_H

#include "graph/dataset.h"

#define DF_INPUT_DATASET DF_ARG_FIXED("input_dataset", DF_VARIANT)
#define DF_COUNT(name) DF_ARG_FIXED(name, DF_INT64)
#define DF_CAPTURES DF_ARG_MIXED("other_arguments", "Targuments", DF_ANY)

// Defines `name##_kernel`, which makes a dataset whose stage has these functions.
#define DF_STAGE(name, ...)                      \
  static df_status name##_kernel(df_kernel *k) { \
    static const df_stage stage = {__VA_ARGS__}; \
    return df_dataset_make(k, &stage);           \
  }

// The fields of a dataset op but for its name, label, inputs and attributes. It has an effect: it
// may draw from the random state. It never suspends, but the functions that it names may.
extern const df_arg df_dataset_outputs[];
#define DF_DATASET_OP(name)                                                   \
  .kind = DF_OP_DATASET, .outputs = df_dataset_outputs, .effects = DF_WRITES, \
  .storage = DF_OUTPUTS_AWAITED, .infer = df_dataset_infer, .kernel = name##_kernel

// The task in the `job` of an iterator.
static inline df_status df_finish_job(df_iterator *it, df_tensors *results) {
  df_task *task = (df_task *)it->job;
  df_status status = df_task_finish(&task, results);
  it->job = (df_job *)task;
  return status;
}

// A pass that any thread may take elements from: the object behind an iterator's handle.
typedef struct df_pipeline {
  df_job job;
  df_mutex lock;
  df_iterator *iterator;
  // Whether letting go of it finalizes its sources. It must not if the garbage collector may be
  // the one to let go, since their callbacks would be gone too.
  bool closes_itself;
} df_pipeline;

df_pipeline *df_pipeline_new(const df_tensor *dataset, bool closes_itself);
// Gives the caller sole use of the iterator, until df_unlock of `lock`. May give DF_SUSPENDED.
df_status df_pipeline_enter(df_pipeline *pipeline);
// Closes it, and frees the iterator.
df_status df_pipeline_close(df_pipeline *pipeline);

// The shape rule of an op that gives one handle to state.
df_status df_infer_resource(df_infer *c);

#endif
