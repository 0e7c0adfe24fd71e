// One function on several devices at once, each on its own copies of the variables; see mirror.h.
#include "ops/distribute/replicas.h"

#include "ops/distribute/launch.h"

enum { FUNCTION, DEVICES, STEP };

// A run's hold on its launch. A handle to it is in `transfer`, so cancelling the run drops the job.
typedef struct ticket {
  df_object object;
  df_launch *launch;
} ticket;

static void clear_ticket(void *object) { df_job_drop((df_job *)((ticket *)object)->launch); }

static const df_class ticket_class = {.name = "ticket", .clear = clear_ticket};

static df_launch *launch_of(const df_kernel *k) {
  return ((ticket *)df_tensor_object(k->transfer.items[0], &ticket_class))->launch;
}

static df_status start_launch(df_kernel *k) {
  ticket *t = df_object_new(ticket, &ticket_class);
  DF_TRY(df_tensors_take(&k->transfer, df_handle_taking(DF_RESOURCE, t)));
  t->launch = df_launch_start(k->attrs[STEP].i, k->attrs[FUNCTION].function,
                              k->attrs[DEVICES].tensor, k->in, k->input_count);
  return t->launch ? DF_SUSPENDED : df_error_code();
}

static df_status replicate_kernel(df_kernel *k) {
  if (k->transfer.count == 0) return start_launch(k);
  df_launch *l = launch_of(k);
  DF_TRY(df_job_status(&l->job));
  DF_TRY(df_outcome_take(&l->outcome, &k->transfer));
  df_tensor **out = k->out;
  for (int rank = 0; rank < l->team->count; rank++) {
    const df_tensors *results = &l->results[rank];
    for (int i = 0; i < results->count; i++) *out++ = df_retain(results->items[i]);
  }
  df_tensors_clear(&k->transfer);
  return DF_OK;
}

bool df_awaits_turn(const df_kernel *k) {
  return k->op && k->op->kernel == replicate_kernel && k->transfer.count > 0 &&
         !df_atomic_load(&launch_of(k)->has_started);
}

// The inputs are the arguments of each replica in turn, and then the captures, once.
static df_status replicate_infer(df_infer *c) {
  const df_graph *f = c->attrs[FUNCTION].function;
  int count = c->attrs[DEVICES].tensor->size;
  if (count < 1 || count > DF_MAX_THREADS ||
      c->input_count != count * f->params.count + f->captures.count) {
    return df_invalid("the inputs do not suit %d replicas of %s", count, df_string_bytes(f->name));
  }
  for (int i = 0; i < count * f->results.count; i++) {
    DF_TRY(df_out(c, df_spec_of(f->results.items[i % f->results.count])));
  }
  return DF_OK;
}

const df_op df_op_replicate = {
    .name = "_Replicate",
    .label = "replicate",
    .kind = DF_OP_DISTRIBUTE,
    .inputs = DF_ARGS(DF_ARG_MIXED("inputs", "Tin", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("outputs", "Tout", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("computation", DF_ATTR_FUNCTION),
                      DF_ATTR_REQUIRED("devices", DF_ATTR_INTS), DF_ATTR("step", DF_ATTR_INT, 0)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = replicate_infer,
    .kernel = replicate_kernel,
};
