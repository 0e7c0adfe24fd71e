// The rule for While. The state of the new loop is the variables that the body changes; it captures
// the invariants.
//
// If the condition differs by element there are two loops. The inner one steps all elements until
// one has ended. The outer one then keeps that one's results, and has another stand in for it. So
// a step costs no select, and a counter stays shared.
#include "graph/body.h"
#include "graph/control.h"
#include "vmap/masks.h"

typedef struct loop {
  df_batching *job;
  const df_graph *cond, *body;
  int count;
  // For each variable: its layout in the loop, and if it is an invariant, its value.
  df_mapped *variables;
  bool grown;  // a variable has had to become batched
} loop;

static bool changes(const loop *l, int variable) {
  return !df_is_loop_invariant(l->body, variable);
}

// Vectorises the condition or the body, on `state` and the invariants.
static void run(df_builder *b, const loop *l, const df_graph *function, const df_value *state,
                df_mapped_vec *results) {
  df_mapped_vec args = {0};
  for (int i = 0; i < l->count; i++) {
    df_mapped x = l->variables[i];
    if (changes(l, i)) x.value = *state++;
    df_push_mapped(b, &args, x);
  }
  uint32_t outer = l->job->loop_serial;
  if (b->graph) l->job->loop_serial = b->graph->serial;
  df_batch_inline(b, l->job, function, args.items, results);
  l->job->loop_serial = outer;
  df_vec_free(&args);
}

static df_mapped condition(df_builder *b, const loop *l, const df_value *state) {
  df_mapped_vec results = {0};
  run(b, l, l->cond, state, &results);
  df_mapped result = results.count > 0 ? results.items[0] : (df_mapped){0};
  df_vec_free(&results);
  return result;
}

static df_value test(df_builder *b, void *context, const df_value *state) {
  return condition(b, context, state).value;
}

static void step(df_builder *b, void *context, const df_value *state, df_values *next) {
  loop *l = context;
  df_mapped_vec results = {0};
  run(b, l, l->body, state, &results);
  for (int i = 0; i < results.count; i++) {
    if (!changes(l, i)) continue;
    df_mapped y = results.items[i];
    df_value before = *state++;
    if (df_is_batched(l->variables[i])) {
      df_append(b, next, df_as_batch(b, l->job, y));
    } else if (y.layout == DF_SHARED) {
      df_append(b, next, y.value);
    } else {
      l->variables[i].layout = DF_BATCHED;
      l->grown = true;
      df_append(b, next, before);
    }
  }
  df_vec_free(&results);
}

// Builds the body until the layouts are settled, and leaves the first state in `state`. Only the
// last of those builds keeps its record of loops.
static df_graph *settle(df_batch_context *c, loop *l, df_values *state) {
  int looped = c->job->looped->count;
  df_graph *body;
  do {
    c->job->looped->count = looped;
    l->grown = false;
    state->count = 0;
    for (int i = 0; i < l->count; i++) {
      if (!changes(l, i)) continue;
      bool is_shared = l->variables[i].layout == DF_SHARED;
      df_append(c->b, state, is_shared ? c->in[i].value : df_as_batch(c->b, c->job, c->in[i]));
    }
    body = df_build_loop_body(c->b, l->body->name, "_vmap", state, step, l);
  } while (body && l->grown);
  return body;
}

// Whether the condition differs by element, on the parameters of `body`.
static bool ends_unevenly(df_builder *b, const loop *l, const df_graph *body, int count) {
  df_builder probe = df_begin_body(b, l->cond->name, "");
  df_values state = {0};
  df_builder_ok(&probe, df_vec_reserve(&state, count + 1));
  for (int i = 0; i < count; i++) df_append(&probe, &state, df_result(body->params.items[i], 0));
  bool differs =
      state.items && probe.status == DF_OK && condition(&probe, l, state.items).layout != DF_SHARED;
  df_builder_ok(b, probe.status);
  df_vec_free(&state);
  df_builder_close(&probe);
  return differs;
}

// The inner loop. Its state is a mask of the elements that go on, and then the variables.

static df_value all_go_on(df_builder *b, void *context, const df_value *state) {
  (void)context;
  return df_apply(b, "All", state[0], df_int(b, 0));
}

static void step_all(df_builder *b, void *context, const df_value *state, df_values *next) {
  df_append(b, next, DF_NO_VALUE);
  step(b, context, state + 1, next);
  if (b->status == DF_OK) next->items[0] = df_as_mask(b, condition(b, context, next->items + 1));
}

// The outer loop. Its state is a mask of the elements that have not ended, and then for each
// variable a batch of its results so far, followed by the variable itself if that is shared.

static df_value any_goes_on(df_builder *b, void *context, const df_value *state) {
  (void)context;
  return df_any(b, state[0]);
}

// Appends the first state of the inner loop, and sets the invariants of `inner`.
static void substitute(df_builder *b, loop *inner, const df_value *state, df_values *first) {
  df_value mask = *state++, stand_ins = df_stand_ins(b, inner->job, mask);
  df_append(b, first, df_apply(b, "OnesLike", mask));
  for (int i = 0; i < inner->count; i++) {
    df_mapped *x = &inner->variables[i];
    if (!changes(inner, i)) {
      *x = df_substitute(b, *x, stand_ins);
    } else if (df_is_batched(*x)) {
      df_append(b, first, df_substitute(b, df_batched(*state++), stand_ins).value);
    } else {
      df_append(b, first, state[1]);
      state += 2;
    }
  }
}

static void step_until_one_ends(df_builder *b, void *context, const df_value *state,
                                df_values *next) {
  const loop *l = context;
  df_mapped_vec variables = {0};
  df_values first = {0};
  for (int i = 0; i < l->count; i++) df_push_mapped(b, &variables, l->variables[i]);
  loop inner = *l;
  inner.variables = variables.items;
  if (b->status == DF_OK) substitute(b, &inner, state, &first);
  df_graph *body = df_build_loop_body(b, l->body->name, "_vmap", &first, step_all, &inner);
  const df_node *node = df_add_loop(b, body, &first, all_go_on, NULL);
  df_value mask = *state++;
  df_append(b, next, df_apply(b, "LogicalAnd", mask, df_result(node, 0)));
  for (int i = 0, output = 1; i < l->count; i++) {
    if (!changes(l, i)) continue;
    df_mapped y = {df_result(node, output++), l->variables[i].layout};
    df_append(b, next, df_select(b, mask, df_as_batch(b, l->job, y), *state++));
    if (df_is_batched(y)) continue;
    df_append(b, next, y.value);
    state++;
  }
  df_vec_free(&variables);
  df_vec_free(&first);
}

static void add_uneven_loop(df_batch_context *c, loop *l, const df_values *state) {
  df_builder *b = c->b;
  df_require_maskable(b, c->node);
  df_values first = {0};
  df_append(b, &first, df_as_mask(b, condition(b, l, state->items)));
  for (int i = 0, at = 0; i < l->count; i++) {
    if (!changes(l, i)) continue;
    df_mapped x = {state->items[at++], l->variables[i].layout};
    df_append(b, &first, df_as_batch(b, c->job, x));
    if (!df_is_batched(x)) df_append(b, &first, x.value);
  }
  df_graph *body = df_build_loop_body(b, l->body->name, "_uneven", &first, step_until_one_ends, l);
  const df_node *node = df_add_loop(b, body, &first, any_goes_on, NULL);
  for (int i = 0, output = 1; i < l->count; i++) {
    df_push_mapped(b, c->out, changes(l, i) ? df_batched(df_result(node, output)) : c->in[i]);
    if (changes(l, i)) output += df_is_batched(l->variables[i]) ? 1 : 2;
  }
  df_vec_free(&first);
}

static void add_even_loop(df_batch_context *c, loop *l, df_graph *body, const df_values *state) {
  const df_node *node = df_add_loop(c->b, body, state, test, l);
  for (int i = 0, output = 0; i < l->count; i++) {
    df_mapped y = l->variables[i];
    if (changes(l, i)) y.value = df_result(node, output++);
    df_push_mapped(c->b, c->out, y);
  }
}

void df_batch_loop(df_batch_context *c) {
  df_mapped_vec variables = {0};
  df_values state = {0};
  for (int i = 0; i < c->node->inputs.count; i++) df_push_mapped(c->b, &variables, c->in[i]);
  loop l = {.job = c->job,
            .cond = df_node_function(c->node, 0),
            .body = df_node_function(c->node, 1),
            .count = variables.count,
            .variables = variables.items};
  df_graph *body = c->b->status == DF_OK ? settle(c, &l, &state) : NULL;
  if (body && ends_unevenly(c->b, &l, body, state.count)) {
    add_uneven_loop(c, &l, &state);
  } else if (body) {
    add_even_loop(c, &l, body, &state);
  }
  df_vec_free(&variables);
  df_vec_free(&state);
}
