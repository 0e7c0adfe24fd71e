// Changing the layout of operands, and the arithmetic of shapes that have a batch axis.
#include <string.h>

#include "ops/array/common.h"
#include "vmap/batch.h"

void df_push_mapped(df_builder *b, df_mapped_vec *operands, df_mapped x) {
  if (b->status == DF_OK) b->status = df_vec_push(operands, x);
}

void df_push_outputs(df_builder *b, df_mapped_vec *operands, const df_node *node,
                     df_layout layout) {
  for (int i = 0; node && i < node->outputs.count; i++) {
    df_push_mapped(b, operands, (df_mapped){df_result(node, i), layout});
  }
}

void df_decline(df_builder *b) {
  if (b->status == DF_OK) b->status = df_fail(DF_UNIMPLEMENTED, "this cannot be vectorised");
}

df_value df_require_shared(df_builder *b, df_mapped x) {
  if (x.layout != DF_SHARED) df_decline(b);
  return x.value;
}

// A seed for each element. They are drawn, so that an enclosing vmap gives each of its own others.
static df_value split_seed(df_builder *b, const df_batching *job, df_value seed) {
  df_value shape = df_prepend(b, job->size, df_int(b, 2));
  return df_apply(b, "StatelessRandomUniformInt", shape, seed, df_scalar(b, DF_INT64, 0),
                  df_scalar(b, DF_INT64, 0x1p62));
}

df_value df_as_batch(df_builder *b, const df_batching *job, df_mapped x) {
  if (df_is_batched(x)) return x.value;
  if (x.layout == DF_FRESH_SEED) return split_seed(b, job, x.value);
  if (df_is_list(x.value)) return df_list_as_batch(b, job, x.value);
  return df_apply(b, "BroadcastTo", x.value, df_prepend(b, job->size, df_shape(b, x.value)));
}

df_spec df_element_spec(df_mapped x) {
  df_spec spec = *df_spec_of(x.value);
  if (df_is_batched(x) && spec.rank > 0) df_spec_remove(&spec, 0);
  return spec;
}

df_spec df_batch_spec(const df_batching *job, const df_spec *element) {
  if (element->rank == DF_UNKNOWN) return *element;
  const df_tensor *known = df_constant_of(job->size);
  df_spec spec = *element;
  bool fits =
      df_spec_insert(&spec, 0, known ? (int32_t)df_tensor_int(known, 0) : DF_UNKNOWN) == DF_OK;
  return fits ? spec : df_spec_of_rank(element->dtype, DF_UNKNOWN);
}

int df_require_element_rank(df_builder *b, df_mapped x) {
  int rank = df_element_spec(x).rank;
  if (rank == DF_UNKNOWN) df_decline(b);
  return rank == DF_UNKNOWN ? 0 : rank;
}

df_value df_folded(df_builder *b, df_value value) {
  return df_constant_of(value) ? df_constant(b, df_constant_of(value)) : value;
}

df_value df_prepend(df_builder *b, df_value first, df_value rest) {
  first = df_cast(b, df_flatten(b, first), df_spec_of(rest)->dtype);
  return df_folded(b, df_apply(b, "ConcatV2", first, df_flatten(b, rest), df_int(b, 0)));
}

df_value df_sizes_from(df_builder *b, df_value x, int first) {
  df_value begin = df_int_vector(b, first);
  return df_folded(b, df_apply(b, "Slice", df_shape(b, x), begin, df_int_vector(b, -1)));
}

df_value df_batch_indices(df_builder *b, const df_batching *job, int rank) {
  df_value indices = df_apply(b, "Range", df_int(b, 0), job->size, df_int(b, 1));
  return df_align(b, indices, df_int(b, rank - 1));
}

df_value df_align(df_builder *b, df_value batch, df_value rank) {
  const df_tensor *known = df_constant_of(rank);
  int present = df_spec_of(batch)->rank;
  if (known && present != DF_UNKNOWN) {
    if (present > df_tensor_int(known, 0) + 1) df_decline(b);
    for (int i = present; i <= df_tensor_int(known, 0) && b->status == DF_OK; i++) {
      batch = df_apply(b, "ExpandDims", batch, df_int(b, 1));
    }
    return batch;
  }
  df_value lacking = df_sub(b, df_add(b, rank, df_int(b, 1)), df_rank(b, batch));
  df_value ones = df_apply(b, "Fill", df_flatten(b, lacking), df_int(b, 1));
  df_value element = df_prepend(b, ones, df_sizes_from(b, batch, 1));
  return df_apply(b, "Reshape", batch,
                  df_prepend(b, df_size_along(b, batch, df_int(b, 0)), element));
}

df_value df_move_to_front(df_builder *b, df_value x, int axis) {
  if (axis == 0) return x;
  df_value one = df_int(b, 1), moved = df_int(b, axis);
  df_value before = df_apply(b, "Range", df_int(b, 0), moved, one);
  df_value after = df_apply(b, "Range", df_int(b, axis + 1), df_rank(b, x), one);
  return df_apply(b, "Transpose", x, df_prepend(b, moved, df_prepend(b, before, after)));
}

df_value df_fold_batch(df_builder *b, df_value x) {
  df_value rows = df_mul(b, df_size_along(b, x, df_int(b, 0)), df_size_along(b, x, df_int(b, 1)));
  return df_apply(b, "Reshape", x, df_prepend(b, rows, df_sizes_from(b, x, 2)));
}

df_value df_unfold_batch(df_builder *b, const df_batching *job, df_value x, df_value count) {
  df_value element = df_prepend(b, count, df_sizes_from(b, x, 1));
  return df_apply(b, "Reshape", x, df_prepend(b, job->size, element));
}

df_node *df_rebuild(df_batch_context *c, const df_setting *settings) {
  df_values inputs = {0};
  for (int i = 0; i < c->node->inputs.count; i++) df_append(c->b, &inputs, c->in[i].value);
  df_node *node = df_build(c->b, c->node->op->name, c->node, settings, inputs.count, inputs.items);
  df_vec_free(&inputs);
  return node;
}

static df_value element_rank(df_builder *b, df_mapped x) {
  int rank = df_element_spec(x).rank;
  if (rank != DF_UNKNOWN) return df_int(b, rank);
  return df_sub(b, df_rank(b, x.value), df_int(b, df_is_batched(x)));
}

void df_align_inputs(df_batch_context *c, int count) {
  df_builder *b = c->b;
  df_value rank = element_rank(b, c->in[0]);
  for (int i = 1; i < count; i++) rank = df_apply(b, "Maximum", rank, element_rank(b, c->in[i]));
  for (int i = 0; i < count; i++) {
    if (df_is_batched(c->in[i])) c->in[i].value = df_align(b, c->in[i].value, rank);
  }
}

bool df_input_is(const df_batch_context *c, int index, const char *name) {
  return strcmp(df_arg_at(c->node->op->inputs, c->node->inputs.count, index)->name, name) == 0;
}
