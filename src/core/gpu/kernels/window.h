// What the shaders of ops on images share: the geometry of a sliding window, and of pixels.
#ifndef DF_GPU_KERNELS_WINDOW_H
#define DF_GPU_KERNELS_WINDOW_H

#include "gpu/wgsl/shader.h"
#include "kernels/sliding.h"

// The window of a convolution or pooling node whose shapes are known. For a gradient it is that of
// the forward op, so `input` and `channels` always describe the images that the window slides over.
df_sliding df_gpu_window_of(const df_node *node);

// The filter of a convolution, or of either of its gradients.
const df_spec *df_filter_of(const df_node *node);

// Whether any tap of any window falls on padding.
static inline bool df_axis_is_padded(const df_sliding_axis *a) {
  return a->before > 0 || (a->output - 1) * a->stride + (a->taps - 1) * a->dilation >= a->input;
}

// With a stride, the taps that fall on one pixel of the input are a multiple of this apart.
static inline int df_period_of(const df_sliding_axis *a) {
  return a->dilation == 1 ? a->stride : 1;
}

// Adds `image`, `y`, `x` and `channel`: where element `i` is in a tensor of `images`.
void df_wgsl_pixel(df_shader *s, const df_spec *images);
// Returns `channel` of `image` at the vec2f `at`, an x and a y within it, between four pixels.
void df_wgsl_interpolate(df_shader *s, df_value images, int width);

// Defines `name##_elements` for an op that gives images, from `name(s, node, width)`, which may
// take it that all of the elements are of one pixel.
#define DF_DEFINE_BY_PIXEL(name)                                          \
  static bool name##_elements(df_shader *s, df_value output, int width) { \
    bool suits = df_spec_of(output)->dims[3] % width == 0;                \
    if (suits) name(s, output.node, width);                               \
    return suits;                                                         \
  }

#endif
