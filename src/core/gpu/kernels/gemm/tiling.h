// How the work of a product is shared among workgroups and their lanes.
#ifndef DF_GPU_KERNELS_GEMM_TILING_H
#define DF_GPU_KERNELS_GEMM_TILING_H

#include "gpu/kernels/gemm/gemm.h"

// A lane sums a block of the product in registers. A workgroup's blocks are a tile, and each of
// them may have several lanes, which take slices of the depth. Several workgroups may in turn take
// parts of the depth of one tile, which a second pass adds up.
typedef struct df_tiling {
  int rows, vectors;  // of a block; a vector is four columns
  int blocks, slices, parts;
  int32_t tiles;
  int step;      // how much of the depth a workgroup takes at a time
  int32_t span;  // and in all

  // Whether the factors pass through workgroup memory. If so a tile is `down` by `across` blocks,
  // which are interleaved four rows and four columns at a time. If not, both are 1, and a tile is
  // any blocks that follow each other.
  bool is_staged;
  int down, across;
  bool are_slices_adjacent;  // neighbouring lanes share a block
  bool reads_runs;
} df_tiling;

df_tiling df_tiling_of(const df_gpu_gemm *g);

static inline int df_tile_rows(const df_tiling *t) { return t->rows * t->down; }
static inline int df_tile_columns(const df_tiling *t) { return 4 * t->vectors * t->across; }

// The vectors in a line of a staged factor. The odd one spreads writes over the memory's banks.
static inline int df_staged_pitch(int outer) { return outer / 4 + 1; }

#endif
