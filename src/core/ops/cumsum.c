// Running sums along an axis.
#include "kernels/cumsum.h"

#include "ops/array.h"

enum { EXCLUSIVE, REVERSE };

static df_status cumsum_infer(df_infer *c) {
  int axis;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_in_axis(c, 1, df_in(c, 0)->rank, &axis));
  return df_out(c, df_in(c, 0));
}

static df_status cumsum_kernel(df_kernel *k) {
  static df_cumsum *const loops[] = {
      [DF_FLOAT32] = df_cumsum_f32, [DF_FLOAT64] = df_cumsum_f64, [DF_INT32] = df_cumsum_i32,
      [DF_INT64] = df_cumsum_i64,   [DF_UINT8] = df_cumsum_u8,
  };
  const df_spec *spec = &k->in[0]->spec;
  int axis;
  DF_TRY(df_normalize_axis(df_tensor_int(k->in[1], 0), spec->rank, &axis));
  loops[spec->dtype](k->out[0]->data, k->in[0]->data, df_axis_of(spec->dims, spec->rank, axis),
                     k->attrs[EXCLUSIVE].i, k->attrs[REVERSE].i);
  return DF_OK;
}

static df_value cumsum_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply_with(b, "Cumsum",
                       DF_SET(DF_INT("exclusive", node->attrs[EXCLUSIVE].i),
                              DF_INT("reverse", !node->attrs[REVERSE].i)),
                       upstream, df_input(node, 1));
}

const df_op df_op_cumsum = {
    .name = "Cumsum",
    .label = "cumsum",
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_NUMBERS), DF_ARG("axis", "Tidx", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("out", "T", DF_NUMBERS)),
    .attrs = DF_ATTRS(DF_ATTR("exclusive", DF_ATTR_BOOL, false),
                      DF_ATTR("reverse", DF_ATTR_BOOL, false)),
    .infer = cumsum_infer,
    .kernel = cumsum_kernel,
    .grad = cumsum_grad,
};
