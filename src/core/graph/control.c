#include "graph/control.h"

// Makes `to` capture all that `from` does.
static df_status capture_all(df_graph *to, const df_graph *from) {
  df_builder b = df_builder_open(to);
  for (int i = 0; i < from->captures.count; i++) df_capture_from(&b, from, i);
  df_status status = b.status;
  df_builder_close(&b);
  return status;
}

// Declares a parameter of `function` for each capture of `model`, in that order.
static df_status declare_captures(df_graph *function, const df_graph *model, bool returned) {
  df_builder b = df_builder_open(function);
  for (int i = 0; i < model->captures.count && b.status == DF_OK; i++) {
    df_value param = df_capture_from(&b, model, i);
    df_builder_ok(&b, df_vec_push(&function->params, param.node));
    if (returned) df_builder_ok(&b, df_vec_push(&function->results, param));
  }
  df_status status = b.status;
  df_builder_close(&b);
  return status;
}

static void forget_captures(df_graph *function) {
  while (function->captures.count > 0) {
    df_release(function->captures.items[--function->captures.count].tensor);
  }
  df_graph_edited(function);
}

// Turns the captures of all `functions` into parameters of each, and appends to `inputs` what to
// pass for them. In a `loop` the second, its body, returns them too.
static df_status share_captures(df_builder *b, int count, df_graph *const *functions, bool loop,
                                df_values *inputs) {
  df_graph *first = functions[0];
  for (int i = 1; i < count; i++) DF_TRY(capture_all(first, functions[i]));
  if (first->captures.count == 0) return DF_OK;
  for (int i = 0; i < first->captures.count; i++) {
    df_value input = df_capture_from(b, first, i);
    DF_TRY(b->status);
    DF_TRY(df_vec_push(inputs, input));
  }
  int arity = df_graph_arity(first);
  for (int i = 0; i < count; i++) {
    // One function may serve as several branches.
    if (functions[i]->params.count == arity) continue;
    DF_TRY(declare_captures(functions[i], first, loop && i == 1));
  }
  for (int i = 0; i < count; i++) forget_captures(functions[i]);
  return DF_OK;
}

static df_status check_functions(int function_count, df_graph *const *functions, int count) {
  if (function_count == 0) return df_invalid("there must be at least one branch");
  for (int i = 0; i < function_count; i++) {
    const df_graph *function = functions[i];
    if (!function || !function->finished) return df_invalid("a function is not finished");
    if (function->params.count != count) {
      return df_invalid("%s takes %d arguments, got %d", df_string_bytes(function->name),
                        function->params.count, count);
    }
  }
  return DF_OK;
}

// A node of `op` on `selector`, if that is given, then `args`, then the captures.
static df_node *add_control_node(df_builder *b, const char *op, const df_attr *attrs,
                                 int function_count, df_graph *const *functions,
                                 const df_value *selector, int count, const df_value *args) {
  if (b->status != DF_OK) return NULL;
  df_values inputs = {0};
  if (df_builder_ok(b, check_functions(function_count, functions, count)) &&
      df_builder_ok(b, df_vec_reserve(&inputs, count + 1))) {
    if (selector) inputs.items[inputs.count++] = *selector;
    for (int i = 0; i < count; i++) inputs.items[inputs.count++] = args[i];
    df_builder_ok(b, share_captures(b, function_count, functions, !selector, &inputs));
  }
  df_node *node = df_add_node(b, df_op_find(op), attrs, inputs.count, inputs.items, NULL);
  df_vec_free(&inputs);
  return node;
}

df_node *df_if(df_builder *b, df_value predicate, df_graph *on_true, df_graph *on_false, int count,
               const df_value *args) {
  df_attr attrs[] = {{.function = on_true}, {.function = on_false}};
  return add_control_node(b, "If", attrs, 2, (df_graph *[]){on_true, on_false}, &predicate, count,
                          args);
}

df_node *df_case(df_builder *b, df_value index, int branch_count, df_graph *const *branches,
                 int count, const df_value *args) {
  if (b->status != DF_OK) return NULL;
  df_attr attr = {.functions = df_functions_new(branch_count, branches)};
  df_builder_ok(b, attr.functions ? DF_OK : DF_RESOURCE_EXHAUSTED);
  df_node *node = add_control_node(b, "Case", &attr, branch_count, branches, &index, count, args);
  df_release(attr.functions);
  return node;
}

df_node *df_while(df_builder *b, df_graph *cond, df_graph *body, int count, const df_value *state) {
  df_attr attrs[] = {{.function = cond}, {.function = body}};
  return add_control_node(b, "While", attrs, 2, (df_graph *[]){cond, body}, NULL, count, state);
}

static df_status extend_call(df_builder *b, df_node *node, const df_graph *callee) {
  while (node->inputs.count < df_graph_arity(callee)) {
    df_value input = df_capture_from(b, callee, node->inputs.count - callee->params.count);
    DF_TRY(b->status);
    DF_TRY(df_vec_push(&node->inputs, input));
  }
  return DF_OK;
}

static df_status extend_control_node(df_builder *b, df_node *node, int count,
                                     df_graph *const *functions, bool loop) {
  int passed = node->inputs.count - (loop ? 0 : 1);
  bool lacking = false;
  for (int i = 0; i < count; i++) lacking = lacking || df_graph_arity(functions[i]) > passed;
  if (!lacking) return DF_OK;
  DF_TRY(share_captures(b, count, functions, loop, &node->inputs));
  while (loop && node->outputs.count < node->inputs.count) {
    df_output output = {.spec = *df_spec_of(df_input(node, node->outputs.count))};
    DF_TRY(df_vec_push(&node->outputs, output));
  }
  return DF_OK;
}

static df_status extend(df_builder *b, df_node *node) {
  df_op_kind kind = df_node_kind(node);
  const df_attr *attrs = node->attrs;
  if (!df_runs_functions(node)) return DF_OK;
  if (kind == DF_OP_CALL) return extend_call(b, node, attrs[0].function);
  if (node->op->attrs[0].kind == DF_ATTR_FUNCTIONS) {
    return extend_control_node(b, node, attrs[0].functions->count, attrs[0].functions->items,
                               false);
  }
  return extend_control_node(b, node, 2, (df_graph *[]){attrs[0].function, attrs[1].function},
                             kind == DF_OP_LOOP);
}

df_status df_pass_captures(df_builder *b, df_node *node) {
  int before = node->inputs.count;
  if (b->status == DF_OK) df_builder_ok(b, extend(b, node));
  if (node->inputs.count > before) df_graph_edited(node->graph);
  return b->status;
}

static bool is_plain_identity(const df_node *node) {
  return df_node_kind(node) == DF_OP_IDENTITY && node->op->grad == df_identity_grad;
}

df_value df_skip_identities(df_value value) {
  while (is_plain_identity(value.node)) value = df_input(value.node, 0);
  return value;
}

bool df_is_loop_invariant(const df_graph *body, int index) {
  return df_skip_identities(body->results.items[index]).node == df_graph_param(body, index);
}
