// Householder reflections, and the factorisations that are made of them. A reflection is I - v vᵀ,
// where the reflector v has the length √2, or is zero. A sequence of them is a matrix whose column
// j is a reflector that starts with j zeros, and stands for their product Q, from first to last.
//
// Results go to matrices of zeros from df_take. Temporaries come from the workspace, and are the
// workspace's. The input is finite, and is overwritten.
#ifndef DF_KERNELS_LINALG_HOUSEHOLDER_H
#define DF_KERNELS_LINALG_HOUSEHOLDER_H

#include "kernels/linalg/workspace.h"

// Divides `a` by a power of two, which it gives, so that its largest element is near 1. Sums of
// squares then neither overflow nor vanish.
double df_normalize(df_matrix a);

// Replaces C by Q C.
void df_apply_reflectors(df_matrix reflectors, df_matrix c, df_workspace *w);

// Replaces A by the R of A = Q R. `q` has at least the columns that meet a row of R.
void df_qr(df_matrix a, df_matrix q, df_workspace *w);

// A matrix that is zero but for its diagonal, and the one next to it, whose last element is unused.
typedef struct df_band {
  double *diagonal, *next;
  int size;
} df_band;

// Finds the tridiagonal T of a symmetric A = Q T Qᵀ. Q leaves the first row alone, and the result
// is its reflectors for the others.
df_matrix df_tridiagonalize(df_matrix a, df_band t, df_workspace *w);

// Finds the upper bidiagonal B of A = Q B Pᵀ, for an A that is not wide. P leaves the first row
// alone, and `p` gets its reflectors for the others.
void df_bidiagonalize(df_matrix a, df_band b, df_matrix *q, df_matrix *p, df_workspace *w);

#endif
