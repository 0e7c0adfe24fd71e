// Convolution in float64 and int32, a tap at a time over each run of pixels.
#include "base/alloc.h"
#include "kernels/conv/method.h"
#include "kernels/gemm.h"
#include "kernels/loops.h"

// The pixels of a run, which stay in the cache from one tap to the next.
enum { LONGEST_RUN = 1024 };

// Where one tap of a run starts in each array.
typedef struct tap {
  void *input, *filter, *output;
  int count, next;  // as in df_patch
  double *scratch;
} tap;

// Adds the terms of a tap to the array that is wanted.
typedef void tap_function(const df_conv *conv, const tap *t);

static void for_each_tap(const df_conv *conv, tap first, int size, tap_function *add_terms) {
  const df_sliding *w = &conv->window;
  int tap_size = w->channels / conv->groups * conv->output_channels, pixels = df_output_pixels(w);
  df_conv_clear(conv, first.input, first.filter, first.output, (size_t)size);
  for (int pixel = 0; pixel < pixels;) {
    df_patch p = df_patch_at(w, pixel, pixel + df_least(LONGEST_RUN, pixels - pixel));
    for (int line = 0, y = 0; line < p.layers * p.rows; line++, y++) {
      if (y == p.rows) y = 0, df_patch_descend(&p, w);
      for (int x = 0; x < p.columns; x++) {
        tap t = {(char *)first.input + (p.start + y * p.down + x * p.across) * size,
                 (char *)first.filter + (p.tap + y * w->x.taps + x) * tap_size * size,
                 (char *)first.output + pixel * conv->output_channels * size,
                 p.count,
                 p.next,
                 first.scratch};
        add_terms(conv, &t);
      }
    }
    pixel += p.count;
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_PLAIN_TAP(name, T)                                                          \
  static void name(const df_conv *conv, const tap *t) {                                    \
    int inputs = conv->window.channels / conv->groups, outputs = df_group_outputs(conv);   \
    for (int n = 0; n < t->count; n++) {                                                   \
      for (int c = 0; c < conv->window.channels; c++) {                                    \
        T *x = (T *)t->input + n * t->next + c;                                            \
        T *y = (T *)t->output + n * conv->output_channels + c / inputs * outputs;          \
        T *w = (T *)t->filter + c % inputs * conv->output_channels + c / inputs * outputs; \
        DF_AS_WRITTEN                                                                      \
        for (int o = 0; o < outputs; o++) {                                                \
          switch (conv->wanted) {                                                          \
            case DF_CONV_INPUT: *x += w[o] * y[o]; break;                                  \
            case DF_CONV_FILTER: w[o] += *x * y[o]; break;                                 \
            default: y[o] += *x * w[o];                                                    \
          }                                                                                \
        }                                                                                  \
      }                                                                                    \
    }                                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PLAIN_TAP(add_terms_f64, double)
DEFINE_PLAIN_TAP(add_terms_i32, uint32_t)

// For each group, a tap is a product of matrices: Y = X W.
static void add_products(const df_conv *conv, const tap *t) {
  int inputs = conv->window.channels / conv->groups, outputs = df_group_outputs(conv);
  if ((int64_t)t->count * inputs * outputs < 8) {
    add_terms_f64(conv, t);
    return;
  }
  for (int group = 0; group < conv->groups; group++) {
    df_matrix x = {(double *)t->input + group * inputs, t->count, inputs, t->next, 1};
    df_matrix w = {(double *)t->filter + group * outputs, inputs, outputs, conv->output_channels,
                   1};
    df_matrix y = {(double *)t->output + group * outputs, t->count, outputs, w.down, 1};
    switch (conv->wanted) {
      case DF_CONV_INPUT: df_add_product(x, 1, y, df_transposed(w), t->scratch); break;
      case DF_CONV_FILTER: df_add_product(w, 1, df_transposed(x), y, t->scratch); break;
      default: df_add_product(y, 1, x, w, t->scratch);
    }
  }
}

df_status df_conv_f64(const df_conv *conv, void *input, void *filter, void *output) {
  int widest = df_most(conv->window.channels, conv->output_channels);
  double *scratch = df_alloc(df_add_product_scratch(df_most(conv->window.x.output, widest)));
  if (!scratch) return df_error_code();
  for_each_tap(conv, (tap){input, filter, output, .scratch = scratch}, sizeof(double),
               add_products);
  df_free(scratch);
  return DF_OK;
}

df_status df_conv_i32(const df_conv *conv, void *input, void *filter, void *output) {
  for_each_tap(conv, (tap){input, filter, output, .scratch = NULL}, sizeof(int32_t), add_terms_i32);
  return DF_OK;
}
