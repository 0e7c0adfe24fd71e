#include "grad/activity.h"

#include <string.h>

#include "grad/gradient.h"
#include "grad/memo.h"
#include "graph/control.h"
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

static bool is_resource(df_value value) { return df_spec_of(value)->dtype == DF_RESOURCE; }

// Whether each handle that `node` gives is its input at the same index.
static bool forwards_handles(const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  return kind == DF_OP_LOOP || (kind == DF_OP_IDENTITY && !df_stops_gradient(node->op));
}

// The value that holds the marks of a variable, whichever copy of its handle is used.
static df_value first_handle(df_value handle) {
  while (handle.node && forwards_handles(handle.node)) handle = df_input(handle.node, handle.index);
  return handle;
}

static uint8_t own_marks(const df_activity *activity, df_value value) {
  return (uint8_t)df_map_get_number(&activity->marks, df_value_key(value));
}

static uint8_t marks_of(const df_activity *activity, df_value value) {
  uint8_t marks = own_marks(activity, value) & VARIES;
  return is_resource(value) ? marks | (own_marks(activity, first_handle(value)) & OVERWRITTEN)
                            : marks;
}

static df_status set_mark(df_activity *activity, df_value value, int mark, bool on) {
  uintptr_t marks = (own_marks(activity, value) & ~mark) | (on ? mark : 0);
  if (marks) {
    return df_map_put_number(&activity->marks, df_value_key(value), marks);
  }
  df_map_remove(&activity->marks, df_value_key(value));
  return DF_OK;
}

static df_status set_overwritten(df_activity *activity, df_value handle, bool on) {
  return is_resource(handle) ? set_mark(activity, first_handle(handle), OVERWRITTEN, on) : DF_OK;
}

df_status df_activity_add_source(df_activity *activity, df_value source) {
  return df_is_differentiable(df_spec_of(source)) ? set_mark(activity, source, VARIES, true)
                                                  : DF_OK;
}

bool df_activity_varies(const df_activity *activity, df_value value) {
  return own_marks(activity, value) & VARIES;
}

bool df_activity_is_overwritten(const df_activity *activity, df_value handle) {
  return marks_of(activity, handle) & OVERWRITTEN;
}

void df_activity_free(df_activity *activity) { df_map_free(&activity->marks); }

static df_status summarise_into(df_activity *activity, df_graph *function, const df_marks *inputs,
                                df_nodes *order, char *summary) {
  for (int i = 0; i < inputs->count; i++) {
    df_value param = df_result(df_graph_param(function, i), 0);
    DF_TRY(set_mark(activity, param, inputs->items[i], true));
  }
  df_demand demand = df_function_demand(function);
  DF_TRY(df_graph_order(function, &demand, order));
  DF_TRY(df_activity_propagate(activity, order));
  for (int i = 0; i < inputs->count; i++) {
    *summary++ = (char)marks_of(activity, df_result(df_graph_param(function, i), 0));
  }
  for (int i = 0; i < function->results.count; i++) {
    *summary++ = (char)marks_of(activity, function->results.items[i]);
  }
  return DF_OK;
}

// A string of marks: those of the parameters after a call, then those of the results.
static void *summarise(df_graph *function, const df_marks *inputs) {
  df_string *summary = df_string_alloc((uint64_t)inputs->count + function->results.count);
  if (!summary) return NULL;
  df_activity activity = {0};
  df_nodes order = {0};
  df_status status = summarise_into(&activity, function, inputs, &order, summary->bytes);
  df_activity_free(&activity);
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
static df_status follow_functions(df_activity *activity, df_node *node, uint8_t *space) {
  int first = df_first_argument(node);
  df_marks inputs = {.items = space, .count = node->inputs.count - first};
  for (int i = 0; i < inputs.count; i++) space[i] = marks_of(activity, df_input(node, first + i));
  uint8_t *after = space + inputs.count;
  uint8_t *outputs = after + inputs.count;
  if (df_node_kind(node) == DF_OP_LOOP) {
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
    DF_TRY(set_overwritten(activity, df_input(node, first + i), false));
  }
  for (int i = 0; i < inputs.count; i++) {
    if (after[i] & OVERWRITTEN) DF_TRY(set_overwritten(activity, df_input(node, first + i), true));
  }
  for (int i = 0; i < node->outputs.count; i++) {
    if (outputs[i] & VARIES) DF_TRY(df_activity_add_source(activity, df_result(node, i)));
  }
  return DF_OK;
}

// The marks of the inputs from `first` on, together.
static uint8_t input_marks(const df_activity *activity, const df_node *node, int first) {
  uint8_t marks = 0;
  for (int i = first; i < node->inputs.count; i++) marks |= marks_of(activity, df_input(node, i));
  return marks;
}

static df_status follow_write(df_activity *activity, const df_node *node) {
  bool varies = input_marks(activity, node, 1) & VARIES;
  if (!varies && df_node_kind(node) != DF_OP_ASSIGN) return DF_OK;
  return set_overwritten(activity, df_input(node, 0), varies);
}

static df_status refuse_read(const df_node *node) {
  df_error_set(DF_FAILED_PRECONDITION,
               "a variable is read after it was assigned a value that depends on the input, and "
               "no gradient passes through an assignment; use that value itself, or assign "
               "stopGradient(value)");
  df_error_locate(node);
  return DF_FAILED_PRECONDITION;
}

static df_status follow_node(df_activity *activity, df_node *node) {
  uint8_t marks = input_marks(activity, node, 0);
  if (!marks) return DF_OK;
  if (df_runs_functions(node)) {
    uint8_t *space = df_new(uint8_t, 2 * (int64_t)node->inputs.count + node->outputs.count);
    df_status status = space ? follow_functions(activity, node, space) : df_error_code();
    df_free(space);
    return status;
  }
  if (node->op->effects == DF_WRITES && node->outputs.count == 0 &&
      is_resource(df_input(node, 0))) {
    return follow_write(activity, node);
  }
  if (node->op->effects == DF_READS && (marks & OVERWRITTEN)) return refuse_read(node);
  if (!(marks & VARIES) || df_stops_gradient(node->op)) return DF_OK;
  for (int i = 0; i < node->outputs.count; i++)
    DF_TRY(df_activity_add_source(activity, df_result(node, i)));
  return DF_OK;
}

df_status df_activity_propagate(df_activity *activity, const df_nodes *order) {
  for (int i = 0; i < order->count; i++) DF_TRY(follow_node(activity, order->items[i]));
  return DF_OK;
}
