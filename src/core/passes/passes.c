#include "passes/passes.h"

#include "passes/rewriter.h"
#include "value/variable.h"

enum { MOST_INLINED_NODES = 250000, MOST_FOLDED_BYTES = 32 << 20 };

// The value that a capture has in the copy; DF_NO_VALUE if it is not known.
static df_value known_capture(df_rewriter *r, const df_graph *function, int index) {
  const df_tensor *t = function->captures.items[index].tensor;
  if (t && !df_dtype_in(t->spec.dtype, DF_HANDLES)) return df_rewriter_constant(r, t);
  if (!r->job->freezing) return DF_NO_VALUE;
  if (!t || !df_variable_serial(t)) return df_capture_from(&r->b, function, index);
  const df_tensor *value = df_builder_keep(&r->b, df_variable_read(df_variable_of(t)));
  return value ? df_rewriter_constant(r, value) : DF_NO_VALUE;
}

static df_graph *rewrite(const df_graph *function, df_tensor *const *feeds, df_rewriting job) {
  bool freezing = job.freezing;
  job.nodes_left = freezing ? INT32_MAX : (int64_t)function->nodes.count + MOST_INLINED_NODES;
  job.folded_bytes_left = MOST_FOLDED_BYTES;
  df_rewriter r = df_rewriter_open(&job, function);
  df_values args = {0}, results = {0};
  int declared = function->params.count;
  for (int i = 0; i < df_graph_arity(function); i++) {
    const df_node *param = df_graph_param(function, i);
    df_spec spec = freezing ? param->outputs.items[0].spec : feeds[i]->spec;
    df_value arg =
        !freezing || i < declared ? df_parameter(&r.b, &spec, param->name->bytes) : DF_NO_VALUE;
    df_value known = i < declared ? DF_NO_VALUE : known_capture(&r, function, i - declared);
    df_append(&r.b, &args, known.node ? known : arg);
  }
  df_rewriter_copy(&r, function, args.items, &results);
  df_vec_free(&args);
  return df_rewriter_finish(&r, &results);
}

df_graph *df_specialise(const df_graph *function, df_tensor *const *feeds, bool keeps_devices) {
  return rewrite(function, feeds, (df_rewriting){.keeps_devices = keeps_devices});
}

df_graph *df_freeze(const df_graph *function) {
  df_rewriting job = {.freezing = true, .keeps_devices = true};
  df_graph *inlined = rewrite(function, NULL, job);
  // The second copy leaves out the nodes that folding has left unused.
  df_graph *frozen = inlined ? rewrite(inlined, NULL, job) : NULL;
  df_release(inlined);
  return frozen;
}
