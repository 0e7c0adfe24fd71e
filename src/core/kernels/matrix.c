#include "kernels/matrix.h"

#include "kernels/loops.h"

DF_NO_INLINE double df_dot(int count, const double *x, int x_stride, const double *y,
                           int y_stride) {
  double total = 0;
  if (x_stride == 1 && y_stride == 1) {
    // Four sums hide the latency of an addition.
    f64x2 sums[4] = {0};
    DF_AS_WRITTEN
    for (; count >= 8; count -= 8) {
      DF_EACH(v, 4) sums[v] += f64x2_load(x + 2 * v) * f64x2_load(y + 2 * v);
      DF_ADVANCE(x, 8);
      DF_ADVANCE(y, 8);
    }
    f64x2 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    total = sum[0] + sum[1];
  }
  DF_AS_WRITTEN
  for (int i = 0; i < count; i++) total += x[i * x_stride] * y[i * y_stride];
  return total;
}

DF_NO_INLINE void df_axpy(int count, double factor, const double *x, int x_stride, double *y,
                          int y_stride) {
  if (x_stride == 1 && y_stride == 1) {
    DF_AS_WRITTEN
    for (; count >= 4; count -= 4) {
      DF_EACH(v, 2) f64x2_store(y + 2 * v, f64x2_load(y + 2 * v) + factor * f64x2_load(x + 2 * v));
      DF_ADVANCE(x, 4);
      DF_ADVANCE(y, 4);
    }
  }
  DF_AS_WRITTEN
  for (int i = 0; i < count; i++) y[i * y_stride] += factor * x[i * x_stride];
}

void df_divide(int count, double *x, int stride, double divisor) {
  int i = 0;
  DF_AS_WRITTEN
  for (; stride == 1 && i + 2 <= count; i += 2) f64x2_store(x + i, f64x2_load(x + i) / divisor);
  DF_AS_WRITTEN
  for (; i < count; i++) x[i * stride] /= divisor;
}

// Runs `statement` for each element (i, j), in bands of rows, so that both a row-major and a
// column-major matrix use the whole of each cache line.
#define FOR_EACH_ELEMENT(a, statement)                                          \
  for (int top = 0; top < (a).rows; top += 16) {                                \
    DF_AS_WRITTEN                                                               \
    for (int j = 0, end = df_least(top + 16, (a).rows); j < (a).columns; j++) { \
      DF_AS_WRITTEN                                                             \
      for (int i = top; i < end; i++) (statement);                              \
    }                                                                           \
  }

DF_NO_INLINE void df_matrix_copy(df_matrix to, df_matrix from) {
  if (to.down != 1 || from.down != 1 || to.rows < 2) {
    FOR_EACH_ELEMENT(to, *df_at(to, i, j) = *df_at(from, i, j))
    return;
  }
  for (int j = 0, last = to.rows - 2; j < to.columns; j++) {
    double *y = df_at(to, 0, j), *x = df_at(from, 0, j);
    DF_AS_WRITTEN
    for (int i = 0; i < last; i += 2) f64x2_store(y + i, f64x2_load(x + i));
    f64x2_store(y + last, f64x2_load(x + last));
  }
}

void df_matrix_from_floats(df_matrix to, const float *from) {
  FOR_EACH_ELEMENT(to, *df_at(to, i, j) = from[i * to.columns + j])
}

void df_matrix_to_floats(float *to, df_matrix from){
    FOR_EACH_ELEMENT(from, to[i * from.columns + j] = (float)*df_at(from, i, j))}

DF_NO_INLINE void df_matrix_fill(df_matrix a, double value) {
  df_matrix_copy(a, (df_matrix){&value, a.rows, a.columns, 0, 0});
}

void df_swap_rows(df_matrix a, int first, int second) {
  DF_AS_WRITTEN
  for (int j = 0; j < a.columns && first != second; j++) {
    double held = *df_at(a, first, j);
    *df_at(a, first, j) = *df_at(a, second, j);
    *df_at(a, second, j) = held;
  }
}

void df_clear_upper(df_matrix a) {
  for (int j = 1; j < a.columns; j++) df_matrix_fill(df_block(a, 0, j, df_least(j, a.rows), 1), 0);
}

void df_mirror_lower(df_matrix a) {
  for (int j = 1; j < a.columns; j++) {
    df_matrix_copy(df_block(a, 0, j, j, 1), df_block(df_transposed(a), 0, j, j, 1));
  }
}

void df_set_unit_diagonal(df_matrix a) {
  df_matrix_fill((df_matrix){a.data, df_least(a.rows, a.columns), 1, a.down + a.along, 0}, 1);
}

double df_matrix_largest(df_matrix a) {
  if (a.down != 1) a = df_transposed(a);
  double largest = 0;
  for (int j = 0; j < a.columns; j++) {
    DF_AS_WRITTEN
    for (int i = 0; i < a.rows; i++) {
      double size = fabs(*df_at(a, i, j));
      if (size <= largest) continue;
      if (isnan(size)) return INFINITY;
      largest = size;
    }
  }
  return largest;
}
