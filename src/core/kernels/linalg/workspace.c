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
  for (int i = 0; i < w->blocks.count; i++) df_free(w->blocks.items[i].data);
  df_vec_free(&w->blocks);
  df_free(w->scratch);
}

df_matrix df_take(df_workspace *w, int rows, int columns) {
  // Columns that are a power of two apart would compete for the same sets of the cache.
  int pitch = rows % 128 == 0 && rows > 0 && columns > 1 ? rows + 8 : rows;
  uint64_t bytes = sizeof(double) * (uint64_t)pitch * (uint64_t)columns;
  if (!w->failed && w->taken == w->blocks.count) {
    w->failed = df_vec_push(&w->blocks, (df_workspace_block){0}) != DF_OK;
  }
  if (w->failed) return (df_matrix){0};
  df_workspace_block *block = &w->blocks.items[w->taken++];
  if (!block->data || block->bytes < bytes) {
    df_free(block->data);
    *block = (df_workspace_block){df_alloc(bytes), bytes};
    w->failed = !block->data;
    if (w->failed) return (df_matrix){0};
  }
  df_zero(block->data, (size_t)bytes);
  return (df_matrix){block->data, rows, columns, 1, pitch};
}
