#include "graph/kernel.h"

#include "graph/parallel_kernel.h"
#include "value/variable.h"

df_status df_kernel_send(df_kernel *k, df_tensor **tensors, int count) {
  DF_TRY(df_vec_reserve(&k->transfer, count));
  for (int i = 0; i < count; i++) {
    k->transfer.items[k->transfer.count++] = tensors[i];
    tensors[i] = NULL;
  }
  return DF_OK;
}

df_status df_kernel_receive(df_kernel *k) {
  if (k->transfer.count != k->output_count) {
    return df_invalid("expected %d results, got %d", k->output_count, k->transfer.count);
  }
  for (int i = 0; i < k->output_count; i++) {
    df_release(k->out[i]);
    k->out[i] = k->transfer.items[i];
  }
  k->transfer.count = 0;
  return DF_OK;
}

static df_tensor *reuse_or_allocate(const df_kernel *k, const df_spec *spec) {
  for (int i = 0; i < k->input_count && !df_dtype_is_boxed(spec->dtype); i++) {
    if (df_spec_fits(&k->in[i]->spec, spec) && df_tensor_is_exclusive(k->in[i])) {
      return df_retain(k->in[i]);
    }
  }
  return df_tensor_new(spec);
}

static df_status enter_locked(df_kernel *k) {
  df_variable *variable = NULL;
  for (int i = 0; i < k->input_count && !variable; i++) variable = df_variable_of(k->in[i]);
  if (variable) df_lock(&variable->lock);
  df_status status = k->op->kernel(k);
  if (variable) df_unlock(&variable->lock);
  return status;
}

df_status df_kernel_launch(df_kernel *k, const df_spec *specs) {
  df_outputs storage = k->op->storage;
  k->specs = specs;
  if (storage == DF_OUTPUTS_VIEW) {
    if (!k->out[0]) return df_kernel_give(k, 0, df_tensor_view(k->in[0], specs, 0));
    k->out[0]->data = k->in[0]->data;
    return DF_OK;
  }
  for (int i = 0; i < k->output_count && storage <= DF_OUTPUTS_IN_PLACE; i++) {
    if (k->out[i]) continue;
    bool in_place = i == 0 && storage == DF_OUTPUTS_IN_PLACE;
    DF_TRY(df_kernel_give(k, i, in_place ? reuse_or_allocate(k, specs) : df_tensor_new(&specs[i])));
  }
  if (df_threaded && k->op->effects != DF_PURE) return enter_locked(k);
  if (df_threaded && k->op->parallel.nanoseconds_for_four) return df_kernel_in_parallel(k);
  return k->op->kernel(k);
}

static df_status launch_into(df_kernel *k, const df_spec_vec *specs, df_tensors *outputs) {
  // One more than is needed, so that an op with no outputs still has storage to point at.
  DF_TRY(df_vec_reserve(outputs, specs->count + 1));
  k->out = outputs->items + outputs->count;
  k->output_count = specs->count;
  for (int i = 0; i < specs->count; i++) k->out[i] = NULL;
  df_status status = df_kernel_launch(k, specs->items);
  if (status == DF_OK) {
    outputs->count += specs->count;
  } else {
    for (int i = 0; i < specs->count; i++) df_release(k->out[i]);
  }
  return status;
}

df_status df_evaluate(const df_op *op, const df_attr *attrs, int input_count, df_tensor **inputs,
                      df_tensors *outputs) {
  if (op->storage == DF_OUTPUTS_AWAITED) {
    return df_fail(DF_FAILED_PRECONDITION, "can run only as part of a function");
  }
  df_attr defaults[DF_MAX_ATTRS];
  if (!attrs) df_attrs_default(op->attrs, defaults);
  df_tensor *none = NULL;
  df_kernel k = {.op = op,
                 .attrs = attrs ? attrs : defaults,
                 .in = inputs ? inputs : &none,
                 .input_count = input_count};
  df_spec_vec specs = {0};
  df_infer c = df_kernel_inputs(&k);
  c.outputs = &specs;
  df_status status = df_infer_run(&c);
  if (status == DF_OK) status = launch_into(&k, &specs, outputs);
  df_vec_free(&specs);
  return status;
}
