// The verifier's checks of a compiled function. They share no code with the planner.
#include "graph/verify.h"

// A tensor's bytes in the arena, header included.
typedef struct extent {
  df_value value;
  int64_t begin, end;
} extent;

typedef struct checker {
  const df_graph *function;
  int *steps;        // by node id; they count from 1, and 0 is for a node that does not run
  df_map last_uses;  // df_value_key -> the last step that needs the value
  DF_VEC(extent) live;
} checker;

static int last_use(const checker *c, df_value value) {
  return (int)df_map_get_number(&c->last_uses, df_value_key(value));
}

// Notes that `value` is read at `step`, and is needed until step `until`.
static df_status note_use(checker *c, df_value value, int step, int until) {
  int made = c->steps[value.node->id];
  if (!df_is_placeholder(value.node) && (made == 0 || made >= step)) {
    return df_invalid("%s is read before it has run", value.node->name->bytes);
  }
  if (until <= last_use(c, value)) return DF_OK;
  return df_map_put_number(&c->last_uses, df_value_key(value), until);
}

static bool is_view(df_value value) { return value.node->op->storage == DF_OUTPUTS_VIEW; }

// The value whose elements a view shows, through any number of other views.
static df_value base_of(df_value value) {
  while (is_view(value)) value = df_input(value.node, 0);
  return value;
}

static df_status check_step(checker *c, const df_node *node, int step) {
  for (int i = 0; i < node->inputs.count; i++) DF_TRY(note_use(c, df_input(node, i), step, step));
  df_value first = df_result(node, 0);
  // A tensor is needed for as long as a view of it is.
  if (is_view(first)) DF_TRY(note_use(c, base_of(first), step, last_use(c, first)));
  for (int i = 0; i < node->control.count; i++) {
    const df_node *before = node->control.items[i];
    if (c->steps[before->id] >= step) {
      return df_invalid("%s does not wait for %s", node->name->bytes, before->name->bytes);
    }
  }
  return DF_OK;
}

static df_status check_order(checker *c) {
  const df_nodes *schedule = &c->function->targets;
  const df_values *results = &c->function->results;
  for (int i = 0; i < schedule->count; i++) {
    const df_node *node = schedule->items[i];
    if (c->steps[node->id]) return df_invalid("%s runs twice", node->name->bytes);
    c->steps[node->id] = i + 1;
  }
  int end = schedule->count + 1;
  for (int i = 0; i < results->count; i++) DF_TRY(note_use(c, results->items[i], end, end));
  for (int step = schedule->count; step > 0; step--) {
    DF_TRY(check_step(c, schedule->items[step - 1], step));
  }
  return DF_OK;
}

static df_status check_extent(checker *c, df_value value, int step) {
  const df_output *output = df_output_of(value);
  const char *name = value.node->name->bytes;
  extent own = {value, output->arena_offset - DF_TENSOR_HEADER, output->arena_offset};
  if (!is_view(value)) {
    own.end += df_spec_size(&output->spec) * (int64_t)df_dtype_size(output->spec.dtype);
  }
  if (own.begin < 0 || own.end > c->function->arena_bytes) {
    return df_invalid("%s lies outside the arena", name);
  }
  if (last_use(c, value) > c->function->targets.count) {
    return df_invalid("%s outlives the arena that it lies in", name);
  }
  int escapes = 0;
  for (int i = 0; i < c->live.count; i++) {
    extent other = c->live.items[i];
    int until = other.value.node == value.node ? step + 1 : last_use(c, other.value);
    bool in_place = until == step && other.begin == own.begin && other.end == own.end;
    if (until < step || in_place) continue;
    if (own.begin < other.end && other.begin < own.end) {
      return df_invalid("%s overwrites %s in the arena", name, other.value.node->name->bytes);
    }
    c->live.items[escapes++] = other;
  }
  c->live.count = escapes;
  return df_vec_push(&c->live, own);
}

static df_status check_arena(checker *c) {
  const df_nodes *schedule = &c->function->targets;
  // An arena of this size is never allocated.
  if (c->function->arena_bytes == INT32_MAX) return DF_OK;
  for (int i = 0; i < schedule->count; i++) {
    const df_node *node = schedule->items[i];
    for (int j = 0; j < node->outputs.count; j++) {
      if (node->outputs.items[j].arena_offset) DF_TRY(check_extent(c, df_result(node, j), i + 1));
    }
  }
  return DF_OK;
}

df_status df_schedule_verify(const df_graph *function) {
  DF_TRY(df_graph_verify(function));
  checker c = {.function = function, .steps = df_new(int, function->nodes.count)};
  df_status status = c.steps ? check_order(&c) : df_error_code();
  if (status == DF_OK) status = check_arena(&c);
  df_free(c.steps);
  df_map_free(&c.last_uses);
  df_vec_free(&c.live);
  if (status != DF_OK) df_error_prepend("%s: ", df_string_bytes(function->name));
  return status;
}
