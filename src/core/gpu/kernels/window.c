#include "gpu/kernels/window.h"

#include "gpu/kernels/indexing.h"
#include "ops/nn/sliding.h"

// A gradient takes a shape in the place of the array that it makes.
static const df_spec *array_at(const df_node *node, int input) {
  const df_spec *given = df_spec_of(df_input(node, input));
  return given->rank == 1 ? &node->outputs.items[0].spec : given;
}

const df_spec *df_filter_of(const df_node *node) { return array_at(node, 1); }

// The op's rule has accepted the node, so nothing here fails.
df_sliding df_gpu_window_of(const df_node *node) {
  const df_infer rule = {.op = node->op, .attrs = node->attrs};
  int ksize[2];
  (void)df_sliding_pair(&rule, "ksize", ksize);
  const int *taps = node->op->kind == DF_OP_CONVOLUTION ? df_filter_of(node)->dims : ksize;
  df_sliding window;
  df_spec output;
  (void)df_sliding_geometry(&rule, array_at(node, 0), taps, &window, &output);
  return window;
}

void df_wgsl_pixel(df_shader *s, const df_spec *images) {
  static const char *const names[] = {"image", "y", "x", "channel"};
  for (int axis = 0; axis < images->rank; axis++) {
    df_wgsl(s, "let %s = %s;", names[axis],
            df_wgsl_coordinate(s, "i", df_stride_of(images, axis), images->dims[axis],
                               df_stride_of(images, -1)));
  }
}

void df_wgsl_interpolate(df_shader *s, df_value images, int width) {
  const int32_t *dims = df_spec_of(images)->dims;
  df_wgsl(s,
          "let columns = vec2u(vec2(floor(at.x), ceil(at.x)));\n"
          "let rows = image * %d + vec2u(vec2(floor(at.y), ceil(at.y)));\n"
          "let corners = (rows.xxyy * %d + columns.xyxy) * %d + channel;",
          dims[1], dims[2], dims[3]);
  for (int i = 0; i < 4; i++) {
    df_wgsl(s, "let corner%d = %s(%s(corners[%d]));", i, df_wgsl_type(DF_FLOAT32, width),
            df_wgsl_reader(s, images, width), i);
  }
  df_wgsl(s,
          "let weight = at - floor(at);\n"
          "let top = corner0 + (corner1 - corner0) * weight.x;\n"
          "let bottom = corner2 + (corner3 - corner2) * weight.x;\n"
          "return top + (bottom - top) * weight.y;");
}
