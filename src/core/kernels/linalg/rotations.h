// Givens rotations of the columns of a matrix. The QR iteration makes about n² of them, and never
// looks at the matrix. So they wait in a queue, which is then applied to a few rows at a time,
// while those stay in the first-level cache. The memory is the workspace's.
#ifndef DF_KERNELS_LINALG_ROTATIONS_H
#define DF_KERNELS_LINALG_ROTATIONS_H

#include "kernels/linalg/workspace.h"

// Takes (x, y) to (c x + s y, c y - s x).
typedef struct df_givens {
  double c, s;
} df_givens;

// Finds the rotation that takes (x, y) to (length, 0), and gives that length. Their squares may
// underflow, and must not overflow.
double df_find_givens(double x, double y, df_givens *rotation);

typedef struct df_rotations {
  df_matrix target;  // if it has no rows, rotations are dropped
  df_matrix strip;
  struct df_queued_rotation *queue;
  int count, capacity;
} df_rotations;

df_rotations df_rotations_of(df_matrix target, df_workspace *w);
void df_rotate(df_rotations *r, int x_column, int y_column, df_givens rotation);
// Brings the target up to date.
void df_flush_rotations(df_rotations *r);

#endif
