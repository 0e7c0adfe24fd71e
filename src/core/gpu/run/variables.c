#include "gpu/run/variables.h"

#include "gpu/run/request.h"

typedef struct claim {
  df_object object;
  df_variable *variable;
} claim;

static void clear_claim(void *object) {
  df_variable *variable = ((claim *)object)->variable;
  if (variable->claim == object) variable->claim = NULL;
  df_release(variable);
}

static const df_class claim_class = {.name = "claim", .clear = clear_claim};

static df_status give_claim(df_kernel *k, df_variable *variable) {
  claim *made = df_object_new(claim, &claim_class);
  if (made) {
    made->variable = df_retain(variable);
    variable->claim = made;
  }
  return df_kernel_give(k, 1, df_handle_taking(DF_VARIANT, made));
}

static df_status read_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[0], &df_variable_class);
  if (!variable) return df_error_code();
  df_tensor *value = k->out[0] = df_retain(variable->value);
  bool claims = k->output_count > 1;
  // Someone else may hold a value that is about to be replaced, and its buffer should not wait.
  df_buffer_owner(value)->stays_on_gpu = !claims;
  return claims ? give_claim(k, variable) : DF_OK;
}

static df_status assign_kernel(df_kernel *k) {
  const claim *own = *(claim **)k->in[2]->data;
  if (own->variable->claim != own) return DF_OK;
  df_buffer_owner(k->in[1])->stays_on_gpu = true;
  df_variable_store(own->variable, df_retain(k->in[1]), DF_WRITE_SETS_ALL);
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

df_tensor *df_shadow_of(const df_tensor *handle) {
  const df_variable *variable = df_variable_of(handle);
  df_spec content = df_spec_content(&handle->spec);
  df_tensor *shadow = df_variable_new_fitting(variable->value, &content);
  if (!shadow) return NULL;
  df_variable_of(shadow)->is_random = variable->is_random;
  df_variable_of(shadow)->claim = variable->claim;
  return shadow;
}

void df_move_claim(const df_tensor *shadow) {
  df_variable *variable = df_variable_of(shadow);
  claim *moved = (claim *)variable->claim;
  if (!moved) return;
  df_release(moved->variable);
  moved->variable = df_retain(variable);
}

typedef struct redirection {
  const df_variable *from;
  df_tensor *to;
} redirection;

static void redirect(df_tensor **handle, void *context) {
  const redirection *r = context;
  if (df_variable_of(*handle) != r->from) return;
  df_release(*handle);
  *handle = df_retain(r->to);
}

void df_use_shadow(const df_run *run, const df_tensor *handle, df_tensor *shadow) {
  df_visit_variables(run, redirect, &(redirection){df_variable_of(handle), shadow});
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
