// Exports for running a strand one node at a time, which the debugger and the profiler do.
#include "abi/abi.h"
#include "exec/strand.h"

typedef struct stepper {
  df_watcher watcher;
  const df_node *last;
  bool stages_outputs;
} stepper;

static const df_class stepper_class = {.name = "stepper"};

static df_status pause_after(df_watcher *watcher, const df_node *node, const df_kernel *k) {
  stepper *self = (stepper *)watcher;
  self->last = node;
  for (int i = 0; self->stages_outputs && i < k->output_count; i++) {
    if (!df_stage_tensor(df_retain(k->out[i]))) return df_error_code();
  }
  return DF_SUSPENDED;
}

// Makes a strand pause after each node, with that node's outputs staged if `stages_outputs`.
df_status DF_EXPORT(stepThrough)(df_strand *strand, bool stages_outputs) {
  stepper *self = df_object_new(stepper, &stepper_class);
  if (!self) return df_error_code();
  self->watcher.after = pause_after;
  self->stages_outputs = stages_outputs;
  strand->watcher = &self->watcher;
  return DF_OK;
}

// The node that such a strand has run since this was last asked, or NULL.
const df_node *DF_EXPORT(takeStep)(df_strand *strand) {
  stepper *self = (stepper *)strand->watcher;
  const df_node *node = self->last;
  self->last = NULL;
  return node;
}
