// The ways to compute a float32 convolution, among which conv.c chooses, and what they share. Every
// pointer is borrowed.
#ifndef DF_KERNELS_CONV_METHOD_H
#define DF_KERNELS_CONV_METHOD_H

#include <stddef.h>

#include "kernels/conv/conv.h"
#include "kernels/tile.h"

// Sizes are in floats. A function is NULL if the method has no need of it.
typedef struct df_conv_method {
  uint64_t (*packed)(const df_conv_packing *packing);
  void (*pack)(const df_conv_packing *packing, const float *filter, float *packed);
  uint64_t (*scratch)(const df_conv *conv);
  // Runs on one thread, with the packed filter if there is one. False if the result is unfit to
  // use.
  bool (*run)(const df_conv *conv, float *input, float *filter, float *output, float *scratch);
  int rows;  // of the output that are computed together; 0 for whole images
} df_conv_method;

// For any convolution.
extern const df_conv_method df_by_patches, df_gradient_by_patches;
// For one input and one output channel in each group, and one layer of taps. Taps in the padding
// are left out, so for the output the filter must be finite.
extern const df_conv_method df_by_channels, df_gradient_by_channels;
// For what df_winograd_pays accepts. It fails where an element of the output is not finite.
extern const df_conv_method df_by_winograd;
bool df_winograd_pays(const df_conv *conv);

// Runs a method across the threads, with the epilogue. Clears `*is_fit` if the method fails.
df_status df_conv_split(const df_conv_method *method, const df_conv *conv, float *input,
                        float *filter, float *output, bool *is_fit);

// The numbers of rows and of columns of one group's filter, as a matrix.
static inline int df_patch_size(const df_conv *conv) {
  return df_window_taps(&conv->window) * (conv->window.channels / conv->groups);
}
static inline int df_group_outputs(const df_conv *conv) {
  return conv->output_channels / conv->groups;
}

static inline int df_filter_size(const df_conv *conv) {
  return df_patch_size(conv) * conv->output_channels;
}

static inline void df_conv_advance(const df_conv *conv, const float *end) {
  if (conv->epilogue) conv->epilogue->advance(conv->epilogue, end);
}

// Zeroes the array that is wanted, whose elements have `size` bytes.
void df_conv_clear(const df_conv *conv, void *input, void *filter, void *output, size_t size);
bool df_are_finite(const float *elements, int count);

// A packed matrix is blocks of its rows, each as panels.
uint64_t df_packed_floats(int depth, int columns);
void df_pack_filter(float *packed, const float *matrix, int pitch, int depth, int columns);
// The block that starts at row `first`.
df_panels df_filter_block(const float *packed, int depth, int columns, int first);

// A x B, for any number of rows of A. Unless they are DF_STRIP_PITCH apart, `strip` is room to copy
// them to; else it is NULL.
void df_multiply_rows(df_strip a, int rows, const df_panels *b, const df_target *c, float *strip);

#endif
