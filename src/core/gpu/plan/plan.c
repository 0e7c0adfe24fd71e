#include "gpu/plan/planner.h"
#include "graph/control.h"

static void clear_notes(void *object) {
  df_gpu_notes *notes = object;
  df_free(notes->reasons);
  df_release(notes->key);
  df_map_free(&notes->written);
  df_release(notes->refusal);
}

static const df_class notes_class = {.name = "notes", .clear = clear_notes};

df_gpu_notes *df_add_notes(df_graph *function) {
  function->derived = df_object_alloc(&notes_class, sizeof(df_gpu_notes), sizeof(df_gpu_notes));
  return df_notes_of(function);
}

df_status df_reaches(const df_graph *function, bool (*matches)(const df_node *), bool *found) {
  df_graphs reached = {0};
  df_status status = df_graph_reach(function, &reached);
  for (int at = -1; at < reached.count; at++) {
    const df_nodes *nodes = &(at < 0 ? function : reached.items[at])->nodes;
    for (int i = 0; i < nodes->count; i++) *found |= matches(nodes->items[i]);
  }
  df_vec_free(&reached);
  return status;
}

const char *df_reason_for(const df_node *step) {
  const df_gpu_notes *notes = df_notes_of(step->graph);
  return step->id < notes->reason_count ? notes->reasons[step->id] : NULL;
}

bool df_has_planned_bodies(const df_node *node) {
  return df_runs_functions(node) && df_node_function(node, 0)->specialised;
}

bool df_is_meant_for_gpu(const df_planner *p, const df_node *node) {
  // The marker of an inlined call has the device of that call.
  while (node && !node->device) node = node->caller;
  return node ? df_names_gpu(node->device) : p->scope->is_on_gpu;
}

static bool keeps_input(const df_node *node, int input) {
  return df_node_kind(node) != DF_OP_LOOP || df_is_loop_invariant(df_node_function(node, 1), input);
}

int32_t df_variable_number(const df_planner *p, df_value handle) {
  if (df_spec_of(handle)->dtype != DF_RESOURCE) return 0;
  while (df_node_kind(handle.node) == DF_OP_LOOP && keeps_input(handle.node, handle.index)) {
    handle = df_input(handle.node, handle.index);
  }
  const df_nodes *params = &p->function->params;
  for (int i = 0; i < params->count; i++) {
    if (params->items[i] == handle.node) return p->scope->variables[i];
  }
  return 0;
}

// A function that is not planned may write any variable that it is passed.
static df_status note_writes(const df_planner *p, const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  bool is_write = kind == DF_OP_ASSIGN || kind == DF_OP_UPDATE;
  if (!is_write && !(node->effects == DF_WRITES && df_node_function(node, 0))) return DF_OK;
  for (int i = 0; i < (is_write ? 1 : node->inputs.count); i++) {
    int32_t number = df_variable_number(p, df_input(node, i));
    if (number || is_write) DF_TRY(df_map_put_number(p->scope->written, (uint64_t)number, true));
  }
  return DF_OK;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the passes were

static df_status plan_bodies(const df_planner *p, const df_node *node) {
  int first = df_first_argument(node);
  int32_t *variables = df_new(int32_t, node->inputs.count);
  if (!variables) return df_error_code();
  for (int i = first; i < node->inputs.count; i++) {
    if (keeps_input(node, i)) variables[i] = df_variable_number(p, df_input(node, i));
  }
  df_gpu_scope scope = {p->scope->limits, DF_ROLE_BODY, df_is_meant_for_gpu(p, node),
                        variables + first, p->scope->written};
  df_status status = DF_OK;
  df_graph *body;
  for (int at = 0; status == DF_OK && (body = df_node_function(node, at)); at++) {
    scope.role = df_node_kind(node) == DF_OP_LOOP && at == 0 ? DF_ROLE_CONDITION : DF_ROLE_BODY;
    status = df_plan_for_gpu(body, &scope);
  }
  df_free(variables);
  return status;
}

static df_status run_stages(df_planner *p) {
  df_graph *function = p->function;
  DF_TRY(df_rewrite_for_gpu(p));
  df_gpu_notes *notes = df_add_notes(function);
  if (!notes) return df_error_code();
  notes->reasons = p->reasons = df_new(const char *, function->nodes.count);
  p->is_on_gpu = df_new(bool, function->nodes.count);
  if (!p->reasons || !p->is_on_gpu) return df_error_code();
  notes->reason_count = function->nodes.count;
  DF_TRY(df_place(p));
  for (int i = 0; i < p->order.count; i++) {
    const df_node *node = p->order.items[i];
    DF_TRY(df_has_planned_bodies(node) ? plan_bodies(p, node) : note_writes(p, node));
  }
  DF_TRY(df_schedule_regions(p));
  // The schedule has all that devices and control edges said.
  for (int i = 0; i < function->nodes.count; i++) {
    df_node *node = function->nodes.items[i];
    df_release(node->device);
    node->device = NULL;
    node->control.count = 0;
  }
  return DF_OK;
}

df_status df_plan_for_gpu(df_graph *function, const df_gpu_scope *scope) {
  df_planner p = {.function = function, .scope = scope};
  df_status status = run_stages(&p);
  df_vec_free(&p.order);
  df_free(p.is_on_gpu);
  return status;
}

// NOLINTEND(misc-no-recursion)
