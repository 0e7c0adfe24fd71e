// Resizing of images, bilinear and to the nearest pixel. Each is linear, so it and its gradient
// op are each other's gradient.
#include "kernels/resize.h"

#include <string.h>

#include "base/alloc.h"
#include "graph/expr.h"
#include "graph/kernel.h"
#include "ops/math/reduce.h"
#include "ops/nn/sliding.h"

enum { ALIGN_CORNERS, HALF_PIXEL_CENTERS };

static df_status read_images(const df_infer *c, int input, df_spec *images) {
  if (c->attrs[ALIGN_CORNERS].i && c->attrs[HALF_PIXEL_CENTERS].i) {
    return df_invalid("align_corners and half_pixel_centers cannot both be set");
  }
  DF_TRY(df_four_sizes(df_in(c, input), c->op->inputs[input].name, DF_IMAGE_LAYOUT, images));
  if (images->dims[1] != 0 && images->dims[2] != 0) return DF_OK;
  return df_invalid("an image must have at least one pixel, got %s", df_spec_text(images));
}

// The rule of the ops that take images and a new size.
static df_status resize_infer(df_infer *c) {
  df_spec images, size;
  DF_TRY(read_images(c, 0, &images));
  DF_TRY(df_in_shape(c, 1, DF_INT32, &size));
  if (size.rank != DF_UNKNOWN && size.rank != 2) {
    return df_invalid("size must be [height, width], got %d numbers", size.rank);
  }
  for (int i = 0; i < 2; i++) {
    images.dims[1 + i] = df_spec_dim(&size, i);
    if (images.dims[1 + i] == 0) return df_invalid("size must be positive, got 0");
  }
  if (!c->op->outputs[0].type) images.dtype = DF_FLOAT32;
  return df_out(c, &images);
}

static df_resize resizing(const df_kernel *k, const df_tensor *input, const df_tensor *output) {
  const int32_t *from = input->spec.dims, *to = output->spec.dims;
  return (df_resize){.batch = from[0],
                     .channels = from[3],
                     .input_height = from[1],
                     .input_width = from[2],
                     .output_height = to[1],
                     .output_width = to[2],
                     .align_corners = k->attrs[ALIGN_CORNERS].i,
                     .half_pixel_centers = k->attrs[HALF_PIXEL_CENTERS].i};
}

// The height and width of `images`.
static df_value size_of(df_builder *b, df_value images) {
  return df_apply(b, "Slice", df_shape(b, images), df_int_vector(b, 1), df_int_vector(b, 2));
}

// Scratch memory for a bilinear kernel, behind a float32 copy of `images` if they need one.
static float *bilinear_scratch(const df_resize *r, const df_tensor *images, int32_t *copied) {
  *copied = images->spec.dtype == DF_FLOAT32 ? 0 : images->size;
  return df_alloc((uint64_t)*copied * sizeof(float) + df_resize_bilinear_scratch(r));
}

static df_status bilinear_kernel(df_kernel *k) {
  const df_tensor *images = k->in[0];
  if (images->size == 0) return DF_OK;
  df_resize r = resizing(k, images, k->out[0]);
  int32_t copied;
  float *copy = bilinear_scratch(&r, images, &copied);
  if (!copy) return df_error_code();
  for (int32_t i = 0; i < copied; i++) copy[i] = (float)df_tensor_number(images, i);
  df_resize_bilinear(&r, k->out[0]->data, copied ? copy : images->data, copy + copied);
  df_free(copy);
  return DF_OK;
}

static df_value bilinear_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_apply_like(b, "ResizeBilinearGrad", node, upstream, df_input(node, input));
}

static const df_arg resize_inputs[] = {
    DF_ARG("images", "T", DF_NUMBERS), DF_ARG_FIXED("size", DF_INT32), {0}};
static const df_attr_def attrs[] = {DF_ATTR("align_corners", DF_ATTR_BOOL, false),
                                    DF_ATTR("half_pixel_centers", DF_ATTR_BOOL, false),
                                    {0}};

const df_op df_op_resize_bilinear = {
    .name = "ResizeBilinear",
    .label = "resize",
    .kind = DF_OP_IMAGE,
    .inputs = resize_inputs,
    .outputs = DF_ARGS(DF_ARG_FIXED("resized_images", DF_FLOAT32)),
    .attrs = attrs,
    .infer = resize_infer,
    .kernel = bilinear_kernel,
    .grad = bilinear_grad,
};

static df_status bilinear_back_infer(df_infer *c) {
  df_spec grads, images;
  DF_TRY(read_images(c, 0, &grads));
  DF_TRY(read_images(c, 1, &images));
  grads.dims[0] = images.dims[0];
  grads.dims[3] = images.dims[3];
  DF_TRY(df_require_shape(c, 0, &grads));
  return df_out(c, &images);
}

static df_status bilinear_back_kernel(df_kernel *k) {
  df_tensor *result = k->out[0];
  if (result->size == 0) return DF_OK;
  df_resize r = resizing(k, result, k->in[0]);
  int32_t copied;
  float *copy = bilinear_scratch(&r, result, &copied);
  if (!copy) return df_error_code();
  float *sums = copied ? copy : result->data;
  memset(sums, 0, sizeof(float) * (size_t)result->size);
  df_resize_bilinear_grad(&r, sums, k->in[0]->data, copy + copied);
  for (int32_t i = 0; i < copied; i++) ((double *)result->data)[i] = sums[i];
  df_free(copy);
  return DF_OK;
}

static df_value bilinear_back_grad(df_builder *b, const df_node *node, df_value upstream,
                                   int input) {
  if (input != 0) return DF_NO_VALUE;
  return df_apply_like(b, "ResizeBilinear", node, upstream, size_of(b, df_input(node, 0)));
}

const df_op df_op_resize_bilinear_grad = {
    .name = "ResizeBilinearGrad",
    .kind = DF_OP_IMAGE,
    .inputs = DF_ARGS(DF_ARG_FIXED("grads", DF_FLOAT32), DF_ARG("original_image", "T", DF_FLOATS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_FLOATS)),
    .attrs = attrs,
    .infer = bilinear_back_infer,
    .kernel = bilinear_back_kernel,
    .grad = bilinear_back_grad,
};

static df_status nearest_kernel(df_kernel *k) {
  df_resize r = resizing(k, k->in[0], k->out[0]);
  if (k->out[0]->size == 0) return DF_OK;
  df_resize_nearest(&r, k->out[0]->data, k->in[0]->data, (int)df_dtype_size(k->in[0]->spec.dtype));
  return DF_OK;
}

static df_value nearest_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_apply_like(b, "ResizeNearestNeighborGrad", node, upstream,
                       size_of(b, df_input(node, input)));
}

const df_op df_op_resize_nearest = {
    .name = "ResizeNearestNeighbor",
    .label = "resize",
    .kind = DF_OP_IMAGE,
    .inputs = resize_inputs,
    .outputs = DF_ARGS(DF_ARG("resized_images", "T", DF_NUMBERS)),
    .attrs = attrs,
    .infer = resize_infer,
    .kernel = nearest_kernel,
    .grad = nearest_grad,
};

static df_status nearest_back_kernel(df_kernel *k) {
  df_tensor *result = k->out[0];
  if (result->size == 0) return DF_OK;
  df_resize r = resizing(k, result, k->in[0]);
  memset(result->data, 0, df_tensor_bytes(result));
  df_resize_nearest_grad(&r, df_sum_reducers[result->spec.dtype], result->data, k->in[0]->data);
  return DF_OK;
}

static df_value nearest_back_grad(df_builder *b, const df_node *node, df_value upstream,
                                  int input) {
  return df_apply_like(b, "ResizeNearestNeighbor", node, upstream,
                       size_of(b, df_input(node, input)));
}

enum { NOT_INT64 = DF_NUMBERS & ~DF_ONLY(DF_INT64) };

const df_op df_op_resize_nearest_grad = {
    .name = "ResizeNearestNeighborGrad",
    .kind = DF_OP_IMAGE,
    .inputs = DF_ARGS(DF_ARG("grads", "T", NOT_INT64), DF_ARG_FIXED("size", DF_INT32)),
    .outputs = DF_ARGS(DF_ARG("output", "T", NOT_INT64)),
    .attrs = attrs,
    .infer = resize_infer,
    .kernel = nearest_back_kernel,
    .grad = nearest_back_grad,
};
