// The walk over a function, which adds the tangents of each node after the node.
#include "graph/control.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "jvp/rules.h"

void df_add_primal(df_jvp *j) {
  const df_node *node = j->node;
  df_append_outputs(
      j->b, j->outputs,
      df_add_node(j->b, node->op, node->attrs, node->inputs.count, j->inputs, node->name->bytes));
}

void df_refuse_tangents(df_jvp *j, df_string *refusal) {
  for (int i = 0; i < j->node->outputs.count; i++) {
    if (df_is_differentiable(&j->node->outputs.items[i].spec)) {
      j->results[i] = (df_tangent){.refusal = refusal};
    }
  }
}

void df_refuse_with_error(df_jvp *j) {
  if (df_error_code() == DF_RESOURCE_EXHAUSTED) df_builder_ok(j->b, DF_RESOURCE_EXHAUSTED);
  if (j->b->status != DF_OK) return;
  df_refuse_tangents(j, df_builder_keep(j->b, df_string_from(df_error_message())));
}

df_string *df_input_refusal(const df_jvp *j, int first, int end) {
  for (int i = first; i < end; i++) {
    if (j->tangents[i].refusal) return j->tangents[i].refusal;
  }
  return NULL;
}

df_value df_tangent_or_zeros(df_builder *b, df_value tangent, df_value primal) {
  if (tangent.node) return tangent;
  if (df_spec_of(primal)->dtype == DF_VARIANT) return df_zeros_like(b, primal);
  return df_gradient_to_dense(b, &(df_gradient){0}, primal);
}

typedef struct walk {
  df_builder b;
  df_copier primals;
  df_copier tangents;  // it copies nothing, and only holds what is bound
  df_map refusals;     // by df_value_key
  df_activity activity;
} walk;

static df_tangent tangent_of(const walk *w, df_value value) {
  return (df_tangent){df_copier_find(&w->tangents, value),
                      df_map_get(&w->refusals, df_value_key(value))};
}

static df_spec tangent_spec(const df_spec *primal) {
  return primal->dtype == DF_RESOURCE ? df_spec_content(primal) : *primal;
}

static void set_tangent(walk *w, df_value value, df_tangent tangent) {
  df_spec spec = tangent_spec(df_spec_of(value));
  if (tangent.refusal) {
    df_builder_ok(&w->b, df_map_put(&w->refusals, df_value_key(value), tangent.refusal));
  } else if (tangent.value.node) {
    df_copier_bind(&w->tangents, value, df_ensure_shape(&w->b, tangent.value, &spec));
  }
}

static void copy_with_tangents(df_copier *c, const df_node *node, const df_value *inputs,
                               df_values *outputs) {
  walk *w = c->context;
  int count = node->inputs.count;
  if (df_is_placeholder(node)) df_builder_ok(c->b, df_refuse_unbound(node));
  df_tangent *tangents = df_new(df_tangent, count + node->outputs.count + 1);
  if (!tangents) {
    df_builder_ok(c->b, df_error_code());
    return;
  }
  bool varies = false;
  for (int i = 0; i < count; i++) {
    tangents[i] = tangent_of(w, df_input(node, i));
    varies |= tangents[i].value.node || tangents[i].refusal;
  }
  df_jvp j = {c->b, node, inputs, tangents, outputs, tangents + count};
  if (!varies) {
    df_add_primal(&j);
  } else if (df_runs_functions(node)) {
    df_jvp_of_control(&j);
  } else {
    df_jvp_of_op(&j, &w->activity);
  }
  for (int i = 0; i < node->outputs.count; i++) set_tangent(w, df_result(node, i), j.results[i]);
  df_free(tangents);
}

static void declare_parameters(walk *w, const df_graph *function, const df_marks *key) {
  df_builder *b = &w->b;
  int arity = df_graph_arity(function);
  for (int i = 0; i < arity; i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    df_copier_bind(&w->primals, param, df_parameter_like(b, param));
  }
  for (int i = 0; i < arity; i++) {
    if (!key->items[i]) continue;
    df_value param = df_result(df_graph_param(function, i), 0);
    df_spec spec = tangent_spec(df_spec_of(param));
    df_copier_bind(&w->tangents, param, df_parameter(b, &spec, "tangent"));
    df_builder_ok(b, df_activity_add_source(&w->activity, param));
  }
}

static void append_results(walk *w, const df_graph *function, const uint8_t *wants,
                           df_pushforward *p, df_values *results) {
  df_builder *b = &w->b;
  for (int i = 0; i < function->results.count; i++) {
    df_append(b, results, df_copier_find(&w->primals, function->results.items[i]));
  }
  df_builder_ok(b, df_vec_reserve(&p->results, function->results.count));
  for (int i = 0; i < function->results.count && b->status == DF_OK; i++) {
    df_tangent t = {0};
    if (wants[i] != DF_TANGENT_NEVER) t = tangent_of(w, function->results.items[i]);
    if (wants[i] == DF_TANGENT_ALWAYS && !t.refusal) {
      t.value = df_tangent_or_zeros(b, t.value, results->items[i]);
    }
    if (t.value.node) df_append(b, results, t.value);
    df_retain(t.refusal);
    p->results.items[p->results.count++] = t;
  }
}

static void clear_pushforward(void *object) {
  df_pushforward *p = object;
  df_release(p->function);
  for (int i = 0; i < p->results.count; i++) df_release(p->results.items[i].refusal);
  df_vec_free(&p->results);
  df_vec_free(&p->overwritten);
}

static const df_class pushforward_class = {.name = "pushforward", .clear = clear_pushforward};

static void *make_pushforward(df_graph *function, const df_marks *key) {
  df_pushforward *p = df_object_new(df_pushforward, &pushforward_class);
  if (!p) return NULL;
  walk w = {.b = df_begin_function(function->name, "_jvp")};
  df_builder *b = &w.b;
  b->ordered = true;
  w.primals = (df_copier){.b = b, .rule = copy_with_tangents, .context = &w};
  w.tangents = (df_copier){.b = b};
  declare_parameters(&w, function, key);
  df_demand demand = df_function_demand(function);
  df_nodes order = {0};
  df_values results = {0};
  if (df_builder_ok(b, df_graph_order(function, &demand, &order))) {
    df_builder_ok(b, df_activity_propagate(&w.activity, &order));
  }
  df_copier_add_needed(&w.primals, function, &demand);
  append_results(&w, function, key->items + df_graph_arity(function), p, &results);
  for (int i = 0; i < df_graph_arity(function); i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    df_builder_ok(b, df_vec_push(&p->overwritten, df_activity_is_overwritten(&w.activity, param)));
  }
  p->function = df_end_function(b, &results);
  df_vec_free(&order);
  df_vec_free(&results);
  df_copier_free(&w.primals);
  df_copier_free(&w.tangents);
  df_map_free(&w.refusals);
  df_activity_free(&w.activity);
  if (p->function) {
    df_inherit_recomputation(p->function, function);
    return p;
  }
  df_release(p);
  return NULL;
}

const df_pushforward *df_push_forward(df_graph *function, const df_marks *key) {
  if (function->group || df_memo_is_pending(function, make_pushforward)) {
    df_error_set(DF_UNIMPLEMENTED,
                 "%s calls itself on tensors, and so has no derivative; write it as a loop",
                 df_string_bytes(function->name));
    return NULL;
  }
  return df_memoize(function, make_pushforward, key);
}
