#include "kernels/scatter.h"

#include "kernels/loops.h"

// Rows are often short, so the commonest reduction does without a call for each.
static void scatter_add_f32(float *out, const float *in, df_scatter s) {
  for (int i = 0; i < s.count; i++) {
    int from = s.from ? s.from[i] : i;
    if (s.to[i] < 0 || from < 0) continue;
    float *row = out + (size_t)s.to[i] * s.width, scale = s.scales ? s.scales[i] : 1;
    const float *added = in + (size_t)from * s.width;
    int j = 0;
    DF_AS_WRITTEN
    for (; j <= s.width - 8; j += 8) {
      f32x4_store(row + j, f32x4_load(row + j) + scale * f32x4_load(added + j));
      f32x4_store(row + j + 4, f32x4_load(row + j + 4) + scale * f32x4_load(added + j + 4));
    }
    DF_AS_WRITTEN
    for (; j < s.width; j++) row[j] += scale * added[j];
  }
}

// So do the other sums of rows that would not fill two vectors.
enum { NARROW = 4 };

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_NARROW_SCATTER_ADD(name, T)                 \
  static void name(T *out, const T *in, df_scatter s) {    \
    for (int i = 0; i < s.count; i++, in += s.width) {     \
      if (s.to[i] < 0) continue;                           \
      T *row = out + (size_t)s.to[i] * s.width;            \
      DF_EACH(j, NARROW) if (j < s.width) row[j] += in[j]; \
    }                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_NARROW_SCATTER_ADD(scatter_add_f64, double)
DEFINE_NARROW_SCATTER_ADD(scatter_add_i32, uint32_t)

void df_scatter_fold(const df_reducer *reducer, void *out, const void *in, df_scatter s) {
  if (reducer == &df_sum_f32) {
    scatter_add_f32(out, in, s);
  } else if (reducer == &df_sum_f64 && s.width <= NARROW) {
    scatter_add_f64(out, in, s);
  } else if (reducer == &df_sum_i32 && s.width <= NARROW) {
    scatter_add_i32(out, in, s);
  } else {
    size_t bytes = (size_t)s.width * reducer->size;
    for (int i = 0; i < s.count; i++) {
      if (s.to[i] < 0) continue;
      reducer->fold_columns((char *)out + s.to[i] * bytes, (const char *)in + i * bytes, 1, s.width,
                            s.width, true);
    }
  }
}

void df_scatter_add_wide(double *out, const float *in, df_scatter s) {
  for (int i = 0; i < s.count; i++, in += s.width) {
    if (s.to[i] < 0) continue;
    double *row = out + (size_t)s.to[i] * s.width;
    DF_VECTORISED
    for (int j = 0; j < s.width; j++) row[j] += in[j];
  }
}

// Adds a run of entries of one row to `vectors` vectors of that row, which stay in registers.
DF_INLINE void multiply_strip(float *out, const float *values, const float *dense,
                              df_sparse_product run, int vectors) {
  f32x4 sums[8];
  DF_EACH(v, vectors) sums[v] = f32x4_load(out + 4 * v);
  DF_AS_WRITTEN
  for (int i = 0; i < run.count; i++) {
    const float *from = dense + (size_t)run.columns[i] * run.width;
    f32x4 value = f32x4_splat(values[i]);
    DF_EACH(v, vectors) sums[v] += value * f32x4_load(from + 4 * v);
  }
  DF_EACH(v, vectors) f32x4_store(out + 4 * v, sums[v]);
}

static void multiply_run(float *out, const float *values, const float *dense,
                         df_sparse_product run) {
  int j = 0;
  for (; j <= run.width - 32; j += 32) multiply_strip(out + j, values, dense + j, run, 8);
  for (; j <= run.width - 8; j += 8) multiply_strip(out + j, values, dense + j, run, 2);
  for (; j <= run.width - 4; j += 4) multiply_strip(out + j, values, dense + j, run, 1);
  for (; j < run.width; j++) {
    float sum = out[j];
    DF_AS_WRITTEN
    for (int i = 0; i < run.count; i++) sum += values[i] * dense[run.columns[i] * run.width + j];
    out[j] = sum;
  }
}

void df_sparse_multiply_f32(void *out, const void *values, const void *dense, df_sparse_product p) {
  for (int start = 0, end = 0; start < p.count; start = end) {
    while (end < p.count && p.rows[end] == p.rows[start]) end++;
    df_sparse_product run = {.columns = p.columns + start, .count = end - start, .width = p.width};
    multiply_run((float *)out + (size_t)p.rows[start] * p.width, (const float *)values + start,
                 dense, run);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_SPARSE_MULTIPLY(name, T)                                              \
  void name(void *out, const void *values, const void *dense, df_sparse_product p) { \
    for (int i = 0; i < p.count; i++) {                                              \
      T *restrict to = (T *)out + (size_t)p.rows[i] * p.width;                       \
      const T *from = (const T *)dense + (size_t)p.columns[i] * p.width;             \
      T value = ((const T *)values)[i];                                              \
      DF_VECTORISED                                                                  \
      for (int j = 0; j < p.width; j++) to[j] += value * from[j];                    \
    }                                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_SPARSE_MULTIPLY(df_sparse_multiply_f64, double)
DEFINE_SPARSE_MULTIPLY(df_sparse_multiply_i32, uint32_t)
DEFINE_SPARSE_MULTIPLY(df_sparse_multiply_i64, uint64_t)
