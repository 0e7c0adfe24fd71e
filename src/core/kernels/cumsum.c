#include "kernels/cumsum.h"

#include "kernels/loops.h"

// Columns are summed this many at a time, which reads memory in long runs with no allocation.
enum { STRIP = 256 };

// NOLINTBEGIN(bugprone-macro-parentheses): T and Sum are types
#define DEFINE_CUMSUM(name, T, Sum)                                                              \
  static void name##_strip(T *restrict out, const T *restrict in, int at, int step, int length,  \
                           int width, bool exclusive) {                                          \
    if (width == 1) {                                                                            \
      Sum sum = 0;                                                                               \
      DF_AS_WRITTEN                                                                              \
      for (int i = 0; i < length; i++) {                                                         \
        Sum before = sum;                                                                        \
        sum += in[at + i * step];                                                                \
        out[at + i * step] = (T)(exclusive ? before : sum);                                      \
      }                                                                                          \
      return;                                                                                    \
    }                                                                                            \
    Sum sums[STRIP];                                                                             \
    memset(sums, 0, sizeof *sums *width);                                                        \
    for (int i = 0; i < length; i++) {                                                           \
      DF_VECTORISED                                                                              \
      for (int j = 0; j < width; j++) {                                                          \
        Sum before = sums[j];                                                                    \
        sums[j] += in[at + i * step + j];                                                        \
        out[at + i * step + j] = (T)(exclusive ? before : sums[j]);                              \
      }                                                                                          \
    }                                                                                            \
  }                                                                                              \
                                                                                                 \
  void name(void *out, const void *in, df_axis axis, bool exclusive, bool reverse) {             \
    for (int i = 0; i < axis.outer && axis.length > 0; i++) {                                    \
      int first = (i * axis.length + (reverse ? axis.length - 1 : 0)) * axis.inner;              \
      for (int j = 0, width; j < axis.inner; j += width) {                                       \
        width = df_least(STRIP, axis.inner - j);                                                 \
        name##_strip(out, in, first + j, reverse ? -axis.inner : axis.inner, axis.length, width, \
                     exclusive);                                                                 \
      }                                                                                          \
    }                                                                                            \
  }

#define DEFINE_CUMPROD(name, T)                                                         \
  void name(void *out, const void *in, df_axis axis, bool exclusive, bool reverse) {    \
    for (int column = 0; column < axis.outer * axis.inner; column++) {                  \
      int first = column / axis.inner * axis.length * axis.inner + column % axis.inner; \
      T product = 1;                                                                    \
      DF_AS_WRITTEN                                                                     \
      for (int i = 0; i < axis.length; i++) {                                           \
        int at = first + (reverse ? axis.length - 1 - i : i) * axis.inner;              \
        T before = product;                                                             \
        product *= ((const T *)in)[at];                                                 \
        ((T *)out)[at] = exclusive ? before : product;                                  \
      }                                                                                 \
    }                                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_CUMSUM(df_cumsum_f32, float, double)
DEFINE_CUMSUM(df_cumsum_f64, double, double)
DEFINE_CUMSUM(df_cumsum_i32, uint32_t, uint32_t)
DEFINE_CUMSUM(df_cumsum_i64, uint64_t, uint64_t)
DEFINE_CUMSUM(df_cumsum_u8, uint8_t, uint8_t)

DEFINE_CUMPROD(df_cumprod_f32, float)
DEFINE_CUMPROD(df_cumprod_f64, double)
DEFINE_CUMPROD(df_cumprod_i32, uint32_t)
DEFINE_CUMPROD(df_cumprod_i64, uint64_t)
DEFINE_CUMPROD(df_cumprod_u8, uint8_t)
