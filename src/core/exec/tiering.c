#include "exec/tiering.h"

#include "base/clock.h"
#include "base/jobs.h"
#include "compile/compile.h"
#include "ops/named.h"

enum {
  MOST_VERSIONS = 128,
  // Past the first few, compiled versions are kept only while they take this little.
  FEW_VERSIONS = 8,
  MOST_BYTES = 32 << 20,
  MOST_LOGGED = 64,
  // The work that makes a version hot.
  HOT_WORK = 200,
  HOT_WORK_PER_STEP = 40,
  // A function that writes state is most likely a training step, so it is hot after this many
  // calls.
  HOT_UPDATES = 6,
  // The work of a call that alone repays compiling a loop.
  LONG_WORK = 10000,
  MOST_DOUBLINGS = 24,
};

df_compile_mode df_current_compile_mode;
bool df_is_profiling_steps;
df_mutex df_tiers_lock;

typedef struct versions {
  df_object object;
  int count;
  // The threshold doubles whenever compiled code is evicted, so that a function which cycles
  // through too many shapes is not compiled over and over.
  int doublings;
  df_version *items[MOST_VERSIONS];  // the most recently used first
} versions;

static void clear_versions(void *object) {
  versions *all = object;
  for (int i = 0; i < all->count; i++) {
    df_release(all->items[i]->compiled);
    df_free(all->items[i]);
  }
}

static const df_class versions_class = {.name = "versions", .clear = clear_versions};

void df_compilations_clear(df_compilations *list) {
  for (int i = 0; i < list->count; i++) {
    df_release(list->items[i].compiled);
    df_release(list->items[i].function);
  }
  df_vec_free(list);
}

// How many arguments' specs select a compiled version. The other arguments are tensors that the
// function has captured, which may be embedded in its code; -1 if this call passes another for one.
static int count_selecting_feeds(const df_graph *function, df_tensor *const *feeds) {
  int declared = function->params.count, count = declared;
  for (int i = 0; i < function->captures.count; i++) {
    const df_tensor *captured = function->captures.items[i].tensor;
    if (!captured) count = declared + i + 1;
    bool is_embedded = captured && !df_dtype_in(captured->spec.dtype, DF_HANDLES);
    if (is_embedded && captured != feeds[declared + i]) return -1;
  }
  return count;
}

static bool matches(const df_version *version, df_tensor *const *feeds, int count) {
  for (int i = 0; i < count; i++) {
    if (!df_spec_equal(&version->specs[i], &feeds[i]->spec)) return false;
  }
  return true;
}

static void evict_code(versions *all, df_version *version) {
  df_graph *dropped = version->compiled;
  if (!dropped) return;
  version->compiled = NULL;
  version->calls = version->work = version->bytes = 0;
  all->doublings += all->doublings < MOST_DOUBLINGS;
  df_release(dropped);
}

static void trim(versions *all) {
  int64_t bytes = 0;
  for (int i = 0; i < all->count; i++) {
    bytes += all->items[i]->bytes;
    if (i >= FEW_VERSIONS && bytes > MOST_BYTES) evict_code(all, all->items[i]);
  }
}

// Finds the version, or adds it. If the list is full, that evicts the least recently used.
static df_version *find(versions *all, df_tensor *const *feeds, int count) {
  int at = 0;
  while (at < all->count && !matches(all->items[at], feeds, count)) at++;
  bool is_new = at == all->count;
  if (at == MOST_VERSIONS) {
    evict_code(all, all->items[--at]);
  } else if (is_new) {
    all->items[at] = df_alloc(sizeof(df_version) + (uint64_t)count * sizeof(df_spec));
    if (!all->items[at]) return NULL;
    all->count++;
  }
  df_version *version = all->items[at];
  for (; at > 0; at--) all->items[at] = all->items[at - 1];
  if (is_new) *version = (df_version){0};
  for (int i = 0; i < count && is_new; i++) version->specs[i] = feeds[i]->spec;
  return all->items[0] = version;
}

static bool has_loop(const df_program *program) {
  for (int i = 0; i < program->step_count; i++) {
    if (df_node_kind(program->steps[i].node) == DF_OP_LOOP) return true;
  }
  return false;
}

// A size that tracing left open is taken to be the longest among the arguments'.
static bool has_long_softmax(const df_graph *function, int32_t longest) {
  enum { LONG = 512 };
  for (int i = 0; i < function->nodes.count; i++) {
    const df_node *node = function->nodes.items[i];
    bool is_long = df_node_is(node, &df_op_softmax) && df_spec_of(df_result(node, 0))->rank != 1;
    for (int axis = -2; axis < 0 && is_long; axis++) {
      int32_t size = df_spec_dim(df_spec_of(df_result(node, 0)), axis);
      is_long = (size == DF_UNKNOWN ? longest : size) > LONG;
    }
    if (is_long) return true;
  }
  return false;
}

// Whether a call may have attention so long that not even a first call should store its scores.
static bool may_attend_at_length(const df_graph *function, df_tensor *const *feeds) {
  int32_t longest = 0;
  for (int i = 0; i < function->params.count; i++) {
    const df_spec *spec = &feeds[i]->spec;
    for (int axis = 0; axis < spec->rank; axis++) {
      if (spec->dims[axis] > longest) longest = spec->dims[axis];
    }
  }
  df_graphs reached = {0};
  bool found = has_long_softmax(function, longest);
  if (!found && df_graph_reach(function, &reached) == DF_OK) {
    for (int i = 0; i < reached.count; i++) found |= has_long_softmax(reached.items[i], longest);
  }
  df_vec_free(&reached);
  return found;
}

// Whether a loop is likely to run long: there is nothing to go by, or it did for other specs.
static bool may_run_long(const versions *all) {
  for (int i = 1; i < all->count; i++) {
    if (all->items[i]->work > LONG_WORK * all->items[i]->calls) return true;
  }
  return all->count == 1;
}

static bool is_hot(const versions *all, const df_version *version, const df_program *program,
                   df_effects effects) {
  if (df_current_compile_mode == DF_COMPILE_ALWAYS || df_is_profiling_steps ||
      version->is_requested)
    return true;
  // A call cannot change tiers half way, and the first call of a loop may take long.
  if (version->calls == 0) return may_run_long(all) && has_loop(program);
  if (effects == DF_WRITES && version->calls >= (int64_t)HOT_UPDATES << all->doublings) return true;
  int64_t needed = HOT_WORK + (int64_t)HOT_WORK_PER_STEP * program->step_count;
  return version->work >= needed << all->doublings;
}

// A call that a worker wants compiled.
typedef struct request {
  df_job job;
  df_graph *function;
  df_program *program;
  df_tensors feeds;
} request;

static void clear_request(void *object) {
  request *r = object;
  df_tensors_free(&r->feeds);
  df_release(r->program);
  df_release(r->function);
}

static const df_class request_class = {.name = "request", .clear = clear_request};

static bool serve_request(df_job *job) {
  const request *r = (request *)job;
  df_compilations log = {0};
  df_lock(&df_tiers_lock);
  df_version_for(r->function, r->program, r->feeds.items, &log);
  df_unlock(&df_tiers_lock);
  df_compilations_clear(&log);
  return true;
}

static bool request_compilation(df_graph *function, df_program *program, df_tensor *const *feeds) {
  request *r = df_object_new(request, &request_class);
  if (!r) return false;
  r->job.step = serve_request;
  r->function = df_retain(function);
  r->program = df_retain(program);
  bool posted = df_tensors_share(&r->feeds, feeds, program->feeds.count) == DF_OK;
  if (posted) df_job_post(&r->job, 0);
  df_release(r);
  return posted;
}

df_version *df_version_for(df_graph *function, df_program *program, df_tensor *const *feeds,
                           df_compilations *log) {
  if (!program->is_call || function->is_never_compiled) return NULL;
  // The compiled copy of a recursive function would hold its own group, and so never be freed.
  if (function->group) return NULL;
  if (!program->versions)
    program->versions = df_object_alloc(&versions_class, sizeof(versions), sizeof(versions));
  versions *all = (versions *)program->versions;
  int count = count_selecting_feeds(function, feeds);
  df_version *version = all && count >= 0 ? find(all, feeds, count) : NULL;
  if (!version || version->compiled || version->refused) return version;
  bool hot = is_hot(all, version, program, function->effects) ||
             (version->calls == 0 && may_attend_at_length(function, feeds));
  if (hot && df_thread != 0) {
    version->is_requested = version->is_requested || request_compilation(function, program, feeds);
  } else if (hot) {
    version->is_requested = false;
    df_compilation done = {.start = df_now(), .function = function};
    int64_t before = (int64_t)df_live_bytes();
    version->compiled = done.compiled = df_compile(function, feeds, &done.code_bytes);
    version->refused = !done.compiled;
    if (done.compiled) {
      version->bytes = (int64_t)df_live_bytes() - before + df_spare_bytes(done.compiled);
      trim(all);
    }
    done.end = df_now();
    if (done.compiled && log->count < MOST_LOGGED && df_vec_push(log, done) == DF_OK) {
      df_retain(done.function);
      df_retain(done.compiled);
    }
  }
  version->calls++;
  return version;
}
