#include "kernels/linalg/rotations.h"

#include "kernels/loops.h"

// The queue is long enough that copying the strips costs little beside rotating them.
enum { STRIP_ROWS = 8, QUEUED_FOR_A_COLUMN = 48 };

typedef struct df_queued_rotation {
  df_givens by;
  double *x, *y;  // columns of the strip
} queued_rotation;

double df_find_givens(double x, double y, df_givens *rotation) {
  double unit = 1;
  if (fabs(x) + fabs(y) < 0x1p-480) {
    unit = 0x1p-600;
    x /= unit;
    y /= unit;
  }
  double length = sqrt(x * x + y * y);
  *rotation = length == 0 ? (df_givens){1, 0} : (df_givens){x / length, y / length};
  return length * unit;
}

df_rotations df_rotations_of(df_matrix target, df_workspace *w) {
  int capacity = QUEUED_FOR_A_COLUMN * target.columns;
  df_matrix strip = df_take(w, STRIP_ROWS, target.columns);
  void *queue = df_take(w, sizeof(queued_rotation) / sizeof(double), capacity).data;
  return (df_rotations){target, strip, queue, 0, capacity};
}

static DF_NO_INLINE void rotate_strip(const queued_rotation *next, const queued_rotation *end) {
  DF_AS_WRITTEN
  while (next != end) {
    f64x2 c = f64x2_splat(next->by.c), s = f64x2_splat(next->by.s);
    double *first = next->x, *second = next->y;
    DF_EACH(v, STRIP_ROWS / 2) {
      f64x2 x = f64x2_load(first + 2 * v), y = f64x2_load(second + 2 * v);
      f64x2_store(first + 2 * v, c * x + s * y);
      f64x2_store(second + 2 * v, c * y - s * x);
    }
    DF_ADVANCE(next, 1);
  }
}

DF_NO_INLINE void df_flush_rotations(df_rotations *r) {
  for (int i = 0; i < r->target.rows && r->count > 0; i += STRIP_ROWS) {
    int rows = df_least(STRIP_ROWS, r->target.rows - i);
    df_matrix part = df_block(r->target, i, 0, rows, r->target.columns);
    df_matrix strip = df_block(r->strip, 0, 0, rows, part.columns);
    df_matrix_copy(strip, part);
    rotate_strip(r->queue, r->queue + r->count);
    df_matrix_copy(part, strip);
  }
  r->count = 0;
}

void df_rotate(df_rotations *r, int x_column, int y_column, df_givens rotation) {
  if (r->target.rows == 0) return;
  r->queue[r->count++] =
      (queued_rotation){rotation, df_at(r->strip, 0, x_column), df_at(r->strip, 0, y_column)};
  if (r->count == r->capacity) df_flush_rotations(r);
}
