// Exports for single-stepping a run, as the debugger and the profiler do.
#include "abi/abi.h"
#include "exec/run.h"

typedef struct stepper {
  df_watcher watcher;
  const df_node *last;
  bool marshals_values;
  df_tensors inputs;  // of each node that has begun and not ended, the innermost last
} stepper;

static void clear_stepper(void *object) { df_tensors_free(&((stepper *)object)->inputs); }

static const df_class stepper_class = {.name = "stepper", .clear = clear_stepper};

// Holding them also keeps the kernel from writing over them.
static df_status hold_inputs(df_watcher *watcher, const df_kernel *k) {
  stepper *self = (stepper *)watcher;
  for (int i = 0; self->marshals_values && i < k->input_count; i++) {
    DF_TRY(df_tensors_take(&self->inputs, df_retain(k->in[i])));
  }
  return DF_OK;
}

static df_status pause_after(df_watcher *watcher, const df_node *node, const df_kernel *k) {
  stepper *self = (stepper *)watcher;
  self->last = node;
  if (!self->marshals_values) return DF_SUSPENDED;
  int first = self->inputs.count - k->input_count;
  for (int i = 0; i < k->input_count + k->output_count; i++) {
    df_tensor *t = i < k->input_count ? self->inputs.items[first + i] : k->out[i - k->input_count];
    if (!df_marshal_tensor(df_retain(t))) return df_error_code();
  }
  while (self->inputs.count > first) df_release(self->inputs.items[--self->inputs.count]);
  return DF_SUSPENDED;
}

// Makes a run pause after each node, with its inputs and outputs marshalled if `marshals_values`.
df_status DF_EXPORT(stepThrough)(df_run *run, bool marshals_values) {
  stepper *self = df_object_new(stepper, &stepper_class);
  if (!self) return df_error_code();
  self->watcher.before = hold_inputs;
  self->watcher.after = pause_after;
  self->marshals_values = marshals_values;
  run->watcher = &self->watcher;
  return DF_OK;
}

void DF_EXPORT(profileSteps)(bool is_on) { df_is_profiling_steps = is_on; }

// The node that has run since the last call, or NULL.
const df_node *DF_EXPORT(takeStep)(df_run *run) {
  stepper *self = (stepper *)run->watcher;
  const df_node *node = self->last;
  self->last = NULL;
  return node;
}
