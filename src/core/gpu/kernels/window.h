// The geometry of convolution and pooling, for their shaders.
#ifndef DF_GPU_KERNELS_WINDOW_H
#define DF_GPU_KERNELS_WINDOW_H

#include "gpu/wgsl/shader.h"
#include "kernels/sliding.h"

// The window of a convolution or pooling node whose shapes are known. For a gradient it is that of
// the forward op, so `input` and `channels` always describe the images that the window slides over.
df_sliding df_window_of(const df_node *node);

// The filter of a convolution, or of either of its gradients.
const df_spec *df_filter_of(const df_node *node);

// Whether any tap of any window falls on padding.
static inline bool df_axis_is_padded(const df_sliding_axis *a) {
  return a->before > 0 || (a->output - 1) * a->stride + (a->taps - 1) * a->dilation >= a->input;
}

// Adds constants to the function that is being written. For the `name` "Y" they are INPUT_Y,
// OUTPUT_Y, TAPS_Y, STRIDE_Y, DILATION_Y and BEFORE_Y. In u32 arithmetic a position on the padding
// wraps round, so `o * STRIDE_Y + t * DILATION_Y - BEFORE_Y < INPUT_Y` tests both edges.
void df_wgsl_axis(df_shader *s, const char *name, const df_sliding_axis *axis);
// Adds BATCH, CHANNELS, and the axes Y and X.
void df_wgsl_window(df_shader *s, const df_sliding *window);

#endif
