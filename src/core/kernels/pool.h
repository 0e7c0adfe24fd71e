// Pooling over [batch, height, width, channels] images. Windows are not dilated, and each has at
// least one tap inside the image. Every pointer is borrowed, and no two arrays overlap.
#ifndef DF_KERNELS_POOL_H
#define DF_KERNELS_POOL_H

#include "kernels/reduce.h"
#include "kernels/sliding.h"

// Reduces each window. `row` is scratch memory for two rows of the input.
void df_pool(const df_sliding *w, const df_reducer *reducer, void *output, const void *input,
             void *row);

// What only floats need. Arrays named for the input or the output have its shape.
typedef struct df_pool_floats {
  // Divides each pixel by the number of taps that it has inside the image.
  void (*average)(const df_sliding *w, void *output);
  // The gradient of an average: adds to each tap its share of the output's.
  void (*spread)(const df_sliding *w, void *at_input, const void *at_output);
  // Pairs each output with the first tap in its window that equals it, where NaN equals NaN. As in
  // TensorFlow, the first tap is also taken if it is NaN, or if the output is the lowest finite
  // number. `backward` adds `at_output` to those taps of `at_input`; otherwise `at_output` is set
  // from them.
  void (*route)(const df_sliding *w, const void *input, const void *output, void *at_input,
                void *at_output, bool backward);
} df_pool_floats;

extern const df_pool_floats df_pool_f32, df_pool_f64;

#endif
