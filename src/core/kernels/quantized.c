#include "kernels/quantized.h"

#include "base/parallel.h"
#include "kernels/loops.h"
#include "kernels/tile.h"

enum { BLOCK = DF_QUANTIZED_BLOCK };

// Rows of W are taken this many at a time. So they stay in the first-level cache for each row of
// X, and their integer products cannot overflow a sum.
enum { BAND = 256 };

typedef int16_t i16x8 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));

// The sums of neighbouring products.
DF_INLINE u32x4 dot_pairs(i16x8 a, i16x8 b) {
  DF_LANEWISE(u32x4, wasm_i32x4_dot_i16x8((v128_t)a, (v128_t)b),
              (uint32_t)(a[2 * i] * b[2 * i]) + (uint32_t)(a[2 * i + 1] * b[2 * i + 1]));
}

// For lanes that fit.
DF_INLINE i16x8 narrow(i32x4 a, i32x4 b) {
  DF_LANEWISE(i16x8, wasm_i16x8_narrow_i32x4((v128_t)a, (v128_t)b),
              (int16_t)(i < 4 ? a[i] : b[i - 4]));
}

// Code `index` of those in each 16-bit lane.
DF_INLINE i16x8 field(int bits, u16x8 lanes, int index) {
  lanes >>= bits * index;
  return (i16x8)(bits * (index + 1) == 16 ? lanes : lanes & (uint16_t)((1 << bits) - 1));
}

// The first or the second float16 of each 32-bit lane, times 2^-112: its exponent keeps its bias.
DF_INLINE f32x4 half(u8x16 lanes, int index) {
  i32x4 top = (i32x4)(index ? (u32x4)lanes : (u32x4)lanes << 16);
  return (f32x4)((top >> 3) & (int32_t)0x8fffe000);
}

DF_INLINE void store_interleaved(float *to, f32x4 even, f32x4 odd) {
  f32x4_store(to, DF_SHUFFLE(even, odd, 0, 4, 1, 5));
  f32x4_store(to + 4, DF_SHUFFLE(even, odd, 2, 6, 3, 7));
}

void df_dequantize(const df_quantized *w, int row, int first, int count, float *to) {
  int bits = w->bits, bytes = df_block_bytes(bits);
  for (int block = first / BLOCK * w->rows + row; count > 0; count -= BLOCK, block += w->rows) {
    const uint8_t *codes = w->codes + block * bytes;
    float scale = w->scales[bits == 16 ? 0 : block];
    if (bits == 16) {
      DF_EACH(i, 4) {
        u8x16 lanes = u8x16_load(codes + 16 * i);
        store_interleaved(to + 8 * i, half(lanes, 0) * 0x1p112f * scale,
                          half(lanes, 1) * 0x1p112f * scale);
      }
    } else if (bits == 8) {
      DF_EACH(i, 8) {
        f32x4_store(to + 4 * i, f32x4_from_i32x4(i32x4_load_bytes(codes + 4 * i) - 128) * scale);
      }
    } else {
      DF_EACH(i, 4) {
        i32x4 pairs = i32x4_load_bytes(codes + 4 * i);
        store_interleaved(to + 8 * i, f32x4_from_i32x4((pairs & 15) - 8) * scale,
                          f32x4_from_i32x4((pairs >> 4) - 8) * scale);
      }
    }
    to += BLOCK;
  }
}

// Many rows. Weights are decoded as they are packed, which all the rows of X then repay.

enum { DEPTH = 256, WIDTH = 192 };
_Static_assert(DF_STRIP_FLOATS + DEPTH * (BLOCK + WIDTH) <= DF_QUANTIZED_SCRATCH, "no room");

static void multiply_tiled(const df_quantized_product *p, int k, int n, int start, int end,
                           float *strip) {
  float *decoded = strip + DF_STRIP_FLOATS, *packed = decoded + DEPTH * BLOCK;
  bool turned = p->transposed;
  for (int j = start; j < end; j += WIDTH) {
    int width = df_least(WIDTH, end - j);
    for (int top = 0; top < k; top += DEPTH) {
      int depth = df_least(DEPTH, k - top), pitch = turned ? DEPTH : BLOCK;
      for (int left = 0; left < width; left += BLOCK) {
        int columns = df_least(BLOCK, width - left);
        for (int i = 0; i < (turned ? columns : depth); i++) {
          df_dequantize(&p->w, (turned ? j + left : top) + i, turned ? top : j + left,
                        turned ? depth : columns, decoded + i * pitch);
        }
        df_pack_panels(packed + left * depth, decoded, pitch, turned, depth, columns);
      }
      df_panels panels = {packed, depth, width, DF_TILE_COLUMNS, depth * DF_TILE_COLUMNS};
      for (int i = 0; i < p->m; i += DF_TILE_ROWS) {
        int rows = df_least(DF_TILE_ROWS, p->m - i);
        df_copy_block(strip, DF_STRIP_PITCH, p->x + i * k + top, k, rows, depth);
        df_multiply_strip(strip, rows, &panels, &(df_target){p->y + i * n + j, n, top > 0});
      }
    }
  }
}

// Few rows. Each kernel takes a band of one panel, and a piece of one row of X.

// That piece, as a kernel takes it.
typedef struct factors {
  float unit;     // what 1 stands for among the others
  uint32_t bias;  // what the offset of the codes adds to a sum of integer products
  union {
    int16_t ints[BAND];
    float floats[BAND];
  };
} factors;

// Takes `count` floats, and adds zeros up to a multiple of 4. With `scales`, it multiplies each
// by its own first.
static DF_NO_INLINE void prepare(factors *f, int bits, const float *x, const float *scales,
                                 int count, float *products) {
  f32x4 largest = f32x4_splat(0x1p-110f);
  f32x4_store(products + (count - 1) / 8 * 8 + 4, f32x4_splat(0));
  DF_AS_WRITTEN
  for (int i = 0; i < count; i += 4) {
    f32x4 product = df_load_some(x + i, count - i);
    if (scales) product *= df_load_some(scales + i, count - i);
    f32x4_store(products + i, product);
    largest = f32x4_pmax(largest, f32x4_abs(product));
  }
  largest = f32x4_splat(f32x4_max_lanes(largest));
  if (bits == 16) {
    f->unit = ((f32x4)((i32x4)largest & 0x7f800000))[0];
    float inverse = 1 / f->unit;
    DF_AS_WRITTEN
    for (int i = 0; i < count; i += 4) {
      f32x4_store(f->floats + i, f32x4_load(products + i) * inverse * 0x1p112f);
    }
    return;
  }
  // Adding this leaves the nearest integer in the low bits.
  const f32x4 shift = f32x4_splat(0x1.8p23f), inverse = INT16_MAX / largest;
  i32x4 sum = {0};
  DF_AS_WRITTEN
  for (int i = 0; i < count; i += 8) {
    i32x4 rounded[2];
    DF_EACH(v, 2) {
      f32x4 shifted = f32x4_load(products + i + 4 * v) * inverse + shift;
      rounded[v] = (i32x4)((u32x4)shifted - (u32x4)shift);
    }
    i16x8 ints = narrow(rounded[0], rounded[1]);
    memcpy(f->ints + i, &ints, sizeof ints);
    sum += (i32x4)dot_pairs(ints, (i16x8){1, 1, 1, 1, 1, 1, 1, 1});
  }
  f->unit = largest[0] / INT16_MAX;
  f->bias = (uint32_t)(sum[0] + sum[1] + sum[2] + sum[3]) << (bits - 1);
}

// The kernels take codes apart within their lanes, and so see the columns of a block in an order of
// their own. This is the one at `place`, for vectors of `lanes` with `fields` in each.
static int column_at(int place, int lanes, int fields) {
  int vector = place / lanes;
  return (vector / fields * lanes + place % lanes) * fields + vector % fields;
}

// Adds to `y` the rows of the band, each times its factor. `rows` is even.
DF_INLINE void combine_integers(int bits, const uint8_t *codes, int rows, const factors *x,
                                float *y) {
  const int bytes = df_block_bytes(bits), fields = 16 / bits;
  u32x4 sums[8] = {0};
  const int16_t *pair = x->ints, *end = pair + rows;
  DF_AS_WRITTEN
  do {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    i16x8 factor = (i16x8)i32x4_splat(both);
    DF_EACH(v, bytes / 16) {
      u16x8 a = (u16x8)u8x16_load(codes + 16 * v), b = (u16x8)u8x16_load(codes + bytes + 16 * v);
      u16x8 mixed[2] = {DF_SHUFFLE(a, b, 0, 8, 1, 9, 2, 10, 3, 11),
                        DF_SHUFFLE(a, b, 4, 12, 5, 13, 6, 14, 7, 15)};
      DF_EACH(h, 2) DF_EACH(f, fields) {
        sums[(2 * v + h) * fields + f] += dot_pairs(field(bits, mixed[h], f), factor);
      }
    }
    DF_ADVANCE(codes, 2 * bytes);
    DF_ADVANCE(pair, 2);
  } while (pair != end);
  DF_EACH(i, 8) {
    f32x4 sum = f32x4_from_i32x4((i32x4)(sums[i] - x->bias));
    f32x4_store(y + 4 * i, f32x4_load(y + 4 * i) + sum * x->unit);
  }
}

static void combine_halves(const uint8_t *codes, int rows, const factors *x, float *y) {
  f32x4 sums[8] = {0};
  const float *factor = x->floats, *end = factor + rows;
  DF_AS_WRITTEN
  do {
    DF_EACH(i, 8) sums[i] += half(u8x16_load(codes + i / 2 * 16), i % 2) * *factor;
    DF_ADVANCE(codes, 2 * BLOCK);
    DF_ADVANCE(factor, 1);
  } while (factor != end);
  DF_EACH(i, 8) f32x4_store(y + 4 * i, f32x4_load(y + 4 * i) + sums[i] * x->unit);
}

// Adds to each of `y` the dot product of a row of the band with the factors. `rows` is a multiple
// of 4.
DF_INLINE void dot_integers(int bits, const uint8_t *codes, const float *scales, int rows,
                            const factors *x, float *y) {
  const int bytes = df_block_bytes(bits), fields = 16 / bits;
  i16x8 factor[4];
  DF_EACH(i, 4) memcpy(&factor[i], x->ints + 8 * i, sizeof *factor);
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i += 4) {
    f32x4 sums[4];
    DF_EACH(r, 4) {
      u32x4 sum = {0};
      DF_EACH(v, 4) {
        u16x8 lanes = (u16x8)u8x16_load(codes + r * bytes + v / fields * 16);
        sum += dot_pairs(field(bits, lanes, v % fields), factor[v]);
      }
      sums[r] = (f32x4)sum;
    }
    f32x4_transpose(sums);
    u32x4 total = (u32x4)sums[0] + (u32x4)sums[1] + (u32x4)sums[2] + (u32x4)sums[3] - x->bias;
    f32x4 dots = f32x4_from_i32x4((i32x4)total) * x->unit * f32x4_load(scales + i);
    f32x4_store(y + i, f32x4_load(y + i) + dots);
    DF_ADVANCE(codes, 4 * bytes);
  }
}

static void dot_halves(const uint8_t *codes, const float *scales, int rows, const factors *x,
                       float *y) {
  (void)scales;
  f32x4 factor[8];
  DF_EACH(i, 8) factor[i] = f32x4_load(x->floats + 4 * i);
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i++) {
    f32x4 sum = half(u8x16_load(codes), 0) * factor[0];
    DF_EACH(v, 8) if (v > 0) sum += half(u8x16_load(codes + v / 2 * 16), v % 2) * factor[v];
    y[i] += f32x4_sum_lanes(sum) * x->unit;
    DF_ADVANCE(codes, 2 * BLOCK);
  }
}

#define DEFINE_INTEGER_KERNELS(bits)                                                            \
  static void combine_##bits(const uint8_t *codes, int rows, const factors *x, float *y) {      \
    combine_integers(bits, codes, rows, x, y);                                                  \
  }                                                                                             \
  static void dot_##bits(const uint8_t *codes, const float *scales, int rows, const factors *x, \
                         float *y) {                                                            \
    dot_integers(bits, codes, scales, rows, x, y);                                              \
  }

DEFINE_INTEGER_KERNELS(4)
DEFINE_INTEGER_KERNELS(8)

static const struct format {
  void (*combine)(const uint8_t *codes, int rows, const factors *x, float *y);
  void (*dot)(const uint8_t *codes, const float *scales, int rows, const factors *x, float *y);
  int fields, dot_lanes;
} formats[] = {
    {combine_4, dot_4, 4, 8}, {combine_8, dot_8, 2, 8}, {combine_halves, dot_halves, 2, 4}};

typedef struct workspace {
  factors x[DF_MOST_ROUNDED_ROWS];
  float sums[DF_MOST_ROUNDED_ROWS][BLOCK];
  float products[BAND];
  // Copies of the last rows, where they are too few for a kernel.
  uint8_t codes[4 * 2 * BLOCK];
  float scales[4], y[4];
} workspace;

static void multiply_plain(const df_quantized_product *p, int start, int end, workspace *s) {
  const df_quantized *w = &p->w;
  const struct format *format = &formats[w->bits / 8];
  int bytes = df_block_bytes(w->bits), k = w->rows;
  for (int j = start; j < end; j += BLOCK) {
    memset(s->sums, 0, (size_t)p->m * sizeof *s->sums);
    for (int top = 0, rows; top < k; top += rows) {
      int block = j / BLOCK * k + top;
      const uint8_t *codes = w->codes + block * bytes;
      rows = df_least(BAND, k - top) & ~1;
      if (rows == 0) codes = memcpy(s->codes, codes, (size_t)(bytes * ++rows));
      DF_AS_WRITTEN
      for (int i = 0; i < p->m; i++) {
        const float *scales = w->bits == 16 ? NULL : w->scales + block;
        prepare(s->x, w->bits, p->x + i * k + top, scales, rows, s->products);
        if (!scales) s->x->unit *= *w->scales;
        format->combine(codes, df_most(rows, 2), s->x, s->sums[i]);
      }
    }
    DF_AS_WRITTEN
    for (int place = 0; place < BLOCK; place++) {
      int column = j + column_at(place, 4, format->fields);
      DF_AS_WRITTEN
      for (int i = 0; i < p->m && column < end; i++)
        p->y[i * w->columns + column] = s->sums[i][place];
    }
  }
}

static void multiply_transposed(const df_quantized_product *p, int start, int end, workspace *s) {
  const df_quantized *w = &p->w;
  const struct format *format = &formats[w->bits / 8];
  int bytes = df_block_bytes(w->bits), k = w->columns, n = w->rows;
  for (int i = 0; i < p->m; i++)
    memset(p->y + i * n + start, 0, sizeof(float) * (size_t)(end - start));
  for (int left = 0; left < k; left += BLOCK) {
    DF_AS_WRITTEN
    for (int i = 0; i < p->m; i++) {
      DF_AS_WRITTEN
      for (int place = 0; place < BLOCK; place++) {
        int column = left + column_at(place, format->dot_lanes, format->fields);
        s->sums[0][place] = column < k ? p->x[i * k + column] : 0;
      }
      prepare(&s->x[i], w->bits, s->sums[0], NULL, BLOCK, s->products);
      if (w->bits == 16) s->x[i].unit *= *w->scales;
    }
    for (int top = start, rows; top < end; top += rows) {
      int block = left / BLOCK * n + top;
      const uint8_t *codes = w->codes + block * bytes;
      const float *scales = w->scales + (w->bits == 16 ? 0 : block);
      rows = df_least(BAND, end - top) & ~3;
      if (rows == 0) {
        codes = memcpy(s->codes, codes, (size_t)(bytes * ++rows));
        *s->scales = *scales;
      }
      DF_AS_WRITTEN
      for (int i = 0; i < p->m; i++) {
        float *y = p->y + i * n + top;
        if (rows > 1) {
          format->dot(codes, scales, rows, &s->x[i], y);
          continue;
        }
        *s->y = *y;
        format->dot(codes, s->scales, 4, &s->x[i], s->y);
        *y = *s->y;
      }
    }
  }
}

static bool is_finite(const float *x, int count) {
  f32x4 zeros = f32x4_splat(0);
  DF_AS_WRITTEN
  for (int i = 0; i < count; i += 4) zeros += df_load_some(x + i, count - i) * 0;
  return f32x4_sum_lanes(zeros) == 0;
}

void df_quantized_multiply(const df_quantized_product *p, int part, int parts, float *scratch) {
  int k = p->transposed ? p->w.columns : p->w.rows, n = p->transposed ? p->w.rows : p->w.columns;
  int start = df_part_start(n, BLOCK, part, parts), end = df_part_start(n, BLOCK, part + 1, parts);
  // Decoding a float16 costs more than multiplying it, so it is done once from three rows on.
  if (p->m > (p->w.bits == 16 ? 2 : DF_MOST_ROUNDED_ROWS) || !is_finite(p->x, p->m * k)) {
    multiply_tiled(p, k, n, start, end, scratch);
    return;
  }
  workspace *s = (workspace *)scratch;
  memset(s->codes, 0, sizeof *s - offsetof(workspace, codes));
  (p->transposed ? multiply_transposed : multiply_plain)(p, start, end, s);
}
