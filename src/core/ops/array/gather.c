// Ops that pick parts of a tensor by index.
#include "base/alloc.h"
#include "grad/backprop.h"
#include "kernels/copy.h"
#include "ops/array/indices.h"

static df_status append_sizes(df_spec *to, const df_spec *from, int first, int end) {
  for (int i = first; i < end; i++) DF_TRY(df_spec_append(to, from->dims[i]));
  return DF_OK;
}

// Copies rows side by side, with zeros where a row is -1.
static void copy_or_clear(char *to, const char *from, const int32_t *rows, int32_t count,
                          size_t width) {
  for (int32_t start = 0, end = 0; start < count; start = ++end) {
    while (end < count && rows[end] >= 0) end++;
    df_copy_indexed(to + start * width, from, rows + start, end - start, width);
    if (end == count) return;
    memset(to + end * width, 0, width);
  }
}

// Indexes the `depth` axes from `first` on, `count` times in all. Each position along the first
// `batch_rank` axes has its own share of the indices.
static df_status gather(df_kernel *k, int batch_rank, int first, int depth, int32_t count,
                        bool ignore_bad) {
  const df_tensor *params = k->in[0];
  df_tensor *out = k->out[0];
  int32_t *indices = df_locate(k->in[1], count, &params->spec, first, depth, ignore_bad);
  if (!indices) return df_error_code();
  if (out->size > 0) {
    int32_t batches = df_size_between(params, 0, batch_rank);
    int32_t blocks = df_size_between(params, batch_rank, first);
    int32_t share = count / batches;
    size_t width = df_dtype_size(out->spec.dtype) *
                   (size_t)df_size_between(params, first + depth, params->spec.rank);
    size_t block_bytes = width * (size_t)df_size_between(params, first, first + depth);
    const char *from = params->data;
    char *to = out->data;
    for (int32_t batch = 0; batch < batches; batch++) {
      df_copy_loop tables = {blocks, (ptrdiff_t)(share * width), (ptrdiff_t)block_bytes};
      // Bad indices are ignored only by GatherNd, which has one block.
      if (ignore_bad) {
        copy_or_clear(to, from, indices, count, width);
      } else {
        df_copy_indexed_each(to, from, tables, indices + batch * share, share, width);
      }
      from += blocks * tables.from;
      to += blocks * tables.to;
    }
    df_tensor_retain_elements(out);
  }
  df_free(indices);
  return DF_OK;
}

// The number of batch axes, or DF_UNKNOWN.
static df_status read_batch_rank(const df_infer *c, int *batch_rank) {
  int64_t value = c->attrs[0].i;
  int rank = df_in(c, 1)->rank;
  int most = rank == DF_UNKNOWN ? DF_MAX_RANK : rank;
  if (value < -most || value > most) {
    return df_invalid("%lld batch axes are out of range for indices of %s", (long long)value,
                      df_spec_text(df_in(c, 1)));
  }
  *batch_rank = (int)(value >= 0 ? value : rank == DF_UNKNOWN ? DF_UNKNOWN : value + rank);
  return DF_OK;
}

static df_status gather_infer(df_infer *c) {
  const df_spec *params = df_in(c, 0);
  const df_spec *indices = df_in(c, 1);
  int axis;
  int batch_rank;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_in_axis(c, 2, params->rank, &axis));
  DF_TRY(read_batch_rank(c, &batch_rank));
  df_spec out = df_spec_of_rank(params->dtype, DF_UNKNOWN);
  if (params->rank == DF_UNKNOWN || indices->rank == DF_UNKNOWN) return df_out(c, &out);
  // If the axis is not known, the last one gives the right rank.
  int along = axis == DF_UNKNOWN ? params->rank - 1 : axis;
  if (along < batch_rank) {
    return df_invalid("axis %d must come after the %d batch axes", along, batch_rank);
  }
  out.rank = 0;
  DF_TRY(append_sizes(&out, params, 0, along));
  DF_TRY(append_sizes(&out, indices, batch_rank, indices->rank));
  DF_TRY(append_sizes(&out, params, along + 1, params->rank));
  for (int i = 0; i < batch_rank; i++) {
    if (!df_dim_refine(&out.dims[i], indices->dims[i])) {
      return df_invalid("batch sizes differ, %s and %s", df_spec_text(params),
                        df_spec_text(indices));
    }
  }
  for (int i = batch_rank; axis == DF_UNKNOWN && along > batch_rank && i < out.rank; i++) {
    out.dims[i] = DF_UNKNOWN;
  }
  return df_out(c, &out);
}

static df_status gather_kernel(df_kernel *k) {
  df_infer c = df_kernel_inputs(k);
  int axis;
  int batch_rank;
  DF_TRY(df_in_axis(&c, 2, k->in[0]->spec.rank, &axis));
  DF_TRY(read_batch_rank(&c, &batch_rank));
  return gather(k, batch_rank, axis, 1, k->in[1]->size, false);
}

// The gradient of the one slice at `index` along `axis`, in a form that a loop can add in place.
static df_value unslice(df_builder *b, df_value params, df_value index, int64_t axis,
                        df_value upstream) {
  df_value entries[DF_MAX_RANK];
  for (int i = 0; i <= axis; i++)
    entries[i] = i < axis ? df_int(b, 0) : df_cast(b, index, DF_INT32);
  df_value begin = df_result(df_build(b, "Pack", NULL, NULL, (int)axis + 1, entries), 0);
  df_value ones = df_apply(b, "Fill", df_int_vector(b, axis + 1), df_int(b, 1));
  int64_t before = (1 << axis) - 1;
  return df_apply_with(b, "StridedSliceGrad",
                       DF_SET(DF_INT("begin_mask", before), DF_INT("end_mask", before),
                              DF_INT("shrink_axis_mask", before + 1)),
                       df_shape(b, params), begin, df_add(b, begin, ones), ones, upstream);
}

// The same for a few slices. The axes up to `axis` are taken as one, of rows.
static df_value scatter_rows(df_builder *b, df_value params, df_value indices, int64_t axis,
                             df_value upstream) {
  df_value shape = df_shape(b, params), zero = df_int(b, 0);
  df_value length = df_apply(b, "GatherV2", shape, df_int(b, axis), zero);
  df_value leading = df_apply(b, "Slice", shape, df_int_vector(b, 0), df_int_vector(b, axis));
  df_value blocks = df_apply(b, "Prod", leading, zero);
  df_value starts = df_mul(b, df_positions(b, df_int_vector(b, -1, 1), blocks), length);
  df_value rows = df_add(b, starts, df_cast(b, df_flatten(b, indices), DF_INT32));
  df_value row = df_apply(b, "Slice", shape, df_int_vector(b, axis + 1), df_int_vector(b, -1));
  df_value given = df_apply(b, "ConcatV2", df_flatten(b, df_size(b, rows)), row, zero);
  df_value all = df_apply(b, "ConcatV2", df_flatten(b, df_mul(b, blocks, length)), row, zero);
  df_value scattered =
      df_apply(b, "ScatterNd", df_apply(b, "Reshape", rows, df_int_vector(b, -1, 1)),
               df_apply(b, "Reshape", upstream, given), all);
  return df_apply(b, "Reshape", scattered, shape);
}

static df_value dense_gather_grad(df_builder *b, const df_node *node, df_value upstream) {
  df_value params = df_input(node, 0);
  df_value indices = df_input(node, 1);
  df_value axis = df_cast(b, df_input(node, 2), DF_INT32);
  const df_tensor *known = df_constant_of(axis);
  int rank = df_spec_of(params)->rank;
  int64_t along = known ? df_tensor_int(known, 0) : DF_UNKNOWN;
  if (known && along < 0 && rank != DF_UNKNOWN) along += rank;
  enum { FEW = 64 };
  int64_t taken = df_spec_size(df_spec_of(indices));
  if (along > 0 && along < DF_MAX_RANK && node->attrs[0].i == 0 && taken > 0 && taken <= FEW) {
    return (df_spec_of(indices)->rank == 0 ? unslice : scatter_rows)(b, params, indices, along,
                                                                     upstream);
  }
  // The axes up to `axis` number the rows, and gathering those numbers tells which row
  // each part of `upstream` belongs to.
  df_value last = along > 0 ? df_int(b, along) : df_apply(b, "FloorMod", axis, df_rank(b, params));
  df_value shape = df_shape(b, params);
  df_value length = df_add(b, last, df_int_vector(b, 1));
  df_value leading = df_apply(b, "Slice", shape, df_int_vector(b, 0), length);
  df_value count = df_apply(b, "Prod", leading, df_int(b, 0));
  df_value rows =
      df_apply_like(b, "GatherV2", node, df_positions(b, leading, count), indices, last);
  return df_apply(b, "Reshape", df_apply(b, "UnsortedSegmentSum", upstream, rows, count), shape);
}

// Rows that were gathered along the first axis stay apart, as IndexedSlices.
static void gather_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_value params = df_input(node, 0);
  const df_tensor *axis = df_constant_of(df_input(node, 2));
  int rank = df_spec_of(params)->rank;
  if (axis && (df_tensor_int(axis, 0) == 0 || (rank > 0 && df_tensor_int(axis, 0) == -rank))) {
    df_backprop_add_slices(bp, params, df_gathered_slices(bp->b, df_input(node, 1), upstream[0]));
  } else {
    df_backprop_add(bp, params, dense_gather_grad(bp->b, node, upstream[0]));
  }
}

const df_op df_op_gather = {
    .name = "GatherV2",
    .label = "gather",
    .kind = DF_OP_GATHER,
    .inputs =
        DF_ARGS(DF_ARG("params", "Tparams", DF_TENSORS), DF_ARG("indices", "Tindices", DF_INDICES),
                DF_ARG("axis", "Taxis", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "Tparams", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("batch_dims", DF_ATTR_INT, 0)),
    .moves = 1,
    .infer = gather_infer,
    .kernel = gather_kernel,
    .joint_grad = gather_grad,
};

static df_status gather_nd_infer(df_infer *c) {
  const df_spec *params = df_in(c, 0);
  const df_spec *indices = df_in(c, 1);
  for (int i = 0; i < 2; i++) DF_TRY(df_require_rank(c, i, 1, DF_MAX_RANK));
  int32_t depth = df_spec_dim(indices, -1);
  df_spec out = df_spec_of_rank(params->dtype, DF_UNKNOWN);
  if (params->rank == DF_UNKNOWN || depth == DF_UNKNOWN) return df_out(c, &out);
  if (depth > params->rank) {
    return df_invalid("indices of %s name %d axes, more than %s has", df_spec_text(indices), depth,
                      df_spec_text(params));
  }
  out.rank = 0;
  DF_TRY(append_sizes(&out, indices, 0, indices->rank - 1));
  DF_TRY(append_sizes(&out, params, depth, params->rank));
  return df_out(c, &out);
}

static df_status gather_nd_kernel(df_kernel *k) {
  const df_tensor *indices = k->in[1];
  int last = indices->spec.rank - 1;
  return gather(k, 0, 0, indices->spec.dims[last], df_size_between(indices, 0, last),
                k->attrs[0].i == DF_IGNORE_BAD_INDICES);
}

static df_value gather_nd_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value params = df_input(node, input);
  df_value indices = df_input(node, 1);
  df_value shape = df_cast(b, df_shape(b, params), df_spec_of(indices)->dtype);
  return df_apply_like(b, "ScatterNd", node, indices, upstream, shape);
}

const df_op df_op_gather_nd = {
    .name = "GatherNd",
    .label = "gatherNd",
    .kind = DF_OP_GATHER,
    .inputs =
        DF_ARGS(DF_ARG("params", "Tparams", DF_TENSORS), DF_ARG("indices", "Tindices", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "Tparams", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_BAD_INDICES_ATTR),
    .moves = 1,
    .infer = gather_nd_infer,
    .kernel = gather_nd_kernel,
    .grad = gather_nd_grad,
};
