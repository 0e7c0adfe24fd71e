// A batch of matrix products whose factors need not lie in memory as matrices. Matrix products,
// einsums, convolutions and products with quantised weights differ only in how they index.
#ifndef DF_GPU_KERNELS_GEMM_GEMM_H
#define DF_GPU_KERNELS_GEMM_GEMM_H

#include "gpu/wgsl/shader.h"

// A factor has an outer axis, which is the product's rows or columns, and the axis k of the depth.
typedef struct df_factor {
  bool is_along_k;  // neighbours in memory differ in k; else in the outer axis
  int width;  // how many of those a read gives. If the axis is no multiple of it, zeros follow.
} df_factor;

typedef struct df_gpu_gemm {
  const df_node *node;
  int32_t batch, rows, columns, depth;
  df_factor left, right;
  int width;  // how many neighbouring columns are stored at once

  // Declares `left_factor` and `right_factor`, each `fn(batch: u32, outer: u32, k: u32) -> T`.
  // They are called only within range.
  void (*declare_factors)(df_shader *s, const struct df_gpu_gemm *g);
  // Declares `fn store_product(batch: u32, row: u32, column: u32, value: T)`.
  void (*declare_store)(df_shader *s, const struct df_gpu_gemm *g);

  // If not 0, the right factor is finite and is packed, this many neighbouring vectors to a run,
  // which few rows read whole. Then `right_run(outer, k)` must be declared to read a run, and
  // `right_vector(run, i)` to unpack one of its vectors.
  int run;
} df_gpu_gemm;

// The `passes` and the `kernel` of such a node. It binds one scratch buffer at most.
int df_gemm_passes(const df_gpu_gemm *g);
void df_wgsl_gemm(df_shader *s, const df_gpu_gemm *g, int pass);

// For the two callbacks: these declare the functions, given their statements.
void df_declare_left(df_shader *s, const df_gpu_gemm *g, const char *body);
void df_declare_right(df_shader *s, const df_gpu_gemm *g, const char *body);
void df_declare_store(df_shader *s, const df_gpu_gemm *g, const char *body);

static inline const char *df_gemm_type(const df_gpu_gemm *g, int width) {
  return df_wgsl_type(g->node->outputs.items[0].spec.dtype, width);
}

#endif
