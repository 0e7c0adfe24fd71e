// What the two forms of the scatters and the segment reductions share.
#ifndef DF_GPU_KERNELS_SCATTER_H
#define DF_GPU_KERNELS_SCATTER_H

#include "gpu/kernels/indexing.h"

// `count` rows of updates, each of `length` elements, go to some of the output's `rows`.
typedef struct df_gpu_scatter {
  df_lookup lookup;
  df_value updates;
  df_value initial;     // or DF_NO_VALUE, and then the output starts as identities
  const char *combine;  // the name of the elementwise op; NULL if the last update stays
  int32_t count, length, rows;
  df_dtype dtype;
} df_gpu_scatter;

df_gpu_scatter df_scatter_of(const df_node *node);

// `width` identities, and what the output has from `i` on before the updates.
const char *df_scatter_identity(df_shader *s, const df_gpu_scatter *scatter, int width);
const char *df_scatter_initial(df_shader *s, const df_gpu_scatter *scatter, int width);

// The kernel for many indices, which has this many passes and one scratch buffer.
enum { DF_SCATTER_PASSES = 3 };
void df_atomic_scatter(df_shader *s, const df_node *node, int pass);

#endif
