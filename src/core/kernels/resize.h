// Resizing of [batch, height, width, channels] images, none of whose sides is 0. Positions are
// worked out in float32, exactly as in TensorFlow. Every pointer is borrowed, and no two arrays
// overlap. A gradient is added to what `at_input` holds.
#ifndef DF_KERNELS_RESIZE_H
#define DF_KERNELS_RESIZE_H

#include <stddef.h>

#include "kernels/reduce.h"

typedef struct df_resize {
  int batch, channels;
  int input_height, input_width;
  int output_height, output_width;
  bool align_corners, half_pixel_centers;
} df_resize;

// The bytes of scratch memory that the bilinear functions need.
uint64_t df_resize_bilinear_scratch(const df_resize *r);
void df_resize_bilinear(const df_resize *r, float *output, const float *input, void *scratch);
void df_resize_bilinear_grad(const df_resize *r, float *at_input, const float *at_output,
                             void *scratch);

// For elements of `size` bytes.
void df_resize_nearest(const df_resize *r, void *output, const void *input, int size);
void df_resize_nearest_grad(const df_resize *r, const df_reducer *sum, void *at_input,
                            const void *at_output);

#endif
