// Reductions over the rows that share an id. Ids come in any order, and a negative one drops its
// row.
#include "ops/math/segment.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "ops/array/indices.h"
#include "ops/math/reduce.h"

enum { DATA, IDS, COUNT, ROWS, SCALES };

static df_status segment_infer(df_infer *c) {
  const df_spec *data = df_in(c, DATA), *ids = df_in(c, IDS);
  int64_t count;
  DF_TRY(df_in_int(c, COUNT, &count));
  DF_TRY(df_require_count("the number of segments", count));
  df_spec result = df_spec_of_rank(data->dtype, DF_UNKNOWN);
  if (data->rank == DF_UNKNOWN || ids->rank == DF_UNKNOWN) return df_out(c, &result);

  df_spec leading = *data;
  leading.rank = ids->rank;
  if (data->rank < ids->rank || !df_spec_refine(&leading, ids)) {
    return df_invalid("each row needs one id, but the shape of %s does not start with that of %s",
                      df_spec_text(data), df_spec_text(ids));
  }
  result.rank = 0;
  DF_TRY(df_spec_append(&result, df_size_of_int(count)));
  for (int i = ids->rank; i < data->rank; i++) DF_TRY(df_spec_append(&result, data->dims[i]));
  return df_out(c, &result);
}

// The segment of each row, in an array for the caller to free.
static int32_t *read_ids(const df_tensor *ids, int32_t count) {
  int32_t *rows = df_alloc((uint64_t)ids->size * sizeof *rows);
  for (int32_t i = 0; rows && i < ids->size; i++) {
    int64_t id = df_index_at(ids, i);
    if (id >= count) {
      df_error_set(DF_INVALID_ARGUMENT, "id %lld, at position %d, is not in [0, %d)", (long long)id,
                   i, count);
      df_free(rows);
      return NULL;
    }
    rows[i] = id < 0 ? -1 : (int32_t)id;
  }
  return rows;
}

static df_status add_in_double(df_tensor *out, const df_tensor *data, df_scatter scatter) {
  double *sums = df_new(double, out->size);
  if (!sums) return df_error_code();
  df_scatter_add_wide(sums, data->data, scatter);
  for (int32_t i = 0; i < out->size; i++) ((float *)out->data)[i] = (float)sums[i];
  df_free(sums);
  return DF_OK;
}

// Folds the rows into the output, which holds the result for an empty segment.
static df_status fold_segments(df_kernel *k, const df_reducer *reducer) {
  df_tensor *out = k->out[0];
  int32_t *rows = read_ids(k->in[IDS], out->spec.dims[0]);
  if (!rows) return df_error_code();
  df_scatter scatter = {
      .to = rows, .count = k->in[IDS]->size, .width = df_size_between(out, 1, out->spec.rank)};
  if (k->input_count > ROWS) scatter.from = k->in[ROWS]->data;
  if (k->input_count > SCALES) scatter.scales = k->in[SCALES]->data;
  df_status status = DF_OK;
  if (reducer == &df_sum_f32 && scatter.count / DF_LONG_SEGMENT > out->spec.dims[0]) {
    status = add_in_double(out, k->in[DATA], scatter);
  } else {
    df_scatter_fold(reducer, out->data, k->in[DATA]->data, scatter);
  }
  df_free(rows);
  return status;
}

static df_status segment_sum_kernel(df_kernel *k) {
  memset(k->out[0]->data, 0, df_tensor_bytes(k->out[0]));
  return fold_segments(k, df_adder(k->out[0]->spec.dtype));
}

static df_value segment_sum_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_rows_or_zeros(b, upstream, df_input(node, IDS));
}

#define SEGMENT_OP(name_, label_, dtypes, kernel_, grad_, attrs_)                                 \
  {                                                                                               \
    .name = (name_), .label = (label_), .kind = DF_OP_SCATTER,                                    \
    .inputs = DF_ARGS(DF_ARG("data", "T", dtypes), DF_ARG("segment_ids", "Tindices", DF_INDICES), \
                      DF_ARG("num_segments", "Tnumsegments", DF_INDICES)),                        \
    .outputs = DF_ARGS(DF_ARG("output", "T", dtypes)), .infer = segment_infer,                    \
    .kernel = (kernel_), .grad = (grad_), .attrs = (attrs_),                                      \
  }

const df_op df_op_unsorted_segment_sum = SEGMENT_OP("UnsortedSegmentSum", "segmentSum", DF_SUMMABLE,
                                                    segment_sum_kernel, segment_sum_grad, NULL);

static df_status checked_rows_infer(df_infer *c) {
  df_spec rows = df_spec_vector(DF_INT32, df_in(c, 1)->dims[0]);
  return df_out(c, &rows);
}

static df_status checked_rows_kernel(df_kernel *k) {
  int32_t *rows = df_locate(k->in[1], k->out[0]->size, &k->in[0]->spec, 0, 1, k->attrs[0].i);
  if (!rows) return df_error_code();
  memcpy(k->out[0]->data, rows, df_tensor_bytes(k->out[0]));
  df_free(rows);
  return DF_OK;
}

static df_status gathered_sum_infer(df_infer *c) {
  df_spec result = *df_in(c, DATA);
  result.dims[0] = (int32_t)df_tensor_int(df_in_tensor(c, COUNT), 0);
  return df_out(c, &result);
}

static const df_arg any_args[] = {DF_ARG_MIXED("args", "T", DF_NUMBERS), {0}};

const df_op df_checked_rows = {.name = "CheckedRows",
                               .inputs = any_args,
                               .outputs = any_args,
                               .attrs = DF_ATTRS(DF_ATTR("ignore_bad", DF_ATTR_BOOL, false)),
                               .infer = checked_rows_infer,
                               .kernel = checked_rows_kernel};

const df_op df_gathered_sum = {.name = "GatheredSum",
                               .inputs = any_args,
                               .outputs = any_args,
                               .infer = gathered_sum_infer,
                               .kernel = segment_sum_kernel};

// An empty segment gives the reducer's identity; but as in TensorFlow, the nearest finite value in
// the place of an infinity.
static df_status reduce_segments(df_kernel *k, const df_reducer *const reducers[]) {
  df_tensor *out = k->out[0];
  df_dtype dtype = out->spec.dtype;
  reducers[dtype]->fold_columns(out->data, k->in[DATA]->data, 0, out->size, 0, false);
  double identity = out->size > 0 ? df_tensor_number(out, 0) : 0;
  for (int32_t i = 0; isinf(identity) && i < out->size; i++) {
    if (dtype == DF_FLOAT32) ((float *)out->data)[i] = identity < 0 ? -FLT_MAX : FLT_MAX;
    if (dtype == DF_FLOAT64) ((double *)out->data)[i] = identity < 0 ? -DBL_MAX : DBL_MAX;
  }
  return fold_segments(k, reducers[dtype]);
}

// TensorFlow's running extreme is replaced by any element that does not lose to it. So it forgets a
// NaN, with all that came before, at the next row of the segment.
static void forget_nans(df_kernel *k, double sign) {
  df_tensor *out = k->out[0], *data = k->in[DATA];
  size_t size = df_dtype_size(out->spec.dtype);
  int32_t width = df_size_between(out, 1, out->spec.rank);
  // Going over the rows again leaves a true extreme as it is, and replays the rest.
  for (int32_t row = 0; row < k->in[IDS]->size; row++) {
    int64_t id = df_index_at(k->in[IDS], row);
    for (int32_t i = 0; id >= 0 && i < width; i++) {
      int32_t to = (int32_t)id * width + i, from = row * width + i;
      if (sign * df_tensor_number(data, from) < sign * df_tensor_number(out, to)) continue;
      memcpy((char *)out->data + size * to, (const char *)data->data + size * from, size);
    }
  }
}

// `sign` is 1 for the maximum, and -1 for the minimum.
static df_status segment_extreme(df_kernel *k, double sign) {
  DF_TRY(reduce_segments(k, sign > 0 ? df_max_reducers : df_min_reducers));
  const df_tensor *out = k->out[0];
  bool may_forget = k->attrs[0].i && df_dtype_in(out->spec.dtype, DF_FLOATS), has_nan = false;
  for (int32_t i = 0; may_forget && i < out->size; i++) has_nan |= isnan(df_tensor_number(out, i));
  if (has_nan) forget_nans(k, sign);
  return DF_OK;
}

static df_status segment_max_kernel(df_kernel *k) { return segment_extreme(k, 1); }
static df_status segment_min_kernel(df_kernel *k) { return segment_extreme(k, -1); }
static df_status segment_prod_kernel(df_kernel *k) { return reduce_segments(k, df_prod_reducers); }

// Rows that tie for an extreme share its gradient.
static df_value segment_extreme_grad(df_builder *b, const df_node *node, df_value upstream,
                                     int input) {
  (void)input;
  df_value data = df_input(node, DATA), ids = df_input(node, IDS);
  df_value is_extreme = df_apply(b, "Equal", data, df_rows_or_zeros(b, df_result(node, 0), ids));
  df_value ties = df_apply(b, "UnsortedSegmentSum", df_cast(b, is_extreme, df_spec_of(data)->dtype),
                           ids, df_input(node, COUNT));
  df_value share = df_div(b, upstream, df_apply(b, "Maximum", ties, df_scalar_like(b, data, 1)));
  return df_where(b, is_extreme, df_rows_or_zeros(b, share, ids), df_scalar_like(b, data, 0));
}

static const df_attr_def extreme_attrs[] = {DF_ATTR("_forgets_nan", DF_ATTR_BOOL, false), {0}};

const df_op df_op_unsorted_segment_max =
    SEGMENT_OP("UnsortedSegmentMax", "segmentMax", DF_NUMBERS, segment_max_kernel,
               segment_extreme_grad, extreme_attrs);
const df_op df_op_unsorted_segment_min =
    SEGMENT_OP("UnsortedSegmentMin", "segmentMin", DF_NUMBERS, segment_min_kernel,
               segment_extreme_grad, extreme_attrs);

// For each row, what the op `name` makes of the rows of `x` in its segment.
static df_value over_segment(df_builder *b, const char *name, const df_node *node, df_value x) {
  df_value ids = df_input(node, IDS);
  return df_rows_or_zeros(b, df_apply(b, name, x, ids, df_input(node, COUNT)), ids);
}

static df_value sum_of_others(df_builder *b, const df_node *node, df_value x) {
  return df_sub(b, over_segment(b, "UnsortedSegmentSum", node, x), x);
}

// The product of the other rows, with their zeros taken apart so as not to divide by one. A lone
// zero stays a factor, since the second derivative depends on it.
static df_value segment_prod_grad(df_builder *b, const df_node *node, df_value upstream,
                                  int input) {
  df_value data = df_input(node, input);
  df_value zero = df_scalar_like(b, data, 0), one = df_scalar_like(b, data, 1);
  df_value is_zero = df_apply(b, "Equal", data, zero), nonzero = df_where(b, is_zero, one, data);
  df_value zeros = sum_of_others(b, node, df_where(b, is_zero, one, zero));
  df_value lone_zero = df_where(b, df_apply(b, "Equal", zeros, one),
                                sum_of_others(b, node, df_where(b, is_zero, data, zero)), zero);
  df_value others = df_mul(b, df_div(b, over_segment(b, node->op->name, node, nonzero), nonzero),
                           df_where(b, df_apply(b, "Equal", zeros, zero), one, lone_zero));
  return df_mul(b, df_rows_or_zeros(b, upstream, df_input(node, IDS)), others);
}

const df_op df_op_unsorted_segment_prod = SEGMENT_OP(
    "UnsortedSegmentProd", "segmentProd", DF_NUMBERS, segment_prod_kernel, segment_prod_grad, NULL);
