// The tangents of a call, a branch or a loop: the same node, of the pushforwards of its functions.
// It takes the tangents after its inputs, and gives them after its outputs.
#include "graph/control.h"

#include "jvp/rules.h"
#include "ops/named.h"

typedef struct control {
  df_jvp *j;
  int first;       // the first input that the functions take
  df_marks key;    // see jvp.h
  uint8_t *wants;  // the part of the key that is for the results
} control;

// NULL after an error, or if the tangents have been refused.
static const df_pushforward *push(control *c, int function, bool allows_refusals) {
  df_jvp *j = c->j;
  if (j->b->status != DF_OK) return NULL;
  const df_pushforward *p = df_push_forward(df_node_function(j->node, function), &c->key);
  if (!p && df_error_code() == DF_UNIMPLEMENTED) {
    df_refuse_with_error(j);
  } else if (!p) {
    j->b->status = df_error_code();
  }
  for (int i = 0; p && !allows_refusals && i < p->results.count; i++) {
    if (!p->results.items[i].refusal) continue;
    df_refuse_tangents(j, p->results.items[i].refusal);
    return NULL;
  }
  return p;
}

// `tangents` says which results of the functions in `attrs` have one.
static void add_node(control *c, const df_attr *attrs, const df_tangent *tangents) {
  df_jvp *j = c->j;
  df_builder *b = j->b;
  int count = j->node->inputs.count, next = j->node->outputs.count;
  df_values inputs = {0};
  for (int i = 0; i < count; i++) df_append(b, &inputs, j->inputs[i]);
  for (int i = c->first; i < count; i++) {
    if (!c->key.items[i - c->first]) continue;
    df_append(b, &inputs, df_tangent_or_zeros(b, j->tangents[i].value, j->inputs[i]));
  }
  const df_node *node =
      df_add_node(b, j->node->op, attrs, inputs.count, inputs.items, j->node->name->bytes);
  for (int i = 0; node && i < j->node->outputs.count; i++) {
    df_append(b, j->outputs, df_result(node, i));
    j->results[i].refusal = tangents[i].refusal;
    if (tangents[i].value.node) j->results[i].value = df_result(node, next++);
  }
  df_vec_free(&inputs);
}

// Each of these gives false if it has added no node.

static bool add_call(control *c) {
  const df_pushforward *p = push(c, 0, true);
  if (p) add_node(c, &(df_attr){.function = p->function}, p->results.items);
  return p;
}

// Asks always for each tangent that `p` gives. False if that was so already.
static bool want_those_of(control *c, const df_pushforward *p) {
  bool grown = false;
  for (int i = 0; i < p->results.count; i++) {
    if (!p->results.items[i].value.node || c->wants[i] == DF_TANGENT_ALWAYS) continue;
    c->wants[i] = DF_TANGENT_ALWAYS;
    grown = true;
  }
  return grown;
}

// All branches must give the same tangents.
static bool add_branch(control *c) {
  df_builder *b = c->j->b;
  const df_pushforward *p = NULL;
  int count = 0;
  for (; df_node_function(c->j->node, count); count++) {
    p = push(c, count, false);
    if (!p) return false;
    want_those_of(c, p);
  }
  df_graphs branches = {0};
  for (int i = 0; i < count && p; i++) {
    p = push(c, i, false);
    if (p && !df_builder_ok(b, df_vec_push(&branches, p->function))) p = NULL;
  }
  df_attr attrs[2] = {0};
  if (df_node_is(c->j->node, &df_op_if)) {
    for (int i = 0; i < branches.count && i < 2; i++) attrs[i].function = branches.items[i];
  } else {
    attrs[0].functions = df_builder_keep(b, df_functions_new(branches.count, branches.items));
  }
  df_vec_free(&branches);
  if (p) add_node(c, attrs, p->results.items);
  return p;
}

// A variable has a tangent in all steps if it has one in any.
static bool add_loop(control *c) {
  int count = c->j->node->inputs.count;
  for (int i = 0; i < count; i++) {
    if (c->key.items[i]) c->wants[i] = DF_TANGENT_ALWAYS;
  }
  const df_pushforward *body;
  do {
    for (int i = 0; i < count; i++) c->key.items[i] = c->wants[i] == DF_TANGENT_ALWAYS;
    body = push(c, 1, false);
  } while (body && want_those_of(c, body));
  c->wants[0] = DF_TANGENT_NEVER;
  c->key.count = count + 1;
  const df_pushforward *cond = body ? push(c, 0, false) : NULL;
  if (!cond) return false;
  df_attr attrs[] = {{.function = cond->function}, {.function = body->function}};
  add_node(c, attrs, body->results.items);
  return true;
}

static bool add_control(control *c) {
  switch (df_node_kind(c->j->node)) {
    case DF_OP_CALL: return add_call(c);
    case DF_OP_BRANCH: return add_branch(c);
    default: return add_loop(c);
  }
}

void df_jvp_of_control(df_jvp *j) {
  control c = {.j = j, .first = df_first_argument(j->node)};
  int arity = j->node->inputs.count - c.first;
  c.key.count = arity + j->node->outputs.count;
  c.key.items = df_new(uint8_t, c.key.count + 1);
  if (!c.key.items) {
    df_builder_ok(j->b, df_error_code());
    return;
  }
  c.wants = c.key.items + arity;
  for (int i = 0; i < arity; i++) c.key.items[i] = j->tangents[c.first + i].value.node != NULL;
  df_string *refusal = df_input_refusal(j, c.first, j->node->inputs.count);
  if (refusal) df_refuse_tangents(j, refusal);
  if (refusal || !add_control(&c)) df_add_primal(j);
  df_vec_free(&c.key);
}
