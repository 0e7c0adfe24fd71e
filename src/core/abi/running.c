// Exports for running ops and graphs. Arguments and results are the marshalled tensors.
#include "abi/running.h"

#include "base/parallel.h"

void DF_EXPORT(defaultAttrs)(int op) { df_attrs_default(df_ops[op]->attrs, df_marshalled.attrs); }

// Runs an op that does not suspend, with the marshalled attributes. Its outputs take the place of
// its inputs, which are the marshalled tensors from `first` on.
df_status DF_EXPORT(evaluate)(int op, int first) {
  df_tensors *marshalled = &df_marshalled.tensors;
  df_tensors outputs = {0};
  df_status status = df_evaluate(df_ops[op], df_marshalled.attrs, marshalled->count - first,
                                 marshalled->items + first, &outputs);
  df_unmarshal(first);
  if (df_threaded && df_parallel_check() != DF_OK) status = df_error_code();
  if (status == DF_OK) status = df_marshal_all(&outputs);
  df_tensors_free(&outputs);
  if (status != DF_OK) df_error_prepend("%s: ", df_op_label(df_ops[op]));
  return status;
}

// Marshals the captures but for the first `replaced`, which the caller has.
static df_run *start(df_graph *graph, df_program *plan, int replaced, bool watched) {
  if (!plan) return NULL;
  for (int i = replaced; i < graph->captures.count; i++) {
    const df_capture *capture = &graph->captures.items[i];
    if (!capture->tensor) {
      df_error_set(DF_FAILED_PRECONDITION,
                   "%s captured the symbolic tensor %s, so it can be called only inside the trace "
                   "that made that tensor; pass the tensor as an argument instead",
                   df_string_bytes(graph->name), capture->param->name->bytes);
      return NULL;
    }
    if (!df_marshal_tensor(df_retain(capture->tensor))) return NULL;
  }
  return (watched ? df_run_interpreted : df_run_new)(graph, plan, &df_marshalled.tensors);
}

// Tensors beyond the parameters replace the captures. A call that will be watched node by node is
// interpreted.
df_run *DF_EXPORT(startCall)(df_graph *function, bool watched) {
  int extra = df_marshalled.tensors.count - function->params.count;
  return start(function, df_program_of_function(function), extra > 0 ? extra : 0, watched);
}

// The marshalled values are those that the marshalled tensors are fed to, and then the fetches. The
// marshalled nodes are run too.
df_run *DF_EXPORT(startFetch)(df_graph *graph) {
  const df_marshal_area *s = &df_marshalled;
  int fed = s->tensors.count;
  df_demand demand = {.values = s->values.items + fed,
                      .value_count = s->values.count - fed,
                      .nodes = s->nodes.items,
                      .node_count = s->nodes.count};
  return start(graph, df_program_of_demand(graph, &demand, fed, s->values.items), 0, false);
}

// Marshals the results of a run that has ended, or the arguments for the host that it waits for.
df_status DF_EXPORT(resume)(df_run *run, int32_t budget) {
  df_status status = df_run_resume(run, budget);
  if (df_threaded) DF_TRY(df_parallel_check());
  if (status == DF_OK) return df_marshal_all(&run->results);
  df_kernel *request = df_run_request(run);
  if (request) DF_TRY(df_marshal_all(&request->transfer));
  return status;
}

// The host that a suspended run waits for, or NULL if it has only paused.
const df_host_key *DF_EXPORT(awaitedHost)(const df_run *run) {
  const df_kernel *request = df_run_request(run);
  return request ? &request->host->key : NULL;
}

df_status DF_EXPORT(reply)(df_run *run) {
  df_tensors *marshalled = &df_marshalled.tensors;
  return df_kernel_send(df_run_request(run), marshalled->items, marshalled->count);
}

// The chain of calls that a run is in, as it would end an error message.
const char *DF_EXPORT(locateRun)(const df_run *run) {
  df_error_set(DF_OK, "%s", "");
  df_run_locate_error(run);
  return df_error_message();
}
