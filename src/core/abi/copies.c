// Exports for large tensors: the copies that the core keeps of them, and the shapes of the results
// that JavaScript makes by itself.
#include "value/copies.h"

#include "abi/abi.h"
#include "graph/infer.h"

df_ticket DF_EXPORT(keepCopy)(df_tensor *t, df_copy_kind kind) { return df_copy_keep(t, kind); }
void DF_EXPORT(dropCopy)(df_ticket ticket) { df_copy_drop(ticket); }
size_t DF_EXPORT(cachedBytes)(void) { return df_copies_bytes(); }

// Marshals a copy, under the marshalled spec. NULL if it was dropped, or there is no memory.
df_tensor *DF_EXPORT(marshalCopy)(df_ticket ticket) {
  df_tensor *t = df_copy_find(ticket);
  if (t && !df_spec_equal(&t->spec, &df_marshalled.spec)) {
    df_tensor *whole = t;
    t = df_tensor_view(whole, &df_marshalled.spec, 0);
    df_release(whole);
  }
  return t ? df_marshal_tensor(t) : NULL;
}

// The specs of the outputs of an op, for a first input of the marshalled spec and then the
// marshalled tensors. The op's shape rule must not read the elements of that input.
df_specs *DF_EXPORT(inferOutputs)(int op) {
  enum { MOST_INPUTS = 4 };
  const df_tensors *others = &df_marshalled.tensors;
  df_tensor first = {.spec = df_marshalled.spec}, *inputs[MOST_INPUTS] = {&first};
  int count = 1;
  for (; count <= others->count && count < MOST_INPUTS; count++) {
    inputs[count] = others->items[count - 1];
  }
  df_spec_vec specs = {0};
  df_infer c = {.op = df_ops[op],
                .attrs = df_marshalled.attrs,
                .input_count = count,
                .tensors = inputs,
                .outputs = &specs};
  df_specs *outputs = df_infer_run(&c) == DF_OK ? df_specs_new(specs.count, specs.items) : NULL;
  df_vec_free(&specs);
  if (!outputs) df_error_prepend("%s: ", df_op_label(c.op));
  return df_marshal_object(outputs);
}
