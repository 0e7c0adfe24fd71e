#include "kernels/linalg/elimination.h"

#include "kernels/gemm.h"
#include "kernels/loops.h"

// Up to this many rows or columns are eliminated one by one.
enum { LEAF = 8 };

// About half of a size above LEAF, in whole leaves.
static int half_of(int size) { return (size + LEAF) / (2 * LEAF) * LEAF; }

static DF_NO_INLINE void solve_lower(df_matrix l, bool unit, df_matrix b, double *scratch) {
  if (l.rows > LEAF) {
    int half = half_of(l.rows);
    df_matrix top = df_block(b, 0, 0, half, b.columns), bottom = df_corner(b, half, 0);
    solve_lower(df_block(l, 0, 0, half, half), unit, top, scratch);
    df_add_product(bottom, -1, df_block(l, half, 0, bottom.rows, half), top, scratch);
    solve_lower(df_corner(l, half, half), unit, bottom, scratch);
    return;
  }
  DF_AS_WRITTEN
  for (int i = 0; i < l.rows; i++) {
    DF_AS_WRITTEN
    for (int p = 0; p < i; p++) {
      df_axpy(b.columns, -*df_at(l, i, p), df_at(b, p, 0), b.along, df_at(b, i, 0), b.along);
    }
    if (!unit) df_divide(b.columns, df_at(b, i, 0), b.along, *df_at(l, i, i));
  }
}

void df_solve_triangular(df_matrix a, int form, df_matrix b, double *scratch) {
  int last = a.rows - 1;
  if (form & DF_UPPER && last > 0) {
    // With the equations and the unknowns in reverse order, it is lower triangular.
    a = (df_matrix){df_at(a, last, last), a.rows, a.columns, -a.down, -a.along};
    b = (df_matrix){df_at(b, last, 0), b.rows, b.columns, -b.down, b.along};
  }
  solve_lower(a, form & DF_UNIT_DIAGONAL, b, scratch);
}

// Whether a pivot of the factors L and U counts as zero.
static DF_NO_INLINE bool has_lost_pivot(df_matrix l, bool unit, df_matrix u, double tolerance) {
  for (int i = 0; i < l.rows; i++) {
    double noise = 0;
    DF_AS_WRITTEN
    for (int p = 0; p < i; p++) noise += fabs(tolerance * *df_at(l, i, p) * *df_at(u, p, i));
    if (fabs((unit ? 1 : *df_at(l, i, i)) * *df_at(u, i, i)) <= noise) return true;
  }
  return false;
}

// Factors the columns of a tall panel, `width` at a time. Each group is first brought up to date
// with those to its left, so that little above the diagonal is computed.
static DF_NO_INLINE bool factor_cholesky(df_matrix a, int width, double *scratch) {
  for (int j = 0; j < a.columns; j += width) {
    df_matrix panel = df_block(a, j, j, a.rows - j, df_least(width, a.columns - j));
    df_add_product(panel, -1, df_block(a, j, 0, panel.rows, j),
                   df_transposed(df_block(a, j, 0, panel.columns, j)), scratch);
    if (width > 1) {
      if (!factor_cholesky(panel, width / LEAF, scratch)) return false;
    } else {
      if (!(*panel.data > 0)) return false;
      *panel.data = sqrt(*panel.data);
      df_divide(panel.rows - 1, panel.data + 1, 1, *panel.data);
    }
  }
  return true;
}

bool df_cholesky(df_matrix a, double tolerance, double *scratch) {
  if (!factor_cholesky(a, LEAF * LEAF, scratch)) return false;
  df_clear_upper(a);
  return !has_lost_pivot(a, false, df_transposed(a), tolerance);
}

typedef struct lu {
  df_matrix a, b;
  int sign;
  double *scratch;
} lu;

// Brings the largest element of column j to the diagonal, and divides the rest by it.
static void pivot(lu *f, int j) {
  double *column = df_at(f->a, 0, j);
  int best = j;
  DF_AS_WRITTEN
  for (int i = j + 1; i < f->a.rows; i++) {
    if (fabs(column[i]) > fabs(column[best])) best = i;
  }
  if (best != j) f->sign = -f->sign;
  df_swap_rows(f->a, j, best);
  df_swap_rows(f->b, j, best);
  if (column[j] != 0) df_divide(f->a.rows - j - 1, column + j + 1, 1, column[j]);
}

// Factors `count` columns from `first` on, which are up to date with all to their left.
static DF_NO_INLINE void factor_lu(lu *f, int first, int count) {
  while (count > 0) {
    int left = count > LEAF ? half_of(count) : 1;
    if (left > 1) {
      factor_lu(f, first, left);
    } else {
      pivot(f, first);
    }
    df_matrix a = df_block(f->a, first, first, f->a.rows - first, count);
    df_matrix u = df_block(a, 0, left, left, count - left), rest = df_corner(a, left, left);
    solve_lower(df_block(a, 0, 0, left, left), true, u, f->scratch);
    df_add_product(rest, -1, df_block(a, left, 0, rest.rows, left), u, f->scratch);
    first += left;
    count -= left;
  }
}

int df_lu(df_matrix a, df_matrix b, double tolerance, double *scratch) {
  lu f = {a, b, 1, scratch};
  factor_lu(&f, 0, a.columns);
  return has_lost_pivot(a, true, a, tolerance) ? 0 : f.sign;
}
