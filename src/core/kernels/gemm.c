#include "kernels/gemm.h"

#include <stdint.h>
#include <string.h>

#include "base/parallel.h"
#include "kernels/gemm_vectors.h"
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

// The share of `total` rows or columns, if those are what is `divided`.
static df_range share_of(const df_gemm *g, bool divided, int total, int step) {
  if (!divided || g->parts <= 1) return (df_range){0, total};
  return (df_range){df_part_start(total, step, g->part, g->parts),
                    df_part_start(total, step, g->part + 1, g->parts)};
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
  df_range share = share_of(g, divides_rows(g), g->m, DF_TILE_ROWS);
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

static bool exceeds_cache(const df_gemm *g) { return g->k * g->n > 256 * 1024; }

// Whether the rows of B, read in place, would evict each other from a block of tiles.
static bool is_large(const df_gemm *g) { return g->n >= 32 && (exceeds_cache(g) || g->n > 512); }

// Packing B does not pay if it is small and used once, or is as compact as its panels would be.
static bool reads_b_in_place(const df_gemm *g) {
  return !g->transpose_b && ((g->m <= DF_TILE_ROWS && !is_large(g)) || g->k * g->n <= 4096);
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
  df_range share = share_of(g, !divides_rows(g), g->n, DF_TILE_COLUMNS);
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

// The depth of a pass of `multiply_in_passes`: as many streams as a processor follows, and more
// where the passes would be too many for the precision of their total.
static int pass_depth(const df_gemm *g) {
  return df_least(df_most(8, g->k / 1024), DF_BLOCK_DEPTH);
}

// For one or two rows by a large B, which is read once and in place. Each pass adds to C the
// products of a few rows of B, which are so far apart that the next pass reads on from each.
static void multiply_in_passes(const df_gemm *g, const float *a, const float *b, float *c,
                               df_range share, float *strip) {
  int passes = (g->k - 1) / pass_depth(g) + 1, whole = share.end - share.end % DF_TILE_COLUMNS;
  int down = g->transpose_a ? 1 : g->k, along = g->transpose_a ? g->m : 1;
  for (int p = 0; p < passes; p++) {
    int depth = (g->k - 1 - p) / passes + 1;
    DF_AS_WRITTEN
    for (int i = 0; i < g->m; i++) {
      float *row = strip + i * DF_STRIP_PITCH;
      DF_AS_WRITTEN
      for (int d = 0; d < depth; d++) row[d] = a[i * down + (p + d * passes) * along];
    }
    for (int j = share.start, columns; j < share.end; j += columns) {
      columns = (j < whole ? whole : share.end) - j;
      df_panels panels = {b + p * g->n + j, depth, columns, passes * g->n, DF_TILE_COLUMNS};
      if (j >= whole) {
        panels = df_pack_panels(strip + DF_STRIP_FLOATS, panels.data, panels.pitch, false, depth,
                                columns);
      }
      df_multiply_strip(strip, g->m, &panels, &(df_target){c + j, g->n, p > 0});
    }
  }
}

// The columns of a narrow B as rows, in `scratch` unless they are stored so.
static const float *columns_of(const df_gemm *g, const float *b, float *scratch) {
  if (g->transpose_b || g->n == 1) return b;
  DF_AS_WRITTEN
  for (int j = 0; j < g->n; j++) {
    DF_AS_WRITTEN
    for (int p = 0; p < g->k; p++) scratch[j * g->k + p] = b[p * g->n + j];
  }
  return scratch;
}

// The most depth for `multiply_small`.
enum { SMALL = 16 };

// For a B so small that setting up tiles would take longer than the product.
static void multiply_small(const df_gemm *g, const float *a, const float *b, float *c,
                           df_range rows) {
  int k = g->k, n = g->n;
  int down = g->transpose_a ? 1 : k, along = g->transpose_a ? g->m : 1;
  int b_down = g->transpose_b ? 1 : n, b_along = g->transpose_b ? k : 1;
  for (int j = 0; j < n; j += 4) {
    // Lanes past the last column repeat it.
    const float *column[4];
    DF_EACH(l, 4) column[l] = b + df_least(j + l, n - 1) * b_along;
    f32x4 panel[SMALL];
    DF_AS_WRITTEN
    for (int p = 0, at = 0; p < k; p++, at += b_down) {
      panel[p] = (f32x4){column[0][at], column[1][at], column[2][at], column[3][at]};
    }
    DF_AS_WRITTEN
    for (int i = rows.start; i < rows.end; i++) {
      f32x4 sum = f32x4_splat(0);
      DF_AS_WRITTEN
      for (int p = 0; p < k; p++) sum += a[i * down + p * along] * panel[p];
      df_store_some(c + i * n + j, sum, n - j);
    }
  }
}

typedef enum method {
  ZEROS,
  SMALL_B,
  DOTS_WITH_A,
  DOTS_WITH_B,
  ROWS_OF_B,
  ROWS_OF_A,
  PASSES,
  TILES
} method;

// A vector is stored like its transpose, so only the layout of the other operand counts.
static method method_for(const df_gemm *g) {
  int m = g->m, k = g->k, n = g->n;
  if (m == 0 || k == 0 || n == 0) return ZEROS;
  bool a_has_rows = !g->transpose_a || m == 1;
  // A tile would waste the lanes that a narrow B lacks. Dot products repay their ends if they are
  // long.
  bool is_narrow = n < DF_TILE_COLUMNS && m > 2 && k >= n * n + 8 && (g->transpose_b || k <= 32768);
  if (a_has_rows && (n == 1 || is_narrow)) return DOTS_WITH_B;
  if (n == 1) return k <= DF_SUM_LENGTH ? ROWS_OF_A : TILES;
  if (n < DF_TILE_COLUMNS && k <= (n <= 4 ? SMALL : SMALL / 2)) return SMALL_B;
  if (m > DF_FEW) return TILES;
  if (g->transpose_b) return a_has_rows && (m <= 2 || exceeds_cache(g)) ? DOTS_WITH_A : TILES;
  // From three rows on, the arithmetic takes longer than reading B.
  if (n < 32 || m > 2) return TILES;
  if (a_has_rows && k <= DF_SUM_LENGTH) return ROWS_OF_B;
  return is_large(g) ? PASSES : TILES;
}

uint64_t df_gemm_f32_packed_bytes(const df_gemm *g) {
  // With more rows than this, packing is under a hundredth of the work.
  enum { MOST_ROWS = 512 };
  if (method_for(g) != TILES || reads_b_in_place(g) || g->m > MOST_ROWS) return 0;
  return sizeof(float) * (uint64_t)g->k * padded_columns(g);
}

size_t df_gemm_f32_scratch(const df_gemm *g) {
  method way = method_for(g);
  int floats = 0;
  if (way == DOTS_WITH_B && g->n > 1 && !g->transpose_b) floats = g->k * g->n;
  if (way == PASSES) floats = DF_STRIP_FLOATS + pass_depth(g) * DF_TILE_COLUMNS;
  if (way == TILES)
    floats = copy_floats(g) + block_depth(g) * df_block_columns(block_depth(g), g->n);
  return sizeof(float) * (size_t)floats;
}

void df_gemm_f32(const df_gemm *g, const float *a, const float *b, float *c, float *scratch) {
  df_range rows = share_of(g, true, g->m, DF_TILE_COLUMNS);
  df_range columns = share_of(g, true, g->n, 2 * DF_TILE_COLUMNS);
  switch (method_for(g)) {
    case ZEROS:
      if (g->part == 0) memset(c, 0, sizeof(float) * (size_t)(g->m * g->n));
      break;
    case SMALL_B: multiply_small(g, a, b, c, rows); break;
    case DOTS_WITH_A: df_dot_rows(b, columns, a, g->m, g->k, c, 1, g->n); break;
    case DOTS_WITH_B:
      df_dot_rows(a, rows, columns_of(g, b, scratch), g->n, g->k, c, g->n, 1);
      break;
    case ROWS_OF_B: df_combine_rows(b, a, g->m, c, g->k, g->n, columns); break;
    case ROWS_OF_A: df_combine_rows(a, b, 1, c, g->k, g->m, rows); break;
    case PASSES: multiply_in_passes(g, a, b, c, columns, scratch); break;
    case TILES: multiply_tiled(g, a, b, c, scratch); break;
  }
}
