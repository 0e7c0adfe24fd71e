// ArgMax and ArgMin: where along an axis the largest or smallest element is.
#include "kernels/arg_extreme.h"

#include "ops/array/common.h"

enum { OUTPUT_TYPE };

static df_status arg_extreme_infer(df_infer *c) {
  const df_spec *input = df_in(c, 0);
  int axis;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_in_axis(c, 1, input->rank, &axis));
  df_spec result = df_spec_as(input, (df_dtype)c->attrs[OUTPUT_TYPE].i);
  if (axis == DF_UNKNOWN) {
    if (input->rank != DF_UNKNOWN) result = df_spec_of_rank(result.dtype, input->rank - 1);
  } else if (input->dims[axis] == 0) {
    return df_invalid("axis %d of %s is empty, so it has no position to give", axis,
                      df_spec_text(input));
  } else {
    df_spec_remove(&result, axis);
  }
  return df_out(c, &result);
}

static df_status find_extreme(df_kernel *k, bool smallest) {
  static df_arg_extreme *const searches[] = {
      [DF_FLOAT32] = df_arg_extreme_f32, [DF_FLOAT64] = df_arg_extreme_f64,
      [DF_INT32] = df_arg_extreme_i32,   [DF_INT64] = df_arg_extreme_i64,
      [DF_UINT8] = df_arg_extreme_u8,    [DF_BOOL] = df_arg_extreme_u8};
  const df_spec *input = &k->in[0]->spec;
  df_tensor *out = k->out[0];
  int axis;
  DF_TRY(df_normalize_axis(df_tensor_int(k->in[1], 0), input->rank, &axis));
  searches[input->dtype](out->data, k->in[0]->data, df_axis_of(input->dims, input->rank, axis),
                         smallest);
  if (out->spec.dtype == DF_INT64) {
    // Widened in place, from the end, so that no position is overwritten before it is read.
    const int32_t *narrow = out->data;
    for (int32_t i = out->size - 1; i >= 0; i--) {
      memcpy((int64_t *)out->data + i, &(int64_t){narrow[i]}, sizeof(int64_t));
    }
  }
  return DF_OK;
}

static df_status arg_max_kernel(df_kernel *k) { return find_extreme(k, false); }
static df_status arg_min_kernel(df_kernel *k) { return find_extreme(k, true); }

static const df_arg inputs[] = {
    DF_ARG("input", "T", DF_ORDERED), DF_ARG("dimension", "Tidx", DF_INDICES), {0}};
static const df_arg outputs[] = {DF_ARG("output", "output_type", DF_INDICES), {0}};
static const df_attr_def attrs[] = {DF_ATTR("output_type", DF_ATTR_DTYPE, DF_INT64), {0}};

const df_op df_op_arg_max = {
    .name = "ArgMax",
    .label = "argMax",
    .kind = DF_OP_REDUCTION,
    .inputs = inputs,
    .outputs = outputs,
    .attrs = attrs,
    .infer = arg_extreme_infer,
    .kernel = arg_max_kernel,
};

const df_op df_op_arg_min = {
    .name = "ArgMin",
    .label = "argMin",
    .kind = DF_OP_REDUCTION,
    .inputs = inputs,
    .outputs = outputs,
    .attrs = attrs,
    .infer = arg_extreme_infer,
    .kernel = arg_min_kernel,
};
