#include "trace/stack.h"

#include "value/summary.h"

// A barrier is a builder with no graph.
static _Thread_local DF_VEC(df_builder) stack;

df_status df_trace_push(df_graph *graph, bool ordered) {
  if (stack.count == DF_MAX_TRACE_DEPTH) {
    return df_fail(DF_RESOURCE_EXHAUSTED,
                   "traces are nested more than %d deep; a function that calls itself on tensors "
                   "needs an inputSignature and an outputSignature",
                   DF_MAX_TRACE_DEPTH);
  }
  DF_TRY(df_vec_reserve(&stack, 1));
  df_builder *b = &stack.items[stack.count++];
  *b = df_builder_open(graph);
  b->ordered = ordered;
  return DF_OK;
}

void df_trace_pop(void) {
  df_builder_close(&stack.items[--stack.count]);
  if (stack.count == 0) df_vec_free(&stack);
}

df_builder *df_trace_builder(void) {
  df_builder *b = stack.count > 0 ? &stack.items[stack.count - 1] : NULL;
  if (!b || !b->graph) {
    df_error_set(DF_FAILED_PRECONDITION, "no graph is being built");
    return NULL;
  }
  b->status = DF_OK;
  return b;
}

int df_trace_captured_level(const df_graph *function) {
  for (int level = stack.count - 1; level >= 0; level--) {
    const df_graph *open = stack.items[level].graph;
    for (int i = 0; open && i < function->captures.count; i++) {
      if (function->captures.items[i].outer_serial == open->serial) return level;
    }
  }
  return -1;
}

void df_trace_locate_error(void) {
  int shown = 0;
  for (int level = stack.count - 1; level >= 0; level--) {
    const df_builder *b = &stack.items[level];
    if (b->graph && !df_error_append_call(&shown, b->graph->name, b->source)) break;
  }
}
