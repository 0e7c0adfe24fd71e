#include "kernels/linalg/householder.h"

#include "kernels/gemm.h"
#include "kernels/linalg/elimination.h"
#include "kernels/loops.h"

// Reflections are applied this many at a time, and inside such a panel in smaller groups.
enum { PANEL = 32, GROUP = 8 };

DF_NO_INLINE double df_normalize(df_matrix a) {
  if (a.down != 1) a = df_transposed(a);
  // Without its fraction, a number is the power of two below it. A subnormal one has none.
  double largest = df_matrix_largest(a), scale;
  uint64_t bits;
  memcpy(&bits, &largest, sizeof bits);
  bits = bits >> 52 ? bits >> 52 << 52 : (uint64_t)1 << 52;
  memcpy(&scale, &bits, sizeof scale);
  DF_AS_WRITTEN
  for (int j = 0; j < a.columns; j++) df_divide(a.rows, df_at(a, 0, j), a.down, scale);
  return scale;
}

// Replaces a dense column by the reflector that would zero all of it but the first element, and
// gives what that would become.
static DF_NO_INLINE double make_reflector(df_matrix column) {
  double *x = column.data, first = x[0], scale = df_normalize(column);
  double rest = df_dot(column.rows - 1, x + 1, 1, x + 1, 1);
  if (rest == 0) {
    df_matrix_fill(column, 0);
    return first;
  }
  // Reflecting away from the first element avoids cancellation.
  double length = (x[0] < 0 ? -1 : 1) * sqrt(x[0] * x[0] + rest);
  x[0] += length;
  df_divide(column.rows, x, 1, sqrt(length * x[0]));
  return -length * scale;
}

// Room to apply a panel of reflectors V to a matrix C.
typedef struct reflection {
  df_matrix gram;     // Vᵀ V
  df_matrix weights;  // Vᵀ C, by rows
  double *scratch;
} reflection;

static DF_NO_INLINE reflection take_reflection(df_workspace *w, int reflectors, int columns) {
  int width = df_least(PANEL, reflectors);
  df_matrix gram = df_take(w, width, width);
  return (reflection){gram, df_transposed(df_take(w, columns, width)), w->scratch};
}

static DF_NO_INLINE void set_product(df_matrix c, df_matrix a, df_matrix b, double *scratch) {
  df_matrix_fill(c, 0);
  df_add_product(c, 1, a, b, scratch);
}

// The product of the reflections is I - V T Vᵀ, where T is the inverse of the upper triangle of
// Vᵀ V with ones on its diagonal. So that `triangle` gives Q C, and the lower one gives Qᵀ C.
static DF_NO_INLINE void reflect(const reflection *r, df_matrix v, int triangle, df_matrix c) {
  if (c.columns == 0) return;
  df_matrix gram = df_block(r->gram, 0, 0, v.columns, v.columns);
  df_matrix weights = df_block(r->weights, 0, 0, v.columns, c.columns);
  set_product(weights, df_transposed(v), c, r->scratch);
  if (v.columns > 1) {
    set_product(gram, df_transposed(v), v, r->scratch);
    df_solve_triangular(gram, triangle | DF_UNIT_DIAGONAL, weights, r->scratch);
  }
  df_add_product(c, -1, v, weights, r->scratch);
}

// If C is the identity, a panel changes none of the columns before its own.
static DF_NO_INLINE void apply(df_matrix v, df_matrix c, bool is_identity, df_workspace *w) {
  reflection r = take_reflection(w, v.columns, c.columns);
  for (int end = v.columns; end > 0 && !w->failed;) {
    int j = (end - 1) / PANEL * PANEL;
    reflect(&r, df_block(v, j, j, v.rows - j, end - j), DF_UPPER,
            df_corner(c, j, is_identity ? j : 0));
    end = j;
  }
}

void df_apply_reflectors(df_matrix reflectors, df_matrix c, df_workspace *w) {
  apply(reflectors, c, false, w);
}

// Fills the columns of `v`, `width` at a time.
static DF_NO_INLINE void factor_qr(const reflection *r, df_matrix a, df_matrix v, int width) {
  for (int j = 0; j < v.columns; j += width) {
    int rows = a.rows - j, columns = df_least(width, v.columns - j);
    df_matrix panel = df_block(a, j, j, rows, columns), made = df_block(v, j, j, rows, columns);
    if (width > 1) {
      factor_qr(r, panel, made, width > GROUP ? GROUP : 1);
    } else {
      df_matrix_copy(made, panel);
      df_matrix_fill(panel, 0);
      *panel.data = make_reflector(made);
    }
    reflect(r, made, DF_LOWER, df_corner(a, j, j + columns));
  }
}

void df_qr(df_matrix a, df_matrix q, df_workspace *w) {
  df_matrix v = df_take(w, a.rows, df_least(a.rows, a.columns));
  reflection r = take_reflection(w, v.columns, a.columns);
  if (w->failed) return;
  factor_qr(&r, a, v, PANEL);
  df_set_unit_diagonal(q);
  apply(v, q, true, w);
}

// The matrix A - X Yᵀ. A reduction to a band reflects from both sides, so each reflector depends on
// all the updates before it. They wait in the `count` columns of X and Y, and reach A as one
// product.
typedef struct deferred {
  df_matrix a, x, y;
  df_matrix weights;
  int count;
  double *scratch;
} deferred;

static DF_NO_INLINE deferred defer(df_matrix a, df_workspace *w) {
  // Each step adds two updates. A panel no wider than A keeps its products within the scratch.
  int width = df_most(2, df_least(PANEL, a.columns / 2 * 2));
  df_matrix x = df_take(w, a.rows, width), y = df_take(w, a.columns, width);
  return (deferred){a, x, y, df_take(w, width, 1), 0, w->scratch};
}

// Subtracts the waiting updates from `to`, a block of A or its copy, that starts at this element.
static DF_NO_INLINE void update(const deferred *d, df_matrix to, int row, int column) {
  df_add_product(to, -1, df_block(d->x, row, 0, to.rows, d->count),
                 df_transposed(df_block(d->y, column, 0, to.columns, d->count)), d->scratch);
}

// Makes room for step j.
static void flush_if_full(deferred *d, int j) {
  if (d->count < d->x.columns) return;
  update(d, df_corner(d->a, j, j), j, j);
  d->count = 0;
}

// Zeroes a column below `row`, and gives what is left at `row`. The reflector v goes to that column
// of `reflectors`, and its effect on the later columns M is the next update: x = v, and y = Mᵀ v.
static DF_NO_INLINE double reduce_column(deferred *d, int row, int column, df_matrix reflectors) {
  int rows = d->a.rows - row, later = d->a.columns - column - 1;
  df_matrix v = df_block(reflectors, column, column, rows, 1);
  df_matrix_copy(v, df_block(d->a, row, column, rows, 1));
  update(d, v, row, column);
  double left = make_reflector(v);

  df_matrix y = df_block(d->y, column + 1, d->count, later, 1);
  df_matrix weights = df_block(d->weights, 0, 0, d->count, 1);
  set_product(y, df_transposed(df_corner(d->a, row, column + 1)), v, d->scratch);
  set_product(weights, df_transposed(df_block(d->x, row, 0, rows, d->count)), v, d->scratch);
  df_add_product(y, -1, df_block(d->y, column + 1, 0, later, d->count), weights, d->scratch);
  df_matrix_copy(df_block(d->x, row, d->count++, rows, 1), v);
  return left;
}

df_matrix df_tridiagonalize(df_matrix a, df_band t, df_workspace *w) {
  df_matrix reflectors = df_take(w, t.size - 1, t.size - 1);
  deferred d = defer(a, w);
  for (int j = 0; j < t.size && !w->failed; j++) {
    flush_if_full(&d, j);
    t.diagonal[j] = *df_at(a, j, j);
    update(&d, df_row_major(t.diagonal + j, 1, 1), j, j);
    int rest = t.size - j - 1;
    if (rest == 0) break;
    t.next[j] = reduce_column(&d, j + 1, j, reflectors);
    // Reflecting both sides subtracts v zᵀ + z vᵀ, where z = y - (vᵀ y / 2) v.
    df_matrix v = df_block(d.x, j + 1, d.count - 1, rest, 1);
    df_matrix z = df_block(d.y, j + 1, d.count - 1, rest, 1);
    df_axpy(rest, -df_dot(rest, v.data, 1, z.data, 1) / 2, v.data, 1, z.data, 1);
    df_matrix_copy(df_block(d.x, j + 1, d.count, rest, 1), z);
    df_matrix_copy(df_block(d.y, j + 1, d.count++, rest, 1), v);
  }
  return reflectors;
}

void df_bidiagonalize(df_matrix a, df_band b, df_matrix *q, df_matrix *p, df_workspace *w) {
  *q = df_take(w, a.rows, b.size);
  *p = df_take(w, b.size - 1, b.size - 1);
  deferred d = defer(a, w);
  for (int j = 0; j < b.size && !w->failed; j++) {
    flush_if_full(&d, j);
    b.diagonal[j] = reduce_column(&d, j, j, *q);
    if (j + 1 == b.size) break;
    deferred transposed = {df_transposed(a), d.y, d.x, d.weights, d.count++, d.scratch};
    b.next[j] = reduce_column(&transposed, j + 1, j, *p);
  }
}
