#include "kernels/linalg/workspace.h"

#include "base/alloc.h"
#include "kernels/gemm.h"
#include "kernels/loops.h"

df_workspace df_workspace_open(int size) {
  double *scratch = df_alloc(df_add_product_scratch(size));
  return (df_workspace){.scratch = scratch, .failed = !scratch};
}

void df_workspace_close(df_workspace *w) {
  DF_AS_WRITTEN
  for (int i = 0; i < w->blocks.count; i++) df_free(w->blocks.items[i]);
  df_vec_free(&w->blocks);
  df_free(w->scratch);
}

df_matrix df_take(df_workspace *w, int rows, int columns) {
  // Columns that are a power of two apart would compete for the same sets of the cache.
  int pitch = rows % 128 == 0 && rows > 0 && columns > 1 ? rows + 8 : rows;
  uint64_t bytes = sizeof(double) * (uint64_t)pitch * (uint64_t)columns;
  if (!w->failed && w->taken == w->blocks.count) {
    double *block = df_alloc(bytes);
    w->failed = !block || df_vec_push(&w->blocks, block) != DF_OK;
    if (w->failed) df_free(block);
  }
  if (w->failed) return (df_matrix){0};
  double *data = w->blocks.items[w->taken++];
  df_zero(data, (size_t)bytes);
  return (df_matrix){data, rows, columns, 1, pitch};
}
