// Binary search in each row of a sorted matrix.
#include "ops/array/indices.h"

enum { SORTED, VALUES };

static df_status bound_infer(df_infer *c) {
  for (int i = 0; i < 2; i++) DF_TRY(df_require_rank(c, i, 2, 2));
  const df_spec *sorted = df_in(c, SORTED), *values = df_in(c, VALUES);
  df_spec positions = {.dtype = (df_dtype)c->attrs[0].i,
                       .rank = 2,
                       .dims = {df_spec_dim(values, 0), df_spec_dim(values, 1)}};
  if (df_dim_refine(&positions.dims[0], df_spec_dim(sorted, 0))) return df_out(c, &positions);
  return df_invalid("each sorted row needs a row of values, got %s and %s", df_spec_text(sorted),
                    df_spec_text(values));
}

static inline bool is_less(const df_tensor *a, int32_t i, const df_tensor *b, int32_t j) {
  switch (a->spec.dtype) {
    case DF_FLOAT32: return ((const float *)a->data)[i] < ((const float *)b->data)[j];
    case DF_FLOAT64: return ((const double *)a->data)[i] < ((const double *)b->data)[j];
    default: return df_tensor_int(a, i) < df_tensor_int(b, j);
  }
}

// As in TensorFlow, the lower bound of NaN is the start of the row, and its upper bound the end.
static df_status find_bounds(df_kernel *k, bool upper) {
  const df_tensor *sorted = k->in[SORTED], *values = k->in[VALUES];
  int32_t length = sorted->spec.dims[1];
  for (int32_t i = 0; i < values->size; i++) {
    int32_t start = i / values->spec.dims[1] * length, at = start;
    for (int32_t left = length; left > 0;) {
      int32_t half = left / 2;
      bool is_after =
          upper ? !is_less(values, i, sorted, at + half) : is_less(sorted, at + half, values, i);
      at += is_after ? half + 1 : 0;
      left = is_after ? left - half - 1 : half;
    }
    df_tensor_set_int(k->out[0], i, at - start);
  }
  return DF_OK;
}

static df_status lower_bound_kernel(df_kernel *k) { return find_bounds(k, false); }
static df_status upper_bound_kernel(df_kernel *k) { return find_bounds(k, true); }

static const df_arg inputs[] = {
    DF_ARG("sorted_inputs", "T", DF_NUMBERS), DF_ARG("values", "T", DF_NUMBERS), {0}};
static const df_arg outputs[] = {DF_ARG("output", "out_type", DF_INDICES), {0}};
static const df_attr_def attrs[] = {DF_ATTR("out_type", DF_ATTR_DTYPE, DF_INT32), {0}};

#define BOUND(name_, kernel_)                                                       \
  {                                                                                 \
    .name = (name_), .label = "searchSorted", .inputs = inputs, .outputs = outputs, \
    .attrs = attrs, .infer = bound_infer, .kernel = (kernel_),                      \
  }

const df_op df_op_lower_bound = BOUND("LowerBound", lower_bound_kernel);
const df_op df_op_upper_bound = BOUND("UpperBound", upper_bound_kernel);
