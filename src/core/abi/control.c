// Exports for branches, loops, recursion, and control edges and devices.
#include "graph/control.h"

#include "abi/abi.h"
#include "graph/recursion.h"
#include "graph/subscribe.h"
#include "passes/hoist.h"

// The marshalled values are the predicate or index, and then the arguments of the branches.
df_node *DF_EXPORT(addIf)(df_builder *b, df_graph *on_true, df_graph *on_false) {
  const df_values *v = &df_marshalled.values;
  return df_if(b, v->items[0], on_true, on_false, v->count - 1, v->items + 1);
}

df_node *DF_EXPORT(addCase)(df_builder *b, const df_functions *branches) {
  const df_values *v = &df_marshalled.values;
  return df_case(b, v->items[0], branches->count, branches->items, v->count - 1, v->items + 1);
}

df_node *DF_EXPORT(addWhile)(df_builder *b, df_graph *cond, df_graph *body) {
  const df_values *v = &df_marshalled.values;
  df_hoist_sequences(b, cond, body, v->count, v->items);
  return df_while(b, cond, body, v->count, v->items);
}

void DF_EXPORT(declareResults)(df_graph *function, df_specs *specs) {
  df_declare_results(function, specs);
}

df_status DF_EXPORT(closeRecursion)(df_graph *function) {
  bool closed;
  return df_close_recursion(function, &closed);
}

df_status DF_EXPORT(groupRecursion)(df_graph *function) { return df_group_recursion(function); }

void DF_EXPORT(setDevice)(df_builder *b, df_string *device) {
  df_release(b->device);
  b->device = df_retain(device);
}

// Makes the marshalled nodes those that each new node waits for.
df_status DF_EXPORT(setControl)(df_builder *b) {
  const df_nodes *nodes = &df_marshalled.nodes;
  DF_TRY(df_vec_reserve(&b->control, nodes->count - b->control.count));
  for (int i = 0; i < nodes->count; i++) b->control.items[i] = nodes->items[i];
  b->control.count = nodes->count;
  return DF_OK;
}

// The marshalled nodes are the effects.
df_status DF_EXPORT(subscribe)(df_node *relay, int older) {
  return df_subscribe(relay, older, df_marshalled.nodes.count, df_marshalled.nodes.items);
}
