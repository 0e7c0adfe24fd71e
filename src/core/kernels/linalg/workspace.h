// The memory for the work on one matrix of a batch. The same steps on the next matrix get the same
// blocks again, so a batch allocates no more often than its first matrix does.
//
// A workspace owns its blocks. Once an allocation has failed, `failed` stays set: a function that
// takes blocks checks it before using them, and returns with its results unfinished.
#ifndef DF_KERNELS_LINALG_WORKSPACE_H
#define DF_KERNELS_LINALG_WORKSPACE_H

#include "base/vec.h"
#include "kernels/matrix.h"

typedef struct df_workspace_block {
  double *data;
  uint64_t bytes;
} df_workspace_block;

typedef struct df_workspace {
  double *scratch;  // for df_add_product
  DF_VEC(df_workspace_block) blocks;
  int taken;
  bool failed;
} df_workspace;

// For matrices with at most `size` rows and columns.
df_workspace df_workspace_open(int size);
void df_workspace_close(df_workspace *w);

// A matrix of zeros, stored by columns.
df_matrix df_take(df_workspace *w, int rows, int columns);

// Takes back every block.
static inline void df_workspace_rewind(df_workspace *w) { w->taken = 0; }

#endif
