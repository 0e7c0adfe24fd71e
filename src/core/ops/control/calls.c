// Ops that hand their inputs to a function or to a host callback, and give what comes back.
#include "graph/kernel.h"
#include "ops/control/grads.h"

static df_status call_infer(df_infer *c) {
  const df_graph *function = c->attrs[0].function;
  const char *name = df_string_bytes(function->name);
  const df_specs *declared = function->finished ? NULL : function->declared_results;
  if (!function->finished && !declared) {
    return df_fail(DF_FAILED_PRECONDITION, "%s is not a finished function", name);
  }
  if (c->input_count != df_graph_arity(function)) {
    return df_invalid("%s takes %d tensors, got %d", name, df_graph_arity(function),
                      c->input_count);
  }
  for (int i = 0; i < c->input_count; i++) {
    const df_node *param = df_graph_param(function, i);
    const df_spec *expected = df_spec_of(df_result(param, 0));
    if (!df_spec_compatible(df_in(c, i), expected)) {
      return df_invalid("%s expects %s to be %s, got %s", name, param->name->bytes,
                        df_spec_text(expected), df_spec_text(df_in(c, i)));
    }
  }
  for (int i = 0; declared && i < declared->count; i++) DF_TRY(df_out(c, &declared->items[i]));
  for (int i = 0; i < function->results.count; i++) {
    DF_TRY(df_out(c, df_spec_of(function->results.items[i])));
  }
  return DF_OK;
}

static df_status call_kernel(df_kernel *k) {
  if (k->phase++ > 0) return df_kernel_receive(k);
  DF_TRY(df_kernel_send(k, k->in, k->input_count));
  return df_kernel_call(k, k->attrs[0].function);
}

const df_op df_op_stateful_partitioned_call = {
    .name = "StatefulPartitionedCall",
    .label = "call",
    .kind = DF_OP_CALL,
    .inputs = DF_ARGS(DF_ARG_MIXED("args", "Tin", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("output", "Tout", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("f", DF_ATTR_FUNCTION)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = call_infer,
    .kernel = call_kernel,
    .joint_grad = df_call_grad,
};

enum { TOKEN, OUTPUT_SPECS };

static df_status host_infer(df_infer *c) {
  const df_specs *specs = c->attrs[OUTPUT_SPECS].specs;
  for (int i = 0; specs && i < specs->count; i++) DF_TRY(df_out(c, &specs->items[i]));
  return DF_OK;
}

static df_status host_kernel(df_kernel *k) {
  if (k->phase++ > 0) return df_kernel_receive(k);
  DF_TRY(df_kernel_send(k, k->in, k->input_count));
  return df_kernel_ask_host(k, k->attrs[TOKEN].host);
}

#define HOST_OP                                                                                  \
  .label = "host", .kind = DF_OP_HOST,                                                           \
  .inputs = DF_ARGS(DF_ARG_MIXED("input", "Tin", DF_TENSORS)),                                   \
  .outputs = DF_ARGS(DF_ARG_MIXED("output", "Tout", DF_TENSORS)),                                \
  .attrs = DF_ATTRS(DF_ATTR_REQUIRED("token", DF_ATTR_HOST), DF_ATTR("Tout", DF_ATTR_SPECS, 0)), \
  .storage = DF_OUTPUTS_AWAITED, .infer = host_infer, .kernel = host_kernel,                     \
  .joint_grad = df_host_grad

const df_op df_op_py_func = {.name = "PyFunc", .effects = DF_WRITES, HOST_OP};

const df_op df_op_py_func_stateless = {.name = "PyFuncStateless", HOST_OP};
