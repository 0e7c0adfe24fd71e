// The arithmetic of reductions: vectors in registers for float32, and for the other types plain
// loops, which the compiler vectorises.
#include <float.h>

#include "kernels/loops.h"
#include "kernels/reduce.h"

typedef f32x4 combiner(f32x4 total, f32x4 x);

DF_INLINE f32x4 add(f32x4 total, f32x4 x) { return total + x; }
DF_INLINE f32x4 multiply(f32x4 total, f32x4 x) { return total * x; }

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

// Folds `rows` rows of `vectors` vectors each.
DF_INLINE void fold_vectors(combiner *combine, float identity, int vectors, f32x4 *totals,
                            const float *in, int rows, int pitch) {
  DF_EACH(v, vectors) totals[v] = f32x4_splat(identity);
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i++) {
    DF_EACH(v, vectors) totals[v] = combine(totals[v], f32x4_load(in + i * pitch + 4 * v));
  }
}

DF_INLINE void fold_columns(combiner *combine, float identity, float *out, const float *in,
                            int rows, int width, int pitch, bool accumulate) {
  f32x4 totals[4];
  int j = 0;
  for (; j + 16 <= width; j += 16) {
    fold_vectors(combine, identity, 4, totals, in + j, rows, pitch);
    if (accumulate) DF_EACH(v, 4) totals[v] = combine(totals[v], f32x4_load(out + j + 4 * v));
    DF_EACH(v, 4) f32x4_store(out + j + 4 * v, totals[v]);
  }
  for (; j + 4 <= width; j += 4) {
    fold_vectors(combine, identity, 1, totals, in + j, rows, pitch);
    f32x4_store(out + j, accumulate ? combine(totals[0], f32x4_load(out + j)) : totals[0]);
  }
  for (; j < width; j++) {
    f32x4 total = f32x4_splat(identity);
    DF_AS_WRITTEN
    for (int i = 0; i < rows; i++) total = combine(total, f32x4_splat(in[i * pitch + j]));
    out[j] = (accumulate ? combine(total, f32x4_splat(out[j])) : total)[0];
  }
}

DF_INLINE void fold_rows(combiner *combine, float identity, float *out, const float *in, int rows,
                         int width) {
  for (int i = 0; i < rows; i++, in += width) {
    f32x4 totals[4];
    f32x4 total = f32x4_splat(identity);
    if (width >= 16) {
      fold_vectors(combine, identity, 4, totals, in, width / 16, 16);
      total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
    }
    int j = width & ~15;
    DF_AS_WRITTEN
    for (; j + 4 <= width; j += 4) total = combine(total, f32x4_load(in + j));
    total = combine(total, f32x4_load_partial(in + j, (size_t)(width - j), identity));
    total = combine(total, DF_SHUFFLE(total, total, 2, 3, 2, 3));
    out[i] = combine(total, DF_SHUFFLE(total, total, 1, 1, 1, 1))[0];
  }
}

#define DEFINE_F32_REDUCER(name, combine, identity)                                     \
  static void name##_columns(void *out, const void *in, int rows, int width, int pitch, \
                             bool accumulate) {                                         \
    fold_columns(combine, identity, out, in, rows, width, pitch, accumulate);           \
  }                                                                                     \
  static void name##_rows(void *out, const void *in, int rows, int width) {             \
    fold_rows(combine, identity, out, in, rows, width);                                 \
  }                                                                                     \
  const df_reducer df_##name = {sizeof(float), name##_columns, name##_rows};

DEFINE_F32_REDUCER(sum_f32, add, 0)
DEFINE_F32_REDUCER(prod_f32, multiply, 1)
DEFINE_F32_REDUCER(max_f32, larger, -INFINITY)
DEFINE_F32_REDUCER(min_f32, smaller, INFINITY)

DF_INLINE f32x4 larger_number(f32x4 total, f32x4 x) { return f32x4_pmax(total, x); }
static void max_number_f32_columns(void *out, const void *in, int rows, int width, int pitch,
                                   bool accumulate) {
  fold_columns(larger_number, -FLT_MAX, out, in, rows, width, pitch, accumulate);
}
const df_reducer df_max_number_f32 = {sizeof(float), max_number_f32_columns, NULL};

static void sum_c64_columns(void *out, const void *in, int rows, int width, int pitch,
                            bool accumulate) {
  df_sum_f32.fold_columns(out, in, rows, 2 * width, 2 * pitch, accumulate);
}
const df_reducer df_sum_c64 = {2 * sizeof(float), sum_c64_columns, NULL};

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
  const df_reducer df_##name = {sizeof(T), name##_columns, NULL};

// Sums and products are unsigned, so that they wrap.
#define DEFINE_INTEGER_REDUCERS(suffix, T, Unsigned, lowest, highest) \
  DEFINE_REDUCER(sum_##suffix, Unsigned, (total + x), 0)              \
  DEFINE_REDUCER(prod_##suffix, Unsigned, (total * x), 1)             \
  DEFINE_REDUCER(max_##suffix, T, x > total ? x : total, lowest)      \
  DEFINE_REDUCER(min_##suffix, T, x < total ? x : total, highest)
// NOLINTEND(bugprone-macro-parentheses)

typedef union f64_bits {
  double number;
  int64_t bits;
} f64_bits;

// As `smaller` and `larger`, with no branch, so that their loops are vectorised.
DF_INLINE double smaller_f64(double total, double x) {
  f64_bits one = {x < total ? x : total}, other = {total < x ? total : x};
  return (f64_bits){.bits = one.bits | other.bits}.number;
}
DF_INLINE double larger_f64(double total, double x) { return -smaller_f64(-total, -x); }

DEFINE_REDUCER(max_number_f64, double, x > total ? x : total, -DBL_MAX)
DEFINE_REDUCER(sum_f64, double, (total + x), 0)
DEFINE_REDUCER(prod_f64, double, (total * x), 1)
DEFINE_REDUCER(max_f64, double, larger_f64(total, x), -INFINITY)
DEFINE_REDUCER(min_f64, double, smaller_f64(total, x), INFINITY)
DEFINE_INTEGER_REDUCERS(i32, int32_t, uint32_t, INT32_MIN, INT32_MAX)
DEFINE_INTEGER_REDUCERS(i64, int64_t, uint64_t, INT64_MIN, INT64_MAX)
DEFINE_INTEGER_REDUCERS(u8, uint8_t, uint8_t, 0, UINT8_MAX)
DEFINE_REDUCER(all_bool, uint8_t, (total & x), 1)
