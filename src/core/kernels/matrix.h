// Views of float64 matrices, and the loops over their vectors. A view owns nothing, and has a
// stride for each axis, so a block, a transpose or a reversal of it is another view. Any size may
// be 0. What a function writes overlaps nothing that it only reads.
#ifndef DF_KERNELS_MATRIX_H
#define DF_KERNELS_MATRIX_H

#include <stdbool.h>

typedef struct df_matrix {
  double *data;
  int rows, columns;
  int down, along;  // from one row to the next, and from one column to the next
} df_matrix;

static inline double *df_at(df_matrix a, int row, int column) {
  return a.data + (row * a.down + column * a.along);
}

static inline df_matrix df_block(df_matrix a, int row, int column, int rows, int columns) {
  return (df_matrix){df_at(a, row, column), rows, columns, a.down, a.along};
}

// All of `a` from this element on.
static inline df_matrix df_corner(df_matrix a, int row, int column) {
  return df_block(a, row, column, a.rows - row, a.columns - column);
}

static inline df_matrix df_transposed(df_matrix a) {
  return (df_matrix){a.data, a.columns, a.rows, a.along, a.down};
}

// A view of a dense row-major array.
static inline df_matrix df_row_major(const void *data, int rows, int columns) {
  return (df_matrix){(double *)data, rows, columns, columns, 1};
}

// On vectors of `count` elements, each a pointer and a stride. A stride of 1 is fastest.

double df_dot(int count, const double *x, int x_stride, const double *y, int y_stride);
// y += factor * x
void df_axpy(int count, double factor, const double *x, int x_stride, double *y, int y_stride);
void df_divide(int count, double *x, int stride, double divisor);

// On whole matrices.

void df_matrix_fill(df_matrix a, double value);
void df_matrix_copy(df_matrix to, df_matrix from);
// From and to a dense row-major array.
void df_matrix_from_floats(df_matrix to, const float *from);
void df_matrix_to_floats(float *to, df_matrix from);
void df_swap_rows(df_matrix a, int first, int second);
// Replaces what is above the diagonal by zeros, or in a square by its mirror image.
void df_clear_upper(df_matrix a);
void df_mirror_lower(df_matrix a);
// Writes ones on the diagonal.
void df_set_unit_diagonal(df_matrix a);
// The largest magnitude, or infinity if an element is not finite.
double df_matrix_largest(df_matrix a);

#endif
