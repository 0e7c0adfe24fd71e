// A window that slides over a batch of images, stored as [batch, height, width, channels]: the
// geometry that convolution and pooling share. For a convolution the images may be volumes, with a
// depth before the height. It holds no pointers.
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
  df_sliding_axis z, y, x;
} df_sliding;

// The `z` of images.
#define DF_ONE_LAYER ((df_sliding_axis){1, 1, 1, 1, 1, 0})

static inline int df_input_pixels(const df_sliding *w) {
  return w->batch * w->z.input * w->y.input * w->x.input;
}
static inline int df_output_pixels(const df_sliding *w) {
  return w->batch * w->z.output * w->y.output * w->x.output;
}
static inline int df_window_taps(const df_sliding *w) { return w->z.taps * w->y.taps * w->x.taps; }

// A run of adjacent output pixels whose windows are cut off alike by the edges of the image. Only
// the taps inside the image are counted, and there may be none. Distances are in elements.
typedef struct df_patch {
  int count;                  // of output pixels
  int layers, rows, columns;  // of taps
  int tap;                    // the first of them, counted row by row through the whole window
  int start;                  // where it is in the input, for the first pixel
  int deeper, down, across;   // from one tap to the next
  int next;                   // from one output pixel's window to the next
} df_patch;

// The longest run from output pixel `pixel` on that ends by `end`.
df_patch df_patch_at(const df_sliding *w, int pixel, int end);

// Moves a patch on to its next layer of taps.
static inline void df_patch_descend(df_patch *p, const df_sliding *w) {
  p->tap += w->y.taps * w->x.taps;
  p->start += p->deeper;
}

#endif
