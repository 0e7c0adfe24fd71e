// Convolution over images or volumes, whose channels are last, and its two gradients.
//
// The sum of input * filter * output over all taps is linear in each of the three arrays, and its
// derivative by any one of them is made from the other two: by the output it is the convolution,
// and by the input or the filter their gradient. So one call serves for all three, with `wanted`
// saying which array to write. Every pointer is borrowed, and the arrays do not overlap.
#ifndef DF_KERNELS_CONV_CONV_H
#define DF_KERNELS_CONV_CONV_H

#include <stdint.h>

#include "base/status.h"
#include "kernels/epilogue.h"
#include "kernels/sliding.h"

typedef enum df_conv_role { DF_CONV_INPUT, DF_CONV_FILTER, DF_CONV_OUTPUT } df_conv_role;

// The channels are split into groups that do not mix; a depthwise convolution has one for each
// input channel. The filter is [taps along each axis..., channels / groups, output_channels], and
// is not empty.
typedef struct df_conv {
  df_sliding window;
  int output_channels;
  int groups;
  df_conv_role wanted;
  // For the output of df_conv_f32. Either may be NULL.
  df_epilogue *epilogue;
  const float *packed;  // what df_conv_pack made of the filter
} df_conv;

// Across the threads, if it is large.
df_status df_conv_f32(const df_conv *conv, float *input, float *filter, float *output);

// How df_conv_f32 lays out a filter to find the output. If it is not given a pack, it makes its
// own.
typedef struct df_conv_packing {
  int taps, inputs, outputs;  // the channels are those of one group
  int groups;
  int is_for_winograd;
} df_conv_packing;

// False if the filter is read as it is.
bool df_conv_packing_of(const df_conv *conv, df_conv_packing *packing);
uint64_t df_conv_packed_bytes(const df_conv_packing *packing);
void df_conv_pack(const df_conv_packing *packing, const float *filter, float *packed);

// Integers wrap.
df_status df_conv_f64(const df_conv *conv, void *input, void *filter, void *output);
df_status df_conv_i32(const df_conv *conv, void *input, void *filter, void *output);

#endif
