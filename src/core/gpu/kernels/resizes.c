// Resizing of images, bilinear and to the nearest pixel, and the gradients of both. Positions must
// be the CPU's to the bit. So the scale is divided out here, and a shader only multiplies a whole
// number by it, with no sum beside the product that a compiler could fuse with it.
#include "gpu/kernels/families.h"
#include "gpu/kernels/window.h"

enum { ALIGN_CORNERS, HALF_PIXEL_CENTERS };
enum { Y = 1, X = 2 };
// Beyond this, float32 no longer finds the outputs that read a pixel to within one.
enum { LONGEST_SIDE = 1 << 20 };

// How the outputs of the forward op map to its inputs along one axis.
typedef struct ruler {
  int32_t inputs, outputs;
  float scale;
  bool aligns, is_centred;
} ruler;

static ruler ruler_of(const df_node *node, int axis, bool is_gradient) {
  int32_t read = df_spec_of(df_input(node, 0))->dims[axis];
  int32_t made = node->outputs.items[0].spec.dims[axis];
  ruler r = {is_gradient ? made : read, is_gradient ? read : made,
             .aligns = node->attrs[ALIGN_CORNERS].i,
             .is_centred = node->attrs[HALF_PIXEL_CENTERS].i};
  int ends = r.aligns && r.outputs > 1;
  r.scale = (float)(r.inputs - ends) / (float)(r.outputs - ends);
  return r;
}

// (output + offset) * scale * factor, where the factor is a power of two.
static const char *scaled(df_shader *s, ruler r, const char *output, float factor) {
  return df_wgsl_format(s, "f32(2 * %s + %d) * %s", output, r.is_centred,
                        df_wgsl_float(s, r.scale / 2 * factor));
}

// The u32 pixel that is nearest to an output. Halves round up.
static const char *nearest_to(df_shader *s, ruler r, const char *output) {
  return df_wgsl_format(s, "min((u32(%s) + %d) / 2, %d)", scaled(s, r, output, 2), r.aligns,
                        r.inputs - 1);
}

// The f32 position of an output, within the image.
static const char *position_of(df_shader *s, ruler r, const char *output) {
  const char *offset = r.is_centred ? "0.5" : "0";
  return df_wgsl_format(s, "min(max(%s, %s) - %s, %d)", scaled(s, r, output, 1), offset, offset,
                        r.inputs - 1);
}

// Input 0 at `channel` of a pixel of `image`.
static const char *pixel_at(df_shader *s, const df_node *node, int width, const char *y,
                            const char *x) {
  const int32_t *dims = df_spec_of(df_input(node, 0))->dims;
  return df_wgsl_format(s, "%s(((image * %d + %s) * %d + %s) * %d + channel)",
                        df_wgsl_reader(s, df_input(node, 0), width), dims[Y], y, dims[X], x,
                        dims[3]);
}

static void nearest(df_shader *s, const df_node *node, int width) {
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  df_wgsl(s, "return %s;",
          pixel_at(s, node, width, nearest_to(s, ruler_of(node, Y, false), "y"),
                   nearest_to(s, ruler_of(node, X, false), "x")));
}

static void bilinear(df_shader *s, const df_node *node, int width) {
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  df_wgsl(s, "let at = vec2(%s, %s);", position_of(s, ruler_of(node, X, false), "x"),
          position_of(s, ruler_of(node, Y, false), "y"));
  df_wgsl_interpolate(s, df_input(node, 0), width);
}

static void lower_bilinear(df_builder *b, const df_node *node, df_values *outputs) {
  df_value images = df_input(node, 0);
  const int32_t *from = df_spec_of(images)->dims, *to = node->outputs.items[0].spec.dims;
  if (from[Y] == to[Y] && from[X] == to[X]) df_append(b, outputs, df_cast(b, images, DF_FLOAT32));
}

// Opens a loop over the outputs `o##at` whose positions are from `at - below` to `at + 1`, and
// perhaps one more at each end.
static void for_outputs_near(df_shader *s, ruler r, const char *at, float below) {
  float offset = r.is_centred ? 0.5F : 0;
  const char *inverse = df_wgsl_float(s, r.scale > 0 ? 1 / r.scale : (float)r.outputs);
  const char *first = df_wgsl_format(s, "u32(max((f32(%s) - %s) * %s - %s, 0))", at,
                                     df_wgsl_float(s, below), inverse, df_wgsl_float(s, offset));
  df_wgsl(s, "let last_%s = min(u32((f32(%s) + %s) * %s) + 1, %d);", at, at,
          df_wgsl_float(s, 1 + offset), inverse, r.outputs - 1);
  df_wgsl(s, "for (var o%s = %s; o%s <= last_%s; o%s++) {", at, first, at, at, at);
}

static void open_gradient(df_shader *s, const df_node *node, int width) {
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  df_wgsl(s, "var sum = %s();", df_type_of(df_result(node, 0), width));
}

static void nearest_gradient(df_shader *s, const df_node *node, int width) {
  open_gradient(s, node, width);
  for (int axis = Y; axis <= X; axis++) {
    ruler r = ruler_of(node, axis, true);
    const char *at = axis == Y ? "y" : "x";
    for_outputs_near(s, r, at, r.aligns ? 0.5F : 0);
    df_wgsl(s, "if (%s != %s) { continue; }", nearest_to(s, r, axis == Y ? "oy" : "ox"), at);
  }
  df_wgsl(s, "sum += %s;\n}\n}\nreturn sum;", pixel_at(s, node, width, "oy", "ox"));
}

static void bilinear_gradient(df_shader *s, const df_node *node, int width) {
  open_gradient(s, node, width);
  for (int axis = Y; axis <= X; axis++) {
    ruler r = ruler_of(node, axis, true);
    const char *at = axis == Y ? "y" : "x";
    for_outputs_near(s, r, at, r.is_centred ? 0.5F : 1);
    df_wgsl(s, "let weight_%s = 1 - abs(%s - f32(%s));\nif (weight_%s <= 0) { continue; }", at,
            position_of(s, r, axis == Y ? "oy" : "ox"), at, at);
  }
  df_wgsl(s, "sum += %s * (weight_y * weight_x);\n}\n}\nreturn sum;",
          pixel_at(s, node, width, "oy", "ox"));
}

DF_DEFINE_BY_PIXEL(nearest)
DF_DEFINE_BY_PIXEL(bilinear)
DF_DEFINE_BY_PIXEL(nearest_gradient)
DF_DEFINE_BY_PIXEL(bilinear_gradient)

static const char *resize_refusal(const df_node *node) {
  bool converts_int64 = df_spec_of(df_input(node, 0))->dtype == DF_INT64 &&
                        node->outputs.items[0].spec.dtype != DF_INT64;
  if (converts_int64) return DF_NOT_FOR_DTYPE;
  for (int axis = Y; axis <= X; axis++) {
    ruler r = ruler_of(node, axis, false);
    if (r.inputs > LONGEST_SIDE || r.outputs > LONGEST_SIDE) return "its images are too long";
  }
  return NULL;
}

static bool is_original_image(const df_node *node, int input) {
  (void)node;
  return input == 1;
}

#define RESIZE(name_, code) .name = (name_), .refusal = resize_refusal, .elements = code##_elements

const df_gpu_op df_gpu_resizes[] = {
    {RESIZE("ResizeNearestNeighbor", nearest), .settings = DF_INPUT(1), .is_cheap = true},
    {RESIZE("ResizeBilinear", bilinear), .settings = DF_INPUT(1), .lower = lower_bilinear,
     .rereads = true},
    {RESIZE("ResizeNearestNeighborGrad", nearest_gradient), .settings = DF_INPUT(1),
     .rereads = true},
    {RESIZE("ResizeBilinearGrad", bilinear_gradient), .ignores = is_original_image,
     .rereads = true},
    {0},
};
