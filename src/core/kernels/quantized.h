// Matrices of weights that are stored in 4, 8 or 16 bits, and products that read them as they are.
// Saved models hold this layout, so it may never change. Every pointer is borrowed.
//
// Each row is cut into blocks of 32 weights, the last padded with zeros. The blocks lie by panel:
// the first block of every row, then the second of every row. So a product reads memory in order,
// whether or not it transposes the matrix.
//
// A weight is a number times a scale. In 4 and 8 bits, each block has a scale. In 4 the number is
// the code less 8, and the low half of a byte comes first. In 8 it is the byte less 128 in even
// columns, and the byte with its sign in odd ones. In 16 it is a finite float16, and the whole
// matrix has one scale, a power of two.
#ifndef DF_KERNELS_QUANTIZED_H
#define DF_KERNELS_QUANTIZED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DF_QUANTIZED_BLOCK = 32 };

typedef struct df_quantized {
  int bits, rows, columns;
  uint8_t *codes;
  float *scales;
} df_quantized;

static inline int df_quantized_panels(int columns) {
  return (columns - 1) / DF_QUANTIZED_BLOCK + 1;
}

static inline int df_block_bytes(int bits) { return DF_QUANTIZED_BLOCK / 8 * bits; }

// Writes a row's weights from column `first`, where a block starts, for `count` columns and on to
// the end of that block.
void df_dequantize(const df_quantized *w, int row, int first, int count, float *to);

// Y = X x W, or X x the transpose of W, for X of `m` rows.
typedef struct df_quantized_product {
  df_quantized w;
  bool transposed;
  int m;
  const float *x;
  float *y;
} df_quantized_product;

// Up to this many rows of X, integer codes are multiplied as integers, by X rounded to 16 bits.
enum { DF_MOST_ROUNDED_ROWS = 32 };

// The floats of scratch memory that a part needs.
enum { DF_QUANTIZED_SCRATCH = 64 * 1024 };

// Computes some of the columns of Y, exactly as in the whole.
void df_quantized_multiply(const df_quantized_product *p, int part, int parts, float *scratch);

#endif
