// The walk over a function.
#include "passes/rewriter.h"

#include "graph/order.h"

// Inlining recurses on the C stack.
enum { MOST_DEPTH = 200 };

df_rewriter df_rewriter_open(df_rewriting *job, const df_graph *source) {
  df_graph *graph = df_graph_new(source->name);
  df_rewriter r = {.b = df_builder_open(graph), .job = job};
  if (!graph) r.b.status = df_error_code();
  if (graph && !job->freezing) df_graph_hide(graph);
  df_release(graph);
  return r;
}

df_graph *df_rewriter_finish(df_rewriter *r, df_values *results) {
  if (r->b.status == DF_OK) df_builder_finish(&r->b, results->count, results->items);
  df_graph *graph = r->b.status == DF_OK ? df_retain(r->b.graph) : NULL;
  df_builder_close(&r->b);
  df_map_free(&r->merged);
  df_vec_free(results);
  return graph;
}

static void take_place_of(df_rewriter *r, const df_node *node) {
  df_release(r->b.source);
  df_release(r->b.device);
  r->b.source = df_retain(node->source);
  r->b.device = df_retain(node->device);
}

// Gives an origin to the nodes from `first` on. Those of inlined calls have theirs.
static void set_origins(df_rewriter *r, int first, const df_node *origin) {
  const df_nodes *nodes = &r->b.graph->nodes;
  for (int i = first; i < nodes->count && !r->job->freezing; i++) {
    df_node *node = nodes->items[i];
    if (node->origin) continue;
    node->origin = origin;
    node->caller = r->caller;
  }
}

// What a node of the source does with a frozen variable, its first input.
static df_value use_frozen(df_rewriter *r, const df_node *node, const df_value *inputs) {
  if (df_node_is(node, "ReadVariableOp")) return inputs[0];
  if (df_node_is(node, "ResourceGather")) {
    const df_attr *batch_dims = &node->attrs[df_attrs_find(node->op->attrs, "batch_dims")];
    return df_rewriter_value(r, "GatherV2", batch_dims,
                             DF_VALUES(inputs[0], inputs[1], df_int(&r->b, batch_dims->i)));
  }
  const char *what = df_node_function(node, 0)
                         ? "passes a variable to a recursive function or a dataset"
                         : "assigns to a variable";
  df_builder_ok(&r->b, df_invalid("%s %s (%s), so its variables cannot be made constants",
                                  df_string_bytes(node->graph->name), what,
                                  node->source ? node->source->bytes : node->name->bytes));
  return DF_NO_VALUE;
}

static void copy_node(df_rewriter *r, const df_node *node, const df_value *inputs,
                      df_values *outputs) {
  // A frozen function keeps no other function, so it loses the custom gradient of an IdentityN.
  if (df_node_is(node, "Identity") || df_node_is(node, "IdentityN") ||
      (df_node_is(node, "StopGradient") && !r->job->freezing)) {
    for (int i = 0; i < node->inputs.count; i++) df_rewriter_push(r, outputs, inputs[i]);
    return;
  }
  if (df_node_function(node, 0) && df_rewrite_control(r, node, inputs, outputs)) return;
  for (int i = 0; i < node->inputs.count; i++) {
    if (!df_is_frozen(df_input(node, i), inputs[i])) continue;
    df_rewriter_push(r, outputs, use_frozen(r, node, inputs));
    return;
  }
  if (!r->job->freezing && df_simplify(r, node, inputs, outputs)) return;
  df_rewriter_add(r, node->op, node->attrs, node->inputs.count, inputs, node->name->bytes, outputs);
}

// What each value of the source has become.
typedef struct copies {
  int *first;  // by node id: where its outputs start in `values`
  df_values values;
} copies;

static df_value copy_of(const copies *c, df_value value) {
  return c->values.items[c->first[value.node->id] + value.index];
}

// The builder orders effects anew. A node without any runs only if something asks for it.
static void keep_running(df_rewriter *r, const copies *c, const df_nodes *nodes) {
  for (int i = 0; i < nodes->count && r->b.status == DF_OK; i++) {
    const df_node *node = nodes->items[i];
    if (node->effects != DF_PURE || node->outputs.count == 0) continue;
    df_builder_ok(&r->b, df_vec_push(&r->b.graph->targets, copy_of(c, df_result(node, 0)).node));
  }
}

static df_status check_parameter(const copies *c, const df_node *node) {
  int index = c->first[node->id];
  if (index < df_graph_arity(node->graph) && df_graph_param(node->graph, index) == node)
    return DF_OK;
  return df_invalid("the placeholder %s needs a value to be fed", node->name->bytes);
}

static void copy_in_order(df_rewriter *r, const df_nodes *order, copies *c) {
  df_values inputs = {0};
  df_builder_ok(&r->b, df_vec_reserve(&inputs, 1));
  for (int i = 0; i < order->count && r->b.status == DF_OK; i++) {
    const df_node *node = order->items[i];
    if (df_is_placeholder(node)) {
      df_builder_ok(&r->b, check_parameter(c, node));
      continue;
    }
    inputs.count = 0;
    for (int j = 0; j < node->inputs.count; j++) {
      df_rewriter_push(r, &inputs, copy_of(c, df_input(node, j)));
    }
    keep_running(r, c, &node->control);
    if (node->device && !r->job->freezing) {
      df_builder_ok(&r->b, df_fail(DF_UNIMPLEMENTED, "a node on a device is not compiled"));
    }
    if (r->b.status != DF_OK) break;
    int first = r->b.graph->nodes.count;
    r->job->nodes_left--;
    c->first[node->id] = c->values.count;
    take_place_of(r, node);
    copy_node(r, node, inputs.items, &c->values);
    set_origins(r, first, node);
  }
  df_vec_free(&inputs);
}

void df_rewriter_copy(df_rewriter *r, const df_graph *function, const df_value *args,
                      df_values *results) {
  if (r->b.status != DF_OK) return;
  df_demand demand = df_function_demand(function);
  df_nodes order = {0};
  copies c = {.first = df_new(int, function->nodes.count)};
  if (!c.first) {
    r->b.status = df_error_code();
    return;
  }
  df_builder_ok(&r->b, df_graph_order(function, &demand, &order));
  for (int i = 0; i < df_graph_arity(function) && r->b.status == DF_OK; i++) {
    c.first[df_graph_param(function, i)->id] = i;
    df_rewriter_push(r, &c.values, args[i]);
  }
  r->job->depth++;
  copy_in_order(r, &order, &c);
  r->job->depth--;
  keep_running(r, &c, &function->targets);
  for (int i = 0; i < function->results.count && r->b.status == DF_OK; i++) {
    df_rewriter_push(r, results, copy_of(&c, function->results.items[i]));
  }
  df_vec_free(&order);
  df_vec_free(&c.values);
  df_free(c.first);
}

void df_rewriter_inline(df_rewriter *r, const df_node *node, const df_graph *function,
                        const df_value *args, df_values *results) {
  const df_node *outer = r->caller;
  // It never runs: it is a link in the chain of calls that an error gives.
  df_node *call = df_build(&r->b, "NoOp", NULL, NULL, 0, NULL);
  if (!call) return;
  set_origins(r, call->id, node);
  r->caller = call;
  df_rewriter_copy(r, function, args, results);
  r->caller = outer;
  take_place_of(r, node);
}

bool df_rewriter_may_copy(const df_rewriter *r, const df_graph *function, const df_value *args) {
  if (function->group || !function->finished) return false;
  if (r->job->depth >= MOST_DEPTH || r->job->nodes_left < function->nodes.count) return false;
  for (int i = 0; i < df_graph_arity(function); i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    const df_spec *given = df_spec_of(args[i]), *wanted = df_spec_of(param);
    // Frozen, a function may lose the check of an argument, but no call may stay.
    if (!r->job->freezing && !df_spec_conforms(given, wanted)) return false;
  }
  return true;
}
