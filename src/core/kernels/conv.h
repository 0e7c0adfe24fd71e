// Convolution over images or volumes, whose channels are last, and its two gradients.
//
// The sum of input * filter * output over all taps is linear in each of the three arrays, and its
// derivative by any one of them is made from the other two: by the output it is the convolution,
// and by the input or the filter their gradient. So one call serves for all three, with `wanted`
// saying which array to write. Every pointer is borrowed, and the arrays do not overlap.
#ifndef DF_KERNELS_CONV_H
#define DF_KERNELS_CONV_H

#include <stddef.h>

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
  df_epilogue *epilogue;  // for the output of df_conv_f32; may be NULL
} df_conv;

// The bytes of scratch memory that df_conv_f32 needs: under a megabyte for any sizes.
size_t df_conv_f32_scratch(const df_conv *conv);
void df_conv_f32(const df_conv *conv, float *input, float *filter, float *output, float *scratch);
// The same, across the threads if it is large. It allocates its scratch memory.
df_status df_conv_f32_split(const df_conv *conv, float *input, float *filter, float *output);

// Integers wrap.
void df_conv_f64(const df_conv *conv, void *input, void *filter, void *output);
void df_conv_i32(const df_conv *conv, void *input, void *filter, void *output);

// For df_conv_f32: the case of one input and one output channel in each group, and of one layer
// of taps. It adds to the input
// or the filter, if that is what is wanted.
void df_depthwise_f32(const df_conv *conv, float *input, float *filter, float *output);

#endif
