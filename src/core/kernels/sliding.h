// A window that slides over a batch of images, stored as [batch, height, width, channels]: the
// geometry that convolution and pooling share. It holds no pointers.
#ifndef DF_KERNELS_SLIDING_H
#define DF_KERNELS_SLIDING_H

#include <stdbool.h>

// Along one axis, tap t of output o reads input o * stride - before + t * dilation, which fits an
// int. What lies outside the input is padding.
typedef struct df_sliding_axis {
  int input, output;
  int taps, stride, dilation, before;
} df_sliding_axis;

typedef struct df_sliding {
  int batch, channels;
  df_sliding_axis y, x;
} df_sliding;

static inline int df_input_pixels(const df_sliding *w) {
  return w->batch * w->y.input * w->x.input;
}
static inline int df_output_pixels(const df_sliding *w) {
  return w->batch * w->y.output * w->x.output;
}

// A run of adjacent output pixels whose windows are cut off alike by the edges of the image. Only
// the taps inside the image are counted, and there may be none. Distances are in elements.
typedef struct df_patch {
  int count;          // of output pixels
  int rows, columns;  // of taps
  int tap;            // the first of them, counted row by row through the whole window
  int start;          // where it is in the input, for the first pixel
  int down, across;   // from one tap to the next
  int next;           // from one output pixel's window to the next
} df_patch;

// The longest run from output pixel `pixel` on that ends by `end`.
df_patch df_patch_at(const df_sliding *w, int pixel, int end);

#endif
