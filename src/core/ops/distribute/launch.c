#include "ops/distribute/launch.h"

#include "value/random_state.h"

// The launches that take turns, from the newest. It does not own them.
static df_launch *queue;
static df_mutex queue_lock;

static df_mirror *mirror_of(const df_launch *l, const df_variable *variable) {
  for (int i = 0; i < l->mirrors.count; i++) {
    if (l->mirrors.items[i].variable == variable) return &l->mirrors.items[i];
  }
  return NULL;
}

static void join_queue(df_launch *l) {
  df_lock(&queue_lock);
  l->older = queue;
  l->is_queued = true;
  queue = l;
  df_unlock(&queue_lock);
}

static void leave_queue(const df_launch *l) {
  df_lock(&queue_lock);
  df_launch **link = &queue;
  while (*link != l) link = &(*link)->older;
  *link = l->older;
  df_unlock(&queue_lock);
}

// A job is also done when it was cancelled, or lost to an interruption or a worker's death. So no
// launch keeps its turn for ever.
static bool holds_up(const df_launch *older, const df_launch *l) {
  if (older->step != l->step || df_atomic_load(&older->job.done)) return false;
  for (int i = 0; i < l->mirrors.count; i++) {
    if (mirror_of(older, l->mirrors.items[i].variable)) return true;
  }
  return false;
}

static bool has_turn(df_launch *l) {
  if (!l->is_queued) join_queue(l);
  df_lock(&queue_lock);
  const df_launch *older = l->older;
  while (older && !holds_up(older, l)) older = older->older;
  df_unlock(&queue_lock);
  return !older;
}

static void clear_team(void *object) {
  df_team *t = object;
  for (int i = 0; i < 2 * t->count; i++) df_tensors_free(&t->seats[i / 2].offers[i % 2]);
}

static const df_class team_class = {.name = "team", .clear = clear_team};

static void clear_replica(void *object) { df_release(((df_member *)object)->team); }

static const df_class replica_class = {.name = "replica", .clear = clear_replica};

static void clear_launch(void *object) {
  df_launch *l = object;
  if (l->is_queued) leave_queue(l);
  for (int rank = 0; rank < l->devices->size; rank++) {
    df_job_drop((df_job *)l->tasks[rank]);
    df_tensors_free(&l->results[rank]);
  }
  for (int i = 0; i < l->mirrors.count; i++) df_mirror_clear(&l->mirrors.items[i]);
  df_vec_free(&l->mirrors);
  df_outcome_free(&l->outcome);
  df_tensors_free(&l->inputs);
  df_release(l->team);
  df_release(l->devices);
  df_release(l->function);
}

static const df_class launch_class = {.name = "launch", .clear = clear_launch};

// What replica `rank` gets for `t`.
static df_tensor *mirrored(const df_launch *l, df_tensor *t, int rank) {
  df_mirror *mirror = mirror_of(l, df_variable_of(t));
  return mirror ? df_mirror_copy(mirror, rank) : df_fork_if_random(t);
}

static df_status start_replica(df_launch *l, int rank) {
  df_graph *f = l->function;
  int declared = f->params.count, device = (int)df_tensor_int(l->devices, rank);
  DF_TRY(df_check_device(device));
  df_member *self = df_object_new(df_member, &replica_class);
  if (!self) return df_error_code();
  self->team = df_retain(l->team);
  self->rank = rank;
  df_tensors arguments = {0};
  df_status status = DF_OK;
  for (int i = 0; i < df_graph_arity(f) && status == DF_OK; i++) {
    df_tensor *t = l->inputs.items[i + declared * (i < declared ? rank : l->team->count - 1)];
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

static df_status collect(df_launch *l, int rank) {
  df_status status = df_task_finish(&l->tasks[rank], &l->results[rank]);
  if (status == DF_OK) {
    df_atomic_store(&l->team->seats[rank].has_ended, true);
    df_notify_all();
  } else if (status != DF_SUSPENDED) {
    df_error_prepend("on cpu:%d: ", (int)df_tensor_int(l->devices, rank));
  }
  return status;
}

static df_status advance(df_launch *l) {
  if (!l->has_started) {
    if (l->takes_turns && !has_turn(l)) return DF_SUSPENDED;
    df_atomic_store(&l->has_started, true);
    for (int rank = 0; rank < l->team->count; rank++) DF_TRY(start_replica(l, rank));
  }
  bool waits = false;
  for (int rank = 0; rank < l->team->count; rank++) {
    df_status status = l->tasks[rank] ? collect(l, rank) : DF_OK;
    if (status != DF_SUSPENDED) DF_TRY(status);
    waits = waits || status == DF_SUSPENDED;
  }
  if (waits) return DF_SUSPENDED;
  for (int i = 0; i < l->mirrors.count; i++) {
    DF_TRY(df_mirror_commit(&l->mirrors.items[i], l->team->count));
  }
  return DF_OK;
}

static bool step_launch(df_job *job) {
  df_launch *l = (df_launch *)job;
  df_status status = advance(l);
  if (status == DF_SUSPENDED) return false;
  df_outcome_note(&l->outcome, status);
  for (int rank = 0; rank < l->team->count; rank++) df_job_cancel((df_job *)l->tasks[rank]);
  return true;
}

// It goes by the spec of the variable, which tells the mirrors from the random state: a loaded
// model advances that with an ordinary update.
static bool may_write_mirror(const df_launch *l, const df_node *node) {
  if (df_node_kind(node) != DF_OP_ASSIGN && df_node_kind(node) != DF_OP_UPDATE) return false;
  df_spec target = df_spec_content(df_spec_of(df_input(node, 0)));
  for (int i = 0; i < l->mirrors.count; i++) {
    df_tensor *value = df_variable_read(l->mirrors.items[i].variable);
    bool fits = !value || target.dtype == DF_NO_DTYPE || df_spec_compatible(&target, &value->spec);
    df_release(value);
    if (fits) return true;
  }
  return false;
}

static bool has_write(const df_launch *l, const df_graph *function) {
  for (int i = 0; i < function->nodes.count; i++) {
    if (may_write_mirror(l, function->nodes.items[i])) return true;
  }
  return false;
}

static df_status find_writes(df_launch *l) {
  if (l->mirrors.count == 0 || l->function->effects != DF_WRITES) return DF_OK;
  l->takes_turns = has_write(l, l->function);
  if (l->takes_turns) return DF_OK;
  df_graphs callees = {0};
  df_status status = df_graph_reach(l->function, &callees);
  for (int i = 0; i < callees.count && !l->takes_turns; i++) {
    l->takes_turns = has_write(l, callees.items[i]);
  }
  df_vec_free(&callees);
  return status;
}

static df_status prepare(df_launch *l, df_tensor *const *inputs, int input_count) {
  size_t bytes = sizeof(df_team) + (size_t)l->devices->size * sizeof(df_seat);
  l->team = df_object_alloc(&team_class, bytes, bytes);
  if (!l->team) return df_error_code();
  l->team->count = l->devices->size;
  DF_TRY(df_tensors_share(&l->inputs, inputs, input_count));
  for (int i = 0; i < input_count; i++) {
    df_variable *variable = df_variable_of(inputs[i]);
    if (!variable || variable->is_random || mirror_of(l, variable)) continue;
    DF_TRY(df_vec_push(&l->mirrors, (df_mirror){.variable = variable}));
  }
  return find_writes(l);
}

df_launch *df_launch_start(int64_t step, df_graph *function, df_tensor *devices,
                           df_tensor *const *inputs, int input_count) {
  df_launch *l = df_object_new(df_launch, &launch_class);
  if (!l) return NULL;
  l->job.step = step_launch;
  l->step = step;
  l->function = df_retain(function);
  l->devices = df_retain(devices);
  if (prepare(l, inputs, input_count) != DF_OK) {
    df_release(l);
    return NULL;
  }
  df_job_post(&l->job, df_thread);
  return l;
}
