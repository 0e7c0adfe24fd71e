#include "kernels/conv/sparse.h"

#include "kernels/loops.h"

enum { ROW_BYTES = DF_TILE_COLUMNS * sizeof(float) };

// Looks at a sample of the rows. Both ways give the same result, so a wrong guess costs only time.
static bool has_many_zeros(df_strip a, int rows, const df_panels *b) {
  enum { EVERY = 7 };
  i32x4 counts = {0};
  int seen = 0;
  for (int i = 0; i < rows; i += EVERY, seen += b->depth & ~3) {
    DF_AS_WRITTEN
    for (int p = 0; p + 4 <= b->depth; p += 4) counts -= f32x4_load(a.data + i * a.pitch + p) != 0;
  }
  float density = f32x4_sum_lanes(f32x4_from_i32x4(counts)) / (float)seen;
  // Beside the dense product: the cost of each term, of listing them, and of ending each row's
  // loop.
  return 1.25F * density + 3.0F / (float)b->columns + 4.0F / (float)b->depth < 1;
}

// Moves the lanes that `mask` has a bit for to the front.
DF_INLINE i32x4 compact(i32x4 v, int mask) {
#define LANES(a, b, c, d)                                                                        \
  {                                                                                              \
    0x03020100 + 0x04040404 * (a), 0x03020100 + 0x04040404 * (b), 0x03020100 + 0x04040404 * (c), \
        0x03020100 + 0x04040404 * (d)                                                            \
  }
  static const i32x4 orders[16] = {
      LANES(0, 0, 0, 0), LANES(0, 0, 0, 0), LANES(1, 0, 0, 0), LANES(0, 1, 0, 0),
      LANES(2, 0, 0, 0), LANES(0, 2, 0, 0), LANES(1, 2, 0, 0), LANES(0, 1, 2, 0),
      LANES(3, 0, 0, 0), LANES(0, 3, 0, 0), LANES(1, 3, 0, 0), LANES(0, 1, 3, 0),
      LANES(2, 3, 0, 0), LANES(0, 2, 3, 0), LANES(1, 2, 3, 0), LANES(0, 1, 2, 3)};
#undef LANES
  DF_LANEWISE(i32x4, wasm_i8x16_swizzle((v128_t)v, (v128_t)orders[mask]),
              v[(orders[mask][i] & 0xff) / 4]);
}

DF_INLINE int bits_of(i32x4 mask) {
#ifdef __wasm_simd128__
  return (int)wasm_i32x4_bitmask((v128_t)mask);
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

static void list_elements(df_strip a, int rows, int depth, df_sparse *list) {
  int count = 0;
  for (int i = 0; i < rows; i++) {
    const float *row = a.data + i * a.pitch;
    i32x4 offsets = (i32x4){0, 1, 2, 3} * ROW_BYTES;
    DF_AS_WRITTEN
    for (int p = 0; p < depth; p += 4, offsets += 4 * ROW_BYTES) {
      f32x4 values = df_load_some(row + p, depth - p);
      int mask = bits_of(values != 0);
      f32x4_store(list->values + count, (f32x4)compact((i32x4)values, mask));
      i32x4_store(list->offsets + count, compact(offsets, mask));
      count += __builtin_popcount((unsigned)mask);
    }
    list->ends[i] = count;
  }
  list->rows = rows;
}

// One row at a time. Six sums, six vectors of B and a splat are as many as V8 keeps in registers.
DF_INLINE void multiply(int panels, const df_sparse *a, const df_panels *b, const df_target *c) {
  enum { TO_OFFSET = offsetof(df_sparse, offsets) - offsetof(df_sparse, values) };
  const char *starts[3];
  DF_EACH(j, panels) starts[j] = (const char *)(b->data + j * b->next);
  const float *value = a->values;
  DF_AS_WRITTEN
  for (int i = 0; i < a->rows; i++) {
    f32x4 sums[6];
    DF_EACH(v, 2 * panels) sums[v] = f32x4_splat(0);
    const float *end = a->values + a->ends[i];
    DF_AS_WRITTEN
    while (value != end) {
      int32_t offset = *(const int32_t *)((const char *)value + TO_OFFSET);
      f32x4 factor = f32x4_splat(*value);
      DF_EACH(j, panels) {
        const char *row = starts[j];
        DF_ADVANCE(row, offset);
        DF_EACH(v, 2) sums[2 * j + v] += factor * f32x4_load((const float *)row + 4 * v);
      }
      DF_ADVANCE(value, 1);
    }
    float *to = c->data + i * c->pitch;
    if (c->accumulate) DF_EACH(v, 2 * panels) sums[v] += f32x4_load(to + 4 * v);
    DF_EACH(v, 2 * panels) f32x4_store(to + 4 * v, sums[v]);
  }
}

static int two_panels(const df_sparse *a, const df_panels *b, const df_target *c) {
  multiply(2, a, b, c);
  return 0;
}

static int three_panels(const df_sparse *a, const df_panels *b, const df_target *c) {
  multiply(3, a, b, c);
  return 0;
}

df_sparse_kernel *df_sparse_kernels[2] = {two_panels, three_panels};

bool df_multiply_if_sparse(df_strip a, int rows, const df_panels *b, const df_target *c,
                           df_sparse *scratch) {
  enum { WIDEST = 3 * DF_TILE_COLUMNS };
  if (!has_many_zeros(a, rows, b)) return false;
  list_elements(a, rows, b->depth, scratch);
  df_panels some = *b;
  for (int j = 0, panels; j < b->columns; j += panels * DF_TILE_COLUMNS) {
    int columns = b->columns - j, left = (columns - 1) / DF_TILE_COLUMNS + 1;
    panels = left == 2 || left == 4 ? 2 : 3;
    some.data = b->data + j * b->depth;
    df_target to = {c->data + j, c->pitch, c->accumulate};
    if (columns >= panels * DF_TILE_COLUMNS) {
      df_sparse_kernels[panels - 2](scratch, &some, &to);
      continue;
    }
    // The last columns, which do not fill their panels, go by way of a copy.
    float copy[DF_SPARSE_ROWS * WIDEST] = {0};
    if (to.accumulate) df_copy_block(copy, WIDEST, to.data, to.pitch, rows, columns);
    df_sparse_kernels[panels - 2](scratch, &some, &(df_target){copy, WIDEST, to.accumulate});
    df_copy_block(to.data, to.pitch, copy, WIDEST, rows, columns);
  }
  return true;
}
