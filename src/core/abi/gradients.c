// Exports for differentiation.
#include "abi/abi.h"
#include "graph/kernel.h"
#include "graph/order.h"
#include "ops/control/call_grad.h"
#include "ops/named.h"

// The nodes from `first` up to `end`, in an order of execution.
static df_status order_range(const df_graph *graph, int first, int end, df_nodes *order) {
  df_demand demand = {.nodes = graph->nodes.items + first, .node_count = end - first};
  DF_TRY(df_graph_order(graph, &demand, order));
  int kept = 0;
  for (int i = 0; i < order->count; i++) {
    if (order->items[i]->id >= first) order->items[kept++] = order->items[i];
  }
  order->count = kept;
  return DF_OK;
}

static df_value own_value(df_builder *b, df_value value) {
  return value.node ? df_capture_value(b, value) : value;
}

static void append_gradient(df_backprop *bp, df_value source, df_values *results) {
  df_builder *b = bp->b;
  df_gradient *g = df_backprop_gradient(bp, source);
  df_gradient_concat_slices(b, g, source);
  df_indexed_slices rows =
      !g->dense.node && g->slices.count == 1 ? g->slices.items[0] : (df_indexed_slices){0};
  df_value total = df_gradient_is_zero(g) ? DF_NO_VALUE : df_gradient_to_dense(b, g, source);
  df_append(b, results, own_value(b, total));
  df_append(b, results, own_value(b, rows.indices));
  df_append(b, results, own_value(b, rows.values));
}

// Builds gradients through the nodes of `graph` from `first` up to `end`. The marshalled values are
// the sources, and then each output with its gradient. They are replaced by three for each source,
// any of which may be none: its dense gradient, and if that is IndexedSlices, their indices and
// values.
//
// For a tape, the marshalled nodes are its calls, and `calls` has what tapeCall gave for each.
df_status DF_EXPORT(gradients)(df_builder *b, df_graph *graph, int first, int end, int source_count,
                               df_taped_call *const *calls) {
  df_values given = df_marshalled.values;
  df_values results = {0};
  df_nodes order = {0};
  df_backprop bp = {.b = b};
  df_builder_ok(b, order_range(graph, first, end, &order));
  for (int i = 0; i < df_marshalled.nodes.count; i++) {
    df_builder_ok(b, df_map_put(&bp.taped, df_pointer_key(df_marshalled.nodes.items[i]), calls[i]));
  }
  for (int i = 0; i < source_count; i++) df_backprop_add_source(&bp, given.items[i]);
  df_backprop_analyse(&bp, &order);
  for (int i = source_count; i < given.count; i += 2) {
    df_backprop_add(&bp, given.items[i], given.items[i + 1]);
  }
  df_backprop_run(&bp, &order);
  for (int i = 0; i < source_count; i++) append_gradient(&bp, given.items[i], &results);
  df_marshalled.values.count = 0;
  for (int i = 0; i < results.count; i++) df_append(b, &df_marshalled.values, results.items[i]);
  df_backprop_free(&bp);
  df_vec_free(&order);
  df_vec_free(&results);
  return b->status;
}

// Replaces each marshalled value by what stands for it in the builder's graph.
df_status DF_EXPORT(captureValues)(df_builder *b) {
  df_values *values = &df_marshalled.values;
  for (int i = 0; i < values->count; i++) values->items[i] = df_capture_value(b, values->items[i]);
  return b->status;
}

// Turns what `function` has captured, all from another graph, into parameters, and marshals it.
df_status DF_EXPORT(declareCaptures)(df_graph *function) {
  for (int i = 0; i < function->captures.count; i++) {
    DF_TRY(df_vec_push(&df_marshalled.values, function->captures.items[i].outer));
    DF_TRY(df_vec_push(&function->params, function->captures.items[i].param));
  }
  function->captures.count = 0;
  return DF_OK;
}

// `wants` has a byte for each input, which is 1 if it needs a gradient.
const df_taped_call *DF_EXPORT(tapeCall)(df_graph *function, df_string *wants) {
  df_marks marks = {.items = (uint8_t *)df_string_bytes(wants), .count = df_graph_arity(function)};
  return df_tape_call(function, &marks);
}

// The function to run in place of the one that was taped; NULL if it is that one.
df_graph *DF_EXPORT(tapedForward)(const df_taped_call *call) {
  return call->d ? call->d->forward : NULL;
}

// An IdentityN of the marshalled values, and of what `gradient` captures.
df_node *DF_EXPORT(addCustomGradient)(df_builder *b, df_graph *gradient) {
  df_values *inputs = &df_marshalled.values;
  for (int i = 0; i < gradient->captures.count; i++) {
    df_append(b, inputs, df_capture_from(b, gradient, i));
  }
  return df_add_node(b, &df_op_identity_n, &(df_attr){.function = gradient}, inputs->count,
                     inputs->items, NULL);
}

// Makes IndexedSlices dense. It replaces the three newest marshalled tensors: the values, the
// indices, and the number of rows of the result.
df_tensor *DF_EXPORT(marshalRows)(void) {
  df_tensors *marshalled = &df_marshalled.tensors;
  df_tensors outputs = {0};
  df_status status = df_evaluate(&df_op_unsorted_segment_sum, NULL, 3,
                                 marshalled->items + marshalled->count - 3, &outputs);
  for (int i = 0; i < 3; i++) df_release(marshalled->items[--marshalled->count]);
  df_tensor *dense = status == DF_OK ? df_marshal_tensor(df_retain(outputs.items[0])) : NULL;
  df_tensors_free(&outputs);
  return dense;
}
