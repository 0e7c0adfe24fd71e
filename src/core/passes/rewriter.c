#include "passes/rewriter.h"

#include "graph/copy.h"
#include "graph/function.h"
#include "ops/named.h"
#include "passes/lists.h"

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
  df_graph *graph = df_end_function(&r->b, results);
  df_map_free(&r->merged);
  df_map_free(&r->list_writers);
  df_map_free(&r->counter_bounds);
  df_vec_free(results);
  return graph;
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
  if (df_node_is(node, &df_op_read_variable)) return inputs[0];
  if (df_node_is(node, &df_op_resource_gather)) {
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

// A loaded custom gradient stops the gradient of its results, which must flow again without it.
static df_value unmarked(const df_node *node, const df_value *inputs, int index) {
  const df_graph *gradient = df_node_function(node, 0);
  const df_node *maker = inputs[index].node;
  bool is_result = gradient && index < gradient->params.count;
  bool is_stopped = maker && df_node_kind(maker) == DF_OP_IDENTITY && df_stops_gradient(maker->op);
  return is_result && is_stopped ? df_input(maker, 0) : inputs[index];
}

static void transform(df_rewriter *r, const df_node *node, const df_value *inputs,
                      df_values *outputs) {
  // A frozen function keeps no other function, so it loses the custom gradient of an IdentityN.
  bool guards = df_stops_gradient(node->op) || df_node_is(node, &df_op_prevent_gradient);
  if (df_node_kind(node) == DF_OP_IDENTITY && !(r->job->freezing && guards)) {
    for (int i = 0; i < node->inputs.count; i++) {
      df_append(&r->b, outputs, unmarked(node, inputs, i));
    }
    return;
  }
  if (df_node_function(node, 0) && df_rewrite_control(r, node, inputs, outputs)) return;
  for (int i = 0; i < node->inputs.count; i++) {
    if (!df_is_frozen(df_input(node, i), inputs[i])) continue;
    df_append(&r->b, outputs, use_frozen(r, node, inputs));
    return;
  }
  if (!r->job->freezing && df_specialise_read(r, node, inputs, outputs)) return;
  if (!r->job->freezing && df_simplify(r, node, inputs, outputs)) return;
  df_rewriter_add(r, node->op, node->attrs, node->inputs.count, inputs, node->name->bytes, outputs);
}

// The builder orders effects anew, so only the pure ones among `nodes` need to be made targets.
static void keep_running(df_copier *c, const df_nodes *nodes) {
  for (int i = 0; i < nodes->count && c->b->status == DF_OK; i++) {
    const df_node *node = nodes->items[i];
    if (node->effects != DF_PURE || node->outputs.count == 0) continue;
    df_node *copy = df_copier_find(c, df_result(node, 0)).node;
    df_builder_ok(c->b, df_vec_push(&c->b->graph->targets, copy));
  }
}

static void rewrite_node(df_copier *c, const df_node *node, const df_value *inputs,
                         df_values *outputs) {
  df_rewriter *r = c->context;
  keep_running(c, &node->control);
  if (df_is_placeholder(node)) {
    df_builder_ok(&r->b, df_refuse_unbound(node));
  } else if (node->device && !r->job->keeps_devices) {
    df_builder_ok(&r->b, df_fail(DF_UNIMPLEMENTED, "a node on a device is not compiled"));
  }
  if (r->b.status != DF_OK) return;
  int first = r->b.graph->nodes.count;
  r->job->nodes_left--;
  transform(r, node, inputs, outputs);
  set_origins(r, first, node);
}

void df_rewriter_copy(df_rewriter *r, const df_graph *function, const df_value *args,
                      df_values *results) {
  df_copier c = {.b = &r->b, .rule = rewrite_node, .context = r};
  for (int i = 0; i < df_graph_arity(function) && r->b.status == DF_OK; i++) {
    df_copier_bind(&c, df_result(df_graph_param(function, i), 0), args[i]);
  }
  df_demand demand = df_function_demand(function);
  r->job->depth++;
  df_copier_add_needed(&c, function, &demand);
  r->job->depth--;
  keep_running(&c, &function->targets);
  for (int i = 0; i < function->results.count; i++) {
    df_append(&r->b, results, df_copier_find(&c, function->results.items[i]));
  }
  df_copier_free(&c);
}

void df_rewriter_inline(df_rewriter *r, const df_node *node, const df_graph *function,
                        const df_value *args, df_values *results) {
  const df_node *outer = r->caller;
  // A marker that never runs. From it, an error finds the chain of calls.
  df_node *call = df_build(&r->b, "NoOp", NULL, NULL, 0, NULL);
  if (!call) return;
  set_origins(r, call->id, node);
  r->caller = call;
  df_map merged = r->merged;
  if (function->is_recomputation) r->merged = (df_map){0};
  df_rewriter_copy(r, function, args, results);
  if (function->is_recomputation) {
    df_map_free(&r->merged);
    r->merged = merged;
  }
  r->caller = outer;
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
