// Running sums and products along an axis.
#include "kernels/cumsum.h"

#include "ops/array.h"

enum { EXCLUSIVE, REVERSE };

static df_status cumsum_infer(df_infer *c) {
  int axis;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_in_axis(c, 1, df_in(c, 0)->rank, &axis));
  return df_out(c, df_in(c, 0));
}

static df_status accumulate(df_kernel *k, df_cumsum *const loops[]) {
  const df_spec *spec = &k->in[0]->spec;
  int axis;
  DF_TRY(df_normalize_axis(df_tensor_int(k->in[1], 0), spec->rank, &axis));
  loops[spec->dtype](k->out[0]->data, k->in[0]->data, df_axis_of(spec->dims, spec->rank, axis),
                     k->attrs[EXCLUSIVE].i, k->attrs[REVERSE].i);
  return DF_OK;
}

static df_status cumsum_kernel(df_kernel *k) {
  static df_cumsum *const loops[] = {
      [DF_FLOAT32] = df_cumsum_f32, [DF_FLOAT64] = df_cumsum_f64, [DF_INT32] = df_cumsum_i32,
      [DF_INT64] = df_cumsum_i64,   [DF_UINT8] = df_cumsum_u8,
  };
  return accumulate(k, loops);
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

static df_status cumprod_kernel(df_kernel *k) {
  static df_cumsum *const loops[] = {
      [DF_FLOAT32] = df_cumprod_f32, [DF_FLOAT64] = df_cumprod_f64, [DF_INT32] = df_cumprod_i32,
      [DF_INT64] = df_cumprod_i64,   [DF_UINT8] = df_cumprod_u8,
  };
  return accumulate(k, loops);
}

// An element's gradient is the sum of the weighted products that it is in, divided by the element.
// The first zero along the axis cannot be divided by, so its products are made again with a 1 in
// its place. Those of any later zero vanish, as they should.
static df_value cumprod_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value x = df_input(node, input), axis = df_input(node, 1), one = df_scalar_like(b, x, 1);
  df_value is_zero = df_apply(b, "Equal", x, df_scalar_like(b, x, 0));
  df_value zeros = df_apply_with(b, "Cumsum", DF_SET(DF_INT("reverse", node->attrs[REVERSE].i)),
                                 df_cast(b, is_zero, DF_INT32), axis);
  df_value is_first = df_apply(b, "LogicalAnd", is_zero, df_apply(b, "Equal", zeros, df_int(b, 1)));
  df_value without = df_apply_like(b, "Cumprod", node, df_where(b, is_first, one, x), axis);
  df_value weighted = cumsum_grad(b, node, df_mul(b, upstream, df_result(node, 0)), input);
  return df_where(b, is_first, cumsum_grad(b, node, df_mul(b, upstream, without), input),
                  df_div(b, weighted, df_where(b, is_zero, one, x)));
}

const df_op df_op_cumprod = {
    .name = "Cumprod",
    .label = "cumprod",
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_NUMBERS), DF_ARG("axis", "Tidx", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("out", "T", DF_NUMBERS)),
    .attrs = DF_ATTRS(DF_ATTR("exclusive", DF_ATTR_BOOL, false),
                      DF_ATTR("reverse", DF_ATTR_BOOL, false)),
    .infer = cumsum_infer,
    .kernel = cumprod_kernel,
    .grad = cumprod_grad,
};
