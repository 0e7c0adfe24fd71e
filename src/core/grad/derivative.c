// A copy of the function and its gradient are first built as one graph. That is then cut in two,
// which settles what has to be saved, and drops whatever the rules built in vain.
#include "grad/derivative.h"

#include "grad/rereads.h"
#include "graph/control.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "graph/order.h"

// A known value up to this size becomes a constant of the backward function, and is not saved.
enum { SMALL_CONSTANT = 64 };

typedef struct joint {
  df_builder b;
  df_values params;
  df_values results;  // of the function, then the saved values that are not among them
  df_values upstream;
  df_values gradients;
  int first_backward;  // the id of the first node that is no copy
  df_map slots;        // df_value_key -> one more than its slot among `params` and `results`
  bool recomputes, writes_variables;
  df_derivative *d;
} joint;

static void clear_derivative(void *object) {
  df_derivative *d = object;
  df_release(d->forward);
  df_release(d->backward);
  df_vec_free(&d->saved);
  df_vec_free(&d->terms);
}

static const df_class derivative_class = {.name = "derivative", .clear = clear_derivative};

static void add_term(joint *j, int input, df_indexed_slices slices) {
  if (slices.indices.node) df_append(&j->b, &j->gradients, slices.indices);
  df_append(&j->b, &j->gradients, slices.values);
  df_builder_ok(&j->b,
                df_vec_push(&j->d->terms, (df_gradient_term){input, slices.indices.node != NULL}));
}

static void add_terms(joint *j, df_gradient *g, int input, df_want want) {
  df_builder *b = &j->b;
  df_value param = j->params.items[input];
  if (want == DF_WANT_DENSE || want == DF_WANT_TOTAL) {
    add_term(j, input, (df_indexed_slices){.values = df_gradient_to_dense(b, g, param)});
    return;
  }
  df_gradient_concat_slices(b, g, param);
  if (g->dense.node) add_term(j, input, (df_indexed_slices){.values = g->dense});
  for (int i = 0; i < g->slices.count; i++) add_term(j, input, g->slices.items[i]);
  if (want == DF_WANT_SLICES && g->slices.count == 0) add_term(j, input, df_empty_slices(b, param));
}

// Adds a parameter of the backward function to the gradient of `value`.
static void seed(joint *j, df_backprop *bp, df_value value) {
  df_spec spec = df_gradient_spec(df_spec_of(value));
  df_value upstream = df_placeholder(&j->b, &spec, "upstream");
  df_append(&j->b, &j->upstream, upstream);
  df_backprop_add(bp, value, upstream);
}

static void differentiate(joint *j, const df_marks *key) {
  df_builder *b = &j->b;
  df_nodes order = {0};
  for (int i = 0; i < j->first_backward; i++) {
    df_builder_ok(b, df_vec_push(&order, b->graph->nodes.items[i]));
  }
  df_backprop bp = {.b = b, .recomputes = j->recomputes};
  for (int i = 0; i < j->params.count; i++) {
    if (key->items[i] != DF_WANT_NOTHING) df_backprop_add_source(&bp, j->params.items[i]);
  }
  df_backprop_analyse(&bp, &order);
  for (int i = 0; i < j->results.count; i++) {
    if (key->items[j->params.count + i]) seed(j, &bp, j->results.items[i]);
  }
  for (int i = 0; i < j->params.count; i++) {
    if (key->items[i] == DF_WANT_TOTAL) seed(j, &bp, j->params.items[i]);
  }
  df_backprop_run(&bp, &order);
  for (int i = 0; i < j->params.count && b->status == DF_OK; i++) {
    add_terms(j, df_backprop_gradient(&bp, j->params.items[i]), i, key->items[i]);
  }
  df_backprop_free(&bp);
  df_vec_free(&order);
}

static bool is_small_constant(df_value value) {
  const df_tensor *known = df_constant_of(value);
  bool given = df_is_placeholder(value.node) && df_is_differentiable(df_spec_of(value));
  return known && known->size <= SMALL_CONSTANT && !given;
}

// Whether a node of the function may run again in the backward one. A call, branch or loop that
// reads variables may, unless the function writes some; see grad/rereads.h.
static bool can_repeat(const joint *j, const df_node *node) {
  if (df_is_placeholder(node) || node->effects == DF_WRITES) return false;
  return node->effects == DF_PURE || (df_runs_functions(node) && !j->writes_variables);
}

// Whether a value is taken from the forward function. That also computes the shapes of its values,
// so that a tensor is not saved for its shape alone.
static bool is_forward(const joint *j, df_value value) {
  const df_node *node = value.node;
  if (j->recomputes) return node->id < j->first_backward && !can_repeat(j, node);
  // The bounds of a slice are stacked again, so that those which are constants stay known.
  if (df_output_of(value)->partial && node->op == df_op_find("Pack")) return false;
  if (node->id < j->first_backward) return true;
  for (int i = 0; i < node->inputs.count; i++) {
    if (df_input(node, i).node->id >= j->first_backward) return false;
  }
  return df_node_kind(node) == DF_OP_SHAPE;
}

static void note_slot(joint *j, df_value value, uintptr_t slot) {
  uint64_t key = df_value_key(df_skip_identities(value));
  if (df_map_get(&j->slots, key)) return;
  df_builder_ok(&j->b, df_map_put_number(&j->slots, key, slot + 1));
}

static bool is_list_length(const df_node *node) {
  return df_node_kind(node) == DF_OP_SHAPE && df_spec_of(df_input(node, 0))->dtype == DF_VARIANT;
}

// Makes the uses of a list wait for its length to be taken, so that they can change it in place.
static void measure_first(joint *j, df_node *length) {
  for (int id = 0; id < j->first_backward; id++) {
    df_node *user = j->b.graph->nodes.items[id];
    for (int i = 0; i < user->inputs.count; i++) {
      if (!df_same_value(df_input(user, i), df_input(length, 0))) continue;
      df_builder_ok(&j->b, df_vec_push(&user->control, length));
      break;
    }
  }
}

// A new parameter of the backward function, for a value of the forward one.
static df_value save(joint *j, df_builder *backward, df_value value) {
  if (!df_map_get(&j->slots, df_value_key(value))) {
    note_slot(j, value, j->params.count + j->results.count);
    df_append(&j->b, &j->results, value);
    bool is_new = value.node->id >= j->first_backward;
    if (is_new && is_list_length(value.node)) measure_first(j, value.node);
  }
  int slot = (int)df_map_get_number(&j->slots, df_value_key(value)) - 1;
  df_builder_ok(&j->b, df_vec_push(&j->d->saved, slot));
  df_builder_ok(backward, j->b.status);
  return df_parameter_like(backward, value);
}

// Makes `value` available to the backward function: as a constant, as a saved value, or by marking
// its node as `needed` there.
static void provide(joint *j, df_copier *c, bool *needed, df_value value) {
  if (df_copier_find(c, value).node) return;
  if (is_small_constant(value)) {
    df_copier_bind(c, value, df_constant(c->b, df_constant_of(value)));
  } else if (is_forward(j, value)) {
    df_value origin = df_skip_identities(value);
    if (!df_copier_find(c, origin).node) df_copier_bind(c, origin, save(j, c->b, origin));
    df_copier_bind(c, value, df_copier_find(c, origin));
  } else {
    needed[value.node->id] = true;
  }
}

static void copy_backward(joint *j, df_copier *c, bool *needed, df_values *results) {
  const df_nodes *nodes = &j->b.graph->nodes;
  for (int i = 0; i < j->gradients.count; i++) provide(j, c, needed, j->gradients.items[i]);
  // A node that a gradient has extended was made before some of its inputs.
  df_nodes order = {0};
  df_demand all = {.nodes = nodes->items, .node_count = nodes->count, .data_only = true};
  df_builder_ok(c->b, df_graph_order(j->b.graph, &all, &order));
  for (int at = order.count - 1; at >= 0 && c->b->status == DF_OK; at--) {
    const df_node *node = order.items[at];
    needed[node->id] |= node->id >= j->first_backward && node->effects == DF_WRITES;
    for (int i = 0; needed[node->id] && i < node->inputs.count; i++) {
      provide(j, c, needed, df_input(node, i));
    }
  }
  for (int i = 0; i < j->upstream.count; i++) {
    df_copier_bind(c, j->upstream.items[i], df_parameter_like(c->b, j->upstream.items[i]));
  }
  for (int at = 0; at < order.count; at++) {
    const df_node *node = order.items[at];
    if (needed[node->id] && !df_is_placeholder(node)) df_copier_add(c, node);
  }
  df_vec_free(&order);
  if (j->b.last_write) df_copier_add_target(c, j->b.last_write);
  for (int i = 0; i < j->gradients.count; i++) {
    df_append(c->b, results, df_copier_find(c, j->gradients.items[i]));
  }
}

static df_graph *cut_backward(joint *j, const df_graph *function) {
  for (int i = 0; i < j->params.count; i++) note_slot(j, j->params.items[i], i);
  for (int i = 0; i < j->results.count; i++) note_slot(j, j->results.items[i], j->params.count + i);
  df_builder b = df_begin_function(function->name, "_backward");
  df_copier c = {.b = &b, .rule = df_copy_verbatim};
  df_values results = {0};
  bool *needed = df_new(bool, j->b.graph->nodes.count);
  if (df_builder_ok(&b, needed ? j->b.status : df_error_code())) {
    copy_backward(j, &c, needed, &results);
  }
  df_graph *backward = df_end_function(&b, &results);
  df_free(needed);
  df_vec_free(&results);
  df_copier_free(&c);
  return backward;
}

static df_graph *cut_forward(const joint *j, const df_graph *function) {
  df_builder b = df_begin_function(function->name, "_forward");
  df_values params = {0};
  df_values results = {0};
  df_parameters_like(&b, function, &params);
  df_inline(&b, j->b.graph, params.items, &j->results, &results);
  df_graph *forward = df_end_function(&b, &results);
  if (forward) forward->recomputes = j->recomputes;
  df_vec_free(&params);
  df_vec_free(&results);
  return forward;
}

static df_status fill_derivative(joint *j, const df_graph *function, const df_marks *key) {
  df_parameters_like(&j->b, function, &j->params);
  df_inline(&j->b, function, j->params.items, NULL, &j->results);
  DF_TRY(j->b.status);
  df_values reads = {0};
  if (j->recomputes) j->writes_variables = df_find_node(&j->b, function, df_writes_variable);
  if (j->recomputes && !j->writes_variables) df_read_passed_variables(&j->b, &reads);
  j->first_backward = j->b.graph->nodes.count;
  j->b.ordered = true;
  df_assert_unchanged(&j->b, &reads);
  df_vec_free(&reads);
  differentiate(j, key);
  DF_TRY(j->b.status);
  j->d->backward = cut_backward(j, function);
  if (!j->d->backward) return df_error_code();
  j->d->backward->is_recomputation = j->recomputes;
  if (j->results.count == function->results.count) return DF_OK;
  j->d->forward = cut_forward(j, function);
  return j->d->forward ? DF_OK : df_error_code();
}

static void *derive(df_graph *function, const df_marks *key, bool recomputes) {
  joint j = {.d = df_object_new(df_derivative, &derivative_class), .recomputes = recomputes};
  if (!j.d) return NULL;
  j.b = df_begin_function(function->name, "");
  df_status status = fill_derivative(&j, function, key);
  df_builder_close(&j.b);
  df_vec_free(&j.params);
  df_vec_free(&j.results);
  df_vec_free(&j.upstream);
  df_vec_free(&j.gradients);
  df_map_free(&j.slots);
  if (status == DF_OK) return j.d;
  df_release(j.d);
  return NULL;
}

static void *derive_saving(df_graph *function, const df_marks *key) {
  return derive(function, key, false);
}

static void *derive_recomputing(df_graph *function, const df_marks *key) {
  return derive(function, key, true);
}

const df_derivative *df_derive(df_builder *b, df_graph *function, const df_marks *key,
                               bool recomputes) {
  if (b->status != DF_OK) return NULL;
  df_memo_maker *make = recomputes || function->recomputes ? derive_recomputing : derive_saving;
  if (df_memo_is_pending(function, make)) {
    b->status = df_fail(DF_UNIMPLEMENTED,
                        "%s calls itself on tensors, and so has no gradient; write it as a loop",
                        df_string_bytes(function->name));
    return NULL;
  }
  return df_builder_keep(b, df_retain(df_memoize(function, make, key)));
}

void df_derivative_key(df_backprop *bp, const df_node *node, int first, const df_value *upstream,
                       df_marks *key) {
  if (!df_builder_ok(bp->b, df_vec_reserve(key, node->inputs.count + node->outputs.count))) return;
  for (int i = first; i < node->inputs.count; i++) {
    key->items[key->count++] =
        df_backprop_wants(bp, df_input(node, i)) ? DF_WANT_ANY : DF_WANT_NOTHING;
  }
  for (int i = 0; i < node->outputs.count; i++) key->items[key->count++] = upstream[i].node != NULL;
}

void df_add_terms(df_backprop *bp, const df_node *node, int first, int count,
                  const df_gradient_term *terms, const df_node *backward) {
  for (int i = 0, output = 0; i < count && backward; i++) {
    df_value input = df_input(node, first + terms[i].input);
    df_value value = df_result(backward, output++);
    if (terms[i].is_indexed) {
      df_backprop_add_slices(bp, input, (df_indexed_slices){value, df_result(backward, output++)});
    } else {
      df_backprop_add(bp, input, value);
    }
  }
}
