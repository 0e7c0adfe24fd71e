#include "graph/propagate.h"

#include "graph/kernel.h"

// Enough for any shape, list of axes or table of paddings.
enum { SMALL = 4 * DF_MAX_RANK };

static bool is_small(const df_spec *spec, df_dtypes dtypes) {
  int64_t size = df_spec_size(spec);
  return df_dtype_in(spec->dtype, dtypes) && size != DF_UNKNOWN && size <= SMALL;
}

static bool is_moved(const df_node *node, int input) {
  const df_arg *arg = df_arg_at(node->op->inputs, node->inputs.count, input);
  return (node->op->moves >> (arg - node->op->inputs) & 1) &&
         is_small(df_spec_of(df_input(node, input)), DF_INDICES);
}

// Whether running the kernel now would tell something; `partial` if it must run on unknown
// elements.
static bool is_worth_running(const df_node *node, bool *partial) {
  if (node->effects != DF_PURE || node->op->storage == DF_OUTPUTS_AWAITED) return false;
  bool any_known = false;
  for (int i = 0; i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    if (!is_small(df_spec_of(input), DF_PLAIN)) return false;
    if (!df_constant_of(input)) {
      if (!is_moved(node, i)) return false;
      *partial = true;
    }
    any_known = any_known || df_output_of(input)->constant;
  }
  df_dtypes useful = *partial ? DF_INDICES : DF_INDICES | DF_ONLY(DF_BOOL);
  for (int i = 0; i < node->outputs.count; i++) {
    if (!is_small(&node->outputs.items[i].spec, useful)) return false;
  }
  return any_known;
}

static df_tensor *known_elements(df_value value) {
  const df_output *output = df_output_of(value);
  if (output->constant) return df_retain(output->constant);
  df_tensor *t = df_tensor_new(&output->spec);
  for (int32_t i = 0; t && i < t->size; i++) df_tensor_set_int(t, i, DF_UNKNOWN_ELEMENT);
  return t;
}

static void set_constant(df_output *output, df_tensor *constant, bool maybe_partial) {
  output->constant = df_retain(constant);
  for (int32_t i = 0; maybe_partial && i < constant->size; i++) {
    if (df_tensor_int(constant, i) == DF_UNKNOWN_ELEMENT) output->partial = true;
  }
}

static df_status run_now(df_node *node, bool partial) {
  df_tensors inputs = {0};
  df_tensors outputs = {0};
  df_status status = DF_OK;
  for (int i = 0; i < node->inputs.count && status == DF_OK; i++) {
    status = df_tensors_take(&inputs, known_elements(df_input(node, i)));
  }
  if (status == DF_OK)
    status = df_evaluate(node->op, node->attrs, inputs.count, inputs.items, &outputs);
  for (int i = 0; i < outputs.count; i++) {
    set_constant(&node->outputs.items[i], outputs.items[i], partial);
  }
  df_tensors_free(&inputs);
  df_tensors_free(&outputs);
  // A division by zero, say, is an error only if the node is ever run.
  return status == DF_RESOURCE_EXHAUSTED ? status : DF_OK;
}

static df_status declare_outputs(df_node *node, const df_infer *c) {
  node->settled = !c->guessed;
  for (int i = 0; i < node->inputs.count; i++) {
    node->settled = node->settled && df_spec_is_defined(df_in(c, i));
  }
  for (int i = 0; i < c->outputs->count; i++) {
    DF_TRY(df_vec_push(&node->outputs, (df_output){.spec = c->outputs->items[i]}));
  }
  return DF_OK;
}

df_status df_propagate(df_node *node) {
  df_spec_vec specs = {0};
  df_infer c = df_node_inputs(node, &specs);
  df_status status = df_infer_run(&c);
  if (status == DF_OK) status = declare_outputs(node, &c);
  bool partial = false;
  if (status == DF_OK && c.constant && node->outputs.count > 0) {
    // A rule that reads no input knows its constant outright.
    set_constant(&node->outputs.items[0], c.constant, node->inputs.count > 0);
  } else if (status == DF_OK && is_worth_running(node, &partial)) {
    status = run_now(node, partial);
  }
  df_release(c.constant);
  df_vec_free(&specs);
  return status;
}
