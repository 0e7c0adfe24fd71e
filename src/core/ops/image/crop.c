// Cropping boxes from images, each resized to one size. That is linear in the images, so it and its
// gradient op are each other's gradient.
#include "kernels/crop.h"

#include <math.h>
#include <string.h>

#include "graph/expr.h"
#include "graph/kernel.h"
#include "ops/nn/sliding.h"

enum { SOURCE, BOXES, BOX_INDICES, SIZE };
enum { METHOD, EXTRAPOLATION_VALUE, RESULT_DTYPE = 1 };
enum { BILINEAR, NEAREST };

extern const df_op df_op_crop_and_resize_grad_image;

static bool is_backward(const df_op *op) { return op == &df_op_crop_and_resize_grad_image; }

static df_status crop_infer(df_infer *c) {
  bool backward = is_backward(c->op);
  df_spec source, size, result = df_spec_of_rank(DF_FLOAT32, backward ? 4 : 2);
  DF_TRY(df_four_sizes(df_in(c, SOURCE), "the input", DF_IMAGE_LAYOUT, &source));
  df_spec boxes = {
      .dtype = DF_FLOAT32, .rank = 2, .dims = {backward ? source.dims[0] : DF_UNKNOWN, 4}};
  DF_TRY(df_require_shape(c, BOXES, &boxes));
  df_spec indices = df_spec_vector(DF_INT32, boxes.dims[0]);
  DF_TRY(df_require_shape(c, BOX_INDICES, &indices));
  DF_TRY(df_in_shape(c, SIZE, DF_FLOAT32, &size));
  if (backward) result.dims[3] = source.dims[3];
  if (!df_spec_refine(&result, &size)) {
    return df_invalid("the size must be %s", backward ? DF_IMAGE_LAYOUT : "[height, width]");
  }
  if (backward) {
    result.dtype = (df_dtype)c->attrs[RESULT_DTYPE].i;
  } else {
    result = (df_spec){.dtype = DF_FLOAT32,
                       .rank = 4,
                       .dims = {indices.dims[0], result.dims[0], result.dims[1], source.dims[3]}};
  }
  if (source.dims[1] && source.dims[2] && result.dims[1] && result.dims[2]) {
    return df_out(c, &result);
  }
  return df_invalid("an image must have at least one pixel, got %s",
                    df_spec_text(source.dims[1] && source.dims[2] ? &result : &source));
}

static df_status crop_kernel(df_kernel *k) {
  bool backward = is_backward(k->op);
  df_tensor *images = backward ? k->out[0] : k->in[SOURCE];
  df_tensor *crops = backward ? k->in[SOURCE] : k->out[0];
  const int32_t *from = images->spec.dims, *to = crops->spec.dims;
  df_crop crop = {.image = {from[1], from[2]},
                  .crop = {to[1], to[2]},
                  .channels = from[3],
                  .nearest = k->attrs[METHOD].i == NEAREST,
                  .outside = backward ? 0 : (float)k->attrs[EXTRAPOLATION_VALUE].f};
  if (backward) memset(images->data, 0, df_tensor_bytes(images));
  for (int i = 0; i < to[0]; i++) {
    const float *box = (const float *)k->in[BOXES]->data + 4 * i;
    int32_t image = ((const int32_t *)k->in[BOX_INDICES]->data)[i];
    if (image < 0 || image >= from[0]) {
      return df_fail(DF_OUT_OF_RANGE, "box %d is in image %d, but there are %d", i, image, from[0]);
    }
    for (int j = 0; j < 4; j++) {
      if (!isfinite(box[j])) return df_invalid("box %d is not finite", i);
    }
    if (crop.channels == 0) continue;
    df_crop_box(&crop, box, (float *)images->data + image * (images->size / from[0]),
                (float *)crops->data + i * (crops->size / to[0]), backward);
  }
  return DF_OK;
}

static df_value pick(df_builder *b, df_value x, int index, int axis) {
  return df_apply(b, "GatherV2", x, df_int(b, index), df_int(b, axis));
}

// Where the samples lie along one axis, as in the kernel. Each broadcasts to [boxes, height,
// width].
typedef struct samples {
  df_value last;       // the last pixel
  df_value share;      // how far each is from the first edge of its box to the second
  df_value inside;     // whether it is in the image
  df_value pixels[2];  // on each side of it
  df_value weight;     // of the second
} samples;

static samples locate(df_builder *b, df_value boxes, df_value length, df_value count, int axis) {
  df_value zero = df_scalar_like(b, boxes, 0), one = df_scalar_like(b, boxes, 1);
  df_value half = df_scalar_like(b, boxes, 0.5);
  df_value from = pick(b, boxes, axis, 3), to = pick(b, boxes, axis + 2, 3);
  samples s = {.last = df_sub(b, df_cast(b, length, DF_FLOAT32), one)};
  count = df_cast(b, count, DF_FLOAT32);
  df_value steps =
      df_apply(b, "ExpandDims", df_apply(b, "Range", zero, count, one), df_int(b, 1 - axis));
  df_value several = df_apply(b, "Greater", count, one);
  df_value gaps = df_where(b, several, df_sub(b, count, one), one);
  df_value step = df_div(b, df_mul(b, df_sub(b, to, from), s.last), gaps);
  df_value start = df_mul(b, df_cast(b, from, DF_FLOAT64), df_cast(b, s.last, DF_FLOAT64));
  df_value sum = df_add(b, start, df_cast(b, df_mul(b, steps, step), DF_FLOAT64));
  df_value at = df_where(b, several, df_cast(b, sum, DF_FLOAT32),
                         df_mul(b, df_mul(b, half, df_add(b, from, to)), s.last));
  df_value clipped = df_apply(b, "Minimum", df_apply(b, "Maximum", at, zero), s.last);
  s.share = df_where(b, several, df_div(b, steps, gaps), half);
  s.inside = df_apply(b, "Equal", at, clipped);
  s.weight = df_sub(b, at, df_apply(b, "Floor", at));
  for (int i = 0; i < 2; i++) {
    s.pixels[i] = df_cast(b, df_apply(b, i ? "Ceil" : "Floor", clipped), DF_INT32);
  }
  return s;
}

// The gradient for the boxes of the sum of `crops` times what is cropped from `images`. It is
// written out, since TensorFlow's op for it has no gradient of its own.
static df_value boxes_grad(df_builder *b, const df_node *node, df_value images, df_value crops) {
  df_value sizes[4], shape = df_shape(b, images);
  for (int i = 1; i < 4; i++) sizes[i] = pick(b, shape, i, 0);
  df_value boxes = df_apply(b, "Reshape", df_input(node, BOXES), df_int_vector(b, -1, 1, 1, 4));
  samples along[2];
  for (int i = 0; i < 2; i++) {
    along[i] = locate(b, boxes, sizes[1 + i], pick(b, df_shape(b, crops), 1 + i, 0), i);
  }
  df_value pixels = df_apply(b, "Reshape", images, df_apply(b, "Pack", df_int(b, -1), sizes[3]));
  df_value image = df_apply(b, "Reshape", df_input(node, BOX_INDICES), df_int_vector(b, -1, 1, 1));
  df_value inside = df_apply(b, "LogicalAnd", along[0].inside, along[1].inside);
  df_value corners[4], edges[4];
  for (int i = 0; i < 4; i++) {
    df_value row = df_add(b, df_mul(b, image, sizes[1]), along[0].pixels[i / 2]);
    df_value at = df_add(b, df_mul(b, row, sizes[2]), along[1].pixels[i % 2]);
    df_value products = df_mul(b, df_apply(b, "GatherV2", pixels, at, df_int(b, 0)), crops);
    corners[i] =
        df_where(b, inside, df_sum(b, products, df_int(b, 3), false), df_scalar_like(b, boxes, 0));
  }
  for (int i = 0; i < 2; i++) {
    df_value near = df_sub(b, corners[2 - i], corners[0]);
    df_value far = df_sub(b, corners[3], corners[1 + i]);
    df_value slope = df_add(b, near, df_mul(b, df_sub(b, far, near), along[1 - i].weight));
    slope = df_mul(b, slope, along[i].last);
    edges[i + 2] = df_sum(b, df_mul(b, slope, along[i].share), df_int_vector(b, 1, 2), false);
    edges[i] = df_sub(b, df_sum(b, slope, df_int_vector(b, 1, 2), false), edges[i + 2]);
  }
  return df_result(df_build(b, "Pack", NULL, DF_SET(DF_INT("axis", 1)), 4, edges), 0);
}

static df_value crop_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  bool backward = is_backward(node->op);
  df_value source = df_input(node, SOURCE);
  if (input == BOXES) {
    if (node->attrs[METHOD].i == NEAREST) return DF_NO_VALUE;
    return boxes_grad(b, node, backward ? upstream : source, backward ? source : upstream);
  }
  df_value size = df_shape(b, source);
  if (backward) size = df_apply(b, "Slice", size, df_int_vector(b, 1), df_int_vector(b, 2));
  return df_apply_like(b, backward ? "CropAndResize" : "CropAndResizeGradImage", node, upstream,
                       df_input(node, BOXES), df_input(node, BOX_INDICES), size);
}

#define METHODS DF_ATTR_ONE_OF("method", "bilinear|nearest")

const df_op df_op_crop_and_resize = {
    .name = "CropAndResize",
    .label = "image.cropAndResize",
    .inputs = DF_ARGS(DF_ARG("image", "T", DF_ONLY(DF_FLOAT32)), DF_ARG_FIXED("boxes", DF_FLOAT32),
                      DF_ARG_FIXED("box_ind", DF_INT32), DF_ARG_FIXED("crop_size", DF_INT32)),
    .outputs = DF_ARGS(DF_ARG_FIXED("crops", DF_FLOAT32)),
    .attrs = DF_ATTRS(METHODS, DF_ATTR("extrapolation_value", DF_ATTR_FLOAT, 0)),
    .infer = crop_infer,
    .kernel = crop_kernel,
    .grad = crop_grad,
};

const df_op df_op_crop_and_resize_grad_image = {
    .name = "CropAndResizeGradImage",
    .inputs = DF_ARGS(DF_ARG_FIXED("grads", DF_FLOAT32), DF_ARG_FIXED("boxes", DF_FLOAT32),
                      DF_ARG_FIXED("box_ind", DF_INT32), DF_ARG_FIXED("image_size", DF_INT32)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_ONLY(DF_FLOAT32))),
    .attrs = DF_ATTRS(METHODS, DF_ATTR("T", DF_ATTR_DTYPE, DF_FLOAT32)),
    .infer = crop_infer,
    .kernel = crop_kernel,
    .grad = crop_grad,
};
