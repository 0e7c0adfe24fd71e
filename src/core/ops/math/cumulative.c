// Running sums, products and log-sum-exps along an axis.
#include "kernels/cumulative.h"

#include <math.h>

#include "ops/array/common.h"

enum { EXCLUSIVE, REVERSE };

static df_status cumulative_infer(df_infer *c) {
  int axis;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_in_axis(c, 1, df_in(c, 0)->rank, &axis));
  return df_out(c, df_in(c, 0));
}

static df_status accumulate(df_kernel *k, bool product) {
  static df_accumulate *const loops[] = {
      [DF_FLOAT32] = df_accumulate_f32, [DF_FLOAT64] = df_accumulate_f64,
      [DF_INT32] = df_accumulate_i32,   [DF_INT64] = df_accumulate_i64,
      [DF_UINT8] = df_accumulate_u8,    [DF_COMPLEX64] = df_accumulate_f32,
  };
  const df_spec *spec = &k->in[0]->spec;
  int axis;
  DF_TRY(df_normalize_axis(df_tensor_int(k->in[1], 0), spec->rank, &axis));
  df_accumulation how = {.axis = df_axis_of(spec->dims, spec->rank, axis),
                         .product = product,
                         .exclusive = k->attrs[EXCLUSIVE].i,
                         .reverse = k->attrs[REVERSE].i};
  // The parts of complex numbers are summed as columns of their own.
  if (spec->dtype == DF_COMPLEX64) how.axis.inner *= 2;
  loops[spec->dtype](k->out[0]->data, k->in[0]->data, &how);
  return DF_OK;
}

// For each element, the scan `name` of `x` over the results of `node` that it went into.
static df_value onwards(df_builder *b, const char *name, const df_node *node, df_value x) {
  return df_apply_with(b, name,
                       DF_SET(DF_INT("exclusive", node->attrs[EXCLUSIVE].i),
                              DF_INT("reverse", !node->attrs[REVERSE].i)),
                       x, df_input(node, 1));
}

#define CUMULATIVE_OP(dtypes)                                                      \
  .inputs = DF_ARGS(DF_ARG("x", "T", dtypes), DF_ARG("axis", "Tidx", DF_INDICES)), \
  .outputs = DF_ARGS(DF_ARG("out", "T", dtypes)),                                  \
  .attrs = DF_ATTRS(DF_ATTR("exclusive", DF_ATTR_BOOL, false),                     \
                    DF_ATTR("reverse", DF_ATTR_BOOL, false)),                      \
  .infer = cumulative_infer

static df_status cumsum_kernel(df_kernel *k) { return accumulate(k, false); }

static df_value cumsum_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return onwards(b, "Cumsum", node, upstream);
}

const df_op df_op_cumsum = {
    .name = "Cumsum",
    .label = "cumsum",
    .kind = DF_OP_SCAN,
    CUMULATIVE_OP(DF_SUMMABLE),
    .kernel = cumsum_kernel,
    .grad = cumsum_grad,
};

static df_status cumprod_kernel(df_kernel *k) { return accumulate(k, true); }

// A product's derivative is the product without that factor. Where the factor is zero, dividing
// cannot remove it, so the products are taken again with the first zero left out. A later zero has
// that one among its other factors.
static df_value cumprod_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value x = df_input(node, input), axis = df_input(node, 1), one = df_scalar_like(b, x, 1);
  df_value is_zero = df_apply(b, "Equal", x, df_scalar_like(b, x, 0));
  df_value zeros_so_far =
      df_apply_with(b, "Cumsum", DF_SET(DF_INT("reverse", node->attrs[REVERSE].i)),
                    df_cast(b, is_zero, DF_INT32), axis);
  df_value is_first =
      df_apply(b, "LogicalAnd", is_zero, df_apply(b, "Equal", zeros_so_far, df_int(b, 1)));
  df_value without_first = df_apply_like(b, "Cumprod", node, df_where(b, is_first, one, x), axis);
  df_value with_all = onwards(b, "Cumsum", node, df_mul(b, upstream, df_result(node, 0)));
  return df_where(b, is_first, onwards(b, "Cumsum", node, df_mul(b, upstream, without_first)),
                  df_div(b, with_all, df_where(b, is_zero, one, x)));
}

const df_op df_op_cumprod = {
    .name = "Cumprod",
    .label = "cumprod",
    .kind = DF_OP_SCAN,
    CUMULATIVE_OP(DF_NUMBERS),
    .kernel = cumprod_kernel,
    .grad = cumprod_grad,
};

// As in TensorFlow, a NaN for `b` counts as `a` again.
static double log_add_exp(double a, double b) {
  double high = a < b ? b : a, low = b < a ? b : a;
  return high == -INFINITY ? high : high + log1p(exp(low - high));
}

static df_status logsumexp_kernel(df_kernel *k) {
  const df_tensor *x = k->in[0];
  int axis;
  DF_TRY(df_normalize_axis(df_tensor_int(k->in[1], 0), x->spec.rank, &axis));
  df_axis along = df_axis_of(x->spec.dims, x->spec.rank, axis);
  for (int line = 0; x->size > 0 && line < along.outer * along.inner; line++) {
    int first = line / along.inner * along.length * along.inner + line % along.inner;
    double total = -INFINITY;
    for (int i = 0; i < along.length; i++) {
      int at = first + (k->attrs[REVERSE].i ? along.length - 1 - i : i) * along.inner;
      double before = total;
      total = log_add_exp(total, df_tensor_number(x, at));
      double result = k->attrs[EXCLUSIVE].i ? before : total;
      if (x->spec.dtype == DF_FLOAT32) {
        ((float *)k->out[0]->data)[at] = (float)result;
      } else {
        ((double *)k->out[0]->data)[at] = result;
      }
    }
  }
  return DF_OK;
}

// The sum of weights[j] exp(x[i] - y[j]) over the results j that i went into, in logarithms so that
// nothing overflows. The weights must be positive.
static df_value shares(df_builder *b, const df_node *node, df_value weights) {
  df_value terms = df_sub(b, df_apply(b, "Log", weights), df_result(node, 0));
  return df_apply(b, "Exp", df_add(b, df_input(node, 0), onwards(b, node->op->name, node, terms)));
}

// `upstream` is taken as a difference of positive numbers, in which the result stays linear.
static df_value logsumexp_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value size = df_apply(b, "StopGradient", df_apply(b, "Abs", upstream));
  df_value offset = df_add(b, df_add(b, size, size), df_scalar_like(b, size, 0x1p-40));
  return df_sub(b, shares(b, node, df_add(b, upstream, offset)), shares(b, node, offset));
}

const df_op df_op_cumulative_logsumexp = {
    .name = "CumulativeLogsumexp",
    .kind = DF_OP_SCAN,
    CUMULATIVE_OP(DF_FLOATS),
    .kernel = logsumexp_kernel,
    .grad = logsumexp_grad,
};
