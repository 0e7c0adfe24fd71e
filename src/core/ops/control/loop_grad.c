// The gradient of While is another loop, which takes as many steps. The forward loop is edited to
// count its steps, and to push on a list each value that the gradient of a step needs.
//
// The state of the backward loop is the steps left, then those lists, then a gradient for each loop
// variable that has one. For a variable that the body changes, it is carried from step to step; for
// an invariant, it is the sum over the steps so far, which is carried too if a branch or an inner
// loop may add to it. Last come two lists for each handle whose gradient is IndexedSlices: the
// indices and the values of each step.
#include "grad/derivative.h"
#include "graph/control.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "ops/control/accumulate.h"
#include "ops/control/grads.h"
#include "ops/list/grads.h"

typedef struct loop {
  df_builder *b;
  df_node *node;
  df_graph *cond, *body;
  int count;  // of the loop variables
  df_marks key;
  bool recomputes;
  const df_derivative *d;
  DF_VEC(int) pushed;    // the derivative's `saved` slots that change from step to step
  DF_VEC(int) summed;    // the loop variables that have a gradient, in order
  DF_VEC(int) gathered;  // the same, for those whose gradient is IndexedSlices
} loop;

static bool is_carried(const loop *l, int variable) { return l->key.items[l->count + variable]; }

static void carry(loop *l, int variable) {
  l->key.items[variable] = DF_WANT_DENSE;
  l->key.items[l->count + variable] = true;
}

// Whether the body hands a large variable to a branch or an inner loop.
static bool is_passed_on(const loop *l, int variable) {
  df_value param = df_result(df_graph_param(l->body, variable), 0);
  for (int id = 0; id < l->body->nodes.count; id++) {
    const df_node *node = l->body->nodes.items[id];
    if (df_node_kind(node) != DF_OP_BRANCH && df_node_kind(node) != DF_OP_LOOP) continue;
    for (int i = 0; i < node->inputs.count; i++) {
      if (df_same_value(df_input(node, i), param)) return df_is_worth_a_total(param);
    }
  }
  return false;
}

// A gradient that a step gives to a variable is upstream of the step before, so more variables may
// come to need one than had at the end.
static void derive_step(loop *l) {
  for (bool grown = true; grown;) {
    grown = false;
    l->d = df_derive(l->b, l->body, &l->key, l->recomputes);
    for (int i = 0; l->d && i < l->d->terms.count; i++) {
      int variable = l->d->terms.items[i].input;
      if (is_carried(l, variable)) continue;
      if (df_is_loop_invariant(l->body, variable) && !is_passed_on(l, variable)) continue;
      carry(l, variable);
      grown = true;
    }
  }
}

static bool is_pushed(const loop *l, int slot) {
  return slot >= l->count || !df_is_loop_invariant(l->body, slot);
}

// Whether term `index` is the IndexedSlices of a variable that has no other gradient.
static bool is_gathered(const loop *l, int index) {
  const df_gradient_term *term = &l->d->terms.items[index];
  const df_spec *spec = df_spec_of(df_input(l->node, term->input));
  df_spec content = df_spec_content(spec);
  return term->is_indexed && (index == 0 || term[-1].input != term->input) &&
         spec->dtype == DF_RESOURCE && df_spec_is_defined(&content);
}

// What the items are like on list `index` of those for the gathered variables.
static df_spec gathered_spec(const loop *l, int index) {
  if (index % 2 == 0) return df_spec_vector(DF_INT32, DF_UNKNOWN);
  df_spec rows = df_spec_content(df_spec_of(df_input(l->node, l->gathered.items[index / 2])));
  rows.dims[0] = DF_UNKNOWN;
  return rows;
}

static void lay_out(loop *l) {
  for (int i = 0; i < l->d->saved.count; i++) {
    int slot = l->d->saved.items[i];
    if (is_pushed(l, slot)) df_builder_ok(l->b, df_vec_push(&l->pushed, slot));
  }
  for (int i = 0; i < l->d->terms.count; i++) {
    int variable = l->d->terms.items[i].input;
    if (i > 0 && variable == l->d->terms.items[i - 1].input) continue;
    df_builder_ok(l->b, is_gathered(l, i) ? df_vec_push(&l->gathered, variable)
                                          : df_vec_push(&l->summed, variable));
  }
}

static df_spec saved_spec(const loop *l, int slot) {
  const df_graph *forward = df_forward_of(l->d, l->body);
  df_spec spec = *df_spec_of(slot < l->count ? df_result(df_graph_param(forward, slot), 0)
                                             : forward->results.items[slot - l->count]);
  return spec.dtype == DF_VARIANT ? df_spec_of_rank(DF_VARIANT, DF_UNKNOWN) : spec;
}

// Appends the parameters for the count of steps and for the lists.
static void add_history(df_builder *b, const loop *l, df_values *params) {
  df_append(b, params, df_parameter(b, &(df_spec){.dtype = DF_INT32}, "steps"));
  for (int i = 0; i < l->pushed.count; i++) {
    df_spec item = saved_spec(l, l->pushed.items[i]);
    df_spec list = df_spec_handle(DF_VARIANT, &item);
    df_append(b, params, df_parameter(b, &list, "saved"));
  }
}

// Appends the results of the forward body, which was given `params` and has computed `computed`.
static void record_step(df_builder *b, const loop *l, const df_value *params,
                        const df_value *computed, df_values *results) {
  for (int i = 0; i < l->count; i++) {
    df_append(b, results, df_is_loop_invariant(l->body, i) ? params[i] : computed[i]);
  }
  df_append(b, results, df_add(b, params[l->count], df_int(b, 1)));
  for (int i = 0; i < l->pushed.count; i++) {
    int slot = l->pushed.items[i];
    df_value value = slot < l->count ? params[slot] : computed[slot - l->count];
    df_append(b, results, df_apply(b, "TensorListPushBack", params[l->count + 1 + i], value));
  }
}

static df_graph *forward_function(const loop *l, bool is_body) {
  df_graph *function = is_body ? l->body : l->cond;
  df_builder b = df_begin_function(function->name, "_forward");
  df_values params = {0};
  df_values computed = {0};
  df_values results = {0};
  df_parameters_like(&b, function, &params);
  add_history(&b, l, &params);
  df_inline(&b, is_body ? df_forward_of(l->d, function) : function, params.items, NULL, &computed);
  if (is_body && b.status == DF_OK) record_step(&b, l, params.items, computed.items, &results);
  df_graph *made = df_end_function(&b, is_body ? &results : &computed);
  df_vec_free(&params);
  df_vec_free(&computed);
  df_vec_free(&results);
  return made;
}

static void record_history(loop *l) {
  df_attr attrs[2] = {0};
  for (int i = 0; i < 2 && l->b->status == DF_OK; i++) {
    attrs[i].function = df_builder_keep(l->b, forward_function(l, i == 1));
  }
  if (l->b->status != DF_OK) return;
  df_builder b = df_builder_open(l->node->graph);
  df_values added = {0};
  df_append(&b, &added, df_int(&b, 0));
  for (int i = 0; i < l->pushed.count; i++) {
    df_spec item = saved_spec(l, l->pushed.items[i]);
    df_append(&b, &added, df_empty_list(&b, &item));
  }
  df_builder_ok(l->b, b.status == DF_OK ? df_extend_node(l->node, attrs, &added) : b.status);
  df_vec_free(&added);
  df_builder_close(&b);
}

static void add_backward_state(df_builder *b, const loop *l, df_values *params) {
  add_history(b, l, params);
  for (int i = 0; i < l->summed.count; i++) {
    df_spec spec = df_gradient_spec(df_spec_of(df_result(l->node, l->summed.items[i])));
    df_append(b, params, df_parameter(b, &spec, "gradient"));
  }
  for (int i = 0; i < 2 * l->gathered.count; i++) {
    df_spec item = gathered_spec(l, i);
    df_spec list = df_spec_handle(DF_VARIANT, &item);
    df_append(b, params, df_parameter(b, &list, "rows"));
  }
}

static df_graph *backward_cond(const loop *l) {
  df_builder b = df_begin_function(l->cond->name, "_backward");
  df_values params = {0};
  add_backward_state(&b, l, &params);
  df_value steps = params.count > 0 ? params.items[0] : DF_NO_VALUE;
  df_value more = df_apply(&b, "Greater", steps, df_int(&b, 0));
  df_vec_free(&params);
  return df_end_function(&b, &(df_values){.items = &more, .count = 1});
}

// Appends the saved values of one step to `args`, and the shortened lists to `results`.
static void recall_step(df_builder *b, const loop *l, const df_value *lists, df_values *args,
                        df_values *results) {
  for (int i = 0; i < l->d->saved.count; i++) {
    int slot = l->d->saved.items[i];
    if (!is_pushed(l, slot)) {
      df_append(b, args, df_capture_value(b, df_input(l->node, slot)));
      continue;
    }
    df_spec item = saved_spec(l, slot);
    df_node *pop = df_pop_item(b, *lists++, item.dtype, df_static_shape(b, &item));
    df_append(b, results, df_result(pop, 0));
    df_append(b, args, df_result(pop, 1));
  }
}

// Appends the IndexedSlices among `terms` that are for `variable` to `g`, and gives its dense term,
// if any.
static df_value terms_for(df_builder *b, const loop *l, int variable, const df_value *terms,
                          df_gradient *g) {
  df_value dense = DF_NO_VALUE;
  for (int t = 0; t < l->d->terms.count; t++) {
    df_gradient_term term = l->d->terms.items[t];
    if (term.input == variable && term.is_indexed) {
      df_builder_ok(b, df_vec_push(&g->slices, (df_indexed_slices){terms[0], terms[1]}));
    } else if (term.input == variable) {
      dense = terms[0];
    }
    terms += 1 + term.is_indexed;
  }
  return dense;
}

// Appends the gradients after a step, from those before it and the `terms` that it gave.
static void sum_step(df_builder *b, const loop *l, const df_value *before, const df_value *terms,
                     df_values *results) {
  df_gradient g = {0};
  for (int i = 0; i < l->summed.count; i++, before++) {
    int variable = l->summed.items[i];
    g.dense = is_carried(l, variable) ? DF_NO_VALUE : *before;
    df_value term = terms_for(b, l, variable, terms, &g);
    if (term.node && df_spec_of(term)->dtype != DF_VARIANT) {
      g.dense = df_accumulate(b, g.dense, df_ensure_shape(b, term, df_spec_of(*before)));
    } else {
      df_gradient_add(b, &g, *before, term);
    }
    df_append(b, results, df_gradient_to_dense(b, &g, *before));
    g.slices.count = 0;
  }
  for (int i = 0; i < l->gathered.count; i++, before += 2) {
    terms_for(b, l, l->gathered.items[i], terms, &g);
    if (g.slices.count == 0) break;
    df_append(b, results, df_apply(b, "TensorListPushBack", before[0], g.slices.items[0].indices));
    df_append(b, results, df_apply(b, "TensorListPushBack", before[1], g.slices.items[0].values));
    g.slices.count = 0;
  }
  df_vec_free(&g.slices);
}

static df_graph *backward_body(const loop *l) {
  df_builder b = df_begin_function(l->body->name, "_backward");
  df_values params = {0};
  df_values args = {0};
  df_values terms = {0};
  df_values results = {0};
  add_backward_state(&b, l, &params);
  if (b.status == DF_OK) {
    const df_value *gradients = params.items + 1 + l->pushed.count;
    df_append(&b, &results, df_sub(&b, params.items[0], df_int(&b, 1)));
    recall_step(&b, l, params.items + 1, &args, &results);
    for (int i = 0; i < l->summed.count; i++) {
      if (is_carried(l, l->summed.items[i])) df_append(&b, &args, gradients[i]);
    }
    df_inline(&b, l->d->backward, args.items, NULL, &terms);
    if (b.status == DF_OK) sum_step(&b, l, gradients, terms.items, &results);
  }
  df_graph *function = df_end_function(&b, &results);
  df_vec_free(&params);
  df_vec_free(&args);
  df_vec_free(&terms);
  df_vec_free(&results);
  return function;
}

// All that the backward loop has pushed on list `index` of those for the gathered variables.
static df_value joined_list(const loop *l, const df_node *backward, int index) {
  df_builder *b = l->b;
  df_spec item = gathered_spec(l, index);
  df_value list = df_result(backward, 1 + l->pushed.count + l->summed.count + index);
  df_value no_lengths = df_cast(b, df_int_array(b, 0, NULL), DF_INT64);
  return df_concat_items(b, list, item.dtype, df_static_shape(b, &item), no_lengths);
}

static void run_backward(df_backprop *bp, loop *l, const df_value *upstream) {
  df_builder *b = l->b;
  df_graph *cond = b->status == DF_OK ? df_builder_keep(b, backward_cond(l)) : NULL;
  df_graph *body = cond ? df_builder_keep(b, backward_body(l)) : NULL;
  if (!body) return;
  df_values state = {0};
  for (int i = 0; i <= l->pushed.count; i++) df_append(b, &state, df_result(l->node, l->count + i));
  for (int i = 0; i < l->summed.count; i++) {
    int variable = l->summed.items[i];
    bool changes = !df_is_loop_invariant(l->body, variable);
    df_value primal = changes ? df_result(l->node, variable) : df_input(l->node, variable);
    df_gradient last = {.dense = changes ? upstream[variable] : df_take_total(bp, primal)};
    df_append(b, &state, df_gradient_to_dense(b, &last, primal));
  }
  for (int i = 0; i < 2 * l->gathered.count; i++) {
    df_spec item = gathered_spec(l, i);
    df_append(b, &state, df_empty_list(b, &item));
  }
  df_node *backward = df_while(b, cond, body, state.count, state.items);
  for (int i = 0; i < l->summed.count; i++) {
    df_backprop_add(bp, df_input(l->node, l->summed.items[i]),
                    df_result(backward, 1 + l->pushed.count + i));
  }
  for (int i = 0; i < l->gathered.count; i++) {
    df_indexed_slices slices = {joined_list(l, backward, 2 * i),
                                joined_list(l, backward, 2 * i + 1)};
    df_backprop_add_slices(bp, df_input(l->node, l->gathered.items[i]), slices);
  }
  df_vec_free(&state);
}

void df_loop_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  loop l = {.b = b,
            .node = node,
            .cond = df_builder_keep(b, df_retain(df_node_function(node, 0))),
            .body = df_builder_keep(b, df_retain(df_node_function(node, 1))),
            .count = node->inputs.count,
            .recomputes = df_recomputes_inside(bp, node)};
  df_derivative_key(bp, node, 0, upstream, &l.key);
  for (int i = 0; i < l.count && b->status == DF_OK; i++) {
    // A variable may come to vary only after some steps.
    l.key.items[i] = df_backprop_wants(bp, df_result(node, i)) ? DF_WANT_ANY : DF_WANT_NOTHING;
    if (df_is_loop_invariant(l.body, i)) {
      l.key.items[l.count + i] = false;
      df_backprop_add(bp, df_input(node, i), upstream[i]);
    } else if (upstream[i].node) {
      carry(&l, i);
    }
  }
  derive_step(&l);
  if (l.d && l.d->terms.count > 0) {
    lay_out(&l);
    record_history(&l);
    run_backward(bp, &l, upstream);
  }
  df_vec_free(&l.key);
  df_vec_free(&l.pushed);
  df_vec_free(&l.summed);
  df_vec_free(&l.gathered);
}
