#include "graph/body.h"

#include "graph/control.h"
#include "graph/function.h"

df_builder df_begin_body(const df_builder *outer, const df_string *name, const char *suffix) {
  if (outer->status != DF_OK) return (df_builder){.status = outer->status};
  df_builder b = df_begin_function(name, suffix);
  b.ordered = true;
  b.source = df_retain(outer->source);
  return b;
}

df_graph *df_end_body(df_builder *outer, df_builder *b, df_values *results) {
  df_builder_ok(outer, b->status);
  df_graph *function = df_builder_keep(outer, df_end_function(b, results));
  df_vec_free(results);
  return function;
}

// Makes `specs` general enough for what `body` gives back. False if they were already.
static bool widen(df_spec_vec *specs, const df_graph *body) {
  bool widened = false;
  for (int i = 0; i < specs->count; i++) {
    const df_spec *result = df_spec_of(body->results.items[i]);
    if (df_spec_fits(result, &specs->items[i])) continue;
    df_spec wider = df_spec_join(&specs->items[i], result);
    widened |= !df_spec_equal(&wider, &specs->items[i]);
    specs->items[i] = wider;
  }
  return widened;
}

df_graph *df_build_loop_body(df_builder *b, const df_string *name, const char *suffix,
                             const df_values *state, df_loop_step *step, void *context) {
  df_spec_vec specs = {0};
  for (int i = 0; i < state->count; i++) {
    df_builder_ok(b, df_vec_push(&specs, *df_spec_of(state->items[i])));
  }
  df_graph *body;
  do {
    df_builder inner = df_begin_body(b, name, suffix);
    df_values params = {0}, next = {0};
    for (int i = 0; i < specs.count; i++) {
      df_append(&inner, &params, df_parameter(&inner, &specs.items[i], "state"));
    }
    if (inner.status == DF_OK) step(&inner, context, params.items, &next);
    df_vec_free(&params);
    body = df_end_body(b, &inner, &next);
  } while (body && widen(&specs, body));
  df_vec_free(&specs);
  return body;
}

df_node *df_add_loop(df_builder *b, df_graph *body, const df_values *state, df_loop_test *test,
                     void *context) {
  if (b->status != DF_OK) return NULL;
  df_builder inner = df_begin_body(b, body->name, "_cond");
  df_values params = {0}, result = {0};
  for (int i = 0; i < state->count; i++) {
    df_append(&inner, &params, df_parameter_like(&inner, df_result(body->params.items[i], 0)));
  }
  if (inner.status == DF_OK) df_append(&inner, &result, test(&inner, context, params.items));
  df_vec_free(&params);
  df_graph *cond = df_end_body(b, &inner, &result);
  return df_while(b, cond, body, state->count, state->items);
}
