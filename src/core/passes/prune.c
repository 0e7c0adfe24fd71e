#include "passes/prune.h"

#include "base/text.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "ops/named.h"

// Inlining recurses on the C stack, and may double the nodes at each level.
enum { MOST_DEPTH = 200, MOST_NODES = 1000000 };

// The copies state no control edges: they are made in program order, which the builder keeps.
static df_builder begin_in_order(const df_graph *source) {
  df_builder b = df_begin_function(source->name, "");
  b.ordered = true;
  return b;
}

typedef struct call_site {
  const char *path;  // NULL outside any call
  int depth;
} call_site;

// The name for output `index` of `node`, which lasts as long as the builder.
static const char *path_of(df_builder *b, const call_site *site, const df_node *node, int index) {
  df_text text = {0};
  if (site->path) df_text_print(&text, "%s/", site->path);
  df_text_print(&text, index ? "%s:%d" : "%s", node->name->bytes, index);
  return df_string_bytes(df_builder_keep(b, df_text_finish(&text)));
}

// Puts a node where `value` enters or leaves a call as `model`, so that it has a name there, and
// keeps what is known of its shape.
static df_value boundary(df_builder *b, const call_site *site, df_value value, df_value model) {
  const df_spec *spec = df_spec_of(model);
  if (df_dtype_in(spec->dtype, DF_HANDLES)) return value;
  bool fits = df_spec_fits(df_spec_of(value), spec);
  df_attr shape = {.specs = df_builder_keep(b, df_specs_new(1, spec))};
  const df_op *op = fits ? &df_op_identity : &df_op_ensure_shape;
  const char *name = path_of(b, site, model.node, model.index);
  return df_result(df_add_node(b, op, &shape, 1, &value, name), 0);
}

static df_copy_rule inline_node;

static void copy_body(df_builder *b, call_site *site, const df_graph *function,
                      const df_values *args, df_values *results) {
  df_copier c = {.b = b, .rule = inline_node, .context = site};
  for (int i = 0; i < args->count; i++) {
    df_copier_bind(&c, df_result(df_graph_param(function, i), 0), args->items[i]);
  }
  df_demand all = {.nodes = function->nodes.items, .node_count = function->nodes.count};
  df_copier_add_needed(&c, function, &all);
  for (int i = 0; i < function->results.count; i++) {
    df_append(b, results, df_copier_find(&c, function->results.items[i]));
  }
  df_copier_free(&c);
}

static void inline_node(df_copier *c, const df_node *node, const df_value *inputs,
                        df_values *outputs) {
  df_builder *b = c->b;
  const call_site *site = c->context;
  if (site->depth > MOST_DEPTH || b->graph->nodes.count > MOST_NODES) {
    df_builder_ok(b, df_fail(DF_RESOURCE_EXHAUSTED,
                             "%s is past the limit of %d nodes, or of %d calls inside each other",
                             df_string_bytes(b->graph->name), MOST_NODES, MOST_DEPTH));
  }
  const char *path = path_of(b, site, node, 0);
  const df_graph *callee = df_node_kind(node) == DF_OP_CALL ? df_node_function(node, 0) : NULL;
  if (!callee || callee->group || !callee->finished || node->device) {
    df_append_outputs(b, outputs,
                      df_add_node(b, node->op, node->attrs, node->inputs.count, inputs, path));
    return;
  }

  call_site inner = {path, site->depth + 1};
  df_values args = {0};
  for (int i = 0; i < df_graph_arity(callee); i++) {
    df_value param = df_result(df_graph_param(callee, i), 0);
    df_append(b, &args,
              i < callee->params.count ? boundary(b, &inner, inputs[i], param) : inputs[i]);
  }
  copy_body(b, &inner, callee, &args, outputs);
  for (int i = 0; i < outputs->count && i < node->outputs.count; i++) {
    outputs->items[i] = boundary(b, site, outputs->items[i], df_result(node, i));
  }
  df_vec_free(&args);
}

df_graph *df_inline_calls(const df_graph *function) {
  df_builder b = begin_in_order(function);
  df_values args = {0}, results = {0};
  for (int i = 0; i < function->params.count; i++) {
    df_append(&b, &args, df_parameter_like(&b, df_result(function->params.items[i], 0)));
  }
  for (int i = 0; i < function->captures.count; i++) {
    df_append(&b, &args, df_capture_from(&b, function, i));
  }
  copy_body(&b, &(call_site){0}, function, &args, &results);
  df_graph *flat = df_end_function(&b, &results);
  df_vec_free(&args);
  df_vec_free(&results);
  return flat;
}

typedef struct mark {
  bool is_needed;
  int capture;  // one more than its index, if the node is the placeholder of a capture
} mark;

typedef struct cut {
  df_copier copier;  // the inputs are bound in it
  mark *marks;       // by node id
  // Whether a needed node uses state, and whether it does so by a handle that may be any.
  bool uses_state, uses_any_state;
} cut;

static void need(cut *k, df_value value) {
  if (!df_copier_find(&k->copier, value).node) k->marks[value.node->id].is_needed = true;
}

// Whether `node` may change state that a later, needed node uses. Two captures are never the same
// state, but any other handle may be.
static bool feeds_through_state(const cut *k, const df_node *node) {
  for (int i = 0; node->effects == DF_WRITES && i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    const mark *handle = &k->marks[input.node->id];
    if (df_spec_of(input)->dtype != DF_RESOURCE) continue;
    if (handle->capture ? handle->is_needed || k->uses_any_state : k->uses_state) return true;
  }
  return false;
}

// Goes backwards, so that each node is seen after all that could need it.
static void mark_needed(cut *k, const df_graph *flat) {
  for (int id = flat->nodes.count; id-- > 0;) {
    const df_node *node = flat->nodes.items[id];
    if (feeds_through_state(k, node)) k->marks[id].is_needed = true;
    for (int i = 0; k->marks[id].is_needed && i < node->inputs.count; i++) {
      df_value input = df_input(node, i);
      need(k, input);
      if (df_spec_of(input)->dtype != DF_RESOURCE) continue;
      k->uses_state = true;
      if (!k->marks[input.node->id].capture) k->uses_any_state = true;
    }
  }
}

static void copy_needed(df_copier *c, const df_node *node, const df_value *inputs,
                        df_values *outputs) {
  df_builder *b = c->b;
  int capture = ((const cut *)c->context)->marks[node->id].capture;
  if (capture) {
    df_append(b, outputs, df_capture_from(b, node->graph, capture - 1));
  } else if (df_is_placeholder(node)) {
    df_builder_ok(
        b, df_invalid("the outputs also depend on %s; add it to the inputs", node->name->bytes));
  } else {
    df_append_outputs(
        b, outputs,
        df_add_node(b, node->op, node->attrs, node->inputs.count, inputs, node->name->bytes));
  }
  // A node may run for the sake of one output, while another is fed.
  for (int i = 0; i < outputs->count; i++) {
    df_value fed = df_copier_find(c, df_result(node, i));
    if (fed.node) outputs->items[i] = fed;
  }
}

df_graph *df_prune(const df_graph *flat, int input_count, const df_value *inputs, int output_count,
                   const df_value *outputs) {
  df_builder b = begin_in_order(flat);
  cut k = {.copier = {.b = &b, .rule = copy_needed, .context = &k},
           .marks = df_new(mark, flat->nodes.count + 1)};
  df_values results = {0};
  if (!k.marks) {
    df_builder_close(&b);
    return NULL;
  }
  for (int i = 0; i < input_count; i++) {
    const char *name = path_of(&b, &(call_site){0}, inputs[i].node, inputs[i].index);
    df_copier_bind(&k.copier, inputs[i], df_parameter(&b, df_spec_of(inputs[i]), name));
  }
  if (b.status == DF_OK) {
    for (int i = 0; i < flat->captures.count; i++) {
      k.marks[flat->captures.items[i].param->id].capture = i + 1;
    }
    for (int i = 0; i < output_count; i++) need(&k, outputs[i]);
    mark_needed(&k, flat);
  }
  for (int id = 0; id < flat->nodes.count && b.status == DF_OK; id++) {
    if (k.marks[id].is_needed) df_copier_add(&k.copier, flat->nodes.items[id]);
  }
  for (int i = 0; i < output_count; i++) {
    df_append(&b, &results, df_copier_find(&k.copier, outputs[i]));
  }
  df_graph *pruned = df_end_function(&b, &results);
  df_copier_free(&k.copier);
  df_free(k.marks);
  df_vec_free(&results);
  return pruned;
}
