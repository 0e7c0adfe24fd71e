// The walk over a function, and what happens when a rule fails.
#include "vmap/vmap.h"

#include "grad/activity.h"
#include "grad/linearity.h"
#include "graph/body.h"
#include "graph/control.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "ops/named.h"
#include "vmap/batch.h"

// A function is vectorised anew for each call of it. Past these limits, what is left runs in loops.
enum { MAX_DEPTH = 100, MAX_NODES = 500000 };

static bool draws_seed(const df_node *node) {
  return df_node_is(node, &df_op_read_and_add_variable);
}

static bool is_visible_effect(const df_node *node) {
  return node->op->effects == DF_WRITES && !draws_seed(node) && !df_node_is(node, &df_op_assert);
}

bool df_has_visible_effects(df_builder *b, const df_graph *function) {
  return function->effects == DF_WRITES && df_find_node(b, function, is_visible_effect);
}

// Takes back the failure of a rule, unless memory ran out. The loop that is to follow replaces
// those that were recorded after the first `looped`.
static bool recover(df_builder *b, df_batching *job, int looped) {
  if (b->status == DF_RESOURCE_EXHAUSTED) return false;
  b->status = DF_OK;
  job->looped->count = looped;
  return true;
}

// Records why a loop was made, if it was.
static void blame_culprit(df_builder *b, df_batching *job) {
  if (b->status != DF_OK || !job->culprit) return;
  df_builder_ok(b, df_vec_push(job->looped, (df_node *)job->culprit));
  job->culprit = NULL;
}

// Such a gradient must be applied to that of each element, and not to their sum.
static bool has_nonlinear_gradient(const df_node *node) {
  df_graph *gradient = df_node_kind(node) == DF_OP_IDENTITY ? df_node_function(node, 0) : NULL;
  return gradient && df_require_linear(gradient) != DF_OK;
}

static bool is_same_for_all(const df_batch_context *c) {
  const df_node *node = c->node;
  for (int i = 0; i < node->inputs.count; i++) {
    if (c->in[i].layout != DF_SHARED) return false;
  }
  if (c->job->shares_effects) return true;
  const df_graph *function;
  for (int i = 0; df_runs_functions(node) && (function = df_node_function(node, i)); i++) {
    if (df_find_node(c->b, function, has_nonlinear_gradient)) return false;
  }
  if (has_nonlinear_gradient(node)) return false;
  return node->effects != DF_WRITES || draws_seed(node) || df_node_is(node, &df_op_assert);
}

static bool takes_fresh_seeds(const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  return kind == DF_OP_CALL || kind == DF_OP_IDENTITY || kind == DF_OP_RANDOM;
}

// More may be known of the inputs than when the node was traced. If they do not suit it, the batch
// axis must not make up for one that is missing.
static void check_element(df_batch_context *c) {
  if (c->node->settled || df_runs_functions(c->node)) return;
  df_builder probe = df_begin_body(c->b, NULL, "");
  df_values inputs = {0};
  for (int i = 0; i < c->node->inputs.count; i++) {
    df_spec element = df_element_spec(c->in[i]);
    df_append(&probe, &inputs,
              df_is_batched(c->in[i]) ? df_placeholder(&probe, &element, NULL) : c->in[i].value);
  }
  df_add_node(&probe, c->node->op, c->node->attrs, inputs.count, inputs.items, NULL);
  df_builder_ok(c->b, probe.status);
  df_vec_free(&inputs);
  df_builder_close(&probe);
}

// The rule gets a copy of the inputs, since the fallback needs them as they were.
static void apply_rule(df_batch_context *c) {
  df_batch_rule *rule = df_batch_rule_for(c->node->op);
  df_mapped_vec inputs = {0};
  for (int i = 0; i < c->node->inputs.count; i++) {
    df_mapped x = c->in[i];
    bool splits = x.layout == DF_FRESH_SEED && !takes_fresh_seeds(c->node);
    df_push_mapped(c->b, &inputs, splits ? df_batched(df_as_batch(c->b, c->job, x)) : x);
  }
  if (!rule) df_decline(c->b);
  check_element(c);
  if (rule && c->b->status == DF_OK)
    rule(&(df_batch_context){c->b, c->job, c->node, inputs.items, c->out});
  df_vec_free(&inputs);
}

// A rule's nodes may tell less of their shapes than the node did.
static void restore_shapes(df_batch_context *c) {
  for (int i = 0; i < c->out->count && c->b->status == DF_OK; i++) {
    df_mapped *y = &c->out->items[i];
    df_spec spec = df_batch_spec(c->job, &c->node->outputs.items[i].spec);
    if (df_is_batched(*y)) y->value = df_ensure_shape(c->b, y->value, &spec);
  }
}

static void batch_node(df_batch_context *c) {
  const df_node *node = c->node;
  if (is_same_for_all(c)) {
    df_layout layout = draws_seed(node) && !c->job->shares_effects ? DF_FRESH_SEED : DF_SHARED;
    df_push_outputs(c->b, c->out, df_rebuild(c, NULL), layout);
    if (c->b->status != DF_OK && !c->job->culprit) c->job->culprit = node;
    return;
  }
  int looped = c->job->looped->count;
  apply_rule(c);
  if (c->b->status != DF_OK && recover(c->b, c->job, looped)) {
    if (!c->job->culprit) c->job->culprit = node;
    c->out->count = 0;
    df_loop_over_batch(c->b, c->job, node->op, node->attrs, node->inputs.count, c->in, true,
                       c->out);
    blame_culprit(c->b, c->job);
  }
  restore_shapes(c);
}

// One function that is being vectorised.
typedef struct frame {
  df_batching *job;
  const df_graph *function;
  df_map uses;     // how many each int64 value has; counted when the first fresh seed is met
  df_map layouts;  // by the df_value_key of its values; absent for DF_SHARED
} frame;

static df_mapped operand_for(const df_copier *c, df_value value) {
  const frame *f = c->context;
  return (df_mapped){df_copier_find(c, value),
                     (df_layout)df_map_get_number(&f->layouts, df_value_key(value))};
}

static void count_uses(df_builder *b, df_map *uses, const df_values *values) {
  for (int i = 0; i < values->count; i++) {
    if (df_spec_of(values->items[i])->dtype != DF_INT64) continue;
    uint64_t key = df_value_key(values->items[i]);
    df_builder_ok(b, df_map_put_number(uses, key, df_map_get_number(uses, key) + 1));
  }
}

static bool has_many_uses(df_builder *b, frame *f, df_value seed) {
  if (f->uses.count == 0) {
    const df_nodes *nodes = &f->function->nodes;
    for (int i = 0; i < nodes->count; i++) count_uses(b, &f->uses, &nodes->items[i]->inputs);
    count_uses(b, &f->uses, &f->function->results);
  }
  return df_map_get_number(&f->uses, df_value_key(seed)) > 1;
}

// Notes the layout of what stands for `value`, and gives that.
static df_value define(df_copier *c, df_value value, df_mapped y) {
  frame *f = c->context;
  if (y.layout == DF_FRESH_SEED && has_many_uses(c->b, f, value)) {
    y = df_batched(df_as_batch(c->b, f->job, y));
  }
  if (y.layout != DF_SHARED) {
    df_builder_ok(c->b, df_map_put_number(&f->layouts, df_value_key(value), y.layout));
  }
  return y.value;
}

static void copy_batched(df_copier *c, const df_node *node, const df_value *inputs,
                         df_values *outputs) {
  (void)inputs;
  const frame *f = c->context;
  df_mapped_vec in = {0}, out = {0};
  df_builder_ok(c->b, df_vec_reserve(&in, node->inputs.count + 1));
  if (df_is_placeholder(node)) df_builder_ok(c->b, df_refuse_unbound(node));
  for (int i = 0; i < node->inputs.count; i++) {
    df_push_mapped(c->b, &in, operand_for(c, df_input(node, i)));
  }
  if (in.items && c->b->status == DF_OK)
    batch_node(&(df_batch_context){c->b, f->job, node, in.items, &out});
  for (int i = 0; i < node->outputs.count && i < out.count; i++) {
    df_append(c->b, outputs, define(c, df_result(node, i), out.items[i]));
  }
  df_vec_free(&in);
  df_vec_free(&out);
}

// An argument, with a check at run time if it is not known to fit its parameter.
static df_value checked_argument(df_builder *b, const df_batching *job, df_mapped arg,
                                 const df_spec *wanted) {
  df_spec batch = df_batch_spec(job, wanted);
  if (df_is_batched(arg) && batch.rank > 0) batch.dims[0] = DF_UNKNOWN;
  return df_ensure_shape(b, arg.value, df_is_batched(arg) ? &batch : wanted);
}

void df_batch_inline(df_builder *b, df_batching *job, const df_graph *function,
                     const df_mapped *args, df_mapped_vec *results) {
  job->nodes_left -= job->nodes_left < 0 ? 0 : function->nodes.count;
  if (job->depth >= MAX_DEPTH || (job->nodes_left < 0 && job->depth > 0)) df_decline(b);
  if (b->status != DF_OK) return;
  frame f = {.job = job, .function = function};
  df_copier c = {.b = b, .rule = copy_batched, .context = &f};
  for (int i = 0; i < df_graph_arity(function); i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    df_mapped arg = {checked_argument(b, job, args[i], df_spec_of(param)), args[i].layout};
    df_copier_bind(&c, param, define(&c, param, arg));
  }
  df_demand demand = df_function_demand(function);
  job->depth++;
  df_copier_add_needed(&c, function, &demand);
  job->depth--;
  for (int i = 0; i < function->results.count; i++) {
    df_push_mapped(b, results, operand_for(&c, function->results.items[i]));
  }
  df_copier_free(&c);
  df_map_free(&f.uses);
  df_map_free(&f.layouts);
}

// A call of the vectorised function, which captures all its arguments.
static void add_batched_call(df_builder *b, df_batching *job, const df_graph *function,
                             const df_mapped *args, df_mapped_vec *results) {
  if (function->group) df_decline(b);
  df_builder inner = df_begin_body(b, function->name, "_vmap");
  df_values values = {0};
  int first = results->count;
  df_batch_inline(&inner, job, function, args, results);
  for (int i = first; i < results->count; i++) df_append(&inner, &values, results->items[i].value);
  df_graph *batched = df_end_body(b, &inner, &values);
  if (batched) df_inherit_recomputation(batched, function);
  const df_node *call = batched ? df_call(b, batched, 0, NULL) : NULL;
  for (int i = first; i < results->count; i++) results->items[i].value = df_result(call, i - first);
  if (!call) results->count = first;
}

void df_batch_call(df_batch_context *c) {
  add_batched_call(c->b, c->job, df_node_function(c->node, 0), c->in, c->out);
}

void df_batch_function(df_builder *b, df_batching *job, df_graph *function, const df_mapped *args,
                       df_mapped_vec *results) {
  if (b->status != DF_OK) return;
  int looped = job->looped->count;
  add_batched_call(b, job, function, args, results);
  if (b->status == DF_OK || !recover(b, job, looped)) return;
  df_loop_over_batch(b, job, &df_op_stateful_partitioned_call, &(df_attr){.function = function},
                     df_graph_arity(function), args, false, results);
  blame_culprit(b, job);
}

static bool calls_unfinished(const df_node *node) {
  return df_node_kind(node) == DF_OP_CALL && !df_node_function(node, 0)->finished;
}

static void check_function(df_builder *b, const df_batching *job, const df_graph *function) {
  const df_node *node = df_find_node(b, function, calls_unfinished);
  if (node) {
    b->status = df_fail(DF_UNIMPLEMENTED, "vmap: %s calls itself inside vmap; write it as a loop",
                        df_string_bytes(df_node_function(node, 0)->name));
    df_error_locate(node);
    return;
  }
  node = job->shares_effects ? NULL : df_find_node(b, function, df_writes_variable);
  if (node) {
    b->status = df_fail(DF_FAILED_PRECONDITION,
                        "vmap: %s writes a variable, which all elements of the batch share; return "
                        "the value, and write it outside vmap",
                        df_op_label(node->op));
    df_error_locate(node);
  }
}

void df_vmap(df_builder *b, df_graph *function, df_value size, bool shares_effects,
             const df_value *args, df_values *results, df_nodes *looped) {
  df_batching job = {
      .size = size, .shares_effects = shares_effects, .looped = looped, .nodes_left = MAX_NODES};
  df_mapped_vec in = {0}, out = {0};
  check_function(b, &job, function);
  df_builder_ok(b, df_vec_reserve(&in, df_graph_arity(function) + 1));
  for (int i = 0; i < function->params.count; i++) df_push_mapped(b, &in, df_batched(args[i]));
  for (int i = 0; i < function->captures.count; i++) {
    df_push_mapped(b, &in, df_shared(df_capture_from(b, function, i)));
  }
  if (in.items) df_batch_function(b, &job, function, in.items, &out);
  for (int i = 0; i < out.count; i++) df_append(b, results, df_as_batch(b, &job, out.items[i]));
  df_vec_free(&in);
  df_vec_free(&out);
}
