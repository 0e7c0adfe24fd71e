#include "kernels/quantized.h"

#include "check.h"
#include "samples.h"

// Every buffer has its exact size, so that the sanitizer sees a read past the end.
static void check_product(int bits, int rows, int columns, int m, bool transposed) {
  int blocks = df_quantized_panels(columns) * rows, scales = bits == 16 ? 1 : blocks;
  size_t bytes = (size_t)blocks * (size_t)df_block_bytes(bits);
  df_quantized w = {bits, rows, columns, malloc(bytes), small_integers(scales, 1)};
  for (size_t i = 0; i < bytes; i++) w.codes[i] = (uint8_t)((uint32_t)i * 0x9e3779b1U >> 24);
  int k = transposed ? columns : rows, n = transposed ? rows : columns;
  float *x = small_integers(m * k, 2), *y = poisoned((size_t)m * (size_t)n);
  float *scratch = poisoned(DF_QUANTIZED_SCRATCH);
  df_quantized_product p = {w, transposed, m, x, y};
  for (int part = 0; part < 3; part++) df_quantized_multiply(&p, part, 3, scratch);

  int pitch = df_quantized_panels(columns) * DF_QUANTIZED_BLOCK;
  float *weights = poisoned((size_t)rows * (size_t)pitch), largest = 0;
  for (int i = 0; i < rows; i++) df_dequantize(&w, i, 0, columns, weights + i * pitch);
  for (int i = 0; i < rows * pitch; i++) largest = fmaxf(largest, fabsf(weights[i]));
  for (int at = 0; at < m * n; at++) {
    double expected = 0, most = 0;
    for (int i = 0, j = at % n; i < k; i++) {
      double factor = x[at / n * k + i];
      expected += factor * weights[transposed ? j * pitch + i : i * pitch + j];
      most = fmax(most, fabs(factor));
    }
    CHECK_MSG(fabs(y[at] - expected) <= k * most * largest / 32768,
              "%d bits, %dx%d, %d rows, transposed %d: element %d is %g, not %g", bits, rows,
              columns, m, transposed, at, y[at], expected);
  }
  free(w.codes), free(w.scales), free(x), free(y), free(scratch), free(weights);
}

TEST(quantized_products_are_right_at_every_edge) {
  static const int widths[] = {4, 8, 16}, heights[] = {1, 9, 33};
  static const int shapes[][2] = {{1, 1}, {2, 32}, {3, 33}, {67, 161}, {258, 31}, {35, 290}};
  FOR_EACH(bits, widths) FOR_EACH(m, heights) {
    for (int i = 0; i < 2 * COUNT_OF(shapes); i++) {
      check_product(bits, shapes[i / 2][0], shapes[i / 2][1], m, i % 2);
    }
  }
}
