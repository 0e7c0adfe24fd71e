// Exports for building graphs.
#include "abi/abi.h"
#include "graph/print.h"
#include "trace/lift.h"
#include "trace/stack.h"

df_graph *DF_EXPORT(newGraph)(df_string *name) { return df_graph_new(name); }
bool DF_EXPORT(graphIsAlive)(uint32_t serial) { return df_graph_is_alive(serial); }
df_status DF_EXPORT(pushTrace)(df_graph *graph, bool ordered) {
  return df_trace_push(graph, ordered);
}
void DF_EXPORT(popTrace)(void) { df_trace_pop(); }
int DF_EXPORT(lender)(const df_graph *function) { return df_trace_captured_level(function); }
void DF_EXPORT(locateTraceError)(void) { df_trace_locate_error(); }

// The builder that the exports below take, valid until the trace stack changes. It will give new
// nodes this source line.
df_builder *DF_EXPORT(builder)(df_string *source) {
  df_builder *b = df_trace_builder();
  if (b) {
    df_release(b->source);
    b->source = df_retain(source);
  }
  return b;
}

df_node *DF_EXPORT(addParameter)(df_builder *b, const df_string *name) {
  return df_parameter(b, &df_marshalled.spec, df_string_bytes(name)).node;
}

df_status DF_EXPORT(aliasParameter)(df_builder *b, df_node *param, df_tensor *handle) {
  df_alias_parameter(b, df_result(param, 0), handle);
  return b->status;
}

df_node *DF_EXPORT(addConstant)(df_builder *b, df_tensor *t) { return df_constant(b, t).node; }

df_node *DF_EXPORT(addCapture)(df_builder *b, df_tensor *t, const df_string *name) {
  return df_capture_tensor(b, t, df_string_bytes(name)).node;
}

// A node of the marshalled attributes and values.
df_node *DF_EXPORT(addNode)(df_builder *b, int op, const df_string *name) {
  const df_values *inputs = &df_marshalled.values;
  return df_add_node(b, df_ops[op], df_marshalled.attrs, inputs->count, inputs->items,
                     df_string_bytes(name));
}

// Adds to the marshalled values those for what `function` has captured.
df_status DF_EXPORT(marshalCaptures)(df_builder *b, const df_graph *function) {
  for (int i = 0; i < function->captures.count; i++) {
    df_value capture = df_capture_from(b, function, i);
    df_builder_ok(b, df_vec_push(&df_marshalled.values, capture));
  }
  return b->status;
}

df_node *DF_EXPORT(addCall)(df_builder *b, df_graph *function) {
  return df_call(b, function, df_marshalled.values.count, df_marshalled.values.items);
}

// The marshalled values are the results.
df_status DF_EXPORT(finishTrace)(df_builder *b) {
  return df_builder_finish(b, df_marshalled.values.count, df_marshalled.values.items);
}

bool DF_EXPORT(reserveName)(df_graph *graph, const df_string *name) {
  return df_graph_reserve_name(graph, df_string_bytes(name));
}

void DF_EXPORT(renameNode)(df_node *node, df_string *name) { df_node_rename(node, name); }

df_graph *DF_EXPORT(lift)(df_node *node, int index) { return df_lift(df_result(node, index)); }

df_string *DF_EXPORT(graphText)(const df_graph *graph) {
  return df_marshal_object(df_graph_text(graph));
}
df_string *DF_EXPORT(graphDot)(const df_graph *graph) {
  return df_marshal_object(df_graph_dot(graph));
}

df_functions *DF_EXPORT(graphFunctions)(const df_graph *graph) {
  df_graphs reached = {0};
  bool found = df_graph_reach(graph, &reached) == DF_OK;
  df_functions *functions = found ? df_functions_new(reached.count, reached.items) : NULL;
  df_vec_free(&reached);
  return df_marshal_object(functions);
}

const char *DF_EXPORT(opName)(const df_node *node) { return node->op->name; }
