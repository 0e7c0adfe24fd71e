#include "kernels/conv/sparse.h"

#include "kernels/loops.h"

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
  return 1.35F * density + 4.0F / (float)b->columns + 4.0F / (float)b->depth < 1;
}

DF_INLINE int bits_of(i32x4 mask) {
#ifdef __wasm_simd128__
  return (int)wasm_i32x4_bitmask((v128_t)mask);
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

// Appends the offsets of the lanes that are not zero, with no branch: it writes four, and keeps as
// many as it should. `start` has the offset of the vector in each of its four parts.
DF_INLINE uint16_t *list_lanes(uint16_t *end, f32x4 values, uint64_t start) {
  static const uint16_t lanes[16][4] = {
      {0},  {0},     {4},     {0, 4},     {8},     {0, 8},     {4, 8},     {0, 4, 8},
      {12}, {0, 12}, {4, 12}, {0, 4, 12}, {8, 12}, {0, 8, 12}, {4, 8, 12}, {0, 4, 8, 12}};
  int mask = bits_of(values != 0);
  uint64_t offsets;
  memcpy(&offsets, lanes[mask], sizeof offsets);
  offsets += start;
  memcpy(end, &offsets, sizeof offsets);
  return end + __builtin_popcount((unsigned)mask);
}

static void list_elements(df_strip a, int rows, int depth, df_sparse *list) {
  uint16_t *end = list->offsets;
  for (int i = 0; i < rows; i++) {
    const float *at = a.data + i * a.pitch, *last = at + (depth & ~3);
    uint64_t start = 0;
    DF_AS_WRITTEN
    for (; at != last; at += 4, start += 0x0010001000100010)
      end = list_lanes(end, f32x4_load(at), start);
    if (depth % 4) end = list_lanes(end, f32x4_load_partial(at, (size_t)depth % 4, 0), start);
    list->ends[i] = (int32_t)(end - list->offsets);
  }
  list->a = a;
  list->rows = rows;
}

// One row at a time. Six sums, six vectors of B and a splat are as many as V8 keeps in registers.
DF_INLINE void multiply(int panels, const df_sparse *a, const df_panels *b, const df_target *c) {
  const char *starts[3];
  DF_EACH(j, panels) starts[j] = (const char *)(b->data + j * b->next);
  const uint16_t *offset = a->offsets;
  DF_AS_WRITTEN
  for (int i = 0; i < a->rows; i++) {
    f32x4 sums[6];
    DF_EACH(v, 2 * panels) sums[v] = f32x4_splat(0);
    const uint16_t *end = a->offsets + a->ends[i];
    const char *values = (const char *)(a->a.data + i * a->a.pitch);
    DF_AS_WRITTEN
    while (offset != end) {
      f32x4 factor = f32x4_splat(*(const float *)(values + *offset));
      DF_EACH(j, panels) {
        const char *row = starts[j];
        DF_ADVANCE(row, *offset * DF_TILE_COLUMNS);
        DF_EACH(v, 2) sums[2 * j + v] += factor * f32x4_load((const float *)row + 4 * v);
      }
      DF_ADVANCE(offset, 1);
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
