// Random ops. Each is a pure function of a pair of seeds; a program draws anew by taking the second
// seed from a counter.
//
// These are the forms of TensorFlow's stateless ops that take their seeds as int32 or int64. They
// give the same numbers as the V2 forms, whose keys are uint64, a dtype that defun lacks.
#include "kernels/random.h"

#include "graph/kernel.h"

#define SHAPE_ARG DF_ARG("shape", "T", DF_INDICES)
#define SEED_ARG DF_ARG("seed", "Tseed", DF_INDICES)

static df_status require_seed(const df_infer *c, int input) {
  df_spec pair = df_spec_vector(df_in(c, input)->dtype, 2);
  if (df_spec_refine(&pair, df_in(c, input))) return DF_OK;
  return df_invalid("seed must hold two integers, got %s", df_spec_text(df_in(c, input)));
}

static df_philox stream_of(const df_tensor *seed) {
  return df_philox_seed(df_tensor_int(seed, 0), df_tensor_int(seed, 1));
}

static df_status declare_samples(df_infer *c, df_dtype dtype) {
  df_spec spec;
  DF_TRY(require_seed(c, 1));
  DF_TRY(df_in_shape(c, 0, dtype, &spec));
  return df_out(c, &spec);
}

static df_status samples_infer(df_infer *c) { return declare_samples(c, (df_dtype)c->attrs[0].i); }

static df_status fill_floats(df_kernel *k, df_distribution distribution) {
  df_tensor *out = k->out[0];
  if (out->spec.dtype == DF_FLOAT32) {
    df_random_f32(stream_of(k->in[1]), distribution, out->data, (size_t)out->size);
  } else {
    df_random_f64(stream_of(k->in[1]), distribution, out->data, (size_t)out->size);
  }
  return DF_OK;
}

static df_status uniform_kernel(df_kernel *k) { return fill_floats(k, DF_UNIFORM); }
static df_status normal_kernel(df_kernel *k) { return fill_floats(k, DF_NORMAL); }
static df_status truncated_kernel(df_kernel *k) { return fill_floats(k, DF_TRUNCATED_NORMAL); }

#define RANDOM_FLOATS(name_, label_, kernel_)                                               \
  {                                                                                         \
    .name = (name_), .label = (label_), .kind = DF_OP_RANDOM,                               \
    .inputs = DF_ARGS(SHAPE_ARG, SEED_ARG),                                                 \
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_FLOATS)),                               \
    .attrs = DF_ATTRS(DF_ATTR("dtype", DF_ATTR_DTYPE, DF_FLOAT32)), .infer = samples_infer, \
    .kernel = (kernel_),                                                                    \
  }

const df_op df_op_stateless_random_uniform =
    RANDOM_FLOATS("StatelessRandomUniform", "random.uniform", uniform_kernel);
const df_op df_op_stateless_random_normal =
    RANDOM_FLOATS("StatelessRandomNormal", "random.normal", normal_kernel);
const df_op df_op_stateless_truncated_normal =
    RANDOM_FLOATS("StatelessTruncatedNormal", "random.truncatedNormal", truncated_kernel);

static df_status integers_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 2, 0, 0));
  DF_TRY(df_require_rank(c, 3, 0, 0));
  const df_tensor *min = df_in_tensor(c, 2);
  const df_tensor *max = df_in_tensor(c, 3);
  if (min && max && df_tensor_int(min, 0) >= df_tensor_int(max, 0)) {
    return df_invalid("min must be less than max, got %lld and %lld",
                      (long long)df_tensor_int(min, 0), (long long)df_tensor_int(max, 0));
  }
  return declare_samples(c, df_in(c, 2)->dtype);
}

static df_status integers_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  df_philox_reader reader = {.stream = stream_of(k->in[1])};
  uint64_t min = (uint64_t)df_tensor_int(k->in[2], 0);
  uint64_t range = (uint64_t)df_tensor_int(k->in[3], 0) - min;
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
    .inputs = DF_ARGS(SHAPE_ARG, SEED_ARG, DF_ARG("minval", "dtype", DF_INDICES),
                      DF_ARG("maxval", "dtype", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_INDICES)),
    .infer = integers_infer,
    .kernel = integers_kernel,
};

static df_status bits_kernel(df_kernel *k) {
  df_philox_reader reader = {.stream = stream_of(k->in[1])};
  uint32_t *words = k->out[0]->data;
  for (size_t i = 0; i < df_tensor_bytes(k->out[0]) / sizeof *words; i++) {
    words[i] = df_philox_read(&reader);
  }
  return DF_OK;
}

const df_op df_op_stateless_random_uniform_full_int = {
    .name = "StatelessRandomUniformFullInt",
    .label = "random.split",
    .kind = DF_OP_RANDOM,
    .inputs = DF_ARGS(SHAPE_ARG, SEED_ARG),
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE)),
    .infer = samples_infer,
    .kernel = bits_kernel,
};

static df_status multinomial_infer(df_infer *c) {
  const df_spec *logits = df_in(c, 0);
  int64_t count;
  DF_TRY(df_require_rank(c, 0, 2, 2));
  DF_TRY(df_in_int(c, 1, &count));
  DF_TRY(require_seed(c, 2));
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
  df_philox_reader reader = {.stream = stream_of(k->in[2])};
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
    .inputs =
        DF_ARGS(DF_ARG("logits", "T", DF_FLOATS), DF_ARG_FIXED("num_samples", DF_INT32), SEED_ARG),
    .outputs = DF_ARGS(DF_ARG("output", "output_dtype", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR("output_dtype", DF_ATTR_DTYPE, DF_INT64)),
    .infer = multinomial_infer,
    .kernel = multinomial_kernel,
};
