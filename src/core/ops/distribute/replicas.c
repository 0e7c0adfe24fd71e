// One function on several devices at once. Each replica works on its own copies of the variables,
// which share their tensors until they are assigned. So replicas never race, and a step that fails
// changes nothing.
#include "ops/distribute/replicas.h"

#include <string.h>

#include "value/random_state.h"
#include "value/variable.h"

static void clear_team(void *object) {
  df_team *t = object;
  for (int i = 0; i < 2 * t->count; i++) df_tensors_free(&t->seats[i / 2].offers[i % 2]);
}

static const df_class team_class = {.name = "team", .clear = clear_team};

static void clear_replica(void *object) { df_release(((df_member *)object)->team); }

static const df_class replica_class = {.name = "replica", .clear = clear_replica};

// A variable, what it held at the start, and the handle of each replica's copy.
typedef struct mirror {
  df_variable *variable;
  df_tensor *before;
  df_tensor *copies[DF_MAX_THREADS];
} mirror;

// One run of the replicas.
typedef struct launch {
  df_object object;
  df_team *team;
  DF_VEC(mirror) mirrors;
  df_task *tasks[DF_MAX_THREADS];
} launch;

static void clear_launch(void *object) {
  launch *l = object;
  for (int r = 0; r < DF_MAX_THREADS; r++) df_job_drop((df_job *)l->tasks[r]);
  for (int i = 0; i < l->mirrors.count; i++) {
    df_release(l->mirrors.items[i].before);
    for (int r = 0; r < l->team->count; r++) df_release(l->mirrors.items[i].copies[r]);
  }
  df_vec_free(&l->mirrors);
  df_release(l->team);
}

static const df_class launch_class = {.name = "launch", .clear = clear_launch};

// What replica `rank` gets for `t`.
static df_tensor *mirrored(launch *l, df_tensor *t, int rank) {
  df_variable *variable = df_variable_of(t);
  if (!variable || variable->is_random) return df_fork_if_random(t);
  int at = 0;
  while (at < l->mirrors.count && l->mirrors.items[at].variable != variable) at++;
  if (at == l->mirrors.count && df_vec_push(&l->mirrors, (mirror){.variable = variable}) != DF_OK) {
    return NULL;
  }
  mirror *m = &l->mirrors.items[at];
  if (!m->before) m->before = df_variable_read(variable);
  if (!m->copies[rank]) m->copies[rank] = df_variable_new(m->before);
  return df_retain(m->copies[rank]);
}

enum { FUNCTION, DEVICES };

static df_status start_replica(launch *l, const df_kernel *k, int rank) {
  df_graph *f = k->attrs[FUNCTION].function;
  int declared = f->params.count, device = (int)df_tensor_int(k->attrs[DEVICES].tensor, rank);
  DF_TRY(df_check_device(device));
  df_member *self = df_object_new(df_member, &replica_class);
  if (!self) return df_error_code();
  self->team = df_retain(l->team);
  self->rank = rank;
  df_tensors arguments = {0};
  df_status status = DF_OK;
  for (int i = 0; i < df_graph_arity(f) && status == DF_OK; i++) {
    df_tensor *t = k->in[i + declared * (i < declared ? rank : l->team->count - 1)];
    status = df_tensors_take(&arguments, mirrored(l, t, rank));
  }
  void *outer = df_replica;
  df_replica = self;
  if (status == DF_OK) l->tasks[rank] = df_task_start(f, &arguments, device);
  df_replica = outer;
  df_tensors_free(&arguments);
  df_release(self);
  return l->tasks[rank] ? DF_OK : df_error_code();
}

// Leaves a handle to the launch in `transfer`, so that it goes when the run is cancelled.
static df_status start_replicas(df_kernel *k) {
  int count = k->attrs[DEVICES].tensor->size;
  launch *l = df_object_new(launch, &launch_class);
  DF_TRY(df_tensors_take(&k->transfer, df_handle_taking(DF_RESOURCE, l)));
  size_t bytes = sizeof(df_team) + (size_t)count * sizeof(df_seat);
  l->team = df_object_alloc(&team_class, bytes, bytes);
  if (!l->team) return df_error_code();
  l->team->count = count;
  for (int rank = 0; rank < count; rank++) DF_TRY(start_replica(l, k, rank));
  return DF_OK;
}

// Floats that differ between the replicas are averaged. Otherwise the first replica's value stands.
static df_status settle(const mirror *m, int count) {
  df_tensor *values[DF_MAX_THREADS] = {m->before}, *settled = NULL;
  bool differ = false;
  for (int r = 0; r < count; r++) {
    const df_tensor *t = values[r] = m->copies[r] ? df_variable_of(m->copies[r])->value : m->before;
    differ = differ || (t != values[0] && df_dtype_in(t->spec.dtype, DF_FLOATS) &&
                        memcmp(t->data, values[0]->data, df_tensor_bytes(t)) != 0);
  }
  df_status status =
      df_combine(differ ? DF_REPLICA_MEAN : DF_REPLICA_SUM, values, differ ? count : 1, &settled);
  if (status == DF_OK && settled != m->before) df_variable_write(m->variable, settled);
  df_release(settled);
  return status;
}

static df_status collect(launch *l, df_kernel *k, int rank) {
  df_tensors results = {0};
  df_status status = df_task_finish(&l->tasks[rank], &results);
  for (int i = 0; i < results.count; i++) k->out[rank * results.count + i] = results.items[i];
  df_vec_free(&results);
  if (status == DF_OK) {
    df_store(&l->team->seats[rank].has_ended, true);
    df_announce();
  } else if (status != DF_SUSPENDED) {
    df_error_prepend("on cpu:%d: ", (int)df_tensor_int(k->attrs[DEVICES].tensor, rank));
  }
  return status;
}

static df_status replicate_kernel(df_kernel *k) {
  if (!k->phase) DF_TRY(start_replicas(k));
  k->phase = 1;
  launch *l = df_tensor_object(k->transfer.items[0], &launch_class);
  bool waits = false;
  for (int rank = 0; rank < l->team->count; rank++) {
    df_status status = l->tasks[rank] ? collect(l, k, rank) : DF_OK;
    if (status != DF_SUSPENDED) DF_TRY(status);
    waits = waits || status == DF_SUSPENDED;
  }
  if (waits) return DF_SUSPENDED;
  for (int i = 0; i < l->mirrors.count; i++) DF_TRY(settle(&l->mirrors.items[i], l->team->count));
  df_tensors_clear(&k->transfer);
  return DF_OK;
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
                      DF_ATTR_REQUIRED("devices", DF_ATTR_INTS)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = replicate_infer,
    .kernel = replicate_kernel,
};
