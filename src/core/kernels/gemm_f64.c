// The float64 product. It never uses multiply-add, so it gives the same bits in every engine.
#include "base/parallel.h"
#include "kernels/gemm.h"
#include "kernels/loops.h"

// A tile of 4 by 4 takes the registers that float32's does (see tile.h). A block of B, of DEPTH by
// COLUMNS, stays in the second-level cache, and a strip of A in the first.
enum { TILE = 4, DEPTH = 256, COLUMNS = 192 };

// Copies up to TILE columns of `from`, from `first` on, times `factor`. Lanes past the last column
// repeat it; their products are never stored.
static DF_NO_INLINE void pack(double *to, df_matrix from, int first, double factor) {
  const double *columns[TILE];
  DF_EACH(j, TILE) columns[j] = df_at(from, 0, df_least(first + j, from.columns - 1));
  DF_AS_WRITTEN
  for (int p = 0, at = 0; p < from.rows; p++, at += from.down) {
    DF_EACH(v, 2) {
      f64x2_store(to + 2 * v, (f64x2){columns[2 * v][at], columns[2 * v + 1][at]} * factor);
    }
    DF_ADVANCE(to, TILE);
  }
}

// The microkernel: adds the products of a packed strip and `count` packed panels to a row of tiles.
static DF_NO_INLINE void multiply_tiles(const double *strip, const double *b, int depth, int count,
                                        double *c, int pitch) {
  const double *end = strip + depth * TILE;
  DF_AS_WRITTEN
  for (; count > 0; count--, c += TILE) {
    f64x2 sums[TILE][2];
    DF_EACH(i, TILE) DF_EACH(v, 2) sums[i][v] = f64x2_splat(0);
    const double *a = strip;
    DF_AS_WRITTEN
    do {
      f64x2 halves[2];
      DF_EACH(v, 2) halves[v] = f64x2_load(b + 2 * v);
      DF_EACH(i, TILE) {
        f64x2 factor = f64x2_splat(a[i]);
        DF_EACH(v, 2) sums[i][v] += factor * halves[v];
      }
      DF_ADVANCE(a, TILE);
      DF_ADVANCE(b, TILE);
    } while (a != end);
    DF_EACH(i, TILE) DF_EACH(v, 2) {
      double *to = c + (i * pitch + 2 * v);
      f64x2_store(to, f64x2_load(to) + sums[i][v]);
    }
  }
}

// For up to TILE rows of C. A tile that is cut short, or is not in rows, goes by way of a whole
// one.
static void multiply_strip(df_matrix c, const double *strip, const double *panels, int depth) {
  int whole = c.rows == TILE && c.along == 1 ? c.columns / TILE : 0;
  multiply_tiles(strip, panels, depth, whole, c.data, c.down);
  for (int j = whole * TILE; j < c.columns; j += TILE) {
    double tile[TILE * TILE];
    DF_EACH(v, 2 * TILE) f64x2_store(tile + 2 * v, f64x2_splat(0));
    multiply_tiles(strip, panels + j * depth, depth, 1, tile, TILE);
    DF_AS_WRITTEN
    for (int i = 0; i < c.rows; i++)
      df_axpy(df_least(TILE, c.columns - j), 1, tile + i * TILE, 1, df_at(c, i, j), c.along);
  }
}

static void multiply_tiled(df_matrix c, double factor, df_matrix a, df_matrix b, double *scratch) {
  for (int j = 0; j < c.columns; j += COLUMNS) {
    int columns = df_least(COLUMNS, c.columns - j);
    for (int p = 0; p < b.rows; p += DEPTH) {
      int depth = df_least(DEPTH, b.rows - p);
      double *strip = scratch, *panels = scratch + TILE * depth;
      DF_AS_WRITTEN
      for (int first = 0; first < columns; first += TILE) {
        pack(panels + first * depth, df_block(b, p, j, depth, columns), first, 1);
      }
      for (int i = 0; i < c.rows; i += TILE) {
        pack(strip, df_transposed(df_block(a, 0, p, c.rows, depth)), i, factor);
        multiply_strip(df_block(c, i, j, df_least(TILE, c.rows - i), columns), strip, panels,
                       depth);
      }
    }
  }
}

// Walks along the operands as they are stored: by dot products, or by adding rows of B.
static void multiply_directly(df_matrix c, double factor, df_matrix a, df_matrix b) {
  bool by_dots = b.rows > 1 && ((a.along == 1 && b.down == 1) || b.along != 1 || c.columns < TILE);
  for (int i = 0; i < c.rows; i++) {
    const double *row = df_at(a, i, 0);
    DF_AS_WRITTEN
    for (int j = 0; by_dots && j < c.columns; j++) {
      *df_at(c, i, j) += factor * df_dot(b.rows, row, a.along, df_at(b, 0, j), b.down);
    }
    DF_AS_WRITTEN
    for (int p = 0; !by_dots && p < b.rows; p++) {
      df_axpy(c.columns, factor * row[p * a.along], df_at(b, p, 0), b.along, df_at(c, i, 0),
              c.along);
    }
  }
}

// Packing does not pay for a vector, or for a very small product.
static bool is_tiled(int m, int k, int n) {
  return m > 1 && k > 1 && n > 1 && (int64_t)m * n * k >= TILE * TILE * TILE;
}

static DF_NO_INLINE void multiply(bool tiled, df_matrix c, double factor, df_matrix a, df_matrix b,
                                  double *scratch) {
  // Both methods go along the rows of C. If it is stored by columns, they compute its transpose.
  if (c.columns == 1 || (c.along != 1 && c.rows > 1)) {
    df_matrix first = df_transposed(b);
    b = df_transposed(a);
    a = first;
    c = df_transposed(c);
  }
  if (tiled) {
    multiply_tiled(c, factor, a, b, scratch);
  } else {
    multiply_directly(c, factor, a, b);
  }
}

size_t df_add_product_scratch(int size) {
  return sizeof(double) * (size_t)(df_least(DEPTH, size) * (df_least(COLUMNS, size) + 2 * TILE));
}

void df_add_product(df_matrix c, double factor, df_matrix a, df_matrix b, double *scratch) {
  multiply(is_tiled(c.rows, b.rows, c.columns), c, factor, a, b, scratch);
}

// Reading B for each of a few rows is faster than packing it once.
static bool is_gemm_tiled(const df_gemm *g) {
  return is_tiled(g->m, g->k, g->n) && (g->m >= TILE || g->n < TILE);
}

size_t df_gemm_f64_scratch(const df_gemm *g) {
  if (!is_gemm_tiled(g)) return 0;
  return df_add_product_scratch(df_most(g->k, df_most(g->m, g->n)));
}

static df_matrix operand(const void *data, int rows, int columns, bool transposed) {
  return (df_matrix){(double *)data, rows, columns, transposed ? 1 : columns,
                     transposed ? rows : 1};
}

// A part takes rows, or if there are few, columns. The last takes those that are left over, since
// very few columns would be summed in another order.
void df_gemm_f64(const df_gemm *g, const double *a, const double *b, double *c, double *scratch) {
  int parts = df_most(g->parts, 1), top = 0, bottom = g->m, left = 0, right = g->n;
  if (g->m >= TILE) {
    top = df_part_start(g->m, TILE, g->part, parts);
    bottom = df_part_start(g->m, TILE, g->part + 1, parts);
  } else {
    int whole = g->n - g->n % TILE;
    left = df_part_start(whole, TILE, g->part, parts);
    if (g->part + 1 < parts) right = df_part_start(whole, TILE, g->part + 1, parts);
  }
  int rows = bottom - top, columns = right - left;
  df_matrix part = df_block(df_row_major(c, g->m, g->n), top, left, rows, columns);
  if (columns == g->n) {
    memset(part.data, 0, sizeof(double) * (size_t)(rows * columns));
  } else {
    for (int i = 0; i < rows; i++) memset(df_at(part, i, 0), 0, sizeof(double) * (size_t)columns);
  }
  multiply(is_gemm_tiled(g), part, 1,
           df_block(operand(a, g->m, g->k, g->transpose_a), top, 0, rows, g->k),
           df_block(operand(b, g->k, g->n, g->transpose_b), 0, left, g->k, columns), scratch);
}
