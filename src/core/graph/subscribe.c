#include "graph/subscribe.h"

#include "graph/order.h"
#include "graph/verify.h"

static bool reads(const df_node *node, df_value value) {
  for (int i = 0; i < node->inputs.count; i++) {
    if (df_same_value(df_input(node, i), value)) return true;
  }
  return false;
}

static bool waits_for(const df_node *node, const df_node *source) {
  for (int i = 0; i < node->control.count; i++) {
    const df_node *before = node->control.items[i];
    if (before == source || (before->relays && df_input(before, 0).node == source)) return true;
  }
  return false;
}

static bool is_consumer(const df_node *node, df_value value) {
  return reads(node, value) || waits_for(node, value.node);
}

static df_status refuse_cycle(const df_node *relay, int older, const df_demand *effects) {
  df_value value = df_input(relay, 0);
  df_nodes needed = {0};
  df_status status = df_graph_order(relay->graph, effects, &needed);
  for (int i = 0; i < needed.count && status == DF_OK; i++) {
    const df_node *node = needed.items[i];
    if (node == relay || (node->id < older && is_consumer(node, value))) {
      status = df_invalid("subscribe: the effect of %s needs %s, which would wait for that effect",
                          value.node->name->bytes, node->name->bytes);
    }
  }
  df_vec_free(&needed);
  return status;
}

// There is room for one more control edge.
static void reroute(df_node *node, df_node *relay) {
  df_value value = df_input(relay, 0);
  for (int i = 0; i < node->inputs.count; i++) {
    if (df_same_value(df_input(node, i), value)) node->inputs.items[i] = df_result(relay, 0);
  }
  if (!waits_for(node, value.node)) return;
  int kept = 0;
  for (int i = 0; i < node->control.count; i++) {
    if (node->control.items[i] != value.node) node->control.items[kept++] = node->control.items[i];
  }
  node->control.items[kept] = relay;
  node->control.count = kept + 1;
}

df_status df_subscribe(df_node *relay, int older, int effect_count, df_node *const *effects) {
  df_graph *graph = relay->graph;
  DF_TRY(refuse_cycle(relay, older, &(df_demand){.nodes = effects, .node_count = effect_count}));
  DF_TRY(df_vec_reserve(&relay->control, effect_count));
  for (int i = 0; i < older; i++) {
    df_node *node = graph->nodes.items[i];
    if (waits_for(node, df_input(relay, 0).node)) DF_TRY(df_vec_reserve(&node->control, 1));
  }
  for (int i = 0; i < effect_count; i++) relay->control.items[relay->control.count++] = effects[i];
  for (int i = 0; i < older; i++) reroute(graph->nodes.items[i], relay);
  relay->relays = true;
  df_graph_edited(graph);
  return df_verify_after("subscribing", graph);
}
