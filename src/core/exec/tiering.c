#include "exec/tiering.h"

#include "base/jobs.h"
#include "compile/compile.h"
#include "compile/engine.h"

enum {
  MOST_VERSIONS = 8,
  MOST_LOGGED = 64,
  // The work that makes a version hot.
  HOT_WORK = 200,
  HOT_WORK_PER_STEP = 40,
  // A function that changes state is a step of some long run, whose memory should settle early.
  HOT_UPDATES = 6,
  MOST_DOUBLINGS = 24,
};

df_compile_mode df_compiling;
df_mutex df_tiers_lock;

typedef struct versions {
  df_object object;
  int count;
  // The work that is needed doubles whenever code is dropped, so that shapes which come round too
  // seldom to stay are not compiled over and over.
  int doublings;
  df_version *items[MOST_VERSIONS];  // the last used first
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

// How many feeds a version is told by. The others are tensors that the function has captured, and
// may be built into its code; -1 if this call passes something else for one.
static int count_keyed(const df_graph *function, df_tensor *const *feeds) {
  int declared = function->params.count, count = declared;
  for (int i = 0; i < function->captures.count; i++) {
    const df_tensor *captured = function->captures.items[i].tensor;
    if (!captured) count = declared + i + 1;
    bool is_built_in = captured && !df_dtype_in(captured->spec.dtype, DF_HANDLES);
    if (is_built_in && captured != feeds[declared + i]) return -1;
  }
  return count;
}

static bool matches(const df_version *version, df_tensor *const *feeds, int count) {
  for (int i = 0; i < count; i++) {
    if (!df_spec_equal(&version->specs[i], &feeds[i]->spec)) return false;
  }
  return true;
}

// Finds the version, or makes it in the place of the one that was used least lately.
static df_version *find(versions *all, df_tensor *const *feeds, int count) {
  int at = 0;
  while (at < all->count && !matches(all->items[at], feeds, count)) at++;
  bool is_new = at == all->count;
  if (at == MOST_VERSIONS) {
    df_graph *dropped = all->items[--at]->compiled;
    all->items[at]->compiled = NULL;
    all->doublings += dropped && all->doublings < MOST_DOUBLINGS;
    df_release(dropped);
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

static bool has_loop(const df_plan *plan) {
  for (int i = 0; i < plan->step_count; i++) {
    if (df_node_kind(plan->steps[i].node) == DF_OP_LOOP) return true;
  }
  return false;
}

static bool is_hot(const versions *all, const df_version *version, const df_plan *plan,
                   df_effects effects) {
  if (df_compiling == DF_COMPILE_ALWAYS || version->ordered) return true;
  // A loop may run for long in its first call, which could not change tiers half way.
  if (version->calls == 0) return all->count == 1 && has_loop(plan);
  if (effects == DF_WRITES && version->calls >= (int64_t)HOT_UPDATES << all->doublings) return true;
  int64_t needed = HOT_WORK + (int64_t)HOT_WORK_PER_STEP * plan->step_count;
  return version->work >= needed << all->doublings;
}

// A call that a worker wants compiled.
typedef struct order {
  df_job job;
  df_graph *function;
  df_plan *plan;
  df_tensors feeds;
} order;

static void clear_order(void *object) {
  order *o = object;
  df_tensors_free(&o->feeds);
  df_release(o->plan);
  df_release(o->function);
}

static const df_class order_class = {.name = "order", .clear = clear_order};

static bool fill_order(df_job *job) {
  const order *o = (order *)job;
  df_compilations log = {0};
  df_lock(&df_tiers_lock);
  df_version_for(o->function, o->plan, o->feeds.items, &log);
  df_unlock(&df_tiers_lock);
  df_compilations_clear(&log);
  return true;
}

static bool place_order(df_graph *function, df_plan *plan, df_tensor *const *feeds) {
  order *o = df_object_new(order, &order_class);
  if (!o) return false;
  o->job.step = fill_order;
  o->function = df_retain(function);
  o->plan = df_retain(plan);
  bool placed = df_tensors_share(&o->feeds, feeds, plan->feeds.count) == DF_OK;
  if (placed) df_job_post(&o->job, 0);
  df_release(o);
  return placed;
}

df_version *df_version_for(df_graph *function, df_plan *plan, df_tensor *const *feeds,
                           df_compilations *log) {
  // A member of a recursive group may own nothing that calls it. A function of no name runs once.
  if (!plan->is_call || function->group || df_string_length(function->name) == 0) return NULL;
  if (!plan->versions)
    plan->versions = df_object_alloc(&versions_class, sizeof(versions), sizeof(versions));
  versions *all = (versions *)plan->versions;
  int count = count_keyed(function, feeds);
  df_version *version = all && count >= 0 ? find(all, feeds, count) : NULL;
  if (!version || version->compiled || version->refused) return version;
  bool hot = is_hot(all, version, plan, function->effects);
  if (hot && df_thread != 0) {
    version->ordered = version->ordered || place_order(function, plan, feeds);
  } else if (hot) {
    version->ordered = false;
    df_compilation done = {.start = df_engine_now(), .function = function};
    version->compiled = done.compiled = df_compile(function, feeds, &done.code_bytes);
    version->refused = !done.compiled;
    done.end = df_engine_now();
    if (done.compiled && log->count < MOST_LOGGED && df_vec_push(log, done) == DF_OK) {
      df_retain(done.function);
      df_retain(done.compiled);
    }
  }
  version->calls++;
  return version;
}
