// One function on several devices at once, each on its own copies of the variables; see mirror.h.
// Calls of one step that share a variable take turns, so that each starts from what the last left.
#include "ops/distribute/replicas.h"

#include "ops/distribute/mirror.h"
#include "value/random_state.h"

static void clear_team(void *object) {
  df_team *t = object;
  for (int i = 0; i < 2 * t->count; i++) df_tensors_free(&t->seats[i / 2].offers[i % 2]);
}

static const df_class team_class = {.name = "team", .clear = clear_team};

static void clear_replica(void *object) { df_release(((df_member *)object)->team); }

static const df_class replica_class = {.name = "replica", .clear = clear_replica};

// One run of the replicas.
typedef struct launch {
  df_object object;
  int64_t step;  // the same for all the traces of one replicated function
  df_team *team;
  DF_VEC(df_mirror) mirrors;
  df_task *tasks[DF_MAX_THREADS];
  struct launch *older;  // in the queue
  bool is_queued;
} launch;

// The launches that have variables and have not ended, from the newest. It does not own them.
static launch *queue;
static df_mutex queue_lock;

static df_mirror *mirror_of(const launch *l, const df_variable *variable) {
  for (int i = 0; i < l->mirrors.count; i++) {
    if (l->mirrors.items[i].variable == variable) return &l->mirrors.items[i];
  }
  return NULL;
}

static void join_queue(launch *l) {
  df_lock(&queue_lock);
  l->older = queue;
  l->is_queued = true;
  queue = l;
  df_unlock(&queue_lock);
}

// Takes `l` out of the queue, or the newest if that is NULL. False if it was not there.
static bool leave_queue(launch *l) {
  df_lock(&queue_lock);
  launch **link = &queue;
  while (l && *link && *link != l) link = &(*link)->older;
  l = *link;
  if (l) {
    *link = l->older;
    l->is_queued = false;
  }
  df_unlock(&queue_lock);
  if (l) df_notify_all();
  return l != NULL;
}

bool df_replicas_jump_queue(void) { return leave_queue(NULL); }

static bool conflict(const launch *a, const launch *b) {
  for (int i = 0; a->step == b->step && i < a->mirrors.count; i++) {
    if (mirror_of(b, a->mirrors.items[i].variable)) return true;
  }
  return false;
}

static bool must_wait(const launch *l) {
  df_lock(&queue_lock);
  const launch *other = l->is_queued ? l->older : NULL;
  while (other && !conflict(l, other)) other = other->older;
  df_unlock(&queue_lock);
  return other != NULL;
}

static void clear_launch(void *object) {
  launch *l = object;
  leave_queue(l);
  for (int rank = 0; rank < DF_MAX_THREADS; rank++) df_job_drop((df_job *)l->tasks[rank]);
  for (int i = 0; i < l->mirrors.count; i++) df_mirror_clear(&l->mirrors.items[i]);
  df_vec_free(&l->mirrors);
  df_release(l->team);
}

static const df_class launch_class = {.name = "launch", .clear = clear_launch};

// What replica `rank` gets for `t`.
static df_tensor *mirrored(const launch *l, df_tensor *t, int rank) {
  df_mirror *mirror = mirror_of(l, df_variable_of(t));
  return mirror ? df_mirror_copy(mirror, rank) : df_fork_if_random(t);
}

enum { FUNCTION, DEVICES, STEP };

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
static df_status prepare_launch(df_kernel *k) {
  int count = k->attrs[DEVICES].tensor->size;
  launch *l = df_object_new(launch, &launch_class);
  DF_TRY(df_tensors_take(&k->transfer, df_handle_taking(DF_RESOURCE, l)));
  size_t bytes = sizeof(df_team) + (size_t)count * sizeof(df_seat);
  l->team = df_object_alloc(&team_class, bytes, bytes);
  if (!l->team) return df_error_code();
  l->team->count = count;
  l->step = k->attrs[STEP].i;
  for (int i = 0; i < k->input_count; i++) {
    df_variable *variable = df_variable_of(k->in[i]);
    if (!variable || variable->is_random || mirror_of(l, variable)) continue;
    DF_TRY(df_vec_push(&l->mirrors, (df_mirror){.variable = variable}));
  }
  if (l->mirrors.count > 0) join_queue(l);
  return DF_OK;
}

static df_status collect(launch *l, df_kernel *k, int rank) {
  df_tensors results = {0};
  df_status status = df_task_finish(&l->tasks[rank], &results);
  for (int i = 0; i < results.count; i++) k->out[rank * results.count + i] = results.items[i];
  df_vec_free(&results);
  if (status == DF_OK) {
    df_atomic_store(&l->team->seats[rank].has_ended, true);
    df_notify_all();
  } else if (status != DF_SUSPENDED) {
    df_error_prepend("on cpu:%d: ", (int)df_tensor_int(k->attrs[DEVICES].tensor, rank));
  }
  return status;
}

static df_status replicate_kernel(df_kernel *k) {
  enum { NEW, QUEUED, STARTED };
  if (k->phase == NEW) {
    DF_TRY(prepare_launch(k));
    k->phase = QUEUED;
  }
  launch *l = df_tensor_object(k->transfer.items[0], &launch_class);
  if (k->phase == QUEUED) {
    if (must_wait(l)) return DF_SUSPENDED;
    for (int rank = 0; rank < l->team->count; rank++) DF_TRY(start_replica(l, k, rank));
    k->phase = STARTED;
  }
  bool waits = false;
  for (int rank = 0; rank < l->team->count; rank++) {
    df_status status = l->tasks[rank] ? collect(l, k, rank) : DF_OK;
    if (status != DF_SUSPENDED) DF_TRY(status);
    waits = waits || status == DF_SUSPENDED;
  }
  if (waits) return DF_SUSPENDED;
  for (int i = 0; i < l->mirrors.count; i++) {
    DF_TRY(df_mirror_commit(&l->mirrors.items[i], l->team->count));
  }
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
                      DF_ATTR_REQUIRED("devices", DF_ATTR_INTS), DF_ATTR("step", DF_ATTR_INT, 0)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = replicate_infer,
    .kernel = replicate_kernel,
};
