// Chooses the method for a float32 convolution, or turns it into one that has a better method.
#include "kernels/conv/conv.h"

#include "base/alloc.h"
#include "kernels/conv/method.h"
#include "kernels/copy.h"
#include "kernels/loops.h"
#include "kernels/reduce.h"

// Whether each channel of the output comes from one of the input, and has a lane to itself. A
// single channel fills lanes only with pixels that are adjacent.
static bool is_depthwise(const df_conv *conv) {
  const df_sliding *w = &conv->window;
  return conv->groups == w->channels && w->z.taps == 1 &&
         (conv->groups > 1 || (conv->output_channels < DF_TILE_COLUMNS && w->x.stride == 1));
}

// One output channel would fill an eighth of a tile. It is the sum of a depthwise convolution's.
static bool sums_channels(const df_conv *conv) {
  const df_sliding *w = &conv->window;
  return conv->wanted == DF_CONV_OUTPUT && conv->output_channels == 1 && w->z.taps == 1 &&
         w->channels >= (w->x.stride == 1 && df_window_taps(w) > 1 ? 2 : DF_TILE_COLUMNS);
}

static df_conv_packing packing_for(const df_conv *conv, const df_conv_method *method) {
  return (df_conv_packing){df_window_taps(&conv->window), conv->window.channels / conv->groups,
                           df_group_outputs(conv), conv->groups, method == &df_by_winograd};
}

static const df_conv_method *packing_method(bool is_for_winograd) {
  return is_for_winograd ? &df_by_winograd : &df_by_patches;
}

bool df_conv_packing_of(const df_conv *conv, df_conv_packing *packing) {
  *packing = packing_for(conv, packing_method(df_winograd_pays(conv)));
  return conv->wanted == DF_CONV_OUTPUT && !is_depthwise(conv) && !sums_channels(conv);
}

uint64_t df_conv_packed_bytes(const df_conv_packing *packing) {
  return sizeof(float) * packing_method(packing->is_for_winograd)->packed(packing);
}

void df_conv_pack(const df_conv_packing *packing, const float *filter, float *packed) {
  packing_method(packing->is_for_winograd)->pack(packing, filter, packed);
}

// Packs the filter if the method needs that and `packed` is NULL. If the method fails, patches
// take over.
static df_status run(const df_conv_method *method, const df_conv *conv, float *input, float *filter,
                     const float *packed, float *output) {
  float *own = NULL;
  if (method->pack && !packed) {
    df_conv_packing packing = packing_for(conv, method);
    packed = own = df_alloc(df_conv_packed_bytes(&packing));
    if (!own) return df_error_code();
    method->pack(&packing, filter, own);
  }
  bool is_fit = true;
  df_status status =
      df_conv_split(method, conv, input, packed ? (float *)packed : filter, output, &is_fit);
  df_free(own);
  return is_fit ? status : run(&df_by_patches, conv, input, filter, NULL, output);
}

// A depthwise convolution with a multiplier is one without, on an input whose channels repeat.
static df_status repeat_channels(const df_conv *conv, float *input, float *filter, float *output) {
  int size = df_input_pixels(&conv->window) * conv->window.channels, times = df_group_outputs(conv);
  float *repeated = df_alloc(sizeof(float) * (uint64_t)size * (uint64_t)times);
  if (!repeated) return df_error_code();
  df_conv wide = *conv;
  wide.groups = wide.window.channels = conv->output_channels;
  if (conv->wanted != DF_CONV_INPUT) {
    df_copy_plane((char *)repeated, (char *)input, (df_copy_loop){size, 4 * times, 4},
                  (df_copy_loop){times, 4, 0}, sizeof(float));
  }
  df_status status = df_conv_f32(&wide, repeated, filter, output);
  if (status == DF_OK && conv->wanted == DF_CONV_INPUT) {
    df_reduce_axis(&df_sum_f32, input, repeated, (df_axis){size, times, 1});
  }
  df_free(repeated);
  return status;
}

static df_status sum_channels(const df_conv *conv, float *input, float *filter, float *output) {
  int32_t dims[] = {df_output_pixels(&conv->window), conv->window.channels};
  float *terms = df_alloc(sizeof(float) * (uint64_t)dims[0] * (uint64_t)dims[1]);
  if (!terms) return df_error_code();
  df_conv each = {conv->window, dims[1], dims[1], DF_CONV_OUTPUT, NULL, NULL};
  df_status status = df_conv_f32(&each, input, filter, terms);
  if (status == DF_OK) status = df_reduce(&df_sum_f32, output, terms, dims, 2, 1 << 1);
  df_free(terms);
  return status;
}

// With no strides, the input's gradient is a convolution of the output's with the filter turned
// round. That gathers where it would scatter, and so is faster unless it leaves lanes empty.
static bool is_reversible(const df_conv *conv, const float *filter) {
  const df_sliding *w = &conv->window;
  bool fills_lanes =
      w->channels >= DF_TILE_COLUMNS || w->channels == 1 || conv->output_channels == 1;
  return w->z.stride == 1 && w->y.stride == 1 && w->x.stride == 1 &&
         (is_depthwise(conv) || (conv->groups == 1 && fills_lanes)) &&
         df_are_finite(filter, df_filter_size(conv));
}

static df_sliding_axis reversed(df_sliding_axis s) {
  return (df_sliding_axis){s.output, s.input,    s.taps,
                           1,        s.dilation, (s.taps - 1) * s.dilation - s.before};
}

static df_status run_reversed(const df_conv *conv, float *input, const float *filter,
                              float *output) {
  const df_sliding *w = &conv->window;
  int taps = df_window_taps(w), inputs = w->channels / conv->groups,
      outputs = conv->output_channels;
  float *turned = df_alloc(sizeof(float) * (uint64_t)(taps * inputs * outputs));
  if (!turned) return df_error_code();
  for (int t = 0; t < taps; t++) {
    df_copy_transposed((char *)(turned + t * inputs * outputs),
                       (const char *)(filter + (taps - 1 - t) * inputs * outputs),
                       (df_copy_loop){outputs, 4 * inputs, 4},
                       (df_copy_loop){inputs, 4, 4 * outputs}, sizeof(float));
  }
  df_conv back = {.window = {w->batch, outputs, reversed(w->z), reversed(w->y), reversed(w->x)},
                  .output_channels = w->channels,
                  .groups = conv->groups,
                  .wanted = DF_CONV_OUTPUT};
  df_status status = df_conv_f32(&back, output, turned, input);
  df_free(turned);
  return status;
}

df_status df_conv_f32(const df_conv *conv, float *input, float *filter, float *output) {
  if (df_output_pixels(&conv->window) == 0) {
    df_conv_clear(conv, input, filter, output, sizeof(float));
    return DF_OK;
  }
  if (sums_channels(conv)) return sum_channels(conv, input, filter, output);
  bool depthwise = is_depthwise(conv);
  if (depthwise && df_group_outputs(conv) > 1) return repeat_channels(conv, input, filter, output);
  if (conv->wanted == DF_CONV_INPUT && is_reversible(conv, filter)) {
    return run_reversed(conv, input, filter, output);
  }
  const df_conv_method *method = packing_method(df_winograd_pays(conv));
  if (conv->wanted != DF_CONV_OUTPUT) {
    method = depthwise && conv->groups > 1 ? &df_gradient_by_channels : &df_gradient_by_patches;
  } else if (depthwise && df_are_finite(filter, df_filter_size(conv))) {
    method = &df_by_channels;
  }
  return run(method, conv, input, filter, conv->packed, output);
}
