#include "grad/flow.h"

#include <string.h>

#include "grad/gradient.h"
#include "grad/memo.h"
#include "graph/order.h"

enum {
  VARIES = 1,
  // On a handle: the variable was last assigned a value that varies.
  OVERWRITTEN = 2,
};

void df_error_locate(const df_node *node) {
  if (df_string_length(node->source) == 0) return;
  const char *function = df_string_bytes(node->graph->name);
  df_error_append(*function ? "\n  at %s (%s)" : "\n  at %s%s", function, node->source->bytes);
}

df_value df_origin(df_value value) {
  while (value.node && df_node_is(value.node, "Identity")) value = df_input(value.node, 0);
  return value;
}

bool df_is_invariant(const df_graph *body, int index) {
  return df_origin(body->results.items[index]).node == df_graph_param(body, index);
}

static bool is_resource(df_value value) { return df_spec_of(value)->dtype == DF_RESOURCE; }

// What keeps the mark of a variable, whichever copy of its handle is used.
static df_value first_handle(df_value handle) {
  handle = df_origin(handle);
  while (handle.node &&
         (df_node_is(handle.node, "While") || df_node_is(handle.node, "IdentityN"))) {
    handle = df_origin(df_input(handle.node, handle.index));
  }
  return handle;
}

static uint8_t own_marks(const df_flow *flow, df_value value) {
  return (uint8_t)(uintptr_t)df_map_get(&flow->marks, df_value_key(value));
}

static uint8_t marks_of(const df_flow *flow, df_value value) {
  uint8_t marks = own_marks(flow, value) & VARIES;
  return is_resource(value) ? marks | (own_marks(flow, first_handle(value)) & OVERWRITTEN) : marks;
}

static df_status set_mark(df_flow *flow, df_value value, int mark, bool on) {
  uintptr_t marks = (own_marks(flow, value) & ~mark) | (on ? mark : 0);
  if (marks) {
    return df_map_put(&flow->marks, df_value_key(value),
                      (void *)marks);  // NOLINT(performance-no-int-to-ptr)
  }
  df_map_remove(&flow->marks, df_value_key(value));
  return DF_OK;
}

static df_status set_overwritten(df_flow *flow, df_value handle, bool on) {
  return is_resource(handle) ? set_mark(flow, first_handle(handle), OVERWRITTEN, on) : DF_OK;
}

df_status df_flow_add_source(df_flow *flow, df_value source) {
  return df_is_differentiable(df_spec_of(source)) ? set_mark(flow, source, VARIES, true) : DF_OK;
}

bool df_flow_varies(const df_flow *flow, df_value value) { return own_marks(flow, value) & VARIES; }

void df_flow_free(df_flow *flow) { df_map_free(&flow->marks); }

static df_status summarise_into(df_flow *flow, df_graph *function, const df_marks *inputs,
                                df_nodes *order, char *summary) {
  for (int i = 0; i < inputs->count; i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    DF_TRY(set_mark(flow, param, inputs->items[i], true));
  }
  df_demand demand = df_function_demand(function);
  DF_TRY(df_graph_order(function, &demand, order));
  DF_TRY(df_flow_follow(flow, order));
  for (int i = 0; i < inputs->count; i++) {
    *summary++ = (char)marks_of(flow, df_result(df_graph_param(function, i), 0));
  }
  for (int i = 0; i < function->results.count; i++) {
    *summary++ = (char)marks_of(flow, function->results.items[i]);
  }
  return DF_OK;
}

// A string of marks: those of the parameters after a call, then those of the results.
static void *summarise(df_graph *function, const df_marks *inputs) {
  df_string *summary = df_string_alloc((uint64_t)inputs->count + function->results.count);
  if (!summary) return NULL;
  df_flow flow = {0};
  df_nodes order = {0};
  df_status status = summarise_into(&flow, function, inputs, &order, summary->bytes);
  df_flow_free(&flow);
  df_vec_free(&order);
  if (status == DF_OK) return summary;
  df_release(summary);
  return NULL;
}

// Adds to `after` and `results` the marks that a call leaves on its inputs and outputs. `results`
// may be NULL, and all three may be the same.
static df_status follow_call(df_graph *function, const df_marks *inputs, uint8_t *after,
                             uint8_t *results, int result_count) {
  if (df_memo_is_pending(function, summarise)) {
    for (int i = 0; i < inputs->count; i++) after[i] |= inputs->items[i];
    for (int i = 0; i < result_count; i++) results[i] |= VARIES;
    return DF_OK;
  }
  const df_string *summary = df_memoize(function, summarise, inputs);
  if (!summary) return df_error_code();
  for (int i = 0; i < inputs->count; i++) after[i] |= summary->bytes[i];
  for (int i = 0; i < result_count; i++) results[i] |= summary->bytes[inputs->count + i];
  return DF_OK;
}

static int count_marks(const df_marks *marks) {
  int count = 0;
  for (int i = 0; i < marks->count; i++) count += __builtin_popcount(marks->items[i]);
  return count;
}

// Grows the marks of the state until another step would add none.
static df_status follow_loop(const df_node *node, df_marks *state) {
  for (int before = -1; before != count_marks(state);) {
    before = count_marks(state);
    DF_TRY(follow_call(df_node_function(node, 0), state, state->items, NULL, 0));
    DF_TRY(follow_call(df_node_function(node, 1), state, state->items, state->items, state->count));
  }
  return DF_OK;
}

// `space` is zeroed, with room for two marks for each input and one for each output.
static df_status follow_functions(df_flow *flow, df_node *node, uint8_t *space) {
  int first = df_node_is(node, "If") || df_node_is(node, "Case") ? 1 : 0;
  df_marks inputs = {.items = space, .count = node->inputs.count - first};
  for (int i = 0; i < inputs.count; i++) space[i] = marks_of(flow, df_input(node, first + i));
  uint8_t *after = space + inputs.count;
  uint8_t *outputs = after + inputs.count;
  if (df_node_is(node, "While")) {
    DF_TRY(follow_loop(node, &inputs));
    after = outputs = inputs.items;
  } else {
    df_graph *function;
    for (int i = 0; (function = df_node_function(node, i)); i++) {
      DF_TRY(follow_call(function, &inputs, after, outputs, node->outputs.count));
    }
  }
  // Two inputs may be one variable, so a mark is cleared on all before it is set on any.
  for (int i = 0; i < inputs.count; i++) {
    DF_TRY(set_overwritten(flow, df_input(node, first + i), false));
  }
  for (int i = 0; i < inputs.count; i++) {
    if (after[i] & OVERWRITTEN) DF_TRY(set_overwritten(flow, df_input(node, first + i), true));
  }
  for (int i = 0; i < node->outputs.count; i++) {
    if (outputs[i] & VARIES) DF_TRY(df_flow_add_source(flow, df_result(node, i)));
  }
  return DF_OK;
}

static bool runs_functions(const df_node *node) {
  return df_node_is(node, "StatefulPartitionedCall") || df_node_is(node, "If") ||
         df_node_is(node, "Case") || df_node_is(node, "While");
}

// The marks of the inputs from `first` on, together.
static uint8_t input_marks(const df_flow *flow, const df_node *node, int first) {
  uint8_t marks = 0;
  for (int i = first; i < node->inputs.count; i++) marks |= marks_of(flow, df_input(node, i));
  return marks;
}

static df_status follow_write(df_flow *flow, const df_node *node) {
  bool varies = input_marks(flow, node, 1) & VARIES;
  if (!varies && !df_node_is(node, "AssignVariableOp")) return DF_OK;
  return set_overwritten(flow, df_input(node, 0), varies);
}

static df_status refuse_read(const df_node *node) {
  df_error_set(DF_FAILED_PRECONDITION,
               "a variable is read after it was assigned a value that depends on the input, and "
               "no gradient passes through an assignment; use that value itself, or assign "
               "stopGradient(value)");
  df_error_locate(node);
  return DF_FAILED_PRECONDITION;
}

static df_status follow_node(df_flow *flow, df_node *node) {
  uint8_t marks = input_marks(flow, node, 0);
  if (!marks) return DF_OK;
  if (runs_functions(node)) {
    uint8_t *space = df_new(uint8_t, 2 * (int64_t)node->inputs.count + node->outputs.count);
    df_status status = space ? follow_functions(flow, node, space) : df_error_code();
    df_free(space);
    return status;
  }
  if (node->op->effects == DF_WRITES && node->outputs.count == 0 &&
      is_resource(df_input(node, 0))) {
    return follow_write(flow, node);
  }
  if (node->op->effects == DF_READS && (marks & OVERWRITTEN)) return refuse_read(node);
  if (!(marks & VARIES) || node->op->grad == df_zero_grad) return DF_OK;
  for (int i = 0; i < node->outputs.count; i++)
    DF_TRY(df_flow_add_source(flow, df_result(node, i)));
  return DF_OK;
}

df_status df_flow_follow(df_flow *flow, const df_nodes *order) {
  for (int i = 0; i < order->count; i++) DF_TRY(follow_node(flow, order->items[i]));
  return DF_OK;
}
