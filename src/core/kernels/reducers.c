// The arithmetic of reductions: vectors in registers for floats, and for integers plain loops,
// which the compiler vectorises.
#include <float.h>

#include "kernels/loops.h"
#include "kernels/reduce.h"

// The loops for floats serve both widths. They hold either kind of vector as an f32x4, and measure
// in floats, of which a float64 takes two.
typedef f32x4 combiner(f32x4 total, f32x4 x);

typedef struct folding {
  combiner *combine;
  double identity;
  int floats;  // in an element
} folding;

DF_INLINE f32x4 add(f32x4 total, f32x4 x) { return total + x; }
DF_INLINE f32x4 multiply(f32x4 total, f32x4 x) { return total * x; }
DF_INLINE f32x4 add_f64(f32x4 total, f32x4 x) { return (f32x4)((f64x2)total + (f64x2)x); }
DF_INLINE f32x4 multiply_f64(f32x4 total, f32x4 x) { return (f32x4)((f64x2)total * (f64x2)x); }

// A true max and min, which put -0 below 0, so that the order of the elements does not matter. On
// x86 these take half the instructions of WebAssembly's own. pmax keeps a NaN in `total`, and the
// mask of one in `x`, all ones, is itself a NaN. A max is negative only if `x` is.
// NOLINTBEGIN(misc-redundant-expression): x != x finds NaN
DF_INLINE f32x4 larger(f32x4 total, f32x4 x) {
  return (f32x4)(((i32x4)f32x4_pmax(total, x) | (x != x)) & ((i32x4)x | INT32_MAX));
}
// The two differ only for a NaN or for zeros, and then the union of their bits is the answer.
DF_INLINE f32x4 smaller(f32x4 total, f32x4 x) {
  return (f32x4)((i32x4)f32x4_pmin(total, x) | (i32x4)f32x4_pmin(x, total));
}
// NOLINTEND(misc-redundant-expression)

DF_INLINE f32x4 smaller_f64(f32x4 total, f32x4 x) {
  return (f32x4)((i32x4)f64x2_pmin((f64x2)total, (f64x2)x) |
                 (i32x4)f64x2_pmin((f64x2)x, (f64x2)total));
}
DF_INLINE f32x4 larger_f64(f32x4 total, f32x4 x) {
  return (f32x4) - (f64x2)smaller_f64((f32x4) - (f64x2)total, (f32x4) - (f64x2)x);
}

DF_INLINE f32x4 larger_number(f32x4 total, f32x4 x) { return f32x4_pmax(total, x); }
DF_INLINE f32x4 larger_number_f64(f32x4 total, f32x4 x) {
  return (f32x4)f64x2_pmax((f64x2)total, (f64x2)x);
}

DF_INLINE f32x4 identity_of(folding f) {
  return f.floats == 1 ? f32x4_splat((float)f.identity) : (f32x4)f64x2_splat(f.identity);
}

// A vector of the elements that lie these many floats after `p`. float64 takes the first two.
DF_INLINE f32x4 load_lanes(folding f, const float *p, int second, int third, int fourth) {
  if (f.floats == 1) return (f32x4){p[0], p[second], p[third], p[fourth]};
  return (f32x4)(f64x2){*(const double *)p, *(const double *)(p + second)};
}

DF_INLINE void store_first(folding f, float *p, f32x4 v) { memcpy(p, &v, sizeof *p * f.floats); }

// Folds `rows` rows of `vectors` vectors each.
DF_INLINE void fold_vectors(folding f, int vectors, f32x4 *totals, const float *in, int rows,
                            int pitch) {
  DF_EACH(v, vectors) totals[v] = identity_of(f);
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i++) {
    DF_EACH(v, vectors) totals[v] = f.combine(totals[v], f32x4_load(in + i * pitch + 4 * v));
  }
}

DF_INLINE void fold_columns(folding f, float *out, const float *in, int rows, int width, int pitch,
                            bool accumulate) {
  f32x4 totals[4];
  int j = 0;
  for (; j + 16 <= width; j += 16) {
    fold_vectors(f, 4, totals, in + j, rows, pitch);
    if (accumulate) DF_EACH(v, 4) totals[v] = f.combine(totals[v], f32x4_load(out + j + 4 * v));
    DF_EACH(v, 4) f32x4_store(out + j + 4 * v, totals[v]);
  }
  DF_AS_WRITTEN
  for (; j + 4 <= width; j += 4) {
    fold_vectors(f, 1, totals, in + j, rows, pitch);
    f32x4_store(out + j, accumulate ? f.combine(totals[0], f32x4_load(out + j)) : totals[0]);
  }
  DF_AS_WRITTEN
  for (; j < width; j += f.floats) {
    f32x4 total = identity_of(f);
    DF_AS_WRITTEN
    for (int i = 0; i < rows; i++)
      total = f.combine(total, load_lanes(f, in + i * pitch + j, 0, 0, 0));
    store_first(f, out + j, accumulate ? f.combine(total, load_lanes(f, out + j, 0, 0, 0)) : total);
  }
}

// Each lane takes a row, from its first element to its last. The last few rows go one at a time,
// in the same order.
DF_INLINE void fold_short_rows(folding f, float *out, const float *in, int rows, int width) {
  for (int taken; rows > 0; rows -= taken, in += taken * width, out += taken * f.floats) {
    taken = rows * f.floats >= 4 ? 4 / f.floats : 1;
    int gap = taken > 1 ? width : 0;
    f32x4 total = identity_of(f);
    DF_AS_WRITTEN
    for (int j = 0; j < width; j += f.floats)
      total = f.combine(total, load_lanes(f, in + j, gap, 2 * gap, 3 * gap));
    if (taken > 1) {
      f32x4_store(out, total);
    } else {
      store_first(f, out, total);
    }
  }
}

DF_INLINE void fold_rows(folding f, float *out, const float *in, int rows, int width) {
  if (width <= DF_SHORT_ROW * f.floats) {
    fold_short_rows(f, out, in, rows, width);
    return;
  }
  // The last vector of a row ends with it, and counts only where it does not overlap the others.
  i32x4 is_new = (i32x4){3, 2, 1, 0} < width % 4;
  for (int i = 0; i < rows; i++, in += width) {
    f32x4 totals[4];
    f32x4 total = f32x4_select(is_new, f32x4_load(in + width - 4), identity_of(f));
    fold_vectors(f, 4, totals, in, width / 16, 16);
    total = f.combine(total,
                      f.combine(f.combine(totals[0], totals[1]), f.combine(totals[2], totals[3])));
    DF_AS_WRITTEN
    for (int j = width & ~15; j + 4 <= width; j += 4) total = f.combine(total, f32x4_load(in + j));
    total = f.combine(total, DF_SHUFFLE(total, total, 2, 3, 2, 3));
    if (f.floats == 1) total = f.combine(total, DF_SHUFFLE(total, total, 1, 1, 1, 1));
    store_first(f, out + i * f.floats, total);
  }
}

#define DEFINE_FLOAT_COLUMNS(name, combine, identity, floats)                           \
  static void name##_columns(void *out, const void *in, int rows, int width, int pitch, \
                             bool accumulate) {                                         \
    fold_columns((folding){combine, identity, floats}, out, in, rows, (floats)*width,   \
                 (floats)*pitch, accumulate);                                           \
  }

#define DEFINE_FLOAT_REDUCER(name, combine, identity, floats)                          \
  DEFINE_FLOAT_COLUMNS(name, combine, identity, floats)                                \
  static void name##_rows(void *out, const void *in, int rows, int width) {            \
    fold_rows((folding){combine, identity, floats}, out, in, rows, (floats)*width);    \
  }                                                                                    \
  const df_reducer df_##name = {(floats) * sizeof(float), name##_columns, name##_rows, \
                                LONGEST_FLOAT_ROW};

// fold_rows keeps no tree, so the error of a longer sum would grow.
enum { LONGEST_FLOAT_ROW = 1024 };

DEFINE_FLOAT_REDUCER(sum_f32, add, 0, 1)
DEFINE_FLOAT_REDUCER(prod_f32, multiply, 1, 1)
DEFINE_FLOAT_REDUCER(max_f32, larger, -INFINITY, 1)
DEFINE_FLOAT_REDUCER(min_f32, smaller, INFINITY, 1)
DEFINE_FLOAT_REDUCER(sum_f64, add_f64, 0, 2)
DEFINE_FLOAT_REDUCER(prod_f64, multiply_f64, 1, 2)
DEFINE_FLOAT_REDUCER(max_f64, larger_f64, -INFINITY, 2)
DEFINE_FLOAT_REDUCER(min_f64, smaller_f64, INFINITY, 2)

DEFINE_FLOAT_COLUMNS(max_number_f32, larger_number, -FLT_MAX, 1)
DEFINE_FLOAT_COLUMNS(max_number_f64, larger_number_f64, -DBL_MAX, 2)
const df_reducer df_max_number_f32 = {.size = sizeof(float),
                                      .fold_columns = max_number_f32_columns};
const df_reducer df_max_number_f64 = {.size = sizeof(double),
                                      .fold_columns = max_number_f64_columns};

static void sum_c64_columns(void *out, const void *in, int rows, int width, int pitch,
                            bool accumulate) {
  df_sum_f32.fold_columns(out, in, rows, 2 * width, 2 * pitch, accumulate);
}
const df_reducer df_sum_c64 = {.size = 2 * sizeof(float), .fold_columns = sum_c64_columns};

// Integers are exact in any order.
enum { LONGEST_INTEGER_ROW = INT32_MAX };

// `combined` is a formula in `total` and `x`.
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_REDUCER(name, T, combined, identity)                                     \
  static void name##_columns(void *out, const void *in, int rows, int width, int pitch, \
                             bool accumulate) {                                         \
    T *totals = out;                                                                    \
    DF_AS_WRITTEN                                                                       \
    for (int j = 0; j < width && !accumulate; j++) totals[j] = (identity);              \
    for (int i = 0; i < rows; i++) {                                                    \
      const T *row = (const T *)in + i * pitch;                                         \
      DF_VECTORISED                                                                     \
      for (int j = 0; j < width; j++) {                                                 \
        T total = totals[j], x = row[j];                                                \
        totals[j] = (T)(combined);                                                      \
      }                                                                                 \
    }                                                                                   \
  }                                                                                     \
  static void name##_rows(void *out, const void *in, int rows, int width) {             \
    const T *row = in;                                                                  \
    for (int i = 0; i < rows; i++, row += width) {                                      \
      T total = (identity);                                                             \
      DF_VECTORISED                                                                     \
      for (int j = 0; j < width; j++) {                                                 \
        T x = row[j];                                                                   \
        total = (T)(combined);                                                          \
      }                                                                                 \
      ((T *)out)[i] = total;                                                            \
    }                                                                                   \
  }                                                                                     \
  const df_reducer df_##name = {sizeof(T), name##_columns, name##_rows, LONGEST_INTEGER_ROW};

// Sums and products are unsigned, so that they wrap.
#define DEFINE_INTEGER_REDUCERS(suffix, T, Unsigned, lowest, highest) \
  DEFINE_REDUCER(sum_##suffix, Unsigned, (total + x), 0)              \
  DEFINE_REDUCER(prod_##suffix, Unsigned, (total * x), 1)             \
  DEFINE_REDUCER(max_##suffix, T, x > total ? x : total, lowest)      \
  DEFINE_REDUCER(min_##suffix, T, x < total ? x : total, highest)
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_INTEGER_REDUCERS(i32, int32_t, uint32_t, INT32_MIN, INT32_MAX)
DEFINE_INTEGER_REDUCERS(i64, int64_t, uint64_t, INT64_MIN, INT64_MAX)
DEFINE_INTEGER_REDUCERS(u8, uint8_t, uint8_t, 0, UINT8_MAX)
DEFINE_REDUCER(all_bool, uint8_t, (total & x), 1)
