#include "kernels/linalg/spectral.h"

#include <float.h>

#include "kernels/linalg/householder.h"
#include "kernels/linalg/rotations.h"
#include "kernels/loops.h"

// The band of a normalized matrix, on its way to a diagonal.
typedef struct iteration {
  df_band band;
  df_rotations u, v;
  double floor;  // what counts as zero beside any neighbours
} iteration;

// One step on the rows from `first` to `last`, between which nothing next to the diagonal is zero.
typedef void sweep(iteration *it, int first, int last);

static bool is_negligible(const iteration *it, double x, double neighbour, double other) {
  return fabs(x) <= DBL_EPSILON / 2 * (fabs(neighbour) + fabs(other)) + it->floor;
}

// Wilkinson's shift: the eigenvalue of [[p, b], [b, q]] that is nearer to q.
static DF_NO_INLINE double shift_for(double p, double b, double q) {
  double half = (p - q) / 2, length = df_find_givens(half, b, &(df_givens){0});
  return length == 0 ? q : q - b * (b / (half + copysign(length, half)));
}

static void sweep_tridiagonal(iteration *it, int first, int last) {
  double *d = it->band.diagonal, *e = it->band.next;
  double x = d[first] - shift_for(d[last - 1], e[last - 1], d[last]), bulge = e[first];
  for (int k = first; k < last; k++) {
    df_givens g;
    double length = df_find_givens(x, bulge, &g);
    if (k > first) e[k - 1] = length;
    double moved = g.s * (d[k + 1] - d[k]) + 2 * g.c * e[k];
    d[k] += g.s * moved;
    d[k + 1] -= g.s * moved;
    x = e[k] = g.c * moved - e[k];
    bulge = g.s * e[k + 1];
    e[k + 1] *= g.c;
    df_rotate(&it->v, k, k + 1, g);
  }
}

// Zeroes element k of the diagonal, and rotates the one beside it out of the band: along its row to
// `end`, or up its column if `end` is above. That splits the band.
static void split_at(iteration *it, int k, int end) {
  bool up = end < k;
  int step = up ? -1 : 1;
  double *d = it->band.diagonal, *e = it->band.next, bulge = e[k - up];
  d[k] = e[k - up] = 0;
  for (int j = k + step;; j += step) {
    df_givens g;
    d[j] = df_find_givens(d[j], bulge, &g);
    df_rotate(up ? &it->v : &it->u, j, k, g);
    if (j == end) return;
    bulge = -g.s * e[j - up];
    e[j - up] *= g.c;
  }
}

// Golub and Kahan's step: that of Bᵀ B, without forming it.
static void sweep_bidiagonal(iteration *it, int first, int last) {
  double *d = it->band.diagonal, *e = it->band.next;
  for (int k = last; k >= first; k--) {
    if (!is_negligible(it, d[k], e[k], k > first ? e[k - 1] : 0)) continue;
    split_at(it, k, k == last ? first : last);
    return;
  }
  double above = last - 1 > first ? e[last - 2] : 0, p = d[last - 1], b = e[last - 1];
  double shift = shift_for(p * p + above * above, p * b, d[last] * d[last] + b * b);
  double x = d[first] * d[first] - shift, bulge = d[first] * e[first];
  for (int k = first; k < last; k++) {
    df_givens g;
    double length = df_find_givens(x, bulge, &g);
    if (k > first) e[k - 1] = length;
    df_rotate(&it->v, k, k + 1, g);
    double beside = g.c * e[k] - g.s * d[k], below = g.c * d[k + 1];
    d[k] = df_find_givens(g.c * d[k] + g.s * e[k], g.s * d[k + 1], &g);
    df_rotate(&it->u, k, k + 1, g);
    x = e[k] = g.c * beside + g.s * below;
    d[k + 1] = g.c * below - g.s * beside;
    bulge = g.s * e[k + 1];
    e[k + 1] *= g.c;
  }
}

// Diagonalises a band, and leaves the rotations in the corners of `u` and `v`.
static DF_NO_INLINE bool iterate(df_band band, sweep *step, df_matrix u, df_matrix v,
                                 df_workspace *w) {
  // A value takes two or three sweeps. Small ones are at first sought to their own precision; if
  // that stalls, to the precision of the largest.
  enum { PATIENT_SWEEPS = 20, MOST_SWEEPS = 200 };
  int u_size = df_least(u.rows, band.size), v_size = df_least(v.rows, band.size);
  iteration it = {.band = band, .floor = 0x1p-400};
  it.u = df_rotations_of(df_block(u, 0, 0, u_size, u_size), w);
  it.v = df_rotations_of(df_block(v, 0, 0, v_size, v_size), w);
  if (w->failed) return false;
  df_set_unit_diagonal(u);
  df_set_unit_diagonal(v);
  double *d = band.diagonal, *e = band.next;
  for (int last = band.size - 1, sweeps = 0; last > 0;) {
    int first = last;
    while (first > 0 && !is_negligible(&it, e[first - 1], d[first - 1], d[first])) first--;
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      last--;
      sweeps = 0;
      continue;
    }
    if (++sweeps == PATIENT_SWEEPS) it.floor = DBL_EPSILON;
    if (sweeps == MOST_SWEEPS) return false;
    step(&it, first, last);
  }
  df_flush_rotations(&it.u);
  df_flush_rotations(&it.v);
  return true;
}

static DF_NO_INLINE void negate_column(df_matrix a, int j) {
  if (a.rows > 0) df_divide(a.rows, df_at(a, 0, j), 1, -1);
}

// Orders the values, times `scale`, so that those times `order` ascend, and fixes the vectors'
// signs.
static DF_NO_INLINE void arrange(df_band band, double scale, int order, df_matrix u, df_matrix v) {
  double *d = band.diagonal;
  for (int j = 0; j < band.size; j++) {
    int best = j;
    DF_AS_WRITTEN
    for (int i = j + 1; i < band.size; i++) {
      if (order * d[i] < order * d[best]) best = i;
    }
    df_swap_rows(df_row_major(d, band.size, 1), j, best);
    df_swap_rows(df_transposed(u), j, best);
    df_swap_rows(df_transposed(v), j, best);
    d[j] *= scale;

    // Of elements that are nearly tied, as in [1, -1], the first counts: rounding does not choose.
    double largest = 0;
    DF_AS_WRITTEN
    for (int i = 0; i < v.rows; i++) {
      if (fabs(*df_at(v, i, j)) > 1.001 * fabs(largest)) largest = *df_at(v, i, j);
    }
    if (largest >= 0) continue;
    negate_column(u, j);
    negate_column(v, j);
  }
}

bool df_eigh(df_matrix a, double *values, df_matrix v, df_workspace *w) {
  df_band band = {values, df_take(w, a.rows, 1).data, a.rows};
  if (w->failed || band.size == 0) return true;
  double scale = df_normalize(a);
  df_matrix q = df_tridiagonalize(a, band, w), none = df_block(v, 0, 0, 0, 0);
  if (!iterate(band, sweep_tridiagonal, none, v, w)) return false;
  if (v.rows > 0) df_apply_reflectors(q, df_corner(v, 1, 0), w);
  arrange(band, scale, 1, none, v);
  return true;
}

bool df_svd(df_matrix a, double *values, df_matrix u, df_matrix v, df_workspace *w) {
  bool wide = a.rows < a.columns;
  df_matrix left = wide ? v : u, right = wide ? u : v, q, p;
  if (wide) a = df_transposed(a);
  df_band band = {values, df_take(w, a.columns, 1).data, a.columns};
  df_set_unit_diagonal(left);
  if (w->failed || band.size == 0) return true;
  double scale = df_normalize(a);
  df_bidiagonalize(a, band, &q, &p, w);
  if (!iterate(band, sweep_bidiagonal, left, right, w)) return false;
  for (int j = 0; j < band.size; j++) {
    if (values[j] < 0) negate_column(left, j);
    values[j] = fabs(values[j]);
  }
  if (left.rows > 0) {
    df_apply_reflectors(q, left, w);
    df_apply_reflectors(p, df_corner(right, 1, 0), w);
  }
  arrange(band, scale, -1, u, v);
  return true;
}
