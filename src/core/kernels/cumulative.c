#include "kernels/cumulative.h"

#include "kernels/loops.h"

// Columns are taken this many at a time, which reads memory in long runs with no allocation.
enum { STRIP = 256 };

// `width` adjacent columns: `length` rows that start at element `first` and are `step` apart.
typedef struct strip {
  int first, step, length, width;
  bool product, exclusive;
} strip;

static DF_NO_INLINE void for_each_strip(void (*run)(void *, const void *, strip), void *out,
                                        const void *in, const df_accumulation *how) {
  df_axis axis = how->axis;
  strip s = {.step = how->reverse ? -axis.inner : axis.inner,
             .length = axis.length,
             .product = how->product,
             .exclusive = how->exclusive};
  for (int i = 0; i < axis.outer && axis.length > 0; i++) {
    for (int j = 0; j < axis.inner; j += s.width) {
      s.first = (i * axis.length + (how->reverse ? axis.length - 1 : 0)) * axis.inner + j;
      s.width = df_least(STRIP, axis.inner - j);
      run(out, in, s);
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T and Total are types
#define DEFINE_ACCUMULATE(name, T, Total, LOOP)                            \
  static void name##_strip(void *out, const void *in, strip s) {           \
    Total totals[STRIP];                                                   \
    DF_AS_WRITTEN                                                          \
    for (int j = 0; j < s.width; j++) totals[j] = s.product;               \
    for (int i = 0; i < s.length; i++) {                                   \
      T *restrict to = (T *)out + s.first + i * s.step;                    \
      const T *restrict from = (const T *)in + s.first + i * s.step;       \
      LOOP for (int j = 0; j < s.width; j++) {                             \
        Total before = totals[j];                                          \
        totals[j] = s.product ? before * from[j] : before + from[j];       \
        to[j] = (T)(s.exclusive ? before : totals[j]);                     \
      }                                                                    \
    }                                                                      \
  }                                                                        \
  /* Along the last axis there is one total, which stays in a register. */ \
  static void name##_rows(T *out, const T *in, df_accumulation how) {      \
    int length = how.axis.length, step = how.reverse ? -1 : 1;             \
    for (int i = 0; i < how.axis.outer; i++) {                             \
      Total total = how.product;                                           \
      int at = i * length + (how.reverse ? length - 1 : 0);                \
      DF_AS_WRITTEN                                                        \
      for (int end = at + step * length; at != end; at += step) {          \
        Total before = total;                                              \
        total = how.product ? before * in[at] : before + in[at];           \
        out[at] = (T)(how.exclusive ? before : total);                     \
      }                                                                    \
    }                                                                      \
  }                                                                        \
  void name(void *out, const void *in, const df_accumulation *how) {       \
    if (how->axis.inner == 1) {                                            \
      name##_rows(out, in, *how);                                          \
    } else {                                                               \
      for_each_strip(name##_strip, out, in, how);                          \
    }                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_ACCUMULATE(df_accumulate_f32, float, double, DF_VECTORISED)
DEFINE_ACCUMULATE(df_accumulate_f64, double, double, DF_AS_WRITTEN)
DEFINE_ACCUMULATE(df_accumulate_i32, uint32_t, uint32_t, DF_AS_WRITTEN)
DEFINE_ACCUMULATE(df_accumulate_i64, uint64_t, uint64_t, DF_AS_WRITTEN)
DEFINE_ACCUMULATE(df_accumulate_u8, uint8_t, uint8_t, DF_AS_WRITTEN)
