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

// Searches of 32-bit elements, a lane for each. Flipping the sign of a float, or every bit of an
// integer, makes the smallest the largest.
typedef struct search {
  bool integers;
  i32x4 flip;
  int length, step;  // how many elements each has, and how far apart they are
} search;

// Runs `vectors` vectors of searches, or a part of one, `count` wide. They start `gap` apart.
DF_INLINE void search_lanes(search s, int vectors, int count, int gap, int32_t *out,
                            const int32_t *in) {
  i32x4 tops[4], positions[4] = {0};
  DF_EACH(v, vectors) tops[v] = s.integers ? i32x4_splat(INT32_MIN) : (i32x4)f32x4_splat(-INFINITY);
  int second = count > 1 ? gap : 0, third = count > 2 ? 2 * gap : 0,
      fourth = count > 3 ? 3 * gap : 0;
  // Going backwards, an equal value takes over, so the first wins, even at -inf, and NaN never
  // does.
  DF_AS_WRITTEN
  for (int i = s.length - 1; i >= 0; i--) {
    const int32_t *p = in + i * s.step;
    DF_EACH(v, vectors) {
      i32x4 x = s.flip ^ (vectors > 1 ? i32x4_load(p + 4 * v)
                                      : (i32x4){p[0], p[second], p[third], p[fourth]});
      i32x4 wins = s.integers ? x >= tops[v] : (f32x4)x >= (f32x4)tops[v];
      positions[v] = i32x4_select(wins, i32x4_splat(i), positions[v]);
      tops[v] = s.integers ? i32x4_max(tops[v], x) : (i32x4)f32x4_pmax((f32x4)tops[v], (f32x4)x);
    }
  }
  DF_EACH(v, vectors) i32x4_store_partial(out + 4 * v, positions[v], (size_t)count);
}

DF_INLINE void search_axis(bool integers, i32x4 flip, int32_t *out, const int32_t *in,
                           df_axis axis) {
  search s = {integers, flip, axis.length, axis.inner};
  // The searches that are side by side: columns, or else whole rows.
  int width = axis.inner > 1 ? axis.inner : axis.outer, gap = axis.inner > 1 ? 1 : axis.length;
  for (int done = 0; done < axis.outer * axis.inner; done += width) {
    const int32_t *x = in + done * axis.length;
    int j = 0;
    for (; gap == 1 && j + 16 <= width; j += 16) search_lanes(s, 4, 4, 1, out + done + j, x + j);
    for (; j < width; j += 4) search_lanes(s, 1, width - j, gap, out + done + j, x + j * gap);
  }
}

void df_arg_extreme_f32(int32_t *out, const void *in, df_axis axis, bool smallest) {
  enum { LONG_ROW = 64 };
  i32x4 flip = i32x4_splat(smallest ? INT32_MIN : 0);
  if (axis.inner > 1 || axis.length < LONG_ROW) {
    search_axis(false, flip, out, in, axis);
    return;
  }
  for (int i = 0; i < axis.outer; i++) {
    out[i] = search_row((const float *)in + i * axis.length, axis.length, flip);
  }
}

void df_arg_extreme_i32(int32_t *out, const void *in, df_axis axis, bool smallest) {
  search_axis(true, i32x4_splat(-smallest), out, in, axis);
}

// Two searches at a time, in the same way. On scalars, engines would branch on each comparison.
void df_arg_extreme_f64(int32_t *out, const void *in, df_axis axis, bool smallest) {
  int width = axis.inner > 1 ? axis.inner : axis.outer, gap = axis.inner > 1 ? 1 : axis.length;
  i64x2 flip = i64x2_splat(smallest ? INT64_MIN : 0);
  for (int done = 0; done < axis.outer * axis.inner; done += width) {
    for (int j = 0; j < width; j += 2) {
      const double *first = (const double *)in + done * axis.length + j * gap;
      const double *second = j + 1 < width ? first + gap : first;
      f64x2 top = f64x2_splat(-INFINITY);
      i32x4 positions = {0};
      DF_AS_WRITTEN
      for (int i = axis.length - 1; i >= 0; i--) {
        f64x2 x = (f64x2)(flip ^ (i64x2)(f64x2){first[i * axis.inner], second[i * axis.inner]});
        positions = i32x4_select((i32x4)(x >= top), i32x4_splat(i), positions);
        top = f64x2_pmax(top, x);
      }
      out[done + j] = positions[0];
      if (j + 1 < width) out[done + j + 1] = positions[2];
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_ARG_EXTREME(name, T, lowest)                                 \
  void name(int32_t *out, const void *in, df_axis axis, bool smallest) {    \
    for (int i = 0; i < axis.outer; i++) {                                  \
      for (int j = 0; j < axis.inner; j++) {                                \
        const T *column = (const T *)in + i * axis.length * axis.inner + j; \
        T best = (lowest);                                                  \
        int32_t position = 0;                                               \
        DF_AS_WRITTEN                                                       \
        for (int p = axis.length - 1; p >= 0; p--) {                        \
          T x = column[p * axis.inner];                                     \
          x = (T)(x ^ -smallest);                                           \
          if (x >= best) best = x, position = p;                            \
        }                                                                   \
        *out++ = position;                                                  \
      }                                                                     \
    }                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_ARG_EXTREME(df_arg_extreme_i64, int64_t, INT64_MIN)
DEFINE_ARG_EXTREME(df_arg_extreme_u8, uint8_t, 0)
