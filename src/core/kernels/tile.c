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
  for (int j = whole; j < whole + DF_TILE_COLUMNS && whole < columns; j += 4) {
    float *to = packed + whole * depth + (j - whole);
    int count = df_most(columns - j, 0);
    for (int p = 0; p < depth; p++) {
      f32x4_store(to + p * DF_TILE_COLUMNS, df_load_some(b + p * pitch + j, count));
    }
  }
}

static void pack_columns(float *packed, const float *b, int pitch, int depth, int columns) {
  for (int j = 0; j < columns || j % DF_TILE_COLUMNS != 0; j += 4) {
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

// The microkernel, for whole panels. Element (i, p) of A is at a[i * a_down + p * a_along].
DF_INLINE void multiply(int rows, const float *first, int a_down, int a_along, const df_panels *b,
                        const df_target *c) {
  const float *end = first + b->depth * a_along;
  int b_pitch = b->pitch;
  DF_AS_WRITTEN
  for (int panel = 0; panel < b->columns / DF_TILE_COLUMNS; panel++) {
    f32x4 sums[DF_TILE_ROWS][2];
    DF_EACH(i, rows) DF_EACH(v, 2) sums[i][v] = f32x4_splat(0);
    const float *a = first, *row = b->data + panel * b->next;
    DF_AS_WRITTEN
    do {
      f32x4 halves[2];
      DF_EACH(v, 2) halves[v] = f32x4_load(row + 4 * v);
      DF_EACH(i, rows) {
        f32x4 factor = f32x4_splat(a[i * a_down]);
        DF_EACH(v, 2) sums[i][v] += factor * halves[v];
      }
      DF_ADVANCE(a, a_along);
      DF_ADVANCE(row, b_pitch);
    } while (a != end);
    float *to = c->data + panel * DF_TILE_COLUMNS;
    int pitch = c->pitch;
    if (c->accumulate) {
      DF_EACH(i, rows) DF_EACH(v, 2) sums[i][v] += f32x4_load(to + i * pitch + 4 * v);
    }
    DF_EACH(i, rows) DF_EACH(v, 2) f32x4_store(to + i * pitch + 4 * v, sums[i][v]);
  }
}

// Each height has code of its own, so that a short strip costs no more than its rows.
#define DEFINE_STRIP_KERNELS(rows)                                                          \
  static int plain_##rows(const df_strip *a, const df_panels *b, const df_target *c) {      \
    multiply(rows, a->data, DF_STRIP_PITCH, 1, b, c);                                       \
    return 0;                                                                               \
  }                                                                                         \
  static int transposed_##rows(const df_strip *a, const df_panels *b, const df_target *c) { \
    multiply(rows, a->data, 1, a->pitch, b, c);                                             \
    return 0;                                                                               \
  }

DEFINE_STRIP_KERNELS(1)
DEFINE_STRIP_KERNELS(2)
DEFINE_STRIP_KERNELS(3)
DEFINE_STRIP_KERNELS(4)

df_strip_kernel *df_strip_kernels[2 * DF_TILE_ROWS] = {
    plain_1, plain_2, plain_3, plain_4, transposed_1, transposed_2, transposed_3, transposed_4};

// The last columns, if they are fewer than a panel, go by way of a whole tile.
static void multiply_with(df_strip_kernel *kernel, df_strip a, int rows, const df_panels *b,
                          const df_target *c) {
  kernel(&a, b, c);
  int count = b->columns % DF_TILE_COLUMNS, whole = b->columns - count;
  if (count == 0) return;
  float tile[DF_TILE_ROWS * DF_TILE_COLUMNS];
  df_panels last = {b->data + whole / DF_TILE_COLUMNS * b->next, b->depth, DF_TILE_COLUMNS,
                    b->pitch, 0};
  kernel(&a, &last, &(df_target){tile, DF_TILE_COLUMNS, false});
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i++) {
    DF_AS_WRITTEN
    for (int j = 0; j < count; j += 4) {
      float *to = c->data + i * c->pitch + whole + j;
      f32x4 result = f32x4_load(tile + i * DF_TILE_COLUMNS + j);
      if (c->accumulate) result += df_load_some(to, count - j);
      df_store_some(to, result, count - j);
    }
  }
}

void df_multiply_strip(const float *a, int rows, const df_panels *b, const df_target *c) {
  multiply_with(df_strip_kernels[rows - 1], (df_strip){a, DF_STRIP_PITCH}, rows, b, c);
}

void df_multiply_transposed(const float *a, int pitch, int rows, const df_panels *b,
                            const df_target *c) {
  for (int i = 0; i < rows; i += DF_TILE_ROWS) {
    int height = df_least(rows - i, DF_TILE_ROWS);
    df_target strip = {c->data + i * c->pitch, c->pitch, c->accumulate};
    multiply_with(df_strip_kernels[DF_TILE_ROWS + height - 1], (df_strip){a + i, pitch}, height, b,
                  &strip);
  }
}
