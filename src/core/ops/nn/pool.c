// Max and average pooling, and the ops that their gradients need.
#include "kernels/pool.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "graph/expr.h"
#include "graph/kernel.h"
#include "ops/math/reduce.h"
#include "ops/nn/sliding.h"

typedef struct pooling {
  df_sliding window;
  df_spec input, output;
} pooling;

static df_status plan(const df_infer *c, const df_spec *images, pooling *p) {
  int taps[2];
  DF_TRY(df_four_sizes(images, "the input", DF_IMAGE_LAYOUT, &p->input));
  DF_TRY(df_sliding_pair(c, "ksize", taps));
  DF_TRY(df_sliding_geometry(c, &p->input, taps, &p->window, &p->output));
  if (c->attrs[DF_SLIDING_PADDING].i != DF_PAD_EXPLICIT) return DF_OK;
  for (int i = 0; i < 4; i++) {
    int64_t pad = df_tensor_int(c->attrs[DF_SLIDING_EXPLICIT_PADDINGS].tensor, 2 + i);
    if (pad >= taps[i / 2] || p->input.dims[1 + i / 2] == 0) {
      return df_invalid("with padding %d, a window of size %d would hold nothing of %s", (int)pad,
                        taps[i / 2], df_spec_text(images));
    }
  }
  return DF_OK;
}

// For a kernel, whose rule has accepted these inputs.
static df_sliding window_over(const df_kernel *k, const df_tensor *images) {
  df_infer inputs = df_kernel_inputs(k);
  pooling p = {0};
  (void)plan(&inputs, &images->spec, &p);
  return p.window;
}

static const df_pool_floats *floats_for(const df_kernel *k) {
  return k->out[0]->spec.dtype == DF_FLOAT32 ? &df_pool_f32 : &df_pool_f64;
}

static df_status pool_infer(df_infer *c) {
  pooling p;
  DF_TRY(plan(c, df_in(c, 0), &p));
  return df_out(c, &p.output);
}

static df_status pool_with(df_kernel *k, const df_sliding *w, const df_reducer *reducer) {
  if (k->out[0]->size == 0) return DF_OK;
  void *row = df_alloc(2 * (uint64_t)(w->x.input * w->channels) * reducer->size);
  if (!row) return df_error_code();
  df_pool(w, reducer, k->out[0]->data, k->in[0]->data, row);
  df_free(row);
  return DF_OK;
}

// NaN passes through, unless `_skips_nan` asks for TensorFlow's maximum.
enum { SKIPS_NAN = DF_SLIDING_EXPLICIT_PADDINGS + 2 };

static const df_reducer *max_reducer(const df_kernel *k) {
  df_dtype dtype = k->in[0]->spec.dtype;
  if (!k->attrs[SKIPS_NAN].i || !df_dtype_in(dtype, DF_FLOATS)) return df_max_reducers[dtype];
  return dtype == DF_FLOAT32 ? &df_max_number_f32 : &df_max_number_f64;
}

static df_status max_pool_kernel(df_kernel *k) {
  df_sliding w = window_over(k, k->in[0]);
  return pool_with(k, &w, max_reducer(k));
}

static df_value max_pool_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_apply_like(b, "MaxPoolGrad", node, df_input(node, input), df_result(node, 0), upstream);
}

#define BY_IMAGE \
  { 2, 3 }

static const df_attr_def attrs[] = {DF_SLIDING_ATTRS, DF_ATTR_REQUIRED("ksize", DF_ATTR_INTS), {0}};
static const df_attr_def padded_attrs[] = {
    DF_PADDED_SLIDING_ATTRS, DF_ATTR_REQUIRED("ksize", DF_ATTR_INTS), {0}};

static const df_attr_def max_attrs[] = {DF_PADDED_SLIDING_ATTRS,
                                        DF_ATTR_REQUIRED("ksize", DF_ATTR_INTS),
                                        DF_ATTR("_skips_nan", DF_ATTR_BOOL, false),
                                        {0}};

const df_op df_op_max_pool = {
    .name = "MaxPool",
    .label = "maxPool",
    .kind = DF_OP_IMAGE,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_NUMBERS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_NUMBERS)),
    .attrs = max_attrs,
    .parallel = BY_IMAGE,
    .infer = pool_infer,
    .kernel = max_pool_kernel,
    .grad = max_pool_grad,
};

// MaxPoolGrad and MaxPoolGradGrad move their last input between each maximum and the tap that it
// came from, in opposite directions. So each is the other's gradient.
enum { ORIGINAL_INPUT, ORIGINAL_OUTPUT, ROUTED };

static df_status route_infer(df_infer *c, bool backward) {
  pooling p;
  DF_TRY(plan(c, df_in(c, ORIGINAL_INPUT), &p));
  DF_TRY(df_require_shape(c, ORIGINAL_OUTPUT, &p.output));
  DF_TRY(df_require_shape(c, ROUTED, backward ? &p.output : &p.input));
  return df_out(c, backward ? &p.input : &p.output);
}

static df_status route_kernel(df_kernel *k, bool backward) {
  df_sliding w = window_over(k, k->in[ORIGINAL_INPUT]);
  void *from = k->in[ROUTED]->data, *to = k->out[0]->data;
  if (backward) memset(to, 0, df_tensor_bytes(k->out[0]));
  floats_for(k)->route(&w, k->in[ORIGINAL_INPUT]->data, k->in[ORIGINAL_OUTPUT]->data,
                       backward ? to : from, backward ? from : to, backward);
  return DF_OK;
}

static df_status route_back_infer(df_infer *c) { return route_infer(c, true); }
static df_status route_back_kernel(df_kernel *k) { return route_kernel(k, true); }

static df_value route_back_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input != ROUTED) return DF_NO_VALUE;
  df_value x = df_input(node, ORIGINAL_INPUT), y = df_input(node, ORIGINAL_OUTPUT);
  int64_t padding = node->attrs[DF_SLIDING_PADDING].i;
  if (padding == DF_PAD_EXPLICIT) {
    // MaxPoolGradGrad has no explicit padding, so the images get it first.
    df_value pads = df_constant(b, node->attrs[DF_SLIDING_EXPLICIT_PADDINGS].tensor);
    pads = df_apply(b, "Reshape", pads, df_int_vector(b, 4, 2));
    x = df_apply(b, "PadV2", x, pads, df_scalar_like(b, x, -INFINITY));
    upstream = df_apply(b, "Pad", upstream, pads);
    padding = DF_PAD_VALID;
  }
  return df_result(df_build(b, "MaxPoolGradGrad", node, DF_SET(DF_INT("padding", padding)),
                            DF_VALUES(x, y, upstream)),
                   0);
}

static const df_arg route_inputs[] = {DF_ARG("orig_input", "T", DF_FLOATS),
                                      DF_ARG("orig_output", "T", DF_FLOATS),
                                      DF_ARG("grad", "T", DF_FLOATS),
                                      {0}};
static const df_arg float_outputs[] = {DF_ARG("output", "T", DF_FLOATS), {0}};

const df_op df_op_max_pool_grad = {
    .name = "MaxPoolGrad",
    .kind = DF_OP_IMAGE,
    .inputs = route_inputs,
    .outputs = float_outputs,
    .attrs = padded_attrs,
    .parallel = BY_IMAGE,
    .infer = route_back_infer,
    .kernel = route_back_kernel,
    .grad = route_back_grad,
};

static df_status route_on_infer(df_infer *c) { return route_infer(c, false); }
static df_status route_on_kernel(df_kernel *k) { return route_kernel(k, false); }

static df_value route_on_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input != ROUTED) return DF_NO_VALUE;
  return df_apply_like(b, "MaxPoolGrad", node, df_input(node, ORIGINAL_INPUT),
                       df_input(node, ORIGINAL_OUTPUT), upstream);
}

const df_op df_op_max_pool_grad_grad = {
    .name = "MaxPoolGradGrad",
    .kind = DF_OP_IMAGE,
    .inputs = route_inputs,
    .outputs = float_outputs,
    .attrs = attrs,
    .parallel = BY_IMAGE,
    .infer = route_on_infer,
    .kernel = route_on_kernel,
    .grad = route_on_grad,
};

static df_status avg_pool_kernel(df_kernel *k) {
  df_sliding w = window_over(k, k->in[0]);
  DF_TRY(pool_with(k, &w, df_sum_reducers[k->in[0]->spec.dtype]));
  floats_for(k)->average(&w, k->out[0]->data);
  return DF_OK;
}

static df_value avg_pool_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_apply_like(b, "AvgPoolGrad", node, df_shape(b, df_input(node, input)), upstream);
}

const df_op df_op_avg_pool = {
    .name = "AvgPool",
    .label = "avgPool",
    .kind = DF_OP_IMAGE,
    .inputs = DF_ARGS(DF_ARG("value", "T", DF_FLOATS)),
    .outputs = float_outputs,
    .attrs = attrs,
    .parallel = BY_IMAGE,
    .infer = pool_infer,
    .kernel = avg_pool_kernel,
    .grad = avg_pool_grad,
};

static df_status spread_infer(df_infer *c) {
  df_spec images;
  pooling p;
  DF_TRY(df_in_shape(c, 0, df_in(c, 1)->dtype, &images));
  DF_TRY(plan(c, &images, &p));
  DF_TRY(df_require_shape(c, 1, &p.output));
  return df_out(c, &p.input);
}

static df_status spread_kernel(df_kernel *k) {
  df_sliding w = window_over(k, k->out[0]);
  memset(k->out[0]->data, 0, df_tensor_bytes(k->out[0]));
  floats_for(k)->spread(&w, k->out[0]->data, k->in[1]->data);
  return DF_OK;
}

static df_value spread_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply_like(b, "AvgPool", node, upstream);
}

const df_op df_op_avg_pool_grad = {
    .name = "AvgPoolGrad",
    .kind = DF_OP_IMAGE,
    .inputs = DF_ARGS(DF_ARG_FIXED("orig_input_shape", DF_INT32), DF_ARG("grad", "T", DF_FLOATS)),
    .outputs = float_outputs,
    .attrs = attrs,
    .parallel = BY_IMAGE,
    .infer = spread_infer,
    .kernel = spread_kernel,
    .grad = spread_grad,
};

// Pooling of float32 images that are padded with zeros, without the padded copy.

static df_status max_of_padded_kernel(df_kernel *k) {
  df_sliding w = window_over(k, k->in[0]);
  DF_TRY(pool_with(k, &w, max_reducer(k)));
  float *zeros = df_new(float, w.channels), *output = k->out[0]->data;
  if (!zeros) return df_error_code();
  for (int pixel = 0, pixels = df_output_pixels(&w); pixel < pixels;) {
    df_patch p = df_patch_at(&w, pixel, pixels);
    for (int n = 0; n < p.count && p.rows * p.columns < df_window_taps(&w); n++) {
      max_reducer(k)->fold_columns(output + (pixel + n) * w.channels, zeros, 1, w.channels,
                                   w.channels, true);
    }
    pixel += p.count;
  }
  df_free(zeros);
  return DF_OK;
}

static df_status average_of_padded_kernel(df_kernel *k) {
  df_sliding w = window_over(k, k->in[0]);
  DF_TRY(pool_with(k, &w, &df_sum_f32));
  // Every window is whole.
  w.y = (df_sliding_axis){w.y.output + w.y.taps - 1, w.y.output, w.y.taps, 1, 1, 0};
  w.x = (df_sliding_axis){w.x.output + w.x.taps - 1, w.x.output, w.x.taps, 1, 1, 0};
  df_pool_f32.average(&w, k->out[0]->data);
  return DF_OK;
}

#define POOL_OF_PADDED(name_, kernel_)                                                      \
  {                                                                                         \
    .name = (name_), .inputs = float_outputs, .outputs = float_outputs, .attrs = max_attrs, \
    .parallel = BY_IMAGE, .infer = pool_infer, .kernel = (kernel_)                          \
  }

const df_op df_max_pool_of_padded = POOL_OF_PADDED("MaxPoolOfPadded", max_of_padded_kernel);
const df_op df_avg_pool_of_padded = POOL_OF_PADDED("AvgPoolOfPadded", average_of_padded_kernel);
