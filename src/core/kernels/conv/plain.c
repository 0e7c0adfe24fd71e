// Convolution in float64 and int32, by plain loops.
#include "kernels/conv/method.h"
#include "kernels/loops.h"

// A tap function adds the terms of one tap at one pixel.
typedef void tap_function(const df_conv *conv, void *input, void *filter, void *output);

static void for_each_tap(const df_conv *conv, char *input, char *filter, char *output, int size,
                         tap_function *add_terms) {
  const df_sliding *w = &conv->window;
  int tap_size = w->channels / conv->groups * conv->output_channels;
  df_conv_clear(conv, input, filter, output, (size_t)size);
  for (int pixel = 0; pixel < df_output_pixels(w); pixel++) {
    df_patch p = df_patch_at(w, pixel, pixel + 1);
    for (int line = 0, y = 0; line < p.layers * p.rows; line++, y++) {
      if (y == p.rows) y = 0, df_patch_descend(&p, w);
      for (int x = 0; x < p.columns; x++) {
        add_terms(conv, input + (p.start + y * p.down + x * p.across) * size,
                  filter + (p.tap + y * w->x.taps + x) * tap_size * size,
                  output + pixel * conv->output_channels * size);
      }
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_PLAIN_CONV(suffix, T)                                                             \
  static void add_terms_##suffix(const df_conv *conv, void *input, void *filter, void *output) { \
    int inputs = conv->window.channels / conv->groups, outputs = df_group_outputs(conv);         \
    for (int c = 0; c < conv->window.channels; c++) {                                            \
      T *x = (T *)input + c, *y = (T *)output + c / inputs * outputs;                            \
      T *w = (T *)filter + c % inputs * conv->output_channels + c / inputs * outputs;            \
      DF_AS_WRITTEN                                                                              \
      for (int o = 0; o < outputs; o++) {                                                        \
        switch (conv->wanted) {                                                                  \
          case DF_CONV_INPUT: *x += w[o] * y[o]; break;                                          \
          case DF_CONV_FILTER: w[o] += *x * y[o]; break;                                         \
          default: y[o] += *x * w[o];                                                            \
        }                                                                                        \
      }                                                                                          \
    }                                                                                            \
  }                                                                                              \
  void df_conv_##suffix(const df_conv *conv, void *input, void *filter, void *output) {          \
    for_each_tap(conv, input, filter, output, sizeof(T), add_terms_##suffix);                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PLAIN_CONV(f64, double)
DEFINE_PLAIN_CONV(i32, uint32_t)
