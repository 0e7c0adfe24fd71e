#include "passes/masks.h"

#include "ops/named.h"
#include "passes/fusible.h"

// Whether a node of known shapes works on matrices that repeat one element.
static bool is_filled(const df_value *in) {
  const df_node *maker = in[0].node;
  return df_node_is(maker, &df_op_broadcast_to) && maker->settled && df_spec_of(in[0])->rank >= 2 &&
         df_spec_size(df_spec_of(in[0])) > 0 && df_spec_of(df_input(maker, 0))->rank == 0;
}

static bool is_known_scalar(df_value value) {
  return df_single_constant(value) && df_spec_of(value)->rank == 0;
}

static df_value positions(df_rewriter *r, int64_t first, int64_t count) {
  df_builder *b = &r->b;
  return df_rewriter_apply(r, "Range", df_int(b, first), df_int(b, first + count), df_int(b, 1));
}

df_value df_band_of_filled(df_rewriter *r, const df_node *node, const df_value *in) {
  (void)node;
  const df_spec *spec = df_spec_of(in[0]);
  if (!is_filled(in) || !is_known_scalar(in[1]) || !is_known_scalar(in[2])) return DF_NO_VALUE;
  int32_t rows = df_spec_dim(spec, -2), columns = df_spec_dim(spec, -1);
  int64_t lower = df_tensor_int(df_constant_of(in[1]), 0);
  int64_t upper = df_tensor_int(df_constant_of(in[2]), 0);
  if (lower > rows || upper > columns || rows > INT32_MAX - columns) return DF_NO_VALUE;
  df_value band = in[0], column = positions(r, 0, columns);
  for (int side = 0; side < 2; side++) {
    if ((side ? upper : lower) < 0) continue;
    df_value edge = df_rewriter_apply(r, "ExpandDims", positions(r, side ? upper : -lower, rows),
                                      df_int(&r->b, 1));
    df_value inside = df_rewriter_apply(r, side ? "LessEqual" : "GreaterEqual", column, edge);
    band = df_rewriter_apply(r, "SelectV2", inside, band, df_scalar_like(&r->b, band, 0));
  }
  return band;
}

df_value df_cumsum_of_filled(df_rewriter *r, const df_node *node, const df_value *in) {
  if (!is_filled(in) || !is_known_scalar(in[1])) return DF_NO_VALUE;
  df_spec line = *df_spec_of(in[0]);
  int axis;
  if (df_normalize_axis(df_tensor_int(df_constant_of(in[1]), 0), line.rank, &axis) != DF_OK) {
    return DF_NO_VALUE;
  }
  for (int i = 0; i < line.rank; i++) line.dims[i] = i == axis ? line.dims[i] : 1;
  df_value terms =
      df_rewriter_apply(r, "BroadcastTo", df_input(in[0].node, 0), df_static_shape(&r->b, &line));
  df_value sums = df_rewriter_value(r, node->op->name, node->attrs, DF_VALUES(terms, in[1]));
  return df_rewriter_apply(r, "BroadcastTo", sums, df_input(in[0].node, 1));
}
