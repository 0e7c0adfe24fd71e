#include "graph/builder.h"

#include "graph/propagate.h"
#include "graph/verify.h"

df_builder df_builder_open(df_graph *graph) {
  return (df_builder){.graph = df_retain(graph), .ordered = true};
}

void df_builder_close(df_builder *b) {
  for (int i = 0; i < b->kept.count; i++) df_release(b->kept.items[i]);
  df_vec_free(&b->kept);
  df_vec_free(&b->control);
  df_vec_free(&b->reads);
  df_release(b->source);
  df_release(b->device);
  df_release(b->graph);
}

bool df_builder_ok(df_builder *b, df_status status) {
  if (b->status == DF_OK) b->status = status;
  return b->status == DF_OK;
}

void *df_builder_keep(df_builder *b, void *object) {
  if (b->status == DF_OK) b->status = object ? df_vec_push(&b->kept, object) : df_error_code();
  if (b->status == DF_OK) return object;
  df_release(object);
  return NULL;
}

void df_append(df_builder *b, df_values *values, df_value value) {
  if (b->status == DF_OK) b->status = df_vec_push(values, value);
}

void df_append_outputs(df_builder *b, df_values *values, const df_node *node) {
  for (int i = 0; node && i < node->outputs.count; i++) df_append(b, values, df_result(node, i));
}

df_status df_builder_finish(df_builder *b, int count, const df_value *results) {
  df_graph *graph = b->graph;
  graph->results.count = 0;
  for (int i = 0; i < count; i++) {
    df_value result = df_capture_value(b, results[i]);
    df_builder_ok(b, df_vec_push(&graph->results, result));
  }
  // The last write follows every other effect that matters.
  if (b->last_write) df_builder_ok(b, df_vec_push(&graph->targets, b->last_write));
  if (b->status == DF_OK) {
    b->status = df_verify_after(graph->specialised ? "specialising" : "building", graph);
  }
  graph->finished = b->status == DF_OK;
  return b->status;
}

static df_status add_control(df_node *node, const df_nodes *before) {
  for (int i = 0; i < before->count; i++) DF_TRY(df_vec_push(&node->control, before->items[i]));
  return DF_OK;
}

// The last step in making a node: it changes the builder only if it succeeds.
static df_status order_effects(df_builder *b, df_node *node) {
  if (!b->ordered || node->effects == DF_PURE) return DF_OK;
  if (b->last_write) DF_TRY(df_vec_push(&node->control, b->last_write));
  if (node->effects == DF_READS) return df_vec_push(&b->reads, node);
  DF_TRY(add_control(node, &b->reads));
  b->reads.count = 0;
  b->last_write = node;
  return DF_OK;
}

static df_status complete_node(df_builder *b, df_node *node) {
  node->source = df_retain(b->source);
  node->device = df_retain(b->device);
  node->effects = df_node_effects(node);
  DF_TRY(df_propagate(node));
  // A placeholder is given, not run, so it waits for nothing.
  if (!df_is_placeholder(node)) DF_TRY(add_control(node, &b->control));
  DF_TRY(order_effects(b, node));
  if (node->effects > b->graph->effects) b->graph->effects = node->effects;
  return DF_OK;
}

df_node *df_add_node(df_builder *b, const df_op *op, const df_attr *attrs, int input_count,
                     const df_value *inputs, const char *name) {
  if (b->status != DF_OK) return NULL;
  df_values own = {0};
  df_builder_ok(b, df_attrs_check(op->attrs, attrs));
  for (int i = 0; i < input_count && b->status == DF_OK; i++) {
    df_value input = df_capture_value(b, inputs[i]);
    df_builder_ok(b, df_vec_push(&own, input));
  }
  df_node *node = b->status == DF_OK ? df_graph_add_node(b->graph, op, attrs, name) : NULL;
  if (node) {
    node->inputs = own;
    if (df_builder_ok(b, complete_node(b, node))) return node;
    df_graph_drop_last_node(b->graph);
  } else {
    df_builder_ok(b, df_error_code());
    df_vec_free(&own);
  }
  df_error_prepend("%s: ", df_op_label(op));
  return NULL;
}

df_node *df_build(df_builder *b, const char *op_name, const df_node *like,
                  const df_setting *settings, int input_count, const df_value *inputs) {
  if (b->status != DF_OK) return NULL;
  const df_op *op = df_op_find(op_name);
  if (!op) {
    b->status = df_error_code();
    return NULL;
  }
  df_attr attrs[DF_MAX_ATTRS];
  df_attrs_default(op->attrs, attrs);
  for (int i = 0; like && op->attrs && op->attrs[i].name; i++) {
    int from = df_attrs_find(like->op->attrs, op->attrs[i].name);
    if (from >= 0) attrs[i] = like->attrs[from];
  }
  for (; settings && settings->name; settings++) {
    int at = df_attrs_find(op->attrs, settings->name);
    if (at < 0) {
      b->status = df_invalid("%s has no attribute %s", op_name, settings->name);
      return NULL;
    }
    attrs[at] = settings->value;
  }
  df_node *node = df_add_node(b, op, attrs, input_count, inputs, NULL);
  if (node && like && like->op == op) node->label = like->label;
  return node;
}

df_value df_constant(df_builder *b, const df_tensor *tensor) {
  return df_result(df_build(b, "Const", NULL, DF_SET(DF_OBJECT("value", (void *)tensor)), 0, NULL),
                   0);
}

df_value df_placeholder(df_builder *b, const df_spec *spec, const char *name) {
  if (b->status != DF_OK) return DF_NO_VALUE;
  df_attr shape = {.specs = df_specs_new(1, spec)};
  df_builder_ok(b, shape.specs ? DF_OK : DF_RESOURCE_EXHAUSTED);
  df_node *node = df_add_node(b, df_op_find("Placeholder"), &shape, 0, NULL, name);
  df_release(shape.specs);
  return df_result(node, 0);
}

df_value df_parameter(df_builder *b, const df_spec *spec, const char *name) {
  df_value value = df_placeholder(b, spec, name);
  bool added = value.node && df_builder_ok(b, df_vec_push(&b->graph->params, value.node));
  return added ? value : DF_NO_VALUE;
}

static df_value add_capture(df_builder *b, uint64_t key, df_capture capture, const df_output *known,
                            const char *name) {
  df_graph *graph = b->graph;
  if (b->status != DF_OK) return DF_NO_VALUE;
  df_node *param = df_map_get(&graph->captured, key);
  if (param) {
    param->captured = true;
    return df_result(param, 0);
  }
  if (!df_builder_ok(b, df_vec_reserve(&graph->captures, 1))) return DF_NO_VALUE;
  capture.param = df_placeholder(b, &known->spec, name).node;
  if (!capture.param) return DF_NO_VALUE;
  if (!df_builder_ok(b, df_map_put(&graph->captured, key, capture.param))) return DF_NO_VALUE;
  df_retain(capture.tensor);
  graph->captures.items[graph->captures.count++] = capture;
  df_output *output = &capture.param->outputs.items[0];
  output->constant = df_retain(known->constant);
  output->partial = known->partial;
  return df_result(capture.param, 0);
}

df_value df_capture_tensor(df_builder *b, df_tensor *tensor, const char *name) {
  bool handle = df_dtype_in(tensor->spec.dtype, DF_HANDLES);
  df_output known = {.spec = tensor->spec, .constant = handle ? NULL : tensor};
  return add_capture(b, df_pointer_key(tensor), (df_capture){.tensor = tensor}, &known, name);
}

void df_alias_parameter(df_builder *b, df_value param, df_tensor *handle) {
  // The builder keeps the handle, so that no other tensor can come to have its address.
  if (df_builder_keep(b, df_retain(handle))) {
    df_builder_ok(b, df_map_put(&b->graph->captured, df_pointer_key(handle), param.node));
  }
}

df_value df_capture_value(df_builder *b, df_value value) {
  if (b->status != DF_OK) return DF_NO_VALUE;
  if (!value.node) {
    b->status = df_invalid("an input is missing");
    return DF_NO_VALUE;
  }
  if (value.node->graph == b->graph) return value;
  df_capture capture = {.outer = value, .outer_serial = value.node->graph->serial};
  return add_capture(b, df_value_key(value), capture, df_output_of(value), value.node->name->bytes);
}

df_value df_capture_from(df_builder *b, const df_graph *function, int index) {
  const df_capture *capture = &function->captures.items[index];
  const char *name = capture->param->name->bytes;
  if (capture->tensor) return df_capture_tensor(b, capture->tensor, name);
  if (b->status == DF_OK && !df_graph_is_alive(capture->outer_serial)) {
    b->status = df_fail(DF_FAILED_PRECONDITION, "%s captured %s from a trace that has ended",
                        df_string_bytes(function->name), name);
  }
  return df_capture_value(b, capture->outer);
}

df_node *df_call(df_builder *b, df_graph *function, int count, const df_value *args) {
  df_values inputs = {0};
  for (int i = 0; i < count + function->captures.count && b->status == DF_OK; i++) {
    df_value input = i < count ? args[i] : df_capture_from(b, function, i - count);
    df_builder_ok(b, df_vec_push(&inputs, input));
  }
  df_node *node = NULL;
  if (b->status == DF_OK) {
    node = df_add_node(b, df_op_find("StatefulPartitionedCall"), &(df_attr){.function = function},
                       inputs.count, inputs.items, df_string_bytes(function->name));
  }
  df_vec_free(&inputs);
  return node;
}
