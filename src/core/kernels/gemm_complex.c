// A complex product is a real one. A and C are real matrices with twice the columns, and each
// element of B becomes the 2 by 2 matrix that multiplies a row [re, im] by it.
#include "kernels/gemm.h"
#include "kernels/loops.h"

static df_gemm real_product(const df_gemm *g) {
  return (df_gemm){.m = g->m, .k = 2 * g->k, .n = 2 * g->n};
}

// The floats of scratch memory for each operand, in whole vectors.
static uint64_t room_for_a(const df_gemm *g) {
  return g->transpose_a ? (2 * (uint64_t)g->m * (uint64_t)g->k + 3) / 4 * 4 : 0;
}

static uint64_t room_for_b(const df_gemm *g) { return 4 * (uint64_t)g->k * (uint64_t)g->n; }

uint64_t df_gemm_c64_scratch(const df_gemm *g) {
  df_gemm real = real_product(g);
  return sizeof(float) * (room_for_a(g) + room_for_b(g)) + df_gemm_f32_scratch(&real);
}

void df_gemm_c64(const df_gemm *g, const float *a, const float *b, float *c, float *scratch) {
  size_t m = (size_t)g->m, k = (size_t)g->k, n = (size_t)g->n;
  float *rows = scratch, *blocks = rows + room_for_a(g), transposed_sign = g->adjoint ? -1 : 1;
  for (size_t p = 0; p < k; p++) {
    float *upper = blocks + 4 * p * n, *lower = upper + 2 * n;
    DF_AS_WRITTEN
    for (size_t j = 0; j < n; j++) {
      const float *from = b + 2 * (g->transpose_b ? j * k + p : p * n + j);
      float im = g->transpose_b ? transposed_sign * from[1] : from[1];
      upper[2 * j] = lower[2 * j + 1] = from[0];
      upper[2 * j + 1] = im;
      lower[2 * j] = -im;
    }
    DF_AS_WRITTEN
    for (size_t i = 0; i < m && g->transpose_a; i++) {
      rows[2 * (i * k + p)] = a[2 * (p * m + i)];
      rows[2 * (i * k + p) + 1] = transposed_sign * a[2 * (p * m + i) + 1];
    }
  }
  df_gemm real = real_product(g);
  df_gemm_f32(&real, g->transpose_a ? rows : a, blocks, c, blocks + room_for_b(g));
}
