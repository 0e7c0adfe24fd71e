// Ops that repeat a tensor along its axes.
#include "ops/array/common.h"

static df_status broadcast_to_infer(df_infer *c) {
  const df_spec *x = df_in(c, 0);
  df_spec out;
  DF_TRY(df_in_shape(c, 1, x->dtype, &out));
  if (out.rank == DF_UNKNOWN) return df_out(c, &out);
  bool fits = x->rank <= out.rank;
  for (int back = 1; fits && back <= x->rank; back++) {
    int32_t size = x->dims[x->rank - back];
    fits = size == 1 || df_dim_refine(&out.dims[out.rank - back], size);
  }
  if (!fits) return df_invalid("%s does not broadcast to %s", df_spec_text(x), df_spec_text(&out));
  return df_out(c, &out);
}

static df_status broadcast_to_kernel(df_kernel *k) {
  const df_spec *out = &k->out[0]->spec;
  df_window x = df_window_of(k->in[0]);
  df_window wide = {.data = x.data, .width = x.width, .rank = out->rank};
  for (int i = 0, own = x.rank - out->rank; i < out->rank; i++, own++) {
    bool repeated = own < 0 || x.axes[own].size == 1;
    wide.axes[i] = repeated ? (df_window_axis){.size = out->dims[i]} : x.axes[own];
  }
  return df_take_window(k->out[0], &wide);
}

static df_value broadcast_to_grad(df_builder *b, const df_node *node, df_value upstream,
                                  int input) {
  return df_unbroadcast(b, upstream, df_input(node, input));
}

const df_op df_op_broadcast_to = {
    .name = "BroadcastTo",
    .label = "broadcastTo",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS), DF_ARG("shape", "Tidx", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1,
    .infer = broadcast_to_infer,
    .kernel = broadcast_to_kernel,
    .grad = broadcast_to_grad,
};

static df_status tile_infer(df_infer *c) {
  df_spec x = *df_in(c, 0);
  df_ints multiples;
  DF_TRY(df_require_rank(c, 1, 1, 1));
  DF_TRY(df_in_per_axis(c, 1, 1, &x, &multiples));
  if (x.rank == DF_UNKNOWN) return df_out(c, &x);
  df_spec out = df_spec_scalar(x.dtype);
  for (int i = 0; i < x.rank; i++) {
    int64_t times = multiples.items[i];
    DF_TRY(df_require_count("a multiple", times));
    bool known = times != DF_UNKNOWN_INT && x.dims[i] != DF_UNKNOWN;
    bool empty = times == 0 || x.dims[i] == 0;
    DF_TRY(df_spec_append(&out, empty ? 0 : known ? times * x.dims[i] : DF_UNKNOWN));
  }
  return df_out(c, &out);
}

static df_status tile_kernel(df_kernel *k) {
  df_window x = df_window_of(k->in[0]);
  df_window tiles = {.data = x.data, .width = x.width};
  for (int i = 0; i < x.rank; i++) {
    tiles.axes[tiles.rank++].size = (int32_t)df_tensor_int(k->in[1], i);
    tiles.axes[tiles.rank++] = x.axes[i];
  }
  return df_take_window(k->out[0], &tiles);
}

// Splits each axis into its tiles and their elements, and sums over the first of each pair.
static df_value tile_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  int rank = df_spec_of(df_result(node, 0))->rank;
  if (rank == 0) return upstream;
  if (rank == DF_UNKNOWN || 2 * rank > DF_MAX_RANK) return df_grad_by_positions(b, node, upstream);
  df_value multiples = df_cast(b, df_input(node, 1), DF_INT32);
  df_value pairs = df_apply_with(b, "Pack", DF_SET(DF_INT("axis", 1)), multiples,
                                 df_shape(b, df_input(node, 0)));
  df_value split = df_apply(b, "Reshape", pairs, df_int_vector(b, 2 * rank));
  int64_t tile_axes[DF_MAX_RANK];
  for (int i = 0; i < rank; i++) tile_axes[i] = 2 * i;
  df_value tiles = df_apply(b, "Reshape", upstream, split);
  return df_sum(b, tiles, df_int_array(b, rank, tile_axes), false);
}

const df_op df_op_tile = {
    .name = "Tile",
    .label = "tile",
    .kind = DF_OP_MOVEMENT,
    .inputs =
        DF_ARGS(DF_ARG("input", "T", DF_TENSORS), DF_ARG("multiples", "Tmultiples", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1,
    .infer = tile_infer,
    .kernel = tile_kernel,
    .grad = tile_grad,
};
