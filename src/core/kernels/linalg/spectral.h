// The symmetric eigendecomposition and the SVD: a reduction to a band, and then the implicit QR
// iteration. The input is finite, and is overwritten. Results go to matrices of zeros from df_take;
// vectors that are not wanted are a matrix with no rows or columns.
//
// Each gives false if the iteration has not converged, which no known input makes it do. The sign
// of a vector of V is the one that makes its largest element positive.
#ifndef DF_KERNELS_LINALG_SPECTRAL_H
#define DF_KERNELS_LINALG_SPECTRAL_H

#include "kernels/linalg/workspace.h"

// A = V diag(values) Vᵀ, with the values ascending. Both triangles of A are read.
bool df_eigh(df_matrix a, double *values, df_matrix v, df_workspace *w);

// A = U diag(values) Vᵀ, with the values descending. U and V have at least a column for each.
bool df_svd(df_matrix a, double *values, df_matrix u, df_matrix v, df_workspace *w);

#endif
