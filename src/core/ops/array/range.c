// Ops that make evenly spaced numbers.
#include <math.h>

#include "ops/array/common.h"

// How many steps of `delta`, which points the right way, start before `limit`.
static double count_steps(const df_tensor *start, const df_tensor *limit, const df_tensor *delta) {
  if (df_dtype_in(start->spec.dtype, DF_INDICES)) {
    // Unsigned, since the distance between two int64s may not be one.
    uint64_t span = (uint64_t)df_tensor_int(limit, 0) - (uint64_t)df_tensor_int(start, 0);
    uint64_t step = (uint64_t)df_tensor_int(delta, 0);
    if (df_tensor_int(delta, 0) < 0) span = -span, step = -step;
    uint64_t count = span / step + (span % step != 0);
    return (double)count;
  }
  double from = df_tensor_number(start, 0);
  double to = df_tensor_number(limit, 0);
  double step = df_tensor_number(delta, 0);
  if (start->spec.dtype == DF_FLOAT64) return ceil((to - from) / step);
  return ceilf(((float)to - (float)from) / (float)step);
}

static bool is_below(const df_tensor *a, const df_tensor *b) {
  return df_dtype_in(a->spec.dtype, DF_INDICES) ? df_tensor_int(a, 0) < df_tensor_int(b, 0)
                                                : df_tensor_number(a, 0) < df_tensor_number(b, 0);
}

static df_status range_infer(df_infer *c) {
  for (int i = 0; i < 3; i++) DF_TRY(df_require_rank(c, i, 0, 0));
  const df_tensor *start = df_in_tensor(c, 0);
  const df_tensor *limit = df_in_tensor(c, 1);
  const df_tensor *delta = df_in_tensor(c, 2);
  df_spec out = df_spec_vector(df_in(c, 0)->dtype, DF_UNKNOWN);
  if (delta && df_tensor_number(delta, 0) == 0) return df_invalid("the step cannot be 0");
  if (!start || !limit || !delta) return df_out(c, &out);
  double step = df_tensor_number(delta, 0);
  bool backwards = step > 0 ? is_below(limit, start) : is_below(start, limit);
  double count = backwards ? NAN : count_steps(start, limit, delta);
  if (!isfinite(count)) {
    return df_invalid("steps of %g do not lead from %g to %g", step, df_tensor_number(start, 0),
                      df_tensor_number(limit, 0));
  }
  if (count > INT32_MAX) {
    return df_fail(DF_RESOURCE_EXHAUSTED, "size %g is too large: a tensor holds under 2 GiB",
                   count);
  }
  out.dims[0] = (int32_t)count;
  return df_out(c, &out);
}

// Each element is worked out from its index, so that rounding errors do not add up.
static void write_float_steps(df_tensor *t, double start, double step) {
  int32_t count = t->size;
  if (t->spec.dtype == DF_FLOAT32) {
    float *out = t->data;
    for (int32_t i = 0; i < count; i++) out[i] = (float)start + (float)i * (float)step;
  } else {
    double *out = t->data;
    for (int32_t i = 0; i < count; i++) out[i] = start + i * step;
  }
}

static df_status range_kernel(df_kernel *k) {
  df_tensor *t = k->out[0];
  if (df_dtype_in(t->spec.dtype, DF_FLOATS)) {
    write_float_steps(t, df_tensor_number(k->in[0], 0), df_tensor_number(k->in[2], 0));
    return DF_OK;
  }
  uint64_t value = (uint64_t)df_tensor_int(k->in[0], 0);
  uint64_t step = (uint64_t)df_tensor_int(k->in[2], 0);
  for (int32_t i = 0; i < t->size; i++, value += step) {
    if (t->spec.dtype == DF_INT32) {
      ((uint32_t *)t->data)[i] = (uint32_t)value;
    } else {
      ((uint64_t *)t->data)[i] = value;
    }
  }
  return DF_OK;
}

static df_value range_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input == 0) return df_sum_all(b, upstream);
  if (input == 1) return DF_NO_VALUE;
  df_value out = df_result(node, 0);
  df_value count = df_size(b, out);
  df_value steps = df_cast(b, df_positions(b, df_shape(b, out), count), df_spec_of(out)->dtype);
  return df_sum_all(b, df_mul(b, upstream, steps));
}

const df_op df_op_range = {
    .name = "Range",
    .label = "range",
    .inputs = DF_ARGS(DF_ARG("start", "Tidx", DF_SIGNED), DF_ARG("limit", "Tidx", DF_SIGNED),
                      DF_ARG("delta", "Tidx", DF_SIGNED)),
    .outputs = DF_ARGS(DF_ARG("output", "Tidx", DF_SIGNED)),
    .infer = range_infer,
    .kernel = range_kernel,
    .grad = range_grad,
};

static df_status lin_space_infer(df_infer *c) {
  int64_t count;
  for (int i = 0; i < 2; i++) DF_TRY(df_require_rank(c, i, 0, 0));
  DF_TRY(df_in_int(c, 2, &count));
  if (count != DF_UNKNOWN_INT && count < 1) {
    return df_invalid("the count must be at least 1, got %lld", (long long)count);
  }
  df_spec out = df_spec_scalar(df_in(c, 0)->dtype);
  DF_TRY(df_spec_append(&out, df_size_of_int(count)));
  return df_out(c, &out);
}

static df_status lin_space_kernel(df_kernel *k) {
  df_tensor *t = k->out[0];
  double start = df_tensor_number(k->in[0], 0);
  double stop = df_tensor_number(k->in[1], 0);
  write_float_steps(t, start, t->size > 1 ? (stop - start) / (t->size - 1) : 0);
  // The far end is exact too.
  df_window last = df_window_of(t);
  df_window_narrow(&last, 0, t->size - 1, t->size > 1, 1);
  df_window_fill(&last, k->in[1]->data);
  return DF_OK;
}

// The result is linear in each end, so its derivative is the op on 1 for that end and 0 for the
// other.
static df_value lin_space_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value start = df_scalar_like(b, upstream, input == 0);
  df_value stop = df_scalar_like(b, upstream, input == 1);
  df_value weights = df_apply(b, "LinSpace", start, stop, df_input(node, 2));
  return df_sum_all(b, df_mul(b, upstream, weights));
}

const df_op df_op_lin_space = {
    .name = "LinSpace",
    .label = "linspace",
    .inputs = DF_ARGS(DF_ARG("start", "T", DF_FLOATS), DF_ARG("stop", "T", DF_FLOATS),
                      DF_ARG("num", "Tidx", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_FLOATS)),
    .infer = lin_space_infer,
    .kernel = lin_space_kernel,
    .grad = lin_space_grad,
};
