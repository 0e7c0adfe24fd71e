#include "kernels/arg_extreme.h"

#include "kernels/loops.h"

// Finding the value first, and then where it is, takes fewer instructions than tracking both.
static int32_t search_row(const float *row, int length, i32x4 flip) {
  f32x4 top = df_row_extreme(row, length, flip);
  int i = 0;
  while (i + 4 < length && !i32x4_any(f32x4_load(row + i) == top)) i += 4;
  while (i < length && row[i] != top[0]) i++;
  return i < length ? i : 0;
}

// Searches `vectors` vectors of adjacent columns, or a part of one, `count` wide.
DF_INLINE void search_columns(int vectors, int count, int32_t *out, const float *in, df_axis axis,
                              i32x4 flip) {
  f32x4 tops[4];
  i32x4 positions[4] = {0};
  DF_EACH(v, vectors) tops[v] = f32x4_splat(-INFINITY);
  // Going backwards, an equal value takes over, so the first wins, even at -inf, and NaN never
  // does.
  DF_AS_WRITTEN
  for (int i = axis.length - 1; i >= 0; i--) {
    DF_EACH(v, vectors) {
      f32x4 x = df_flipped(df_load_some(in + i * axis.inner + 4 * v, count), flip);
      positions[v] = i32x4_select(x >= tops[v], i32x4_splat(i), positions[v]);
      tops[v] = f32x4_pmax(tops[v], x);
    }
  }
  DF_EACH(v, vectors) i32x4_store_partial(out + 4 * v, positions[v], (size_t)count);
}

void df_arg_extreme_f32(int32_t *out, const void *in, df_axis axis, bool smallest) {
  i32x4 flip = i32x4_splat(smallest ? INT32_MIN : 0);
  const float *x = in;
  for (int i = 0; i < axis.outer; i++, x += axis.length * axis.inner, out += axis.inner) {
    if (axis.inner == 1) {
      *out = search_row(x, axis.length, flip);
      continue;
    }
    int j = 0;
    for (; j + 16 <= axis.inner; j += 16) search_columns(4, 4, out + j, x + j, axis, flip);
    for (; j < axis.inner; j += 4) search_columns(1, axis.inner - j, out + j, x + j, axis, flip);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_ARG_EXTREME(name, T, lowest, highest)                        \
  void name(int32_t *out, const void *in, df_axis axis, bool smallest) {    \
    for (int i = 0; i < axis.outer; i++) {                                  \
      for (int j = 0; j < axis.inner; j++) {                                \
        const T *column = (const T *)in + i * axis.length * axis.inner + j; \
        T best = smallest ? (highest) : (lowest);                           \
        int32_t position = 0;                                               \
        DF_AS_WRITTEN                                                       \
        for (int p = axis.length - 1; p >= 0; p--) {                        \
          T x = column[p * axis.inner];                                     \
          if (smallest ? x <= best : x >= best) best = x, position = p;     \
        }                                                                   \
        *out++ = position;                                                  \
      }                                                                     \
    }                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_ARG_EXTREME(df_arg_extreme_f64, double, -INFINITY, INFINITY)
DEFINE_ARG_EXTREME(df_arg_extreme_i32, int32_t, INT32_MIN, INT32_MAX)
DEFINE_ARG_EXTREME(df_arg_extreme_i64, int64_t, INT64_MIN, INT64_MAX)
DEFINE_ARG_EXTREME(df_arg_extreme_u8, uint8_t, 0, UINT8_MAX)
