// Random ops for uniform and normal numbers, bits, classes and orders. Each is a pure function of
// its stream. The forms with a seed are those of the public functions, and the keyed forms those
// that TensorFlow's own functions make; both give the same numbers.
#include "kernels/copy.h"
#include "kernels/random.h"
#include "ops/random/stream.h"

#define SHAPE_ARG DF_ARG("shape", "T", DF_INDICES)
#define KEYED_SHAPE_ARG DF_ARG("shape", "Tshape", DF_INDICES)
#define BOUND_ARGS DF_ARG("minval", "dtype", DF_INDICES), DF_ARG("maxval", "dtype", DF_INDICES)

static const df_arg seeded_inputs[] = {SHAPE_ARG, DF_SEED_ARG, {0}};
static const df_arg keyed_inputs[] = {KEYED_SHAPE_ARG, DF_KEY_ARGS, {0}};
static const df_arg floats[] = {DF_ARG("output", "dtype", DF_FLOATS), {0}};
static const df_arg integers[] = {DF_ARG("output", "dtype", DF_INDICES), {0}};
static const df_attr_def float_attrs[] = {DF_ATTR("dtype", DF_ATTR_DTYPE, DF_FLOAT32), {0}};
static const df_attr_def bits_attrs[] = {DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE), {0}};

#define SEEDED(label_) .label = (label_), .kind = DF_OP_RANDOM, .inputs = seeded_inputs
#define KEYED .inputs = keyed_inputs

static df_status declare_samples(df_infer *c, df_dtype dtype) {
  df_spec spec;
  DF_TRY(df_require_stream(c, 1));
  DF_TRY(df_in_shape(c, 0, dtype, &spec));
  return df_out(c, &spec);
}

static df_status samples_infer(df_infer *c) { return declare_samples(c, (df_dtype)c->attrs[0].i); }

static df_status fill_floats(df_kernel *k, df_distribution distribution) {
  df_tensor *out = k->out[0];
  if (out->spec.dtype == DF_FLOAT32) {
    df_random_f32(df_stream_at(k, 1), distribution, out->data, (size_t)out->size);
  } else {
    df_random_f64(df_stream_at(k, 1), distribution, out->data, (size_t)out->size);
  }
  return DF_OK;
}

static df_status uniform_kernel(df_kernel *k) { return fill_floats(k, DF_UNIFORM); }
static df_status normal_kernel(df_kernel *k) { return fill_floats(k, DF_NORMAL); }
static df_status truncated_kernel(df_kernel *k) { return fill_floats(k, DF_TRUNCATED_NORMAL); }

#define FLOATS(name_, form, kernel_)                                                        \
  {                                                                                         \
    .name = (name_), form, .outputs = floats, .attrs = float_attrs, .infer = samples_infer, \
    .kernel = (kernel_),                                                                    \
  }

const df_op df_op_stateless_random_uniform =
    FLOATS("StatelessRandomUniform", SEEDED("random.uniform"), uniform_kernel);
const df_op df_op_stateless_random_normal =
    FLOATS("StatelessRandomNormal", SEEDED("random.normal"), normal_kernel);
const df_op df_op_stateless_truncated_normal =
    FLOATS("StatelessTruncatedNormal", SEEDED("random.truncatedNormal"), truncated_kernel);
const df_op df_op_keyed_uniform = FLOATS("StatelessRandomUniformV2", KEYED, uniform_kernel);
const df_op df_op_keyed_normal = FLOATS("StatelessRandomNormalV2", KEYED, normal_kernel);
const df_op df_op_keyed_truncated = FLOATS("StatelessTruncatedNormalV2", KEYED, truncated_kernel);

static df_status integers_infer(df_infer *c) {
  int first = df_first_parameter(c->op);
  DF_TRY(df_require_rank(c, first, 0, 0));
  DF_TRY(df_require_rank(c, first + 1, 0, 0));
  const df_tensor *min = df_in_tensor(c, first);
  const df_tensor *max = df_in_tensor(c, first + 1);
  if (min && max && df_tensor_int(min, 0) >= df_tensor_int(max, 0)) {
    return df_invalid("min must be less than max, got %lld and %lld",
                      (long long)df_tensor_int(min, 0), (long long)df_tensor_int(max, 0));
  }
  return declare_samples(c, df_in(c, first)->dtype);
}

static df_status integers_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  df_philox_reader reader = {.stream = df_stream_at(k, 1)};
  df_tensor *const *bounds = k->in + df_first_parameter(k->op);
  uint64_t min = (uint64_t)df_tensor_int(bounds[0], 0);
  uint64_t range = (uint64_t)df_tensor_int(bounds[1], 0) - min;
  for (int32_t i = 0; i < out->size; i++) {
    // The int32 form keeps TensorFlow's bias, for its models; random.uniform draws int64.
    uint64_t offset = out->spec.dtype == DF_INT32 ? df_philox_read(&reader) % (uint32_t)range
                                                  : df_random_below(&reader, range);
    df_tensor_set_int(out, i, (int64_t)(min + offset));
  }
  return DF_OK;
}

const df_op df_op_stateless_random_uniform_int = {
    .name = "StatelessRandomUniformInt",
    .label = "random.uniform",
    .kind = DF_OP_RANDOM,
    .inputs = DF_ARGS(SHAPE_ARG, DF_SEED_ARG, BOUND_ARGS),
    .outputs = integers,
    .infer = integers_infer,
    .kernel = integers_kernel,
};

const df_op df_op_keyed_uniform_int = {
    .name = "StatelessRandomUniformIntV2",
    .inputs = DF_ARGS(KEYED_SHAPE_ARG, DF_KEY_ARGS, BOUND_ARGS),
    .outputs = integers,
    .infer = integers_infer,
    .kernel = integers_kernel,
};

static df_status bits_kernel(df_kernel *k) {
  df_philox_reader reader = {.stream = df_stream_at(k, 1)};
  uint32_t *words = k->out[0]->data;
  for (size_t i = 0; i < df_tensor_bytes(k->out[0]) / sizeof *words; i++) {
    words[i] = df_philox_read(&reader);
  }
  return DF_OK;
}

#define BITS(name_, form)                                                                    \
  {                                                                                          \
    .name = (name_), form, .outputs = integers, .attrs = bits_attrs, .infer = samples_infer, \
    .kernel = bits_kernel,                                                                   \
  }

const df_op df_op_stateless_bits = BITS("StatelessRandomUniformFullInt", SEEDED("random.split"));
const df_op df_op_keyed_bits = BITS("StatelessRandomUniformFullIntV2", KEYED);

static df_status shuffle_infer(df_infer *c) {
  DF_TRY(df_require_stream(c, 1));
  return df_infer_same_as_input(c);
}

// Fisher and Yates's shuffle, of the first axis.
static df_status shuffle_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  if (out->size == 0) return DF_OK;
  int32_t count = out->spec.rank > 0 ? out->spec.dims[0] : 1, *order = df_new(int32_t, count);
  if (!order) return df_error_code();
  df_philox_reader reader = {.stream = df_stream_at(k, 1)};
  for (int32_t i = 0; i < count; i++) order[i] = i;
  for (int32_t i = 0; i < count - 1; i++) {
    int32_t other = i + (int32_t)(df_philox_read(&reader) % (uint32_t)(count - i));
    int32_t chosen = order[other];
    order[other] = order[i];
    order[i] = chosen;
  }
  df_copy_indexed(out->data, k->in[0]->data, order, count, df_tensor_bytes(out) / (size_t)count);
  df_tensor_retain_elements(out);
  df_free(order);
  return DF_OK;
}

const df_op df_op_stateless_shuffle = {
    .name = "StatelessShuffle",
    .inputs = DF_ARGS(DF_ARG("value", "T", DF_TENSORS), DF_KEY_ARGS),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .infer = shuffle_infer,
    .kernel = shuffle_kernel,
};

static df_status multinomial_infer(df_infer *c) {
  const df_spec *logits = df_in(c, 0);
  int64_t count;
  DF_TRY(df_require_rank(c, 0, 2, 2));
  DF_TRY(df_in_int(c, 1, &count));
  DF_TRY(df_require_stream(c, 2));
  if (df_spec_dim(logits, 1) == 0) {
    return df_invalid("logits need at least one class, got %s", df_spec_text(logits));
  }
  if (count != DF_UNKNOWN_INT && count < 0) {
    return df_invalid("the count of samples cannot be negative, got %lld", (long long)count);
  }
  df_spec spec = df_spec_vector((df_dtype)c->attrs[0].i, df_spec_dim(logits, 0));
  DF_TRY(df_spec_append(&spec, count == DF_UNKNOWN_INT ? DF_UNKNOWN : count));
  return df_out(c, &spec);
}

// The running totals of a row's weights, scaled so that the greatest weight is 1.
static df_status accumulate_weights(const df_tensor *logits, int32_t row, double *totals) {
  int32_t classes = logits->spec.dims[1];
  double greatest = -INFINITY;
  for (int32_t i = 0; i < classes; i++) {
    totals[i] = df_tensor_number(logits, row * classes + i);
    if (isnan(totals[i]) || totals[i] == INFINITY) {
      return df_invalid("logits[%d,%d] is %s", row, i, isnan(totals[i]) ? "NaN" : "Infinity");
    }
    if (totals[i] > greatest) greatest = totals[i];
  }
  if (greatest == -INFINITY) {
    return df_invalid("row %d of logits is all -Infinity, so no class can be drawn", row);
  }
  double total = 0;
  for (int32_t i = 0; i < classes; i++) totals[i] = total += exp(totals[i] - greatest);
  return DF_OK;
}

static df_status multinomial_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  if (out->size == 0) return DF_OK;
  int32_t classes = k->in[0]->spec.dims[1];
  int32_t count = out->spec.dims[1];
  double *totals = df_new(double, classes);
  if (!totals) return df_error_code();
  df_philox_reader reader = {.stream = df_stream_at(k, 2)};
  df_status status = DF_OK;
  for (int32_t row = 0; row < out->spec.dims[0] && status == DF_OK; row++) {
    status = accumulate_weights(k->in[0], row, totals);
    for (int32_t i = 0; i < count && status == DF_OK; i++) {
      df_tensor_set_int(out, row * count + i, df_random_choice(&reader, totals, classes));
    }
  }
  df_free(totals);
  return status;
}

const df_op df_op_stateless_multinomial = {
    .name = "StatelessMultinomial",
    .label = "random.categorical",
    .kind = DF_OP_RANDOM,
    .inputs = DF_ARGS(DF_ARG("logits", "T", DF_FLOATS), DF_ARG_FIXED("num_samples", DF_INT32),
                      DF_SEED_ARG),
    .outputs = DF_ARGS(DF_ARG("output", "output_dtype", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR("output_dtype", DF_ATTR_DTYPE, DF_INT64)),
    .infer = multinomial_infer,
    .kernel = multinomial_kernel,
};
