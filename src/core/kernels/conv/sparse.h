// Products that skip the zeros of A. After a rectifier, half or more of a network's activations are
// zero. The terms that remain are added in the order of tile.h's, so if B is finite the sums are
// the same. Every pointer is borrowed.
#ifndef DF_KERNELS_CONV_SPARSE_H
#define DF_KERNELS_CONV_SPARSE_H

#include <stdint.h>

#include "kernels/tile.h"

// The most of A at once. At this depth, three panels of B stay in the first-level cache.
enum { DF_SPARSE_ROWS = 64, DF_SPARSE_DEPTH = 256 };

// Where the elements of A are that are not zero, row after row.
typedef struct df_sparse {
  df_strip a;
  int rows;
  int32_t ends[DF_SPARSE_ROWS];
  uint16_t offsets[DF_SPARSE_ROWS * DF_SPARSE_DEPTH + 4];  // in bytes, from the start of their row
} df_sparse;

// For two and for three panels. Like df_strip_kernels, they can be replaced.
typedef int df_sparse_kernel(const df_sparse *a, const df_panels *b, const df_target *c);
extern df_sparse_kernel *df_sparse_kernels[2];

// Whether a product of these sizes can be worth the search for zeros.
static inline bool df_sparse_may_pay(int depth, int columns) {
  return depth >= 32 && columns >= 2 * DF_TILE_COLUMNS;
}

// A x B, for packed panels of such sizes; or false, if A has too few zeros.
bool df_multiply_if_sparse(df_strip a, int rows, const df_panels *b, const df_target *c,
                           df_sparse *scratch);

#endif
