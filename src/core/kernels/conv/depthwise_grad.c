// The gradients of a depthwise convolution. Channels do not mix, so each lane of a vector takes
// one.
#include "kernels/conv/method.h"
#include "kernels/loops.h"

// Some channels of a run of pixels.
typedef struct slice {
  float *input, *filter, *output;  // at the first tap and the first pixel
  int channels;                    // in all
  int filter_down;
} slice;

// Each function handles `vectors` vectors of channels, or the first `count` lanes of one.

DF_INLINE void add_to_input(float *input, const float *filter, slice s, df_patch p, int vectors,
                            int count) {
  f32x4 weights[4];
  DF_EACH(v, vectors) weights[v] = df_load_some(filter + 4 * v, count);
  DF_AS_WRITTEN
  for (int n = 0; n < p.count; n++) {
    float *to = input + n * p.next;
    const float *from = s.output + n * s.channels;
    DF_EACH(v, vectors) {
      f32x4 term = weights[v] * df_load_some(from + 4 * v, count);
      df_store_some(to + 4 * v, df_load_some(to + 4 * v, count) + term, count);
    }
  }
}

DF_INLINE void add_to_filter(const float *input, float *filter, slice s, df_patch p, int vectors,
                             int count) {
  f32x4 sums[4] = {0};
  DF_AS_WRITTEN
  for (int n = 0; n < p.count; n++) {
    const float *from = input + n * p.next, *output = s.output + n * s.channels;
    DF_EACH(v, vectors)
    sums[v] += df_load_some(from + 4 * v, count) * df_load_some(output + 4 * v, count);
  }
  DF_EACH(v, vectors)
  df_store_some(filter + 4 * v, df_load_some(filter + 4 * v, count) + sums[v], count);
}

DF_INLINE void convolve(df_conv_role wanted, slice s, df_patch p, int vectors, int count) {
  for (int y = 0; y < p.rows; y++) {
    for (int x = 0; x < p.columns; x++) {
      float *input = s.input + y * p.down + x * p.across;
      float *filter = s.filter + y * s.filter_down + x * s.channels;
      if (wanted == DF_CONV_INPUT) {
        add_to_input(input, filter, s, p, vectors, count);
      } else {
        add_to_filter(input, filter, s, p, vectors, count);
      }
    }
  }
}

static bool find_gradient(const df_conv *conv, float *input, float *filter, float *output,
                          float *scratch) {
  (void)scratch;
  df_conv_clear(conv, input, filter, output, sizeof(float));
  const df_sliding *w = &conv->window;
  int channels = w->channels, pixels = df_output_pixels(w);
  for (int pixel = 0; pixel < pixels;) {
    df_patch p = df_patch_at(w, pixel, pixels);
    for (int c = 0; c < channels;) {
      slice s = {input + p.start + c, filter + p.tap * channels + c, output + pixel * channels + c,
                 channels, w->x.taps * channels};
      if (channels - c >= 16) {
        convolve(conv->wanted, s, p, 4, 4);
        c += 16;
      } else {
        convolve(conv->wanted, s, p, 1, channels - c);
        c += 4;
      }
    }
    pixel += p.count;
  }
  return true;
}

const df_conv_method df_gradient_by_channels = {.run = find_gradient};
