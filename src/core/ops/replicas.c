// One function on several devices at once. Each replica works on its own copies of the variables,
// which share their tensors until they are assigned. So replicas never race, and a step that fails
// changes nothing.
#include <string.h>

#include "graph/kernel.h"
#include "graph/random_state.h"
#include "graph/task.h"
#include "graph/variable.h"

extern const df_op df_op_add_v2, df_op_mul, df_op_minimum, df_op_maximum, df_op_real_div;

// Replaces `*result` by `op` of it and `other`.
static df_status apply_to(const df_op *op, df_tensor **result, df_tensor *other) {
  if (!other) return df_error_code();
  df_tensor *inputs[] = {*result, df_retain(other)};
  df_tensors outputs = {0};
  df_status status = df_evaluate(op, NULL, 2, inputs, &outputs);
  *result = status == DF_OK ? df_retain(outputs.items[0]) : NULL;
  df_tensors_free(&outputs);
  df_release(inputs[0]);
  df_release(inputs[1]);
  return status;
}

enum { SUM, MEAN, MIN, MAX, PROD };

// Combines tensors in order, so that every replica rounds alike. The caller releases `*result`.
static df_status combine(int64_t how, df_tensor *const *parts, int count, df_tensor **result) {
  static const df_op *const merge[] = {&df_op_add_v2, &df_op_add_v2, &df_op_minimum, &df_op_maximum,
                                       &df_op_mul};
  const df_spec *spec = &parts[0]->spec;
  *result = df_retain(parts[0]);
  for (int i = 1; i < count; i++) {
    if (!df_spec_equal(spec, &parts[i]->spec)) {
      return df_invalid("one replica has %s and another %s", df_spec_text(spec),
                        df_spec_text(&parts[i]->spec));
    }
    DF_TRY(apply_to(merge[how], result, parts[i]));
  }
  if (how != MEAN) return DF_OK;
  df_tensor *divisor = df_tensor_scalar(spec->dtype, count);
  df_status status = apply_to(&df_op_real_div, result, divisor);
  df_release(divisor);
  return status;
}

// Where a replica leaves its tensors for the others. None can be two rounds ahead of another.
typedef struct seat {
  int32_t rounds;
  bool has_ended;
  df_tensors offers[2];
} seat;

typedef struct team {
  df_object object;
  int count;
  seat seats[];
} team;

static void clear_team(void *object) {
  team *t = object;
  for (int i = 0; i < 2 * t->count; i++) df_tensors_free(&t->seats[i / 2].offers[i % 2]);
}

static const df_class team_class = {.name = "team", .clear = clear_team};

typedef struct replica {
  df_object object;
  team *team;
  int rank;
} replica;

static void clear_replica(void *object) { df_release(((replica *)object)->team); }

static const df_class replica_class = {.name = "replica", .clear = clear_replica};

static df_status wait_for_round(const team *t, int32_t round, int count) {
  for (int i = 0; i < t->count; i++) {
    const seat *other = &t->seats[i];
    bool has_ended = df_load(&other->has_ended);
    bool has_come = df_load(&other->rounds) >= round;
    if (!has_come && !has_ended) return DF_SUSPENDED;
    if (!has_come || other->offers[round % 2].count != count) {
      return df_fail(DF_FAILED_PRECONDITION, "replica %d did not make this call; all must", i);
    }
  }
  df_catch_up();
  return DF_OK;
}

static df_status all_reduce_infer(df_infer *c) {
  for (int i = 0; i < c->input_count; i++) DF_TRY(df_out(c, df_in(c, i)));
  return DF_OK;
}

// Outside a replica there is nobody to combine with.
static df_status all_reduce_kernel(df_kernel *k) {
  const replica *self = df_replica;
  if (!self) {
    DF_TRY(df_kernel_send(k, k->in, k->input_count));
    return df_kernel_receive(k);
  }
  team *t = self->team;
  seat *own = &t->seats[self->rank];
  if (!k->phase) {
    df_tensors *offer = &own->offers[(own->rounds + 1) % 2];
    df_tensors_clear(offer);
    DF_TRY(df_tensors_share(offer, k->in, k->input_count));
    k->phase = df_increase(&own->rounds, 1);
    df_announce();
  }
  DF_TRY(wait_for_round(t, k->phase, k->input_count));
  for (int i = 0; i < k->input_count; i++) {
    df_tensor *parts[DF_MAX_THREADS];
    for (int r = 0; r < t->count; r++) parts[r] = t->seats[r].offers[k->phase % 2].items[i];
    DF_TRY(combine(k->attrs[0].i, parts, t->count, &k->out[i]));
  }
  return DF_OK;
}

const df_op df_op_all_reduce = {
    .name = "_AllReduce",
    .label = "allReduce",
    .inputs = DF_ARGS(DF_ARG_MIXED("input", "T", DF_SIGNED)),
    .outputs = DF_ARGS(DF_ARG_MIXED("data", "T", DF_SIGNED)),
    .attrs = DF_ATTRS(DF_ATTR_ONE_OF("reduction", "sum|mean|min|max|prod")),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_AWAITED,
    .infer = all_reduce_infer,
    .kernel = all_reduce_kernel,
};

// A variable, what it held at the start, and the handle of each replica's copy.
typedef struct mirror {
  df_variable *variable;
  df_tensor *before;
  df_tensor *copies[DF_MAX_THREADS];
} mirror;

// One run of the replicas.
typedef struct launch {
  df_object object;
  team *team;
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
  replica *self = df_object_new(replica, &replica_class);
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
  size_t bytes = sizeof(team) + (size_t)count * sizeof(seat);
  l->team = df_object_alloc(&team_class, bytes, bytes);
  if (!l->team) return df_error_code();
  l->team->count = count;
  for (int rank = 0; rank < count; rank++) DF_TRY(start_replica(l, k, rank));
  return DF_OK;
}

// Floats that differ between the replicas are averaged. Otherwise the first replica's value stands.
static df_status settle(const mirror *m, int count) {
  df_tensor *values[DF_MAX_THREADS], *settled = NULL;
  bool differ = false;
  for (int r = 0; r < count; r++) {
    const df_tensor *t = values[r] = m->copies[r] ? df_variable_of(m->copies[r])->value : m->before;
    differ = differ || (t != values[0] && df_dtype_in(t->spec.dtype, DF_FLOATS) &&
                        memcmp(t->data, values[0]->data, df_tensor_bytes(t)) != 0);
  }
  df_status status = combine(differ ? MEAN : SUM, values, differ ? count : 1, &settled);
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
    .inputs = DF_ARGS(DF_ARG_MIXED("inputs", "Tin", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("outputs", "Tout", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("computation", DF_ATTR_FUNCTION),
                      DF_ATTR_REQUIRED("devices", DF_ATTR_INTS)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = replicate_infer,
    .kernel = replicate_kernel,
};

static df_status worker_id_infer(df_infer *c) { return df_out(c, &(df_spec){.dtype = DF_INT32}); }

static df_status worker_id_kernel(df_kernel *k) {
  *(int32_t *)k->out[0]->data = df_thread;
  return DF_OK;
}

const df_op df_op_worker_id = {
    .name = "_WorkerId",
    .label = "workerId",
    .outputs = DF_ARGS(DF_ARG_FIXED("id", DF_INT32)),
    .effects = DF_READS,
    .infer = worker_id_infer,
    .kernel = worker_id_kernel,
};
