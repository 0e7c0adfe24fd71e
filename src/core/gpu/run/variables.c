#include "gpu/run/variables.h"

#include "gpu/run/request.h"

static df_status read_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[0], &df_variable_class);
  if (!variable) return df_error_code();
  k->out[0] = df_retain(variable->value);
  df_buffer_owner(variable->value)->stays_on_gpu = true;
  return DF_OK;
}

static df_status assign_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[0], &df_variable_class);
  if (!variable) return df_error_code();
  // Someone else may hold the value that is replaced, and its buffer should not wait for them.
  df_buffer_owner(variable->value)->stays_on_gpu = false;
  df_buffer_owner(k->in[1])->stays_on_gpu = true;
  df_variable_store(variable, df_retain(k->in[1]), DF_WRITE_SETS_ALL);
  return DF_OK;
}

void df_visit_variables(const df_run *run, void (*visit)(df_tensor **handle, void *context),
                        void *context) {
  for (df_frame *frame = run->top; frame; frame = frame->caller) {
    int slots = frame->program->slot_count + frame->program->widest;
    df_tensors *transfer = &frame->kernel.transfer;
    for (int i = 0; i < slots + transfer->count; i++) {
      df_tensor **place = i < slots ? &frame->slots[i] : &transfer->items[i - slots];
      if (*place && df_variable_of(*place)) visit(place, context);
    }
  }
}

// The nodes of these are settled, so they need no shape rule.

const df_op df_gpu_read = {
    .name = "ReadVariableOp",
    .label = "read",
    .kind = DF_OP_READ,
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE)),
    .effects = DF_READS,
    .storage = DF_OUTPUTS_OWN,
    .kernel = read_kernel,
};

const df_op df_gpu_assign = {
    .name = "AssignVariableOp",
    .label = "assign",
    .kind = DF_OP_ASSIGN,
    .effects = DF_WRITES,
    .kernel = assign_kernel,
};
