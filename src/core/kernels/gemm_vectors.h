// Products of a float32 matrix and a few vectors, which take about as long as reading the matrix.
// So it is read once, as it is stored, in four long streams that the processor can fetch ahead.
// Every pointer is borrowed.
#ifndef DF_KERNELS_GEMM_VECTORS_H
#define DF_KERNELS_GEMM_VECTORS_H

enum {
  DF_FEW = 8,
  // Sums run for this long before they are added to a total, which bounds their rounding error.
  DF_SUM_LENGTH = 4096,
};

typedef struct df_range {
  int start, end;
} df_range;

// Row i of `matrix`, for each in `share`, times row j of up to DF_FEW `vectors` goes to
// y[i * down + j * along]. All the rows have `length`.
void df_dot_rows(const float *matrix, df_range share, const float *vectors, int count, int length,
                 float *y, int down, int along);

// The columns in `share` of Y = X M, for X of one or two rows, and M of `depth` by `pitch`. The
// depth should not exceed DF_SUM_LENGTH.
void df_combine_rows(const float *matrix, const float *x, int count, float *y, int depth, int pitch,
                     df_range share);

#endif
