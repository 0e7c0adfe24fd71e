// The inner layer of float32 matrix products, which GEMM and convolution share: it multiplies
// operands that are already laid out for the cache. Every pointer is borrowed.
//
// A tile of 4 by 8 results fills the vector registers that V8 has on x86-64, since it loads before
// it multiplies: eight sums, two vectors of B, four splats of A and a product. Larger tiles spill,
// and so does any unrolling of the depth.
#ifndef DF_KERNELS_TILE_H
#define DF_KERNELS_TILE_H

#include <stdbool.h>

enum {
  DF_TILE_ROWS = 4,
  DF_TILE_COLUMNS = 8,
  // The most depth to multiply at once, so that four rows of A stay in the first-level cache.
  DF_BLOCK_DEPTH = 512,
  // The floats of packed B to multiply at once, so that they stay in the second-level cache.
  DF_BLOCK_FLOATS = 96 * 1024,
  // The distance between the rows of a strip. As a constant, it lets one pointer reach all four.
  // It leaves room for a vector that is stored past the end of a row.
  DF_STRIP_PITCH = DF_BLOCK_DEPTH + 4,
  DF_STRIP_FLOATS = DF_TILE_ROWS * DF_STRIP_PITCH,
};

// B, as panels of DF_TILE_COLUMNS columns. The last panel must be readable in full.
typedef struct df_panels {
  const float *data;
  int depth;
  int columns;
  int pitch;  // from one row of a panel to the next
  int next;   // from one panel to the next
} df_panels;

// Where a product goes.
typedef struct df_target {
  float *data;
  int pitch;
  bool accumulate;  // add to what is there
} df_target;

// Up to DF_TILE_ROWS rows of A.
typedef struct df_strip {
  const float *data;
  int pitch;
} df_strip;

// The microkernels by height, and then those for a transposed A. They call nothing, and have the
// type of an emitted routine, so that they can be replaced by copies that use multiply-add. Calling
// them through a table also keeps them from being inlined: V8 unrolls a loop more the deeper it is
// nested.
typedef int df_strip_kernel(const df_strip *a, const df_panels *b, const df_target *c);
extern df_strip_kernel *df_strip_kernels[2 * DF_TILE_ROWS];

// The size of the fewest equal blocks of at most `most` that cover `total`, which is positive.
static inline int df_even_block(int total, int most) {
  return (total - 1) / ((total - 1) / most + 1) + 1;
}

// How many of `columns` columns of B to pack at once at this depth: a whole number of panels.
int df_block_columns(int depth, int columns);

void df_copy_block(float *to, int to_pitch, const float *from, int from_pitch, int rows, int width);

// Copies B, of `depth` rows and `columns` columns, into `packed`. `pitch` is the distance between
// the rows of `b` as it is stored: its transpose if `transposed`.
df_panels df_pack_panels(float *packed, const float *b, int pitch, bool transposed, int depth,
                         int columns);

// A x B, where A is a strip of up to DF_TILE_ROWS rows, DF_STRIP_PITCH apart.
void df_multiply_strip(const float *a, int rows, const df_panels *b, const df_target *c);

// A x B, where A has any number of rows, and is stored as its transpose with rows `pitch` apart.
void df_multiply_transposed(const float *a, int pitch, int rows, const df_panels *b,
                            const df_target *c);

#endif
