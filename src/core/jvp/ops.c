// The tangents of an op. A linear op is applied to them. Any other has no forward rule of its own:
// its gradient is linear in the upstream gradient, and the gradient of that is its transpose, which
// is the forward rule. So an op that has a gradient needs nothing more.
#include "grad/linearity.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "jvp/rules.h"
#include "ops/control/grads.h"

static bool could_vary(df_value value) { return df_is_differentiable(df_spec_of(value)); }

static bool is_linear(const df_op *op) {
  df_op_kind kind = op->kind;
  return op->linear || kind == DF_OP_VIEW || kind == DF_OP_MOVEMENT || kind == DF_OP_GATHER ||
         kind == DF_OP_LIST;
}

static df_node *apply_to(df_jvp *j, const df_values *inputs) {
  return df_add_node(j->b, j->node->op, j->node->attrs, inputs->count, inputs->items, NULL);
}

static void apply_linear(df_jvp *j) {
  df_values inputs = {0};
  for (int i = 0; i < j->node->inputs.count; i++) {
    df_value x = j->inputs[i];
    df_append(j->b, &inputs,
              could_vary(x) ? df_tangent_or_zeros(j->b, j->tangents[i].value, x) : x);
  }
  const df_node *node = apply_to(j, &inputs);
  for (int i = 0; i < j->node->outputs.count; i++) {
    if (could_vary(df_result(j->node, i))) j->results[i].value = df_result(node, i);
  }
  df_vec_free(&inputs);
}

// For an op that is linear in each input by itself.
static void apply_product_rule(df_jvp *j) {
  df_values inputs = {0};
  df_value *sum = &j->results[0].value;
  for (int varied = 0; varied < j->node->inputs.count; varied++) {
    if (!j->tangents[varied].value.node) continue;
    inputs.count = 0;
    for (int i = 0; i < j->node->inputs.count; i++) {
      df_append(j->b, &inputs, i == varied ? j->tangents[i].value : j->inputs[i]);
    }
    df_value term = df_result(apply_to(j, &inputs), 0);
    *sum = sum->node ? df_add(j->b, *sum, term) : term;
  }
  df_vec_free(&inputs);
}

// The inputs and the outputs that a transposition is between.
typedef struct span {
  int first_input, end_input, output_count;
} span;

// A graph of its own, with the node and both gradients. Only what the tangents need is copied out.
typedef struct transposition {
  df_builder b;
  df_node *node;
  df_values upstream;  // by output
  df_values tangents;  // by input
  df_values results;   // by output
} transposition;

static df_value placeholder_for(df_builder *b, df_value primal) {
  df_spec spec = df_gradient_spec(df_spec_of(primal));
  return df_placeholder(b, &spec, NULL);
}

// Backpropagates through the nodes from `first` on, and appends the gradient of each of `sources`.
// Any of these values may be none.
static void backpropagate(df_builder *b, int first, const df_values *sources,
                          const df_values *outputs, const df_values *upstream,
                          df_values *gradients) {
  df_backprop bp = {.b = b};
  df_nodes order = {0};
  for (int i = first; b->status == DF_OK && i < b->graph->nodes.count; i++) {
    df_builder_ok(b, df_vec_push(&order, b->graph->nodes.items[i]));
  }
  for (int i = 0; i < sources->count; i++) {
    if (sources->items[i].node) df_backprop_add_source(&bp, sources->items[i]);
  }
  df_backprop_analyse(&bp, &order);
  for (int i = 0; i < outputs->count && i < upstream->count; i++) {
    if (outputs->items[i].node) df_backprop_add(&bp, outputs->items[i], upstream->items[i]);
  }
  df_backprop_run(&bp, &order);
  for (int i = 0; i < sources->count; i++) {
    df_value source = sources->items[i];
    df_gradient *g = source.node ? df_backprop_gradient(&bp, source) : NULL;
    df_append(b, gradients,
              g && !df_gradient_is_zero(g) ? df_gradient_to_dense(b, g, source) : DF_NO_VALUE);
  }
  df_backprop_free(&bp);
  df_vec_free(&order);
}

static void transpose(transposition *t, const df_jvp *j, span s) {
  df_builder *b = &t->b;
  df_values inputs = {0}, sources = {0}, outputs = {0}, gradients = {0};
  for (int i = 0; i < j->node->inputs.count; i++) {
    df_value x = df_parameter_like(b, j->inputs[i]);
    bool varies = i >= s.first_input && i < s.end_input && j->tangents[i].value.node;
    df_append(b, &inputs, x);
    df_append(b, &sources, varies ? x : DF_NO_VALUE);
    df_append(b, &t->tangents, varies ? placeholder_for(b, x) : DF_NO_VALUE);
  }
  t->node = df_add_node(b, j->node->op, j->node->attrs, inputs.count, inputs.items, NULL);
  for (int i = 0; t->node && i < s.output_count; i++) {
    df_value y = df_result(t->node, i);
    df_append(b, &outputs, y);
    df_append(b, &t->upstream, could_vary(y) ? placeholder_for(b, y) : DF_NO_VALUE);
  }
  if (t->node) {
    int first_backward = b->graph->nodes.count;
    backpropagate(b, t->node->id, &sources, &outputs, &t->upstream, &gradients);
    backpropagate(b, first_backward, &t->upstream, &gradients, &t->tangents, &t->results);
  }
  df_vec_free(&inputs);
  df_vec_free(&sources);
  df_vec_free(&outputs);
  df_vec_free(&gradients);
}

// The gradient of a host op counts as an effect, and yet must run only if its result is needed.
static void copy_on_demand(df_copier *c, const df_node *node, const df_value *inputs,
                           df_values *outputs) {
  c->b->ordered = node->effects != DF_WRITES;
  df_append_outputs(c->b, outputs,
                    df_add_node(c->b, node->op, node->attrs, node->inputs.count, inputs, NULL));
  c->b->ordered = true;
}

// The result does not depend on the upstream gradients, but for their shapes, so they are zeros.
static void copy_tangents(df_jvp *j, const transposition *t) {
  df_copier c = {.b = j->b, .rule = copy_on_demand};
  df_values wanted = {0};
  for (int i = 0; i < j->node->inputs.count; i++) {
    df_copier_bind(&c, df_input(t->node, i), j->inputs[i]);
    if (t->tangents.items[i].node) df_copier_bind(&c, t->tangents.items[i], j->tangents[i].value);
  }
  for (int i = 0; i < j->node->outputs.count; i++) {
    df_copier_bind(&c, df_result(t->node, i), j->outputs->items[i]);
  }
  for (int i = 0; i < t->results.count; i++) {
    if (t->results.items[i].node) df_append(j->b, &wanted, t->results.items[i]);
    if (!t->upstream.items[i].node) continue;
    df_copier_bind(&c, t->upstream.items[i], df_zeros_like(j->b, j->outputs->items[i]));
  }
  df_demand demand = {.values = wanted.items, .value_count = wanted.count, .data_only = true};
  df_copier_add_needed(&c, t->b.graph, &demand);
  for (int i = 0; i < t->results.count; i++) {
    if (t->results.items[i].node) j->results[i].value = df_copier_find(&c, t->results.items[i]);
  }
  df_vec_free(&wanted);
  df_copier_free(&c);
}

static void apply_transposed_gradient(df_jvp *j, span s) {
  df_string *refusal = df_input_refusal(j, s.first_input, s.end_input);
  if (refusal) df_refuse_tangents(j, refusal);
  if (refusal || j->b->status != DF_OK) return;
  transposition t = {.b = df_begin_function(j->node->graph->name, "")};
  t.b.source = df_retain(j->node->source);
  transpose(&t, j, s);
  if (t.b.status == DF_OK) {
    copy_tangents(j, &t);
  } else {
    df_refuse_with_error(j);
  }
  df_builder_close(&t.b);
  df_vec_free(&t.upstream);
  df_vec_free(&t.tangents);
  df_vec_free(&t.results);
}

// The tangents of the results come from those of the arguments, whatever they had before.
static void apply_custom_gradient(df_jvp *j, const df_activity *activity, df_graph *gradient) {
  int results = gradient->params.count, end = results + gradient->results.count;
  if (df_check_closure(activity, j->node) == DF_OK && df_require_linear(gradient) == DF_OK) {
    apply_transposed_gradient(j, (span){results, end, results});
  } else {
    df_refuse_with_error(j);
  }
  for (int i = results; i < j->node->outputs.count; i++) j->results[i] = j->tangents[i];
}

void df_jvp_of_op(df_jvp *j, const df_activity *activity) {
  const df_node *node = j->node;
  df_op_kind kind = df_node_kind(node);
  df_add_primal(j);
  bool has_tangents = false;
  for (int i = 0; i < node->outputs.count; i++) has_tangents |= could_vary(df_result(node, i));
  if (!has_tangents || df_stops_gradient(node->op)) return;
  bool has_rule = node->op->grad || node->op->joint_grad;
  if (kind == DF_OP_IDENTITY && df_node_function(node, 0)) {
    apply_custom_gradient(j, activity, df_node_function(node, 0));
  } else if (kind == DF_OP_IDENTITY) {
    for (int i = 0; i < node->outputs.count; i++) j->results[i] = j->tangents[i];
  } else if (df_input_refusal(j, 0, node->inputs.count)) {
    df_refuse_tangents(j, df_input_refusal(j, 0, node->inputs.count));
  } else if (has_rule && is_linear(node->op)) {
    apply_linear(j);
  } else if (has_rule && (kind == DF_OP_PRODUCT || kind == DF_OP_CONVOLUTION)) {
    apply_product_rule(j);
  } else {
    apply_transposed_gradient(j, (span){0, node->inputs.count, node->outputs.count});
  }
}
