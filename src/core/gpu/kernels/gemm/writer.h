// What the parts of a product's shader share. Its `main` has the values `tile`, `part`, `block` and
// `slice` of tiling.h, the stretch of the depth from `first` to `end`, and the variables sum0...
#ifndef DF_GPU_KERNELS_GEMM_WRITER_H
#define DF_GPU_KERNELS_GEMM_WRITER_H

#include "gpu/kernels/gemm/tiling.h"

// A factor, as the shader sees it.
typedef struct df_side {
  const char *name;
  df_factor factor;
  int32_t size;  // of its outer axis
  int tile;      // how much of that a tile has, or a block if nothing is staged
  int block;
  const char *coordinate;  // of `corner`
} df_side;

typedef struct df_gemm_writer {
  df_shader *s;
  const df_gpu_gemm *g;
  df_tiling t;
  df_side left, right;
  const char *vector;  // the type
  int lanes, sums;
} df_gemm_writer;

// loops.c

void df_gemm_loop(const df_gemm_writer *w);
// How much of the workgroup's array `staged` that needs.
int df_gemm_staged_vectors(const df_gemm_writer *w);

// sums.c

void df_gemm_store_sums(const df_gemm_writer *w);
// How much of `staged` that needs, once the loop has done with it.
int df_gemm_summed_vectors(const df_gemm_writer *w);
// The whole of the second pass.
void df_gemm_add_parts(const df_gemm_writer *w);

#endif
