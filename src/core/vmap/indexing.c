// Rules for gathers and scatters. An index that is out of range for its element stays an error,
// and never reaches another element.
#include "ops/array/common.h"
#include "ops/named.h"
#include "vmap/batch.h"

// A loop that reads a row of each element's table at each step. The batch axis is moved behind the
// rows once, in the graph outside the loop, so that the gradient of a step is rows too, and does
// not cost the whole table.
static df_value gather_steps(df_builder *b, df_value tables, df_value index) {
  df_builder outer = df_builder_open(tables.node->graph);
  outer.source = df_retain(b->source);
  df_value rows = df_move_to_front(&outer, tables, 1);
  df_builder_ok(b, outer.status);
  df_builder_close(&outer);
  return df_apply(b, "GatherV2", rows, index, df_int(b, 0));
}

df_value df_gather_batch(df_builder *b, const df_batching *job, df_mapped params, df_mapped indices,
                         int axis, int batch_dims) {
  if (batch_dims == 0 && !df_is_batched(indices)) {
    bool is_invariant = params.value.node && params.value.node->graph->serial < job->loop_serial;
    if (is_invariant && axis == 0 && df_spec_of(indices.value)->rank == 0) {
      return gather_steps(b, params.value, indices.value);
    }
    return df_apply(b, "GatherV2", params.value, indices.value, df_int(b, axis + 1));
  }
  if (batch_dims == 0 && !df_is_batched(params)) {
    df_value gathered = df_apply(b, "GatherV2", params.value, indices.value, df_int(b, axis));
    return df_move_to_front(b, gathered, axis);
  }
  df_value tables = df_as_batch(b, job, params), positions = df_as_batch(b, job, indices);
  return df_apply_with(b, "GatherV2", DF_SET(DF_INT("batch_dims", batch_dims + 1)), tables,
                       positions, df_int(b, axis + 1));
}

void df_batch_gather(df_batch_context *c) {
  df_builder *b = c->b;
  const df_tensor *known = df_constant_of(df_require_shared(b, c->in[2]));
  int rank = df_require_element_rank(b, c->in[0]), axis = 0;
  int64_t batch_dims = c->node->attrs[0].i;
  if (batch_dims < 0) batch_dims += df_require_element_rank(b, c->in[1]);
  if (!known || known->size != 1 || batch_dims < 0 || batch_dims > rank) df_decline(b);
  if (b->status == DF_OK) b->status = df_normalize_axis(df_tensor_int(known, 0), rank, &axis);
  df_give_batch(c, df_gather_batch(b, c->job, c->in[0], c->in[1], axis, (int)batch_dims));
}

void df_batch_variable_rows(df_batch_context *c) {
  if (df_attr_named(c, "batch_dims").i != 0) df_decline(c->b);
  df_give_rebuilt(c, NULL);
}

// Makes input `index`, which holds coordinates, a batch with the element's number as the first.
static void add_batch_coordinate(df_batch_context *c, int index) {
  df_builder *b = c->b;
  int rank = df_require_element_rank(b, c->in[index]) + 1;
  if (rank < 2) df_decline(b);
  df_value indices = df_batch_input(c, index);
  df_value leading =
      df_apply(b, "Slice", df_shape(b, indices), df_int_vector(b, 0), df_int_vector(b, rank - 1));
  df_value numbers = df_cast(b, df_batch_indices(b, c->job, rank), df_spec_of(indices)->dtype);
  numbers = df_apply(b, "BroadcastTo", numbers, df_prepend(b, leading, df_int(b, 1)));
  c->in[index].value = df_apply(b, "ConcatV2", numbers, indices, df_int(b, -1));
}

void df_batch_gather_nd(df_batch_context *c) {
  if (df_is_batched(c->in[0])) {
    add_batch_coordinate(c, 1);
  } else if (df_require_element_rank(c->b, c->in[1]) == 0) {
    df_decline(c->b);
  }
  df_give_rebuilt(c, NULL);
}

// The inputs are indices and updates, after a tensor or before a shape.
void df_batch_scatter_nd(df_batch_context *c) {
  int indices = !df_node_is(c->node, &df_op_scatter_nd);
  if (indices == 0) {
    c->in[2].value = df_prepend(c->b, c->job->size, df_require_shared(c->b, c->in[2]));
  } else {
    df_batch_input(c, 0);
  }
  add_batch_coordinate(c, indices);
  df_batch_input(c, indices + 1);
  df_give_rebuilt(c, NULL);
}

// Each element gets a range of segments of its own. A negative id, which is dropped, stays so.
void df_batch_segments(df_batch_context *c) {
  df_builder *b = c->b;
  int rank = df_require_element_rank(b, c->in[1]) + 1;
  df_value count = df_cast(b, df_require_shared(b, c->in[2]), DF_INT32);
  df_value total = df_mul(b, count, c->job->size);
  df_batch_input(c, 0);
  df_value ids = df_batch_input(c, 1);
  df_dtype dtype = df_spec_of(ids)->dtype;
  df_value first = df_cast(b, df_mul(b, df_batch_indices(b, c->job, rank), count), dtype);
  df_value moved = df_where(b, df_apply(b, "Less", ids, df_cast(b, count, dtype)),
                            df_add(b, ids, first), df_cast(b, total, dtype));
  c->in[1].value = df_where(b, df_apply(b, "Less", ids, df_scalar(b, dtype, 0)), ids, moved);
  c->in[2].value = total;
  df_give_batch(c, df_unfold_batch(b, c->job, df_result(df_rebuild(c, NULL), 0), count));
}
