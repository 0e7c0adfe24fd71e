#include "kernels/gemm.h"

#include <stdint.h>
#include <string.h>

#include "base/parallel.h"
#include "kernels/loops.h"
#include "kernels/tile.h"

// Plain loops, ordered so that the innermost walks along B as it is stored.
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_PLAIN_GEMM(name, T)                                                      \
  void name(const df_gemm *g, const void *a, const void *b, void *c) {                  \
    int m = g->m, k = g->k, n = g->n;                                                   \
    int down = g->transpose_a ? 1 : k, along = g->transpose_a ? m : 1;                  \
    const T *x = a, *restrict y = b;                                                    \
    memset(c, 0, sizeof(T) * (size_t)(m * n));                                          \
    for (int i = 0; i < m; i++) {                                                       \
      T *restrict row = (T *)c + i * n;                                                 \
      if (g->transpose_b || n == 1) {                                                   \
        for (int j = 0; j < n; j++) {                                                   \
          DF_AS_WRITTEN                                                                 \
          for (int p = 0; p < k; p++) row[j] += x[i * down + p * along] * y[j * k + p]; \
        }                                                                               \
      } else {                                                                          \
        for (int p = 0; p < k; p++) {                                                   \
          T factor = x[i * down + p * along];                                           \
          DF_VECTORISED                                                                 \
          for (int j = 0; j < n; j++) row[j] += factor * y[p * n + j];                  \
        }                                                                               \
      }                                                                                 \
    }                                                                                   \
  }

// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PLAIN_GEMM(df_gemm_i32, uint32_t)
DEFINE_PLAIN_GEMM(df_gemm_i64, uint64_t)

typedef struct range {
  int start, end;
} range;

// The share of `total` rows or columns, if those are what is `divided`.
static range share_of(const df_gemm *g, bool divided, int total, int step) {
  if (!divided || g->parts <= 1) return (range){0, total};
  return (range){df_part_start(total, step, g->part, g->parts),
                 df_part_start(total, step, g->part + 1, g->parts)};
}

// Sums run for this long before they are added to a total, which bounds their rounding error.
enum { SUM_LENGTH = 4096 };

// y = M x, for M of `rows` by `length`. Four rows share each load of x.
static void dot_rows(const float *matrix, const float *x, float *y, range share, int length) {
  for (int i = share.start, rows = share.end; i < rows; i += 4) {
    // Past the last row, it is repeated.
    const float *row[4];
    DF_EACH(r, 4) row[r] = matrix + df_least(i + r, rows - 1) * length;
    f32x4 total = f32x4_splat(0);
    for (int p = 0; p < length;) {
      int end = p + df_least(SUM_LENGTH, length - p);
      f32x4 sums[4] = {0};
      DF_AS_WRITTEN
      for (; p + 4 <= end; p += 4) {
        DF_EACH(r, 4) sums[r] += f32x4_load(row[r] + p) * f32x4_load(x + p);
      }
      f32x4_transpose(sums);
      total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
      DF_AS_WRITTEN
      for (; p < end; p++) total += (f32x4){row[0][p], row[1][p], row[2][p], row[3][p]} * x[p];
    }
    df_store_some(y + i, total, rows - i);
  }
}

// y += x M, for `rows` rows of M at once.
DF_INLINE void add_scaled_rows(int rows, const float *matrix, const float *x, float *y, int width,
                               int pitch) {
  f32x4 factors[4];
  DF_EACH(r, rows) factors[r] = f32x4_splat(x[r]);
  int j = 0;
  DF_AS_WRITTEN
  for (; j + 8 <= width; j += 8) {
    f32x4 sums[2];
    DF_EACH(v, 2) sums[v] = f32x4_load(y + j + 4 * v);
    DF_EACH(r, rows) {
      DF_EACH(v, 2) sums[v] += factors[r] * f32x4_load(matrix + r * pitch + j + 4 * v);
    }
    DF_EACH(v, 2) f32x4_store(y + j + 4 * v, sums[v]);
  }
  DF_AS_WRITTEN
  for (; j < width; j++) {
    float sum = y[j];
    DF_EACH(r, rows) sum += factors[r][0] * matrix[r * pitch + j];
    y[j] = sum;
  }
}

// y = x M, for M of `rows` by `pitch`, which is read once, in order.
static void combine_rows(const float *matrix, const float *x, float *y, int rows, int pitch,
                         range share) {
  int width = share.end - share.start;
  matrix += share.start;
  y += share.start;
  memset(y, 0, sizeof(float) * (size_t)width);
  int p = 0;
  for (; p + 4 <= rows; p += 4) add_scaled_rows(4, matrix + p * pitch, x + p, y, width, pitch);
  for (; p < rows; p++) add_scaled_rows(1, matrix + p * pitch, x + p, y, width, pitch);
}

// A transposed A is copied this many rows at a time: whole strips, and a few cache lines across.
enum { BAND_ROWS = 8 * DF_TILE_ROWS };

// Each part copies all of the operand that is not divided, so that is the smaller one.
static bool divides_rows(const df_gemm *g) { return g->m > g->n; }

// Multiplies the columns of A from `start` on by a block of B, which may be the `last`.
static void multiply_block(const df_gemm *g, const float *a, int start, const df_panels *b,
                           df_target c, float *copy, bool last) {
  int step = g->transpose_a ? BAND_ROWS : DF_TILE_ROWS;
  float *first = c.data;
  range share = share_of(g, divides_rows(g), g->m, DF_TILE_ROWS);
  for (int i = share.start; i < share.end; i += step) {
    int rows = df_least(step, share.end - i);
    c.data = first + i * c.pitch;
    if (!g->transpose_a) {
      df_copy_block(copy, DF_STRIP_PITCH, a + i * g->k + start, g->k, rows, b->depth);
      df_multiply_strip(copy, rows, b, &c);
    } else if (rows == g->m) {
      df_multiply_transposed(a + start * rows, rows, rows, b, &c);
    } else {
      df_copy_block(copy, BAND_ROWS, a + start * g->m + i, g->m, b->depth, rows);
      df_multiply_transposed(copy, BAND_ROWS, rows, b, &c);
    }
    if (last && g->epilogue)
      g->epilogue->advance(g->epilogue, c.data + (rows - 1) * c.pitch + b->columns);
  }
}

// Packing B does not pay if it is used only once, or is as compact as its panels would be.
static bool reads_b_in_place(const df_gemm *g) {
  return !g->transpose_b && (g->m <= DF_TILE_ROWS || g->k * g->n <= 4096);
}

// The depth of a block. Rows of B that are read in place can be far apart, and the prefetcher
// follows only so many.
static int block_depth(const df_gemm *g) {
  bool scattered = reads_b_in_place(g) && g->n > 4 * DF_TILE_COLUMNS && g->k * g->n > 4096;
  return df_even_block(g->k, scattered ? 128 : DF_BLOCK_DEPTH);
}

static int copy_floats(const df_gemm *g) {
  return g->transpose_a ? BAND_ROWS * block_depth(g) : DF_STRIP_FLOATS;
}

static size_t padded_columns(const df_gemm *g) {
  return ((size_t)g->n + DF_TILE_COLUMNS - 1) / DF_TILE_COLUMNS * DF_TILE_COLUMNS;
}

static df_panels pack_block(const df_gemm *g, const float *b, float *to, int row, int column,
                            int depth, int columns) {
  b += g->transpose_b ? column * g->k + row : row * g->n + column;
  return df_pack_panels(to, b, g->transpose_b ? g->k : g->n, g->transpose_b, depth, columns);
}

// Each block of rows becomes panels, for all the columns.
void df_gemm_f32_pack(const df_gemm *g, const float *b, float *packed) {
  int depth = df_even_block(g->k, DF_BLOCK_DEPTH);
  for (int p = 0; p < g->k; p += depth) {
    pack_block(g, b, packed + p * padded_columns(g), p, 0, df_least(depth, g->k - p), g->n);
  }
}

static void multiply_tiled(const df_gemm *g, const float *a, const float *b, float *c,
                           float *scratch) {
  int most_depth = block_depth(g);
  int most_columns = df_block_columns(most_depth, g->n);
  range share = share_of(g, !divides_rows(g), g->n, DF_TILE_COLUMNS);
  float *packed = scratch + copy_floats(g);
  // Columns that do not fill a panel are packed even so.
  int in_place = reads_b_in_place(g) ? share.end - share.end % DF_TILE_COLUMNS : 0;
  for (int j = share.start, columns; j < share.end; j += columns) {
    columns = df_least(most_columns, (j < in_place ? in_place : share.end) - j);
    for (int p = 0; p < g->k; p += most_depth) {
      int depth = df_least(most_depth, g->k - p);
      df_panels panels = {NULL, depth, columns, DF_TILE_COLUMNS, depth * DF_TILE_COLUMNS};
      if (j < in_place) {
        panels = (df_panels){b + p * g->n + j, depth, columns, g->n, DF_TILE_COLUMNS};
      } else if (g->packed_b) {
        panels.data = g->packed_b + p * padded_columns(g) + j * depth;
      } else {
        panels = pack_block(g, b, packed, p, j, depth, columns);
      }
      multiply_block(g, a, p, &panels, (df_target){c + j, g->n, p > 0}, scratch,
                     j + columns == g->n && p + depth == g->k);
    }
  }
}

typedef enum method { ZEROS, DOTS_WITH_A, DOTS_WITH_B, ROWS_OF_B, ROWS_OF_A, TILES } method;

// A vector is stored like its transpose, so only the layout of the other operand counts.
static method method_for(const df_gemm *g) {
  if (g->m == 0 || g->k == 0 || g->n == 0) return ZEROS;
  if (g->n == 1 && (!g->transpose_a || g->m == 1)) return DOTS_WITH_B;
  if (g->transpose_b && (g->m == 1 || (g->m <= 2 && !g->transpose_a))) return DOTS_WITH_A;
  if (g->k > SUM_LENGTH) return TILES;
  if (g->n == 1) return ROWS_OF_A;
  return g->m == 1 && g->n >= 32 ? ROWS_OF_B : TILES;
}

uint64_t df_gemm_f32_packed_bytes(const df_gemm *g) {
  // With more rows than this, packing is under a hundredth of the work.
  enum { MOST_ROWS = 512 };
  if (method_for(g) != TILES || reads_b_in_place(g) || g->m > MOST_ROWS) return 0;
  return sizeof(float) * (uint64_t)g->k * padded_columns(g);
}

size_t df_gemm_f32_scratch(const df_gemm *g) {
  if (method_for(g) != TILES) return 0;
  int depth = block_depth(g);
  return sizeof(float) * (size_t)(copy_floats(g) + depth * df_block_columns(depth, g->n));
}

void df_gemm_f32(const df_gemm *g, const float *a, const float *b, float *c, float *scratch) {
  range rows = share_of(g, true, g->m, DF_TILE_COLUMNS);
  range columns = share_of(g, true, g->n, DF_TILE_COLUMNS);
  switch (method_for(g)) {
    case ZEROS:
      if (g->part == 0) memset(c, 0, sizeof(float) * (size_t)(g->m * g->n));
      break;
    case DOTS_WITH_A:
      for (int i = 0; i < g->m; i++) dot_rows(b, a + i * g->k, c + i * g->n, columns, g->k);
      break;
    case DOTS_WITH_B: dot_rows(a, b, c, rows, g->k); break;
    case ROWS_OF_B: combine_rows(b, a, c, g->k, g->n, columns); break;
    case ROWS_OF_A: combine_rows(a, b, c, g->k, g->m, rows); break;
    case TILES: multiply_tiled(g, a, b, c, scratch); break;
  }
}
