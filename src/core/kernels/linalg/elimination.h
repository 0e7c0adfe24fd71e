// Gaussian elimination in its three forms: triangular solves, Cholesky and LU. They work in place,
// and do nearly all their arithmetic in df_add_product, whose `scratch` they take. The matrix to
// factor is square, and stored by columns.
//
// Rounding seldom leaves a singular matrix with a pivot of exactly zero. So a pivot also counts as
// zero if it is at most `tolerance` times the sum of the magnitudes that were subtracted from it.
// That test does not depend on the scale of any row or column.
#ifndef DF_KERNELS_LINALG_ELIMINATION_H
#define DF_KERNELS_LINALG_ELIMINATION_H

#include "kernels/matrix.h"

// Flags that say which part of a matrix to read, and whether its diagonal stands for ones.
enum { DF_LOWER = 0, DF_UPPER = 1, DF_UNIT_DIAGONAL = 2 };

// Replaces B by the X of A X = B.
void df_solve_triangular(df_matrix a, int form, df_matrix b, double *scratch);

// Replaces the lower triangle of A by the L of A = L Lᵀ, and the rest by zeros. False if A is not
// positive definite.
bool df_cholesky(df_matrix a, double tolerance, double *scratch);

// Replaces A by L and U, where P A = L U and L has a unit diagonal, and replaces B by P B. Gives
// the determinant of P, or 0 if A is singular.
int df_lu(df_matrix a, df_matrix b, double tolerance, double *scratch);

#endif
