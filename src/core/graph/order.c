#include "graph/order.h"

enum { UNNEEDED, NEEDED, OPEN, APPENDED };

typedef struct visit {
  df_node *node;
  int next_edge;
} visit;

typedef struct walk {
  const df_demand *demand;
  uint8_t *states;  // by node id
  DF_VEC(visit) path;
} walk;

df_demand df_function_demand(const df_graph *function) {
  return (df_demand){.values = function->results.items,
                     .value_count = function->results.count,
                     .nodes = function->targets.items,
                     .node_count = function->targets.count};
}

static bool is_given(const walk *w, df_value value) {
  return w->demand->given && df_map_get(w->demand->given, df_value_key(value));
}

// Waiting for a node whose outputs are all given is over at once.
static df_node *unless_replaced(const walk *w, df_node *node) {
  for (int i = 0; i < node->outputs.count; i++) {
    if (!is_given(w, df_result(node, i))) return node;
  }
  return node->outputs.count == 0 ? node : NULL;
}

static int edge_count(const walk *w, const df_node *node) {
  return node->inputs.count + (w->demand->data_only ? 0 : node->control.count);
}

// The node that must run for an edge, if any.
static df_node *edge_source(const walk *w, const df_node *node, int edge) {
  if (edge >= node->inputs.count) {
    return unless_replaced(w, node->control.items[edge - node->inputs.count]);
  }
  return is_given(w, df_input(node, edge)) ? NULL : df_input(node, edge).node;
}

static df_status need(walk *w, df_node *node) {
  if (!node || w->states[node->id] != UNNEEDED) return DF_OK;
  w->states[node->id] = NEEDED;
  return df_vec_push(&w->path, (visit){.node = node});
}

static df_status mark_needed(walk *w) {
  const df_demand *demand = w->demand;
  for (int i = 0; i < demand->value_count; i++) {
    if (!is_given(w, demand->values[i])) DF_TRY(need(w, demand->values[i].node));
  }
  for (int i = 0; i < demand->node_count; i++) {
    DF_TRY(need(w, unless_replaced(w, demand->nodes[i])));
  }
  while (w->path.count > 0) {
    const df_node *node = w->path.items[--w->path.count].node;
    for (int i = 0; i < edge_count(w, node); i++) DF_TRY(need(w, edge_source(w, node, i)));
  }
  return DF_OK;
}

static df_status enter(walk *w, df_node *node) {
  if (node && w->states[node->id] == OPEN) {
    return df_invalid("the graph has a cycle through %s", node->name->bytes);
  }
  if (!node || w->states[node->id] != NEEDED) return DF_OK;
  w->states[node->id] = OPEN;
  return df_vec_push(&w->path, (visit){.node = node});
}

static df_status append_postorder(walk *w, df_node *root, df_nodes *order) {
  DF_TRY(enter(w, root));
  while (w->path.count > 0) {
    visit *top = &w->path.items[w->path.count - 1];
    if (top->next_edge < edge_count(w, top->node)) {
      DF_TRY(enter(w, edge_source(w, top->node, top->next_edge++)));
    } else {
      w->states[top->node->id] = APPENDED;
      w->path.count--;
      DF_TRY(df_vec_push(order, top->node));
    }
  }
  return DF_OK;
}

df_status df_graph_order(const df_graph *graph, const df_demand *demand, df_nodes *order) {
  walk w = {.demand = demand, .states = df_new(uint8_t, graph->nodes.count)};
  if (!w.states) return df_error_code();
  df_status status = mark_needed(&w);
  for (int i = 0; i < graph->nodes.count && status == DF_OK; i++) {
    status = append_postorder(&w, graph->nodes.items[i], order);
  }
  df_vec_free(&w.path);
  df_free(w.states);
  return status;
}
