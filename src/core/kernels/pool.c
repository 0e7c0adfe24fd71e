#include "kernels/pool.h"

#include <float.h>

#include "kernels/copy.h"
#include "kernels/loops.h"

// Where windows start no more than this many elements apart, it is quicker to combine one at each
// pixel, in long vectors, and then to pick.
enum { FEW = 16 };

// The rows of a window are combined first, across the whole image: that is in long vectors however
// few the channels are, and is shared by windows that overlap.
void df_pool(const df_sliding *w, const df_reducer *reducer, void *output, const void *input,
             void *row) {
  int channels = w->channels, width = w->x.input * channels, size = reducer->size;
  int pixels = df_output_pixels(w);
  for (int pixel = 0; pixel < pixels;) {
    df_patch p = df_patch_at(w, pixel, pixels);
    int column = p.start % width;
    if (pixel % w->x.output == 0) {
      reducer->fold_columns(row, (const char *)input + (p.start - column) * size, p.rows, width,
                            width, false);
    }
    char *to = (char *)output + pixel * channels * size, *from = (char *)row + column * size;
    int item = channels * size;
    pixel += p.count;
    if (p.count == 1 || p.next == channels) {
      reducer->fold_columns(to, from, p.columns, p.count * channels, channels, false);
    } else if (p.next <= FEW) {
      char *all = (char *)row + width * size;
      reducer->fold_columns(all, from, p.columns, (p.count - 1) * p.next + channels, channels,
                            false);
      df_copy_plane(to, all, (df_copy_loop){channels, size, size},
                    (df_copy_loop){p.count, item, p.next * size}, (size_t)size);
    } else {
      for (int n = 0; n < p.count; n++) {
        reducer->fold_columns(to + n * item, from + n * p.next * size, p.columns, channels,
                              channels, false);
      }
    }
  }
}

// One vector of channels of one output pixel: its first `count` lanes, if there are so few. `in`
// and `out` are where it is in the input, at the first tap, and in the output.
typedef struct offsets {
  int in, out, count;
} offsets;

typedef struct arrays {
  const void *input, *output;
  void *at_input, *at_output;
} arrays;

typedef void visitor(arrays a, df_patch p, offsets at);

DF_INLINE void for_each_vector(const df_sliding *w, int lanes, arrays a, visitor *visit) {
  int channels = w->channels, pixels = df_output_pixels(w);
  for (int pixel = 0; pixel < pixels;) {
    df_patch p = df_patch_at(w, pixel, pixels);
    for (int n = 0; n < p.count; n++, pixel++) {
      for (int c = 0; c < channels; c += lanes) {
        visit(a, p, (offsets){p.start + n * p.next + c, pixel * channels + c, channels - c});
      }
    }
  }
}

// V is a vector of T, Mask the type of its comparisons, and `load` and `store` take a count.
// NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression): x != x finds NaN
#define DEFINE_POOL_FLOATS(suffix, T, V, Mask, lowest, load, store)                                \
  DF_INLINE void average_vector_##suffix(arrays a, df_patch p, offsets at) {                       \
    T *sum = (T *)a.at_output + at.out;                                                            \
    store(sum, load(sum, at.count) / (T)(p.rows * p.columns), at.count);                           \
  }                                                                                                \
  DF_INLINE void spread_vector_##suffix(arrays a, df_patch p, offsets at) {                        \
    V share = load((const T *)a.output + at.out, at.count) / (T)(p.rows * p.columns);              \
    for (int y = 0; y < p.rows; y++) {                                                             \
      DF_AS_WRITTEN                                                                                \
      for (int x = 0; x < p.columns; x++) {                                                        \
        T *to = (T *)a.at_input + at.in + y * p.down + x * p.across;                               \
        store(to, load(to, at.count) + share, at.count);                                           \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  DF_INLINE void route_vector_##suffix(arrays a, df_patch p, offsets at, bool backward) {          \
    V top = load((const T *)a.output + at.out, at.count);                                          \
    Mask carried = backward ? (Mask)load((T *)a.at_output + at.out, at.count) : (Mask){0};         \
    Mask found = {0}, nan_wins = ~found, any_wins = (Mask)(top == (lowest));                       \
    for (int y = 0; y < p.rows; y++) {                                                             \
      DF_AS_WRITTEN                                                                                \
      for (int x = 0; x < p.columns; x++) {                                                        \
        int tap = at.in + y * p.down + x * p.across;                                               \
        T *routed = (T *)a.at_input + tap;                                                         \
        V value = load((const T *)a.input + tap, at.count), held = load(routed, at.count);         \
        Mask chosen =                                                                              \
            ((Mask)(value == top) | ((Mask)(value != value) & nan_wins) | any_wins) & ~found;      \
        nan_wins = (Mask)(top != top);                                                             \
        found |= chosen;                                                                           \
        if (backward) store(routed, held + (V)(carried & chosen), at.count);                       \
        if (!backward) carried |= (Mask)held & chosen;                                             \
      }                                                                                            \
    }                                                                                              \
    if (!backward) store((T *)a.at_output + at.out, (V)carried, at.count);                         \
  }                                                                                                \
  DF_INLINE void route_back_##suffix(arrays a, df_patch p, offsets at) {                           \
    route_vector_##suffix(a, p, at, true);                                                         \
  }                                                                                                \
  DF_INLINE void route_on_##suffix(arrays a, df_patch p, offsets at) {                             \
    route_vector_##suffix(a, p, at, false);                                                        \
  }                                                                                                \
  static void average_##suffix(const df_sliding *w, void *output) {                                \
    for_each_vector(w, sizeof(V) / sizeof(T), (arrays){.at_output = output},                       \
                    average_vector_##suffix);                                                      \
  }                                                                                                \
  static void spread_##suffix(const df_sliding *w, void *at_input, const void *at_output) {        \
    for_each_vector(w, sizeof(V) / sizeof(T), (arrays){.output = at_output, .at_input = at_input}, \
                    spread_vector_##suffix);                                                       \
  }                                                                                                \
  static void route_##suffix(const df_sliding *w, const void *input, const void *output,           \
                             void *at_input, void *at_output, bool backward) {                     \
    arrays a = {input, output, at_input, at_output};                                               \
    if (backward) for_each_vector(w, sizeof(V) / sizeof(T), a, route_back_##suffix);               \
    if (!backward) for_each_vector(w, sizeof(V) / sizeof(T), a, route_on_##suffix);                \
  }                                                                                                \
  const df_pool_floats df_pool_##suffix = {average_##suffix, spread_##suffix, route_##suffix};

DF_INLINE f64x2 load_doubles(const double *p, int count) {
  return f64x2_load_partial(p, (size_t)count, 0);
}
DF_INLINE void store_doubles(double *p, f64x2 v, int count) {
  f64x2_store_partial(p, v, (size_t)count);
}

DEFINE_POOL_FLOATS(f32, float, f32x4, i32x4, -FLT_MAX, df_load_some, df_store_some)
DEFINE_POOL_FLOATS(f64, double, f64x2, i64x2, -DBL_MAX, load_doubles, store_doubles)
// NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression)
