// Each node runs in the earliest phase that it can: an even one on the CPU, an odd one on the GPU.
// That makes the fewest regions, one for each odd phase.
#include "gpu/plan/planner.h"
#include "kernels/loops.h"
#include "ops/named.h"

typedef struct usage {
  bool escapes;  // it is needed after its phase
  bool is_needed_in_memory;
  bool is_returned;
  bool is_in_memory;  // at this point of the schedule
  int listed_in;      // the last phase whose region has it as an input
  df_value given_by;  // the output of a region's node
} usage;

typedef struct scheduler {
  df_planner *p;
  int *phases;  // by node id
  int *first;   // by node id: where its outputs start in `usages`
  usage *usages;
  int last_phase;
  bool has_open_checks;  // at this point of the schedule, some may have been deferred
} scheduler;

static usage *usage_of(const scheduler *s, df_value value) {
  return &s->usages[s->first[value.node->id] + value.index];
}

static bool reads(const scheduler *s, const df_node *node, int input) {
  return !s->p->is_on_gpu[node->id] || df_is_operand(node, input);
}

// A wasted seed does no harm.
static bool writes(const df_node *node) {
  return node->effects == DF_WRITES && node->op != &df_op_read_and_add_variable;
}

static void assign_phases(scheduler *s) {
  int last_effect = 0;
  for (int at = 0; at < s->p->order.count; at++) {
    const df_node *node = s->p->order.items[at];
    int phase = df_keeps_its_place(node) ? last_effect : 0;
    for (int i = 0; i < node->inputs.count; i++) {
      if (reads(s, node, i)) phase = df_most(phase, s->phases[df_input(node, i).node->id]);
    }
    // Nothing is written while a node before it may yet fail.
    if (writes(node)) phase = s->last_phase;
    phase += (phase & 1) != s->p->is_on_gpu[node->id];
    s->phases[node->id] = phase;
    s->last_phase = df_most(s->last_phase, phase);
    if (df_keeps_its_place(node)) last_effect = phase;
  }
}

static void find_usages(const scheduler *s) {
  for (int at = 0; at < s->p->order.count; at++) {
    const df_node *node = s->p->order.items[at];
    for (int i = 0; i < node->inputs.count; i++) {
      if (!reads(s, node, i)) continue;
      df_value input = df_input(node, i);
      usage *use = usage_of(s, input);
      use->escapes |= s->phases[input.node->id] != s->phases[node->id];
      use->is_needed_in_memory |= !s->p->is_on_gpu[node->id] && df_needs_elements(node, i);
    }
  }
  const df_values *results = &s->p->function->results;
  for (int i = 0; i < results->count; i++) {
    usage *use = usage_of(s, results->items[i]);
    use->escapes = true;
    use->is_needed_in_memory |= s->p->scope->role == DF_ROLE_CONDITION;
    use->is_returned = s->p->scope->role == DF_ROLE_CALLED;
  }
}

// What is assigned to a variable that the CPU reads, such as a count of steps, comes back with its
// region. To fetch it at the next call would take a submission of its own.
static void read_back_variables(const scheduler *s) {
  for (int at = 0; at < s->p->order.count; at++) {
    const df_node *node = s->p->order.items[at];
    if (node->op == &df_gpu_read && usage_of(s, df_result(node, 0))->is_needed_in_memory) {
      usage_of(s, df_input(node, 0))->is_needed_in_memory = true;
    } else if (df_node_kind(node) == DF_OP_ASSIGN) {
      usage_of(s, df_input(node, 1))->is_needed_in_memory |=
          usage_of(s, df_input(node, 0))->is_needed_in_memory;
    }
  }
}

static df_value as_scheduled(const scheduler *s, df_value value) {
  df_value given = usage_of(s, value)->given_by;
  return given.node ? given : value;
}

static bool may_be_on_gpu(const scheduler *s, df_value value) {
  const df_node *node = value.node;
  if (df_dtype_in(df_spec_of(value)->dtype, DF_HANDLES)) return true;
  if (usage_of(s, value)->is_in_memory) return false;
  if (df_is_placeholder(node)) return s->p->scope->role != DF_ROLE_CALLED;
  return node->op == &df_gpu_read || df_node_kind(node) == DF_OP_LIST ||
         df_has_planned_bodies(node);
}

// Schedules a node whose errors give the line of `like`, which may be NULL.
static df_node *add_step(const scheduler *s, const df_op *op, void *attr, const df_node *like) {
  df_graph *function = s->p->function;
  df_node *node = df_graph_add_node(function, op, &(df_attr){.object = attr}, NULL);
  if (!node || df_vec_push(&function->targets, node) != DF_OK) return NULL;
  node->origin = like ? like->origin : NULL;
  node->caller = like ? like->caller : NULL;
  node->settled = true;
  return node;
}

// Makes `values` those of the schedule, after a fetch of any that `user` needs in memory. The
// results have no user.
static df_status connect(const scheduler *s, df_values *values, const df_node *user) {
  df_node *fetch = NULL;
  for (int i = 0; i < values->count; i++) {
    df_value value = values->items[i];
    values->items[i] = as_scheduled(s, value);
    bool is_variable = df_spec_of(value)->dtype == DF_RESOURCE;
    bool is_needed =
        user ? df_needs_elements(user, i) : s->p->scope->role != DF_ROLE_BODY && !is_variable;
    if (!is_needed || !may_be_on_gpu(s, value)) continue;
    if (!fetch && !(fetch = add_step(s, &df_gpu_fetch, NULL, user))) return df_error_code();
    DF_TRY(df_vec_push(&fetch->inputs, value));
    usage_of(s, value)->is_in_memory = true;
  }
  return DF_OK;
}

static df_status add_ports(const scheduler *s, df_node *step, const df_node *node) {
  df_region *region = df_region_of(step);
  int phase = s->phases[node->id];
  for (int i = 0; i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    usage *use = usage_of(s, input);
    if (!reads(s, node, i) || s->phases[input.node->id] == phase || use->listed_in == phase)
      continue;
    use->listed_in = phase;
    DF_TRY(df_vec_push(&region->inputs, input));
    DF_TRY(df_vec_push(&step->inputs, as_scheduled(s, input)));
  }
  for (int i = 0; i < node->outputs.count; i++) {
    df_value output = df_result(node, i);
    usage *use = usage_of(s, output);
    if (!use->escapes) continue;
    use->given_by = df_result(step, step->outputs.count);
    DF_TRY(df_vec_push(&step->outputs, (df_output){.spec = *df_spec_of(output)}));
    df_port port = {output, use->is_needed_in_memory, use->is_returned};
    DF_TRY(df_vec_push(&region->outputs, port));
  }
  return DF_OK;
}

static df_status add_region(scheduler *s, df_node *const *nodes, int count) {
  df_region *region = df_region_new();
  df_node *step = region ? add_step(s, &df_gpu_region, region, nodes[0]) : NULL;
  df_release(region);
  if (!step) return df_error_code();
  region->may_defer_checks = s->p->scope->role == DF_ROLE_BODY;
  s->has_open_checks |= region->may_defer_checks;
  for (int i = 0; i < count; i++) {
    DF_TRY(df_vec_push(&region->nodes, nodes[i]));
    DF_TRY(add_ports(s, step, nodes[i]));
  }
  return df_cluster_region(region, s->p->scope->limits.bindings);
}

static df_status close_checks(scheduler *s, const df_node *like) {
  if (s->has_open_checks && !add_step(s, &df_gpu_fetch, NULL, like)) return df_error_code();
  s->has_open_checks = false;
  return DF_OK;
}

static df_status add_cpu_step(scheduler *s, df_node *node) {
  DF_TRY(connect(s, &node->inputs, node));
  if (writes(node) || df_node_kind(node) == DF_OP_HOST) DF_TRY(close_checks(s, node));
  s->has_open_checks |= df_has_planned_bodies(node);
  return df_vec_push(&s->p->function->targets, node);
}

// Sorts the order by phase, and keeps it within each.
static df_status sort_by_phase(const scheduler *s) {
  df_nodes *order = &s->p->order;
  int *starts = df_new(int, s->last_phase + 2);
  df_node **sorted = starts ? df_new(df_node *, order->count) : NULL;
  if (sorted) {
    for (int i = 0; i < order->count; i++) starts[s->phases[order->items[i]->id] + 1]++;
    for (int phase = 1; phase <= s->last_phase; phase++) starts[phase] += starts[phase - 1];
    for (int i = 0; i < order->count; i++) {
      sorted[starts[s->phases[order->items[i]->id]]++] = order->items[i];
    }
    df_free(order->items);
    *order = (df_nodes){sorted, order->count, order->count};
  }
  df_free(starts);
  return sorted ? DF_OK : df_error_code();
}

static df_status fill_schedule(scheduler *s) {
  df_graph *function = s->p->function;
  int values = 0;
  for (int i = 0; i < function->nodes.count; i++) {
    s->first[i] = values;
    values += function->nodes.items[i]->outputs.count;
  }
  if (!(s->usages = df_new(usage, values))) return df_error_code();
  assign_phases(s);
  find_usages(s);
  read_back_variables(s);
  DF_TRY(sort_by_phase(s));
  function->targets.count = 0;
  s->has_open_checks = s->p->scope->role != DF_ROLE_CALLED;
  const df_nodes *order = &s->p->order;
  for (int at = 0, end = 1; at < order->count; at = end++) {
    df_node *node = order->items[at];
    int phase = s->phases[node->id];
    if (phase & 1) {
      while (end < order->count && s->phases[order->items[end]->id] == phase) end++;
      DF_TRY(add_region(s, order->items + at, end - at));
    } else {
      DF_TRY(add_cpu_step(s, node));
    }
  }
  DF_TRY(connect(s, &function->results, NULL));
  return s->p->scope->role == DF_ROLE_CALLED ? close_checks(s, NULL) : DF_OK;
}

df_status df_schedule_regions(df_planner *p) {
  int count = p->function->nodes.count;
  scheduler s = {.p = p, .phases = df_new(int, count), .first = df_new(int, count)};
  df_status status = s.phases && s.first ? fill_schedule(&s) : df_error_code();
  df_free(s.phases);
  df_free(s.first);
  df_free(s.usages);
  return status;
}
