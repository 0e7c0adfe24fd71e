// Boxes: evenly spaced positions along each axis of a tensor. Slices take one out, and their
// gradients and pads put one in.
#ifndef DF_GPU_KERNELS_BOXES_H
#define DF_GPU_KERNELS_BOXES_H

#include "gpu/kernels/indexing.h"
#include "ops/array/slice.h"

typedef struct df_box {
  const df_node *node;
  const df_spec *whole;
  df_box_axis axes[DF_MAX_RANK];
  // For an axis that `is_indexed`: writes the statements that find and check its start, and gives
  // the name of that u32, which leaves room for the count.
  const char *(*start)(df_shader *s, const struct df_box *box, int axis);
} df_box;

bool df_box_keeps_rows(const df_box *box);

// These write the body of an element function, or give false if the width does not suit.

bool df_take_box(df_shader *s, const df_box *box, df_value whole, int width);
// Around the part is the scalar `padding`, or zero if that is DF_NO_VALUE.
bool df_put_box(df_shader *s, const df_box *box, df_value part, df_value padding, int width);

#endif
