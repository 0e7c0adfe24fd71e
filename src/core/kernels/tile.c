#include "kernels/tile.h"

#include <stddef.h>

#include "kernels/loops.h"

int df_block_columns(int depth, int columns) {
  int panels = (columns - 1) / DF_TILE_COLUMNS + 1;
  return df_even_block(panels, DF_BLOCK_FLOATS / DF_TILE_COLUMNS / depth) * DF_TILE_COLUMNS;
}

void df_copy_block(float *to, int to_pitch, const float *from, int from_pitch, int rows,
                   int width) {
  for (int i = 0; i < rows; i++) df_copy_floats(to + i * to_pitch, from + i * from_pitch, width);
}

// Goes through B in bands of a few rows, so that reads and writes both use whole cache lines.
static void pack_rows(float *packed, const float *b, int pitch, int depth, int columns) {
  enum { BAND = 8 };
  int whole = columns - columns % DF_TILE_COLUMNS;
  for (int top = 0; top < depth; top += BAND) {
    int rows = df_least(BAND, depth - top);
    for (int j = 0; j < whole; j += DF_TILE_COLUMNS) {
      float *to = packed + j * depth + top * DF_TILE_COLUMNS;
      const float *from = b + top * pitch + j;
      DF_AS_WRITTEN
      for (int p = 0; p < rows; p++) {
        f32x4_store(to + p * DF_TILE_COLUMNS, f32x4_load(from + p * pitch));
        f32x4_store(to + p * DF_TILE_COLUMNS + 4, f32x4_load(from + p * pitch + 4));
      }
    }
  }
  for (int j = whole; j < columns; j += 4) {
    float *to = packed + whole * depth + (j - whole);
    int count = columns - j;
    for (int p = 0; p < depth; p++) {
      f32x4_store(to + p * DF_TILE_COLUMNS, df_load_some(b + p * pitch + j, count));
    }
  }
}

static void pack_columns(float *packed, const float *b, int pitch, int depth, int columns) {
  for (int j = 0; j < columns; j += 4) {
    float *to = packed + (j - j % DF_TILE_COLUMNS) * depth + j % DF_TILE_COLUMNS;
    // Lanes past the last column repeat it; their products are never stored.
    const float *from[4];
    DF_EACH(i, 4) from[i] = b + df_least(j + i, columns - 1) * pitch;
    int p = 0;
    for (; p + 4 <= depth; p += 4) {
      f32x4 square[4];
      DF_EACH(i, 4) square[i] = f32x4_load(from[i] + p);
      f32x4_transpose(square);
      DF_EACH(i, 4) f32x4_store(to + (p + i) * DF_TILE_COLUMNS, square[i]);
    }
    DF_AS_WRITTEN
    for (; p < depth; p++) DF_EACH(i, 4) to[p * DF_TILE_COLUMNS + i] = from[i][p];
  }
}

df_panels df_pack_panels(float *packed, const float *b, int pitch, bool transposed, int depth,
                         int columns) {
  (transposed ? pack_columns : pack_rows)(packed, b, pitch, depth, columns);
  return (df_panels){.data = packed,
                     .depth = depth,
                     .columns = columns,
                     .pitch = DF_TILE_COLUMNS,
                     .next = depth * DF_TILE_COLUMNS};
}

// The microkernel. Element (i, p) of A is at a[i * a_down + p * a_along].
DF_INLINE void sum_products(f32x4 sums[][2], int rows, int vectors, const float *a, int a_down,
                            int a_along, const float *b, int b_pitch, int depth) {
  DF_EACH(i, rows) DF_EACH(v, vectors) sums[i][v] = f32x4_splat(0);
  DF_AS_WRITTEN
  for (;; a += a_along, b += b_pitch) {
    f32x4 row[2];
    DF_EACH(v, vectors) row[v] = f32x4_load(b + 4 * v);
    DF_EACH(i, rows) {
      f32x4 factor = f32x4_splat(a[i * a_down]);
      DF_EACH(v, vectors) sums[i][v] += factor * row[v];
    }
    if (--depth == 0) return;
  }
}

static DF_NO_INLINE void store_edge(const f32x4 *results, int rows, int column, int count,
                                    const df_target *c) {
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i++) {
    float *to = c->data + i * c->pitch + column;
    f32x4 result = results[i];
    if (c->accumulate) result += df_load_some(to, count);
    df_store_some(to, result, count);
  }
}

// The last columns of a product, fewer than a panel, four at a time.
DF_INLINE void multiply_edge(int rows, const float *a, int a_down, int a_along, const df_panels *b,
                             const df_target *c) {
  int whole = b->columns - b->columns % DF_TILE_COLUMNS;
  const float *panel = b->data + whole / DF_TILE_COLUMNS * b->next;
  DF_AS_WRITTEN
  for (int j = whole; j < b->columns; j += 4) {
    f32x4 sums[DF_TILE_ROWS][2];
    sum_products(sums, rows, 1, a, a_down, a_along, panel + (j - whole), b->pitch, b->depth);
    f32x4 results[DF_TILE_ROWS];
    DF_EACH(i, rows) results[i] = sums[i][0];
    store_edge(results, rows, j, b->columns - j, c);
  }
}

DF_INLINE void multiply(int rows, const float *a, int a_down, int a_along, const df_panels *b,
                        const df_target *c) {
  DF_AS_WRITTEN
  for (int panel = 0; panel < b->columns / DF_TILE_COLUMNS; panel++) {
    f32x4 sums[DF_TILE_ROWS][2];
    sum_products(sums, rows, 2, a, a_down, a_along, b->data + panel * b->next, b->pitch, b->depth);
    float *to = c->data + panel * DF_TILE_COLUMNS;
    int pitch = c->pitch;
    if (c->accumulate) {
      DF_EACH(i, rows) DF_EACH(v, 2) sums[i][v] += f32x4_load(to + i * pitch + 4 * v);
    }
    DF_EACH(i, rows) DF_EACH(v, 2) f32x4_store(to + i * pitch + 4 * v, sums[i][v]);
  }
  multiply_edge(rows, a, a_down, a_along, b, c);
}

// Each height has code of its own, so that a short strip costs no more than its rows. These are
// called through a table to keep them from being inlined: V8 unrolls a loop more the deeper it is
// nested, and an unrolled microkernel spills its sums.
typedef void strip_kernel(const float *a, int pitch, const df_panels *b, const df_target *c);

#define DEFINE_STRIP_KERNELS(rows)                                                              \
  static void plain_##rows(const float *a, int pitch, const df_panels *b, const df_target *c) { \
    (void)pitch;                                                                                \
    multiply(rows, a, DF_STRIP_PITCH, 1, b, c);                                                 \
  }                                                                                             \
  static void transposed_##rows(const float *a, int pitch, const df_panels *b,                  \
                                const df_target *c) {                                           \
    multiply(rows, a, 1, pitch, b, c);                                                          \
  }

DEFINE_STRIP_KERNELS(1)
DEFINE_STRIP_KERNELS(2)
DEFINE_STRIP_KERNELS(3)
DEFINE_STRIP_KERNELS(4)
DEFINE_STRIP_KERNELS(5)

void df_multiply_strip(const float *a, int rows, const df_panels *b, const df_target *c) {
  static strip_kernel *const kernels[DF_TILE_ROWS] = {plain_1, plain_2, plain_3, plain_4, plain_5};
  kernels[rows - 1](a, DF_STRIP_PITCH, b, c);
}

void df_multiply_transposed(const float *a, int pitch, int rows, const df_panels *b,
                            const df_target *c) {
  static strip_kernel *const kernels[DF_TILE_ROWS] = {transposed_1, transposed_2, transposed_3,
                                                      transposed_4, transposed_5};
  for (int i = 0; i < rows; i += DF_TILE_ROWS) {
    df_target strip = {c->data + i * c->pitch, c->pitch, c->accumulate};
    kernels[df_least(rows - i, DF_TILE_ROWS) - 1](a + i, pitch, b, &strip);
  }
}
