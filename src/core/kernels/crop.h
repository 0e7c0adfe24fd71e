// Sampling a grid of pixels from a box in an image. Positions are worked out in float32, exactly as
// in TensorFlow. Every pointer is borrowed, and no two arrays overlap.
#ifndef DF_KERNELS_CROP_H
#define DF_KERNELS_CROP_H

#include <stdbool.h>

typedef struct df_crop {
  int image[2], crop[2];  // the height and the width of each, which are not 0
  int channels;
  bool nearest;   // or else bilinear
  float outside;  // the value of a sample that lies outside the image
} df_crop;

// `box` is [y1, x1, y2, x2], where 0 is the centre of the first pixel and 1 that of the last. If
// `backward`, this is the transpose: it adds each pixel of `crop` to those that it was made from.
void df_crop_box(const df_crop *c, const float box[4], float *image, float *crop, bool backward);

#endif
