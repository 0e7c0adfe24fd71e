// Exports for running ops and graphs. Arguments and results are the staged tensors.
#include "abi/abi.h"
#include "base/parallel.h"
#include "exec/strand.h"

void DF_EXPORT(defaultAttrs)(int op) { df_attrs_default(df_ops[op]->attrs, df_staged.attrs); }

// Runs an op that does not suspend, with the staged attributes.
df_status DF_EXPORT(evaluate)(int op) {
  df_tensors *staged = &df_staged.tensors;
  df_tensors outputs = {0};
  df_status status =
      df_evaluate(df_ops[op], df_staged.attrs, staged->count, staged->items, &outputs);
  df_tensors_clear(staged);
  if (df_threaded && df_parallel_check() != DF_OK) status = df_error_code();
  if (status == DF_OK) status = df_stage_all(&outputs);
  df_tensors_free(&outputs);
  if (status != DF_OK) df_error_prepend("%s: ", df_op_label(df_ops[op]));
  return status;
}

static df_strand *start(df_graph *graph, df_plan *plan) {
  if (!plan) return NULL;
  for (int i = 0; i < graph->captures.count; i++) {
    const df_capture *capture = &graph->captures.items[i];
    if (!capture->tensor) {
      df_error_set(DF_FAILED_PRECONDITION,
                   "%s captured the symbolic tensor %s, so it can be called only inside the trace "
                   "that made that tensor; pass the tensor as an argument instead",
                   df_string_bytes(graph->name), capture->param->name->bytes);
      return NULL;
    }
    if (!df_stage_tensor(df_retain(capture->tensor))) return NULL;
  }
  return df_strand_new(graph, plan, &df_staged.tensors);
}

// A call that will be watched node by node is interpreted.
df_strand *DF_EXPORT(startCall)(df_graph *function, bool watched) {
  df_compile_mode mode = df_compiling;
  if (watched) df_compiling = DF_COMPILE_NEVER;
  df_strand *strand = start(function, df_plan_of_function(function));
  df_compiling = mode;
  return strand;
}

// The staged values are those that the staged tensors are fed to, and then the fetches. The staged
// nodes are run too.
df_strand *DF_EXPORT(startFetch)(df_graph *graph) {
  const df_staging *s = &df_staged;
  int fed = s->tensors.count;
  df_demand demand = {.values = s->values.items + fed,
                      .value_count = s->values.count - fed,
                      .nodes = s->nodes.items,
                      .node_count = s->nodes.count};
  return start(graph, df_plan_of_demand(graph, &demand, fed, s->values.items));
}

// Stages the results of a strand that has ended, or the arguments for the host that it waits for.
df_status DF_EXPORT(resume)(df_strand *strand, int32_t budget) {
  df_status status = df_strand_resume(strand, budget);
  if (df_threaded) DF_TRY(df_parallel_check());
  if (status == DF_OK) return df_stage_all(&strand->results);
  df_kernel *request = df_strand_request(strand);
  if (request) DF_TRY(df_stage_all(&request->transfer));
  return status;
}

// The id of the host that a suspended strand waits for, or zero if it has only paused.
uint32_t DF_EXPORT(awaitedHost)(const df_strand *strand) {
  const df_kernel *request = df_strand_request(strand);
  return request ? request->host->id : 0;
}

df_status DF_EXPORT(reply)(df_strand *strand) {
  df_tensors *staged = &df_staged.tensors;
  return df_kernel_send(df_strand_request(strand), staged->items, staged->count);
}

// The chain of calls that a strand is in, as it would end an error message.
const char *DF_EXPORT(locateStrand)(const df_strand *strand) {
  df_error_set(DF_OK, "%s", "");
  df_strand_locate_error(strand);
  return df_error_message();
}
