// Random ops whose distributions have parameters. Those broadcast to a batch, with which the shape
// of the result ends. TensorFlow numbers the samples of one member of the batch before the next.
#include "kernels/distributions.h"

#include "graph/expr.h"
#include "ops/random/stream.h"

enum { MOST_PARAMETERS = 4 };

static df_status batch_of(const df_infer *c, df_spec *batch) {
  *batch = *df_in(c, c->input_count - 1);
  for (int i = df_first_parameter(c->op); i < c->input_count - 1; i++) {
    df_spec so_far = *batch;
    DF_TRY(df_spec_broadcast(&so_far, df_in(c, i), batch));
  }
  return DF_OK;
}

static df_status distribution_infer(df_infer *c) {
  df_spec batch, result;
  DF_TRY(df_require_stream(c, 1));
  DF_TRY(batch_of(c, &batch));
  DF_TRY(df_in_shape(c, 0, c->op->attrs ? (df_dtype)c->attrs[0].i : batch.dtype, &result));
  for (int back = 1; result.rank != DF_UNKNOWN && back <= batch.rank; back++) {
    if (back > result.rank ||
        !df_dim_refine(&result.dims[result.rank - back], batch.dims[batch.rank - back])) {
      return df_invalid("the shape of the result, %s, must end with that of the parameters, %s",
                        df_spec_text(&result), df_spec_text(&batch));
    }
  }
  return df_out(c, &result);
}

// The element of `t` that broadcasts to position `member` of `batch`.
static double broadcast_element(const df_tensor *t, const df_spec *batch, int32_t member) {
  int32_t at = 0, stride = 1;
  for (int axis = -1; axis >= -t->spec.rank; axis--) {
    int32_t size = df_spec_dim(&t->spec, axis);
    at += member % size * stride;
    stride *= size;
    member /= df_spec_dim(batch, axis);
  }
  return df_tensor_number(t, at);
}

static df_status store(df_tensor *out, int32_t at, double sample) {
  df_dtype dtype = out->spec.dtype;
  if (dtype == DF_FLOAT32) {
    ((float *)out->data)[at] = (float)sample;
  } else if (dtype == DF_FLOAT64) {
    ((double *)out->data)[at] = sample;
  } else if (sample < (dtype == DF_INT32 ? 0x1p31 : 0x1p63)) {
    df_tensor_set_int(out, at, (int64_t)sample);
  } else {
    return df_invalid("a sample of %g does not fit in %s; ask for a wider dtype", sample,
                      df_dtype_name(dtype));
  }
  return DF_OK;
}

typedef struct sampling {
  double parameters[MOST_PARAMETERS];
  df_philox stream;
  uint64_t index;
  df_bounded_normal bounded;
} sampling;

typedef df_status sampler(sampling *s, double *sample);

static df_status fill(df_kernel *k, sampler *draw) {
  df_infer inputs = df_kernel_inputs(k);
  df_tensor *out = k->out[0];
  df_spec batch;
  DF_TRY(batch_of(&inputs, &batch));
  int32_t members = out->size > 0 ? (int32_t)df_spec_size(&batch) : 0;
  int first = df_first_parameter(k->op);
  sampling s = {.stream = df_stream_at(k, 1)};
  s.bounded = (df_bounded_normal){.stream = s.stream, .is_wide = out->spec.dtype == DF_FLOAT64};
  for (int32_t member = 0; member < members; member++) {
    for (int i = first; i < k->input_count; i++) {
      s.parameters[i - first] = broadcast_element(k->in[i], &batch, member);
    }
    s.bounded.left = 0;
    for (int32_t row = 0; row < out->size / members; row++, s.index++) {
      double sample;
      DF_TRY(draw(&s, &sample));
      DF_TRY(store(out, row * members + member, sample));
    }
  }
  return DF_OK;
}

static df_status require_not_negative(const char *name, double value) {
  return value >= 0 ? DF_OK : df_invalid("%s must be at least 0, got %g", name, value);
}

static df_status draw_gamma(sampling *s, double *sample) {
  DF_TRY(require_not_negative("alpha", s->parameters[0]));
  *sample = df_random_gamma(s->stream, s->index, s->parameters[0]);
  return DF_OK;
}

static df_status gamma_kernel(df_kernel *k) { return fill(k, draw_gamma); }

// The implicit reparameterisation of Figurnov, Mohamed and Mnih (2018).
static df_value gamma_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value alpha = df_input(node, input);
  df_value slope = df_apply(b, "RandomGammaGrad", alpha, df_result(node, 0));
  return df_unbroadcast(b, df_mul(b, upstream, slope), alpha);
}

static const df_arg floats[] = {DF_ARG("output", "dtype", DF_FLOATS), {0}};
static const df_arg counts[] = {DF_ARG("output", "dtype", DF_SIGNED), {0}};
static const df_attr_def count_attrs[] = {DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE), {0}};

const df_op df_op_stateless_random_gamma = {
    .name = "StatelessRandomGammaV2",
    .label = "random.gamma",
    .kind = DF_OP_RANDOM,
    .inputs =
        DF_ARGS(DF_ARG("shape", "T", DF_INDICES), DF_SEED_ARG, DF_ARG("alpha", "dtype", DF_FLOATS)),
    .outputs = floats,
    .infer = distribution_infer,
    .kernel = gamma_kernel,
    .grad = gamma_grad,
};

const df_op df_op_keyed_gamma = {
    .name = "StatelessRandomGammaV3",
    .inputs = DF_ARGS(DF_ARG("shape", "shape_dtype", DF_INDICES), DF_KEY_ARGS,
                      DF_ARG("alpha", "dtype", DF_FLOATS)),
    .outputs = floats,
    .infer = distribution_infer,
    .kernel = gamma_kernel,
    .grad = gamma_grad,
};

static df_status draw_poisson(sampling *s, double *sample) {
  DF_TRY(require_not_negative("the rate", s->parameters[0]));
  *sample = df_random_poisson(s->stream, s->index, s->parameters[0]);
  return DF_OK;
}

static df_status poisson_kernel(df_kernel *k) { return fill(k, draw_poisson); }

const df_op df_op_stateless_random_poisson = {
    .name = "StatelessRandomPoisson",
    .label = "random.poisson",
    .kind = DF_OP_RANDOM,
    .inputs =
        DF_ARGS(DF_ARG("shape", "T", DF_INDICES), DF_SEED_ARG, DF_ARG("lam", "Rtype", DF_SIGNED)),
    .outputs = counts,
    .attrs = count_attrs,
    .infer = distribution_infer,
    .kernel = poisson_kernel,
    .grad = df_zero_grad,
};

// As in TensorFlow, a count below 0 is 0, and a probability is held between 0 and 1.
static df_status draw_binomial(sampling *s, double *sample) {
  double count = s->parameters[0], probability = s->parameters[1];
  if (!isfinite(count) || isnan(probability)) {
    return df_invalid("cannot make %g trials with a probability of %g", count, probability);
  }
  *sample = df_random_binomial(s->stream, s->index, fmax(count, 0), fmin(fmax(probability, 0), 1));
  return DF_OK;
}

static df_status binomial_kernel(df_kernel *k) { return fill(k, draw_binomial); }

const df_op df_op_stateless_random_binomial = {
    .name = "StatelessRandomBinomial",
    .kind = DF_OP_RANDOM,
    .inputs = DF_ARGS(DF_ARG("shape", "S", DF_INDICES), DF_SEED_ARG,
                      DF_ARG("counts", "T", DF_SIGNED), DF_ARG("probs", "T", DF_SIGNED)),
    .outputs = counts,
    .attrs = DF_ATTRS(DF_ATTR("dtype", DF_ATTR_DTYPE, DF_INT64)),
    .infer = distribution_infer,
    .kernel = binomial_kernel,
    .grad = df_zero_grad,
};

static df_status draw_bounded_normal(sampling *s, double *sample) {
  double mean = s->parameters[0], stddev = s->parameters[1];
  double min = s->parameters[2], max = s->parameters[3];
  bool is_mirrored = min == -INFINITY || max < mean;
  double scale = is_mirrored ? -stddev : stddev;
  s->bounded.low = ((is_mirrored ? max : min) - mean) / scale;
  s->bounded.high = ((is_mirrored ? min : max) - mean) / scale;
  bool is_valid = stddev > 0 && min < max && isfinite(s->bounded.low);
  *sample = is_valid ? mean + scale * df_random_between(&s->bounded) : NAN;
  if (!isnan(*sample)) return DF_OK;
  return df_invalid("cannot draw from %g to %g with mean %g and standard deviation %g", min, max,
                    mean, stddev);
}

static df_status bounded_normal_kernel(df_kernel *k) { return fill(k, draw_bounded_normal); }

const df_op df_op_stateless_parameterized_truncated_normal = {
    .name = "StatelessParameterizedTruncatedNormal",
    .kind = DF_OP_RANDOM,
    .inputs = DF_ARGS(DF_ARG("shape", "S", DF_INDICES), DF_SEED_ARG,
                      DF_ARG("means", "dtype", DF_FLOATS), DF_ARG("stddevs", "dtype", DF_FLOATS),
                      DF_ARG("minvals", "dtype", DF_FLOATS), DF_ARG("maxvals", "dtype", DF_FLOATS)),
    .outputs = floats,
    .infer = distribution_infer,
    .kernel = bounded_normal_kernel,
};
