// The kernel of any op whose results each combine many terms: a reduction, a pool, the gradient of
// a filter. Lanes share the terms of a result where that keeps more of the GPU busy. Such an op
// binds one scratch buffer.
#ifndef DF_GPU_KERNELS_FOLD_H
#define DF_GPU_KERNELS_FOLD_H

#include "gpu/wgsl/shader.h"

// Adds any statements that it needs, and gives an expression for `width` elements. It can use the
// constants LENGTH and INNER of the span, and `i`, the index of the first result.
typedef const char *df_fold_code(df_shader *s, const df_node *node, int width);

typedef struct df_fold {
  df_axis span;          // the results are [outer, inner], with `length` terms for each
  df_dtype dtype;        // of the terms
  const char *combine;   // the name of the elementwise op
  df_fold_code *term;    // term `j`, which it may leave out with `continue`
  df_fold_code *result;  // what is stored, from `total`; NULL for `total` itself
  const char *start;     // of the total, in WGSL; NULL for the identity of `combine`
} df_fold;

int df_fold_passes(df_fold fold);
void df_wgsl_fold(df_shader *s, const df_node *node, int pass, df_fold fold);

// The term of input 0, where that is [outer, length, inner].
df_fold_code df_fold_input;

// Input 0 as [outer, length, inner], for a node whose input 1 is an axis.
df_axis df_span_along_axis(const df_node *node);

#endif
