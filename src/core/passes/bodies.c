// Calls, branches and loops. Their functions are copied for what is known of the inputs: an input
// that is a constant is built into the copies, and no longer passed.
#include "graph/control.h"
#include "ops/named.h"
#include "passes/counters.h"
#include "passes/fusible.h"
#include "passes/lists.h"

// Branches of so few tiny nodes are both run, and their results selected.
enum { SHORT_BRANCH = 16 };

// One input that a node hands to its functions.
typedef struct argument {
  df_value value;
  df_spec spec;
  bool built_in;
  const df_node *writer;  // of a list
  int32_t bound;          // of a counter; it does not hold in the condition
} argument;

typedef struct control {
  df_rewriter *r;
  const df_node *node;
  argument *args;
  int count;
} control;

// The body of a loop leaves out its results for the arguments that are built in.
static df_graph *copy_function(const control *c, const df_graph *function, bool is_body) {
  df_rewriter r = df_rewriter_open(c->r->job, function);
  df_values args = {0}, results = {0};
  for (int i = 0; i < c->count; i++) {
    const argument *arg = &c->args[i];
    const char *name = df_graph_param(function, i)->name->bytes;
    df_append(&r.b, &args,
              arg->built_in ? df_rewriter_constant(&r, df_constant_of(arg->value))
                            : df_parameter(&r.b, &arg->spec, name));
    if (arg->writer && r.b.status == DF_OK) {
      df_builder_ok(&r.b,
                    df_map_put(&r.list_writers, df_value_key(args.items[i]), (void *)arg->writer));
    }
    if (arg->bound && r.b.status == DF_OK) {
      df_builder_ok(&r.b, df_map_put_number(&r.counter_bounds, df_value_key(args.items[i]),
                                            (uintptr_t)arg->bound));
    }
  }
  df_rewriter_copy(&r, function, args.items, &results);
  df_vec_free(&args);
  int all = results.count;
  results.count = 0;
  for (int i = 0; i < all; i++) {
    if (!is_body || !c->args[i].built_in) results.items[results.count++] = results.items[i];
  }
  return df_builder_keep(&c->r->b, df_rewriter_finish(&r, &results));
}

// The node again with other functions, on `selector` if it has one, and what is still passed.
static void add_control(const control *c, const df_attr *attrs, const df_value *selector,
                        df_values *outputs) {
  df_values inputs = {0};
  if (selector) df_append(&c->r->b, &inputs, *selector);
  for (int i = 0; i < c->count; i++) {
    if (!c->args[i].built_in) df_append(&c->r->b, &inputs, c->args[i].value);
  }
  df_rewriter_add(c->r, c->node->op, attrs, inputs.count, inputs.items, c->node->name->bytes,
                  outputs);
  df_vec_free(&inputs);
}

static bool can_select(df_value predicate, df_graph *const *branches) {
  bool can = df_spec_equal(df_spec_of(predicate), &(df_spec){.dtype = DF_BOOL}) &&
             df_is_tiny_function(branches[0], SHORT_BRANCH) &&
             df_is_tiny_function(branches[1], SHORT_BRANCH);
  for (int i = 0; can && i < branches[0]->results.count; i++) {
    can = df_spec_equal(df_spec_of(branches[0]->results.items[i]),
                        df_spec_of(branches[1]->results.items[i]));
  }
  return can;
}

static void select_results(const control *c, const df_value *inputs, df_values *outputs) {
  df_values both = {0};
  for (int i = 0; i < 2; i++) {
    df_rewriter_inline(c->r, c->node, df_node_function(c->node, i), inputs + 1, &both);
  }
  for (int i = 0, count = both.count / 2; i < count; i++) {
    df_append(&c->r->b, outputs,
              df_rewriter_apply(c->r, "SelectV2", inputs[0], both.items[i], both.items[count + i]));
  }
  df_vec_free(&both);
}

static void rewrite_branch(const control *c, const df_value *inputs, int count,
                           df_values *outputs) {
  df_rewriter *r = c->r;
  bool is_if = df_node_is(c->node, &df_op_if);
  const df_tensor *known = df_single_constant(inputs[0]);
  if (known && known->spec.rank == 0) {
    double number = df_tensor_number(known, 0);
    int taken = is_if ? number == 0 : number < 0 || number >= count ? count - 1 : (int)number;
    df_rewriter_inline(r, c->node, df_node_function(c->node, taken), inputs + 1, outputs);
    return;
  }
  df_graphs copies = {0};
  for (int i = 0; i < count && r->b.status == DF_OK; i++) {
    df_graph *copy = copy_function(c, df_node_function(c->node, i), false);
    df_builder_ok(&r->b, df_vec_push(&copies, copy));
  }
  df_graph **branches = r->b.status == DF_OK ? copies.items : NULL;
  if (branches && !is_if) {
    df_attr attr = {.functions = df_builder_keep(&r->b, df_functions_new(count, branches))};
    add_control(c, &attr, inputs, outputs);
  } else if (branches && !r->job->freezing && can_select(inputs[0], branches)) {
    select_results(c, inputs, outputs);
  } else if (branches) {
    add_control(c, (df_attr[]){{.function = branches[0]}, {.function = branches[1]}}, inputs,
                outputs);
  }
  df_vec_free(&copies);
}

// Makes the arguments general enough for what `copy` gives back. False if they were already.
static bool widen(const control *c, const df_graph *copy) {
  const df_graph *body = df_node_function(c->node, 1);
  const df_value *result = copy->results.items;
  bool widened = false;
  for (int i = 0; i < c->count; i++) {
    df_spec *spec = &c->args[i].spec;
    if (c->args[i].built_in) continue;
    const df_spec *given = df_spec_of(*result++);
    const df_spec *declared = df_spec_of(df_result(df_graph_param(body, i), 0));
    if (df_spec_fits(given, spec)) continue;
    df_spec wider = df_spec_join(spec, given);
    if (!df_spec_fits(&wider, declared)) wider = *declared;
    widened |= !df_spec_equal(&wider, spec);
    *spec = wider;
  }
  return widened;
}

static void rewrite_loop(const control *c, const df_value *inputs, df_values *outputs) {
  const df_graph *body = df_node_function(c->node, 1);
  for (int i = 0; i < c->count; i++) {
    c->args[i].built_in &= df_is_loop_invariant(body, i);
    if (!df_only_reads_list(body, i)) c->args[i].writer = NULL;
    if (!df_is_loop_invariant(body, i)) c->args[i].bound = df_counter_bound(c->node, inputs, i);
  }
  df_attr attrs[2];
  do {
    attrs[1].function = copy_function(c, body, true);
  } while (attrs[1].function && widen(c, attrs[1].function));
  for (int i = 0; i < c->count; i++) c->args[i].bound = 0;
  attrs[0].function = copy_function(c, df_node_function(c->node, 0), false);
  df_values state = {0};
  add_control(c, attrs, NULL, &state);
  for (int i = 0, next = 0; i < c->count && c->r->b.status == DF_OK; i++) {
    df_append(&c->r->b, outputs, c->args[i].built_in ? c->args[i].value : state.items[next++]);
  }
  df_vec_free(&state);
}

bool df_rewrite_control(df_rewriter *r, const df_node *node, const df_value *inputs,
                        df_values *outputs) {
  if (!df_runs_functions(node)) return false;
  int first = df_first_argument(node);
  const df_value *passed = inputs + first;
  int functions = 0;
  for (const df_graph *function; (function = df_node_function(node, functions)); functions++) {
    if (!df_rewriter_may_copy(r, function, passed)) return false;
  }
  if (df_node_kind(node) == DF_OP_CALL) {
    df_rewriter_inline(r, node, df_node_function(node, 0), inputs, outputs);
    return true;
  }
  control c = {r, node, .count = node->inputs.count - first};
  c.args = df_new(argument, c.count);
  if (!c.args) return !df_builder_ok(&r->b, df_error_code());
  for (int i = 0; i < c.count; i++) {
    c.args[i] = (argument){passed[i], *df_spec_of(passed[i]), df_constant_of(passed[i]) != NULL,
                           df_list_writer(r, passed[i]),
                           (int32_t)df_map_get_number(&r->counter_bounds, df_value_key(passed[i]))};
  }
  if (df_node_kind(node) == DF_OP_BRANCH) {
    rewrite_branch(&c, inputs, functions, outputs);
  } else {
    rewrite_loop(&c, inputs, outputs);
  }
  df_free(c.args);
  return true;
}
