// The loop over a batch, for what has no rule. Its state is an index, and a list for each output.
#include "graph/body.h"
#include "graph/control.h"
#include "vmap/batch.h"

static df_value has_more(df_builder *b, void *context, const df_value *state) {
  const df_batching *job = context;
  return df_apply(b, "Less", state[0], job->size);
}

// Whether an op's shapes follow from those of its inputs, whatever the batched ones hold.
static bool has_fixed_shapes(const df_op *op, int count, const df_mapped *inputs) {
  if (op->kind == DF_OP_OTHER || op->storage == DF_OUTPUTS_OWN || op->storage == DF_OUTPUTS_AWAITED)
    return false;
  for (int i = 0; i < count; i++) {
    df_dtype dtype = df_spec_of(inputs[i].value)->dtype;
    if (inputs[i].layout != DF_SHARED && df_dtype_in(dtype, DF_INDICES)) return false;
  }
  return true;
}

static df_node *apply_to_element(df_builder *b, const df_op *op, const df_attr *attrs,
                                 const df_mapped_vec *inputs, df_value index) {
  df_values args = {0};
  for (int i = 0; i < inputs->count; i++) {
    df_mapped x = inputs->items[i];
    df_append(b, &args,
              df_is_batched(x) ? df_apply(b, "GatherV2", x.value, index, df_int(b, 0)) : x.value);
  }
  df_node *node = df_add_node(b, op, attrs, args.count, args.items, NULL);
  df_vec_free(&args);
  return node;
}

void df_loop_over_batch(df_builder *b, df_batching *job, const df_op *op, const df_attr *attrs,
                        int count, const df_mapped *inputs, bool if_alike, df_mapped_vec *outputs) {
  df_mapped_vec sliced = {0};
  for (int i = 0; i < count; i++) {
    df_mapped x = inputs[i];
    if (df_is_list(x.value)) df_require_shared(b, x);
    df_push_mapped(b, &sliced, x.layout == DF_SHARED ? x : df_batched(df_as_batch(b, job, x)));
  }
  df_values state = {0}, next = {0};
  df_append(b, &state, df_int(b, 0));
  df_builder body = df_begin_body(b, b->graph ? b->graph->name : NULL, "_each");
  df_value index = df_parameter(&body, &(df_spec){.dtype = DF_INT32}, "index");
  df_append(&body, &next, df_add(&body, index, df_int(&body, 1)));
  const df_node *node = apply_to_element(&body, op, attrs, &sliced, index);
  if (job->shares_effects && df_runs_functions(node) && node->effects == DF_WRITES) {
    df_builder_ok(&body, df_fail(DF_UNIMPLEMENTED,
                                 "forward mode would repeat the effects of this "
                                 "function for each column; use reverse mode"));
  }
  bool must_be_defined = if_alike && !has_fixed_shapes(op, count, inputs);
  for (int i = 0; node && i < node->outputs.count; i++) {
    const df_spec *item = &node->outputs.items[i].spec;
    if (!df_dtype_in(item->dtype, DF_TENSORS) || (must_be_defined && !df_spec_is_defined(item))) {
      df_decline(&body);
    }
    df_spec spec = df_spec_handle(DF_VARIANT, item);
    df_value list = df_parameter(&body, &spec, "list");
    df_append(&body, &next, df_apply(&body, "TensorListSetItem", list, index, df_result(node, i)));
  }
  df_graph *function = df_end_body(b, &body, &next);
  int output_count = function && node ? node->outputs.count : 0;
  for (int i = 0; i < output_count; i++) {
    const df_spec *item = &node->outputs.items[i].spec;
    df_append(b, &state,
              df_apply_with(b, "TensorListReserve", DF_SET(DF_INT("element_dtype", item->dtype)),
                            df_static_shape(b, item), job->size));
  }
  const df_node *loop = df_add_loop(b, function, &state, has_more, job);
  for (int i = 0; i < output_count; i++) {
    const df_spec *item = &node->outputs.items[i].spec;
    df_spec spec = df_batch_spec(job, item);
    df_value stacked =
        df_apply_with(b, "TensorListStack", DF_SET(DF_INT("element_dtype", item->dtype)),
                      df_result(loop, 1 + i), df_static_shape(b, item));
    df_push_mapped(b, outputs, df_batched(df_ensure_shape(b, stacked, &spec)));
  }
  df_vec_free(&sliced);
  df_vec_free(&state);
}
