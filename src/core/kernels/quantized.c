#include "kernels/quantized.h"

#include "base/parallel.h"
#include "kernels/loops.h"
#include "kernels/tile.h"

enum { BLOCK = DF_QUANTIZED_BLOCK };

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

// Code `index` of those in each 16-bit lane. Only the second of two bytes has a sign.
DF_INLINE i16x8 field(int bits, u16x8 lanes, int index) {
  if (bits == 8) return index ? (i16x8)lanes >> 8 : (i16x8)(lanes & 255);
  return (i16x8)(index == 3 ? lanes >> 12 : lanes >> 4 * index & 15);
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
        i32x4 offset = i32x4_load_bytes(codes + 4 * i) ^ (i32x4) { 0, 128, 0, 128 };
        f32x4_store(to + 4 * i, f32x4_from_i32x4(offset - 128) * scale);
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

// Few rows. A kernel takes a band of one panel, and a piece of one row of X. The weights are read
// once, in the order that they lie in, so the processor can fetch ahead.

// This many rows of X share each band.
enum { GROUP = 8 };

// The rows of a band. As many factors are rounded together, and their products with the codes
// cannot overflow a sum.
enum { BAND = 256 };

// A piece of a row of X, as a kernel takes it.
typedef struct factors {
  union {
    int16_t ints[BAND];
    float floats[BAND];
  };
  float unit;      // what 1 stands for among them
  uint32_t total;  // of the integers that meet codes with an offset
} factors;

// Takes `count` floats, each times its scale if there are `scales`, and pads them with zeros.
static DF_NO_INLINE void prepare(factors *f, const df_quantized *w, const float *x,
                                 const float *scales, int count) {
  static const float ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  float products[BAND], *to = products;
  int step = scales ? 8 : 0;
  if (!scales) scales = ones;
  // The floor keeps the inverse of the largest finite.
  f32x4 most[2] = {f32x4_splat(0x1p-110f)}, least[2] = {0};
  DF_AS_WRITTEN
  for (const float *end = to + (count & ~7); to != end; scales += step) {
    DF_EACH(v, 2) {
      f32x4 product = f32x4_load(x + 4 * v) * f32x4_load(scales + 4 * v);
      f32x4_store(to + 4 * v, product);
      most[v] = f32x4_pmax(most[v], product);
      least[v] = f32x4_pmin(least[v], product);
    }
    DF_ADVANCE(x, 8);
    DF_ADVANCE(to, 8);
  }
  f32x4 largest = f32x4_pmax(f32x4_pmax(most[0], most[1]), -f32x4_pmin(least[0], least[1]));
  DF_AS_WRITTEN
  for (int i = 0; i < 8 && count % 8 > 0; i++) {
    to[i] = i < count % 8 ? x[i] * scales[i] : 0;
    largest = f32x4_pmax(largest, f32x4_abs(f32x4_splat(to[i])));
  }
  largest = f32x4_pmax(largest, DF_SHUFFLE(largest, largest, 2, 3, 0, 1));
  largest = f32x4_pmax(largest, DF_SHUFFLE(largest, largest, 1, 0, 3, 2));
  if (w->bits == 16) {
    f32x4 power = (f32x4)((i32x4)largest & 0x7f800000), inverse = 1 / power;
    DF_AS_WRITTEN
    for (int i = 0; i < count; i += 4) {
      f32x4_store(f->floats + i, f32x4_load(products + i) * inverse * 0x1p112f);
    }
    f->unit = power[0] * *w->scales;
    return;
  }
  // Adding this leaves the nearest integer in the low bits.
  const f32x4 shift = f32x4_splat(0x1.8p23f), inverse = INT16_MAX / largest;
  u32x4 totals = {0};
  DF_AS_WRITTEN
  for (int i = 0; i < count; i += 8) {
    i32x4 rounded[2];
    DF_EACH(v, 2) {
      f32x4 shifted = f32x4_load(products + i + 4 * v) * inverse + shift;
      rounded[v] = (i32x4)((u32x4)shifted - (u32x4)shift);
    }
    i16x8 ints = narrow(rounded[0], rounded[1]);
    memcpy(f->ints + i, &ints, sizeof ints);
    totals += dot_pairs(ints, (i16x8){1, 1, 1, 1, 1, 1, 1, 1});
  }
  f->total = totals[0] + totals[1] + totals[2] + totals[3];
  f->unit = largest[0] / INT16_MAX;
}

// The kernels take codes apart within their lanes, and so see the columns of a block in an order of
// their own. This is the one at `place`, for vectors of `lanes` with `fields` in each.
static int column_at(int place, int lanes, int fields) {
  int within = place & (lanes * fields - 1);
  return place - within + (within & (lanes - 1)) * fields +
         (within >> __builtin_ctz((unsigned)lanes));
}

// Sums an even number of rows, each times its factor.
typedef void combiner(const uint8_t *codes, int rows, const factors *x, u32x4 totals[8]);

// Two bytes are multiplied as one number, which saves masking the first; see `settle`.
DF_INLINE void combine_integers(int bits, const uint8_t *codes, int rows, const int16_t *pair,
                                u32x4 totals[8]) {
  const int bytes = df_block_bytes(bits), fields = 16 / bits;
  const int16_t *end = pair + rows;
  u32x4 sums[8];
  DF_EACH(i, 8) sums[i] = (u32x4){0};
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
        i16x8 lanes = bits == 8 && f == 0 ? (i16x8)mixed[h] : field(bits, mixed[h], f);
        sums[(2 * v + h) * fields + f] += dot_pairs(lanes, factor);
      }
    }
    DF_ADVANCE(codes, 2 * bytes);
    DF_ADVANCE(pair, 2);
  } while (pair != end);
  DF_EACH(i, 8) totals[i] = sums[i];
}

static void combine_halves(const uint8_t *codes, int rows, const factors *x, u32x4 totals[8]) {
  const float *factor = x->floats, *end = factor + rows;
  f32x4 sums[8];
  DF_EACH(i, 8) sums[i] = f32x4_splat(0);
  DF_AS_WRITTEN
  do {
    DF_EACH(i, 8) sums[i] += half(u8x16_load(codes + i / 2 * 16), i % 2) * *factor;
    DF_ADVANCE(codes, 2 * BLOCK);
    DF_ADVANCE(factor, 1);
  } while (factor != end);
  DF_EACH(i, 8) totals[i] = (u32x4)sums[i];
}

// Adds to `y` what the totals of a band stand for. Integer sums may have wrapped, since what is
// left of them here fits.
static void settle(int bits, const u32x4 totals[8], const factors *x, float *y) {
  uint32_t offset = bits == 16 ? 0 : x->total << (bits - 1);
  DF_AS_WRITTEN
  for (int i = 0; i < 8; i++) {
    u32x4 total = totals[i];
    if (bits == 4) total -= offset;
    if (bits == 8 && i % 2 == 0) total -= (totals[i + 1] << 8) + offset;
    f32x4 sum = bits == 16 ? (f32x4)total : f32x4_from_i32x4((i32x4)total);
    f32x4_store(y + 4 * i, f32x4_load(y + 4 * i) + sum * x->unit);
  }
}

// Adds to each of `y` the dot product of a row with the factors. `rows` is a multiple of 4.
typedef void dotter(const uint8_t *codes, const float *scales, int rows, const factors *x,
                    float *y);

DF_INLINE void dot_integers(int bits, const uint8_t *codes, const float *scales, int rows,
                            const factors *x, float *y) {
  const int bytes = df_block_bytes(bits), fields = 16 / bits;
  i16x8 factor[4];
  DF_EACH(i, 4) memcpy(&factor[i], x->ints + 8 * i, sizeof *factor);
  uint32_t offset = x->total << (bits - 1);
  float unit = x->unit;
  DF_AS_WRITTEN
  for (const float *end = y + rows; y != end;) {
    f32x4 before = f32x4_load(y);
    u32x4 pairs[2];
    DF_EACH(h, 2) {
      u32x4 sums[2] = {0};
      DF_EACH(r, 2) DF_EACH(v, 4) {
        u16x8 lanes = (u16x8)u8x16_load(codes + (2 * h + r) * bytes + v / fields * 16);
        sums[r] += dot_pairs(field(bits, lanes, v % fields), factor[v]);
      }
      pairs[h] =
          DF_SHUFFLE(sums[0], sums[1], 0, 4, 1, 5) + DF_SHUFFLE(sums[0], sums[1], 2, 6, 3, 7);
      // V8 would load all four rows first, and run out of registers. It moves no load past a store.
      if (h == 0) f32x4_store(y, (f32x4)pairs[0]);
    }
    u32x4 total =
        DF_SHUFFLE(pairs[0], pairs[1], 0, 1, 4, 5) + DF_SHUFFLE(pairs[0], pairs[1], 2, 3, 6, 7);
    f32x4 dots = f32x4_from_i32x4((i32x4)(total - offset)) * unit;
    f32x4_store(y, before + dots * f32x4_load(scales));
    DF_ADVANCE(codes, 4 * bytes);
    DF_ADVANCE(scales, 4);
    DF_ADVANCE(y, 4);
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

#define DEFINE_INTEGER_KERNELS(bits)                                                              \
  static void combine_##bits(const uint8_t *codes, int rows, const factors *x, u32x4 totals[8]) { \
    combine_integers(bits, codes, rows, x->ints, totals);                                         \
  }                                                                                               \
  static void dot_##bits(const uint8_t *codes, const float *scales, int rows, const factors *x,   \
                         float *y) {                                                              \
    dot_integers(bits, codes, scales, rows, x, y);                                                \
  }

DEFINE_INTEGER_KERNELS(4)
DEFINE_INTEGER_KERNELS(8)

// By the whole bytes of a code.
static const struct format {
  combiner *combine;
  dotter *dot;
  int fields, dot_lanes;
} formats[] = {
    {combine_4, dot_4, 4, 8}, {combine_8, dot_8, 2, 8}, {combine_halves, dot_halves, 2, 4}};

// What one row of X has for a panel.
typedef struct track {
  factors x;
  float sums[BLOCK];
} track;

typedef struct workspace {
  track tracks[GROUP];
  // For a last band, which may not have a multiple of 4 rows.
  uint8_t codes[BAND * 2 * BLOCK];
  float scales[BAND], y[BAND];
} workspace;
_Static_assert(sizeof(workspace) <= sizeof(float) * DF_QUANTIZED_SCRATCH, "no room");

// The codes of `rows` rows from `block` on, which can be read on to a multiple of 4.
static const uint8_t *band_at(const df_quantized *w, int block, int rows, workspace *s) {
  size_t bytes = (size_t)df_block_bytes(w->bits);
  const uint8_t *codes = w->codes + block * bytes;
  if (rows % 4 == 0) return codes;
  memset(s->codes + rows * bytes, 0, (4 - rows % 4) * bytes);
  return memcpy(s->codes, codes, rows * bytes);
}

// Writes the columns of Y that one panel gives.
static void multiply_plain(const df_quantized_product *p, int panel, workspace *s) {
  const df_quantized *w = &p->w;
  const struct format *format = &formats[w->bits / 8];
  int k = w->rows, m = p->m;
  DF_AS_WRITTEN
  for (int i = 0; i < m; i++) DF_EACH(v, 8) f32x4_store(s->tracks[i].sums + 4 * v, f32x4_splat(0));
  for (int top = 0; top < k; top += BAND) {
    int rows = df_least(BAND, k - top);
    const uint8_t *codes = band_at(w, panel * k + top, rows, s);
    const float *scales = w->bits == 16 ? NULL : w->scales + panel * k + top;
    DF_AS_WRITTEN
    for (int i = 0; i < m; i++) {
      track *own = &s->tracks[i];
      u32x4 totals[8];
      prepare(&own->x, w, p->x + i * k + top, scales, rows);
      format->combine(codes, rows + rows % 2, &own->x, totals);
      settle(w->bits, totals, &own->x, own->sums);
    }
  }
  DF_AS_WRITTEN
  for (int place = 0; place < BLOCK; place++) {
    int column = panel * BLOCK + column_at(place, 4, format->fields);
    DF_AS_WRITTEN
    for (int i = 0; i < m && column < w->columns; i++) {
      p->y[i * w->columns + column] = s->tracks[i].sums[place];
    }
  }
}

// Adds one panel's share to the columns of Y from `start` to `end`.
static void multiply_transposed(const df_quantized_product *p, int panel, int start, int end,
                                workspace *s) {
  const df_quantized *w = &p->w;
  const struct format *format = &formats[w->bits / 8];
  int k = w->columns, n = w->rows, m = p->m;
  DF_AS_WRITTEN
  for (int i = 0; i < m; i++) {
    track *own = &s->tracks[i];
    DF_AS_WRITTEN
    for (int place = 0; place < BLOCK; place++) {
      int column = panel * BLOCK + column_at(place, format->dot_lanes, format->fields);
      own->sums[place] = column < k ? p->x[i * k + column] : 0;
    }
    prepare(&own->x, w, own->sums, NULL, BLOCK);
    DF_AS_WRITTEN
    for (int odd = 0; odd < BLOCK / 2 && w->bits == 8; odd++) {
      own->x.total -= (uint32_t)own->x.ints[odd / 8 * 16 + 8 + odd % 8];
    }
  }
  for (int top = start; top < end; top += BAND) {
    int rows = df_least(BAND, end - top);
    size_t bytes = sizeof(float) * (size_t)rows;
    const uint8_t *codes = band_at(w, panel * n + top, rows, s);
    const float *scales = w->bits == 16 ? NULL : w->scales + panel * n + top;
    if (scales && rows % 4 > 0) scales = memcpy(s->scales, scales, bytes);
    DF_AS_WRITTEN
    for (int i = 0; i < m; i++) {
      float *y = p->y + i * n + top, *to = rows % 4 > 0 ? memcpy(s->y, y, bytes) : y;
      format->dot(codes, scales, (rows + 3) & ~3, &s->tracks[i].x, to);
      if (to != y) memcpy(y, to, bytes);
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
  if (start == end) return;
  if (p->m > (p->w.bits == 16 ? GROUP : DF_MOST_ROUNDED_ROWS) || !is_finite(p->x, p->m * k)) {
    multiply_tiled(p, k, n, start, end, scratch);
    return;
  }
  workspace *s = (workspace *)scratch;
  memset(s->scales, 0, sizeof *s - offsetof(workspace, scales));
  int first = p->transposed ? 0 : start / BLOCK,
      last = df_quantized_panels(p->transposed ? k : end);
  for (int i = 0; i < p->m && p->transposed; i++) {
    memset(p->y + i * n + start, 0, sizeof(float) * (size_t)(end - start));
  }
  for (int panel = first; panel < last; panel++) {
    for (int i = 0; i < p->m; i += GROUP) {
      df_quantized_product group = {p->w, p->transposed, df_least(GROUP, p->m - i), p->x + i * k,
                                    p->y + i * n};
      if (p->transposed) {
        multiply_transposed(&group, panel, start, end, s);
      } else {
        multiply_plain(&group, panel, s);
      }
    }
  }
}
