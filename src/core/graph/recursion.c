#include "graph/recursion.h"

#include "graph/control.h"
#include "graph/verify.h"

// A list of branches is a member too, since a copy of its node shares it.
typedef struct df_group {
  df_graphs functions;
  DF_VEC(df_functions *) lists;
} df_group;

void df_declare_results(df_graph *function, df_specs *specs) {
  df_retain(specs);
  df_release(function->declared_results);
  function->declared_results = specs;
}

static void free_group(df_group *group) {
  df_vec_free(&group->functions);
  df_vec_free(&group->lists);
  df_free(group);
}

static void count_within_node(const df_group *group, const df_node *node, int change) {
  const df_attr_def *defs = node->op->attrs;
  for (int i = 0; defs && defs[i].name; i++) {
    df_attr attr = node->attrs[i];
    if (defs[i].kind == DF_ATTR_FUNCTION && attr.function && attr.function->group == group) {
      attr.function->object.refs += (uint32_t)change;
    }
    if (defs[i].kind == DF_ATTR_FUNCTIONS && attr.functions && attr.functions->group == group) {
      attr.functions->object.refs += (uint32_t)change;
    }
  }
}

// Adds `change` to the count of a member for each reference that another member has to it.
static void count_within(const df_group *group, int change) {
  for (int i = 0; i < group->functions.count; i++) {
    const df_nodes *nodes = &group->functions.items[i]->nodes;
    for (int j = 0; j < nodes->count; j++) count_within_node(group, nodes->items[j], change);
  }
  for (int i = 0; i < group->lists.count; i++) {
    const df_functions *list = group->lists.items[i];
    for (int j = 0; j < list->count; j++) {
      if (list->items[j]->group == group) list->items[j]->object.refs += (uint32_t)change;
    }
  }
}

static void set_group(const df_group *members, df_group *group) {
  for (int i = 0; i < members->functions.count; i++) members->functions.items[i]->group = group;
  for (int i = 0; i < members->lists.count; i++) members->lists.items[i]->group = group;
}

bool df_group_abandon(df_group *group) {
  if (!group) return false;
  const df_graphs *functions = &group->functions;
  for (int i = 0; i < functions->count; i++) {
    if (functions->items[i]->object.refs > 0) return true;
  }
  for (int i = 0; i < group->lists.count; i++) {
    if (group->lists.items[i]->object.refs > 0) return true;
  }
  // With every reference counted again, emptying the functions breaks the cycles.
  count_within(group, 1);
  set_group(group, NULL);
  for (int i = 0; i < functions->count; i++) df_retain(functions->items[i]);
  for (int i = 0; i < functions->count; i++) df_graph_empty(functions->items[i]);
  for (int i = 0; i < functions->count; i++) df_release(functions->items[i]);
  free_group(group);
  return true;
}

static bool calls_member(const df_node *node, const df_group *group) {
  const df_graph *callee;
  for (int i = 0; (callee = df_node_function(node, i)); i++) {
    if (callee->group == group) return true;
  }
  return false;
}

static df_status enrol_lists(df_group *group, const df_node *node) {
  const df_attr_def *defs = node->op->attrs;
  for (int i = 0; defs && defs[i].name; i++) {
    df_functions *list = defs[i].kind == DF_ATTR_FUNCTIONS ? node->attrs[i].functions : NULL;
    if (!list || list->group) continue;
    DF_TRY(df_vec_push(&group->lists, list));
    list->group = group;
  }
  return DF_OK;
}

static df_status enrol(df_group *group, df_graph *function) {
  DF_TRY(df_vec_push(&group->functions, function));
  function->group = group;
  return DF_OK;
}

// Enrols each of `reached` that leads back to a member.
static df_status enrol_callers(df_group *group, const df_graphs *reached) {
  for (int before = 0; before < group->functions.count;) {
    before = group->functions.count;
    for (int i = reached->count - 1; i >= 0; i--) {
      df_graph *function = reached->items[i];
      for (int j = 0; j < function->nodes.count && !function->group; j++) {
        if (calls_member(function->nodes.items[j], group)) DF_TRY(enrol(group, function));
      }
    }
  }
  for (int i = 0; i < group->functions.count; i++) {
    const df_nodes *nodes = &group->functions.items[i]->nodes;
    for (int j = 0; j < nodes->count; j++) {
      if (calls_member(nodes->items[j], group)) DF_TRY(enrol_lists(group, nodes->items[j]));
    }
  }
  return DF_OK;
}

static bool contains(const df_graphs *functions, const df_graph *function) {
  for (int i = 0; i < functions->count; i++) {
    if (functions->items[i] == function) return true;
  }
  return false;
}

static df_status form_group(df_graph *function, const df_graphs *reached) {
  if (function->group || !contains(reached, function)) return DF_OK;
  df_group *group = df_new(df_group, 1);
  if (!group) return df_error_code();
  df_status status = enrol(group, function);
  if (status == DF_OK) status = enrol_callers(group, reached);
  if (status == DF_OK) {
    count_within(group, -1);
  } else {
    set_group(group, NULL);
    free_group(group);
  }
  return status;
}

df_status df_group_recursion(df_graph *function) {
  df_graphs reached = {0};
  df_status status = df_graph_reach(function, &reached);
  if (status == DF_OK) status = form_group(function, &reached);
  df_vec_free(&reached);
  return status;
}

// Sets `grown` if a node of `function` needed more inputs.
static df_status pass_captures_within(df_graph *function, bool *grown) {
  df_builder b = df_builder_open(function);
  for (int i = 0; i < function->nodes.count && b.status == DF_OK; i++) {
    df_node *node = function->nodes.items[i];
    int before = node->inputs.count;
    df_pass_captures(&b, node);
    *grown = *grown || node->inputs.count > before;
  }
  df_status status = b.status;
  df_builder_close(&b);
  return status;
}

// To pass a capture on, a caller may have to capture it, and so on round the cycle.
static df_status pass_all_captures(df_graph *function, const df_graphs *reached) {
  for (bool grown = true; grown;) {
    grown = false;
    for (int i = reached->count - 1; i >= 0; i--) {
      DF_TRY(pass_captures_within(reached->items[i], &grown));
    }
    DF_TRY(pass_captures_within(function, &grown));
  }
  return DF_OK;
}

// An early call was taken to write. Finds the effects that the members really have.
static void settle_effects(const df_graphs *members) {
  for (int i = 0; i < members->count; i++) members->items[i]->effects = DF_PURE;
  for (bool grown = true; grown;) {
    grown = false;
    for (int i = 0; i < members->count; i++) {
      df_graph *function = members->items[i];
      for (int j = 0; j < function->nodes.count; j++) {
        df_node *node = function->nodes.items[j];
        node->effects = df_node_effects(node);
        if (node->effects <= function->effects) continue;
        function->effects = node->effects;
        grown = true;
      }
    }
  }
}

df_status df_close_recursion(df_graph *function, bool *closed) {
  df_graphs reached = {0};
  df_status status = df_graph_reach(function, &reached);
  bool ready = status == DF_OK && function->finished;
  for (int i = 0; i < reached.count; i++) ready = ready && reached.items[i]->finished;
  if (ready && !function->group) {
    status = form_group(function, &reached);
    if (status == DF_OK) status = pass_all_captures(function, &reached);
    if (status == DF_OK && function->group) settle_effects(&function->group->functions);
    for (int i = 0; i < reached.count && status == DF_OK; i++) {
      status = df_verify_after("closing a recursion", reached.items[i]);
    }
  }
  df_vec_free(&reached);
  *closed = ready && status == DF_OK;
  return status;
}
