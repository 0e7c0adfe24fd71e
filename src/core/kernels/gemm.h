// Matrix products, C = A x B, over dense row-major matrices. Every pointer is borrowed, and C
// overlaps neither operand.
#ifndef DF_KERNELS_GEMM_H
#define DF_KERNELS_GEMM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/epilogue.h"
#include "kernels/matrix.h"

// A is m by k and B is k by n, each stored as its transpose if the flag says so. Any size may be 0.
typedef struct df_gemm {
  int m, k, n;
  bool transpose_a, transpose_b;
  bool adjoint;  // for df_gemm_c64: transposing also conjugates
  // If `parts` is above 1, a float product computes only this part of C, exactly as in the whole.
  int part, parts;
  df_epilogue *epilogue;  // for df_gemm_f32; may be NULL
  const float *packed_b;  // for df_gemm_f32: what df_gemm_f32_pack made of B, or NULL
} df_gemm;

// The bytes of scratch memory that df_gemm_f32 needs: under a megabyte for any sizes.
size_t df_gemm_f32_scratch(const df_gemm *g);
void df_gemm_f32(const df_gemm *g, const float *a, const float *b, float *c, float *scratch);

// The bytes of B in the layout that df_gemm_f32 would copy it to at each call, or 0 if keeping that
// gains too little. The layout depends only on `k`, `n` and `transpose_b`.
uint64_t df_gemm_f32_packed_bytes(const df_gemm *g);
void df_gemm_f32_pack(const df_gemm *g, const float *b, float *packed);

// Complex numbers need twice the bytes of B besides, and a transposed A once.
uint64_t df_gemm_c64_scratch(const df_gemm *g);
void df_gemm_c64(const df_gemm *g, const float *a, const float *b, float *c, float *scratch);

size_t df_gemm_f64_scratch(const df_gemm *g);
void df_gemm_f64(const df_gemm *g, const double *a, const double *b, double *c, double *scratch);

// C += factor * A x B, on views. The scratch memory serves any with at most `size` rows and
// columns.
size_t df_add_product_scratch(int size);
void df_add_product(df_matrix c, double factor, df_matrix a, df_matrix b, double *scratch);

// Integers wrap.
void df_gemm_i32(const df_gemm *g, const void *a, const void *b, void *c);
void df_gemm_i64(const df_gemm *g, const void *a, const void *b, void *c);

#endif
