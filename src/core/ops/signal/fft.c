// Fourier transforms over the last one, two or three axes. Those of real numbers take their lengths
// as an input, ignore whatever lies past them, and keep half of the terms along the last axis.
#include "kernels/fft/fft.h"

#include <string.h>

#include "ops/array/common.h"

typedef struct transform {
  int rank;
  bool inverse;
  const char *opposite;  // the op that undoes it, but for what is cropped
} transform;

static transform transform_of(const df_op *op) { return *(const transform *)op->variant; }

static int32_t half_of(int32_t length) { return length > 0 ? length / 2 + 1 : length; }

static df_status complex_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, transform_of(c->op).rank, DF_MAX_RANK));
  return df_out(c, df_in(c, 0));
}

// The part of the input that is read, and the output.
static df_status real_specs(df_infer *c, df_spec *read, df_spec *out) {
  transform t = transform_of(c->op);
  const df_spec *x = df_in(c, 0);
  df_ints lengths;
  DF_TRY(df_require_rank(c, 0, t.rank, DF_MAX_RANK));
  DF_TRY(df_require_rank(c, 1, 1, 1));
  DF_TRY(df_in_ints(c, 1, &lengths));
  if (lengths.count != DF_UNKNOWN && lengths.count != t.rank) {
    return df_invalid("fftLength needs %d sizes, got %d", t.rank, lengths.count);
  }
  *read = *x;
  *out = df_spec_as(x, t.inverse ? DF_FLOAT32 : DF_COMPLEX64);
  for (int i = 0; i < t.rank && x->rank != DF_UNKNOWN; i++) {
    int64_t given = lengths.count == DF_UNKNOWN ? DF_UNKNOWN_INT : lengths.items[i];
    DF_TRY(df_require_count("fftLength", given));
    int axis = x->rank - t.rank + i;
    read->dims[axis] = out->dims[axis] = df_size_of_int(given);
    if (i == t.rank - 1) (t.inverse ? read : out)->dims[axis] = half_of(df_size_of_int(given));
    if (x->dims[axis] > 0 && x->dims[axis] < read->dims[axis]) {
      return df_invalid("fftLength %d needs a size of %d along axis %d, got %s", (int)given,
                        read->dims[axis], axis, df_spec_text(x));
    }
  }
  return DF_OK;
}

static df_status real_infer(df_infer *c) {
  df_spec read, out;
  DF_TRY(real_specs(c, &read, &out));
  return df_out(c, &out);
}

// Transforms `t` in place along the axes before the last.
static df_status transform_columns(df_tensor *t, transform how) {
  for (int axis = t->spec.rank - how.rank; axis < t->spec.rank - 1; axis++) {
    DF_TRY(df_fft(t->data, t->data, df_axis_of(t->spec.dims, t->spec.rank, axis), how.inverse));
  }
  return DF_OK;
}

static df_status complex_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  if (out->size == 0) return DF_OK;
  transform t = transform_of(k->op);
  df_axis rows = df_axis_of(out->spec.dims, out->spec.rank, out->spec.rank - 1);
  DF_TRY(df_fft(out->data, k->in[0]->data, rows, t.inverse));
  return transform_columns(out, t);
}

// `x` is cropped to the lengths, and may be overwritten if there are columns to transform back.
static df_status transform_reals(df_tensor *out, df_tensor *x, transform t) {
  const df_tensor *reals = t.inverse ? out : x;
  int length = df_spec_dim(&reals->spec, -1);
  if (t.inverse) DF_TRY(transform_columns(x, t));
  DF_TRY(df_fft_real(out->data, x->data, reals->size / length, length, t.inverse));
  return t.inverse ? DF_OK : transform_columns(out, t);
}

static df_status real_kernel(df_kernel *k) {
  df_tensor *x = k->in[0], *out = k->out[0];
  if (x->size == 0 || out->size == 0) {
    memset(out->data, 0, df_tensor_bytes(out));
    return DF_OK;
  }
  transform t = transform_of(k->op);
  df_infer inputs = df_kernel_inputs(k);
  df_spec read, result;
  DF_TRY(real_specs(&inputs, &read, &result));
  if (df_spec_equal(&read, &x->spec) && (!t.inverse || t.rank == 1))
    return transform_reals(out, x, t);

  df_tensor *cropped = df_tensor_new(&read);
  if (!cropped) return df_error_code();
  df_window window = df_window_of(x);
  for (int i = 0; i < read.rank; i++) df_window_narrow(&window, i, 0, read.dims[i], 1);
  df_status status = df_take_window(cropped, &window);
  if (status == DF_OK) status = transform_reals(out, cropped, t);
  df_release(cropped);
  return status;
}

// The last `count` items of an int32 vector.
static df_value last_items(df_builder *b, df_value vector, int count) {
  return df_apply_with(b, "StridedSlice", DF_SET(DF_INT("end_mask", 1)), vector,
                       df_int_vector(b, -count), df_int_vector(b, 0), df_int_vector(b, 1));
}

// The adjoint of a transform is its inverse times this: the number of terms, or its reciprocal.
static df_value adjoint_scale(df_builder *b, transform t, df_value lengths) {
  df_value terms = df_cast(b, df_apply(b, "Prod", lengths, df_int(b, 0)), DF_FLOAT32);
  return t.inverse ? df_apply(b, "Reciprocal", terms) : terms;
}

static df_value scaled(df_builder *b, df_value z, df_value factors) {
  return df_mul(b, z, df_cast(b, factors, DF_COMPLEX64));
}

static df_value complex_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  transform t = transform_of(node->op);
  df_value lengths = last_items(b, df_shape(b, upstream), t.rank);
  return scaled(b, df_apply(b, t.opposite, upstream), adjoint_scale(b, t, lengths));
}

// How many terms of the whole spectrum each kept one stands for: 2, unless it is its own mirror.
static df_value multiplicities(df_builder *b, df_value lengths, df_value spectrum) {
  df_value zero = df_int(b, 0),
           last = df_apply(b, "Squeeze", last_items(b, df_shape(b, spectrum), 1));
  df_value terms = df_apply(b, "Range", zero, last, df_int(b, 1));
  df_value mirrors = df_sub(b, last_items(b, lengths, 1), terms);
  df_value is_alone = df_apply(b, "LogicalOr", df_apply(b, "Equal", terms, zero),
                               df_apply(b, "Equal", terms, mirrors));
  return df_where(b, is_alone, df_scalar(b, DF_FLOAT32, 1), df_scalar(b, DF_FLOAT32, 2));
}

// Adds zeros at the end of each axis, up to the shape of `like`.
static df_value pad_like(df_builder *b, df_value x, df_value like) {
  if (df_spec_is_defined(df_spec_of(x)) && df_spec_equal(df_spec_of(x), df_spec_of(like))) return x;
  df_value after = df_sub(b, df_shape(b, like), df_shape(b, x));
  return df_apply(
      b, "Pad", x,
      df_apply_with(b, "Pack", DF_SET(DF_INT("axis", 1)), df_zeros_like(b, after), after));
}

static df_value real_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  transform t = transform_of(node->op);
  df_value lengths = df_input(node, 1), scale = adjoint_scale(b, t, lengths), gradient;
  if (t.inverse) {
    df_value spectrum = df_apply(b, t.opposite, upstream, lengths);
    gradient = scaled(b, spectrum, df_mul(b, scale, multiplicities(b, lengths, spectrum)));
  } else {
    df_value weights = df_div(b, scale, multiplicities(b, lengths, upstream));
    gradient = df_apply(b, t.opposite, scaled(b, upstream, weights), lengths);
  }
  return pad_like(b, gradient, df_input(node, input));
}

static const df_arg complex_inputs[] = {DF_ARG("input", "Tcomplex", DF_COMPLEX), {0}};
static const df_arg complex_outputs[] = {DF_ARG("output", "Tcomplex", DF_COMPLEX), {0}};
static const df_arg real_outputs[] = {DF_ARG("output", "Treal", DF_ONLY(DF_FLOAT32)), {0}};
static const df_arg reals_and_lengths[] = {
    DF_ARG("input", "Treal", DF_ONLY(DF_FLOAT32)), DF_ARG_FIXED("fft_length", DF_INT32), {0}};
static const df_arg spectrum_and_lengths[] = {
    DF_ARG("input", "Tcomplex", DF_COMPLEX), DF_ARG_FIXED("fft_length", DF_INT32), {0}};

#define TRANSFORM(name_, label_, rules, inputs_, outputs_, rank, inverse, opposite) \
  {                                                                                 \
    .name = (name_), .label = (label_),                                             \
    .kind = (rank) == 1   ? DF_OP_ROWWISE                                           \
            : (rank) == 2 ? DF_OP_MATRIXWISE                                        \
                          : DF_OP_OTHER,                                            \
    .inputs = (inputs_), .outputs = (outputs_),                                     \
    .variant = &(const transform){rank, inverse, opposite}, .infer = rules##_infer, \
    .kernel = rules##_kernel, .grad = rules##_grad,                                 \
  }
#define FORWARD(name, label, rank, opposite) \
  TRANSFORM(name, label, complex, complex_inputs, complex_outputs, rank, false, opposite)
#define INVERSE(name, label, rank, opposite) \
  TRANSFORM(name, label, complex, complex_inputs, complex_outputs, rank, true, opposite)
#define REAL_FORWARD(name, label, rank, opposite) \
  TRANSFORM(name, label, real, reals_and_lengths, complex_outputs, rank, false, opposite)
#define REAL_INVERSE(name, label, rank, opposite) \
  TRANSFORM(name, label, real, spectrum_and_lengths, real_outputs, rank, true, opposite)

const df_op df_op_fft = FORWARD("FFT", "signal.fft", 1, "IFFT");
const df_op df_op_ifft = INVERSE("IFFT", "signal.ifft", 1, "FFT");
const df_op df_op_rfft = REAL_FORWARD("RFFT", "signal.rfft", 1, "IRFFT");
const df_op df_op_irfft = REAL_INVERSE("IRFFT", "signal.irfft", 1, "RFFT");
const df_op df_op_fft_2d = FORWARD("FFT2D", "signal.fft2", 2, "IFFT2D");
const df_op df_op_ifft_2d = INVERSE("IFFT2D", "signal.ifft2", 2, "FFT2D");
const df_op df_op_rfft_2d = REAL_FORWARD("RFFT2D", "signal.rfft2", 2, "IRFFT2D");
const df_op df_op_irfft_2d = REAL_INVERSE("IRFFT2D", "signal.irfft2", 2, "RFFT2D");
const df_op df_op_fft_3d = FORWARD("FFT3D", NULL, 3, "IFFT3D");
const df_op df_op_ifft_3d = INVERSE("IFFT3D", NULL, 3, "FFT3D");
const df_op df_op_rfft_3d = REAL_FORWARD("RFFT3D", NULL, 3, "IRFFT3D");
const df_op df_op_irfft_3d = REAL_INVERSE("IRFFT3D", NULL, 3, "RFFT3D");
