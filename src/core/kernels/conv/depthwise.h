// The microkernels of depthwise convolution. Like df_strip_kernels, they can be replaced.
#ifndef DF_KERNELS_CONV_DEPTHWISE_H
#define DF_KERNELS_CONV_DEPTHWISE_H

typedef struct df_pixel_line df_pixel_line;
typedef struct df_tap_list df_tap_list;

typedef int df_depthwise_kernel(const df_pixel_line *in, const df_tap_list *taps,
                                const df_pixel_line *out);
extern df_depthwise_kernel *df_depthwise_kernels[2];

#endif
