#include "kernels/attention.h"

#include "kernels/arg_extreme.h"

// Multiplies all the rows by one block of B, which stays in the cache meanwhile.
static DF_NO_INLINE void multiply_rows(df_rows a, int rows, const df_panels *b, df_target c) {
  float strip[DF_STRIP_FLOATS];
  for (int i = 0; i < rows; i += DF_TILE_ROWS, c.data += DF_TILE_ROWS * c.pitch) {
    int height = df_least(DF_TILE_ROWS, rows - i);
    df_copy_block(strip, DF_STRIP_PITCH, a.data + i * a.pitch, a.pitch, height, b->depth);
    df_multiply_strip(strip, height, b, &c);
  }
}

void df_score_block(float *scores, df_rows queries, int rows, const df_panels *keys,
                    df_key_span span) {
  for (int j = span.start; j < span.end; j += DF_BLOCK_DEPTH) {
    df_panels some = *keys;
    some.data += j / DF_TILE_COLUMNS * some.next;
    some.columns = df_least(DF_BLOCK_DEPTH, span.end - j);
    multiply_rows(queries, rows, &some,
                  (df_target){.data = scores + j - span.start, .pitch = span.end - span.start});
  }
}

void df_mix_block(df_rows result, float *weights, int rows, const df_panels *values,
                  df_key_span span) {
  for (int j = span.start; j < span.end; j += DF_BLOCK_DEPTH) {
    df_panels some = *values;
    some.data += j * some.pitch;
    some.depth = df_least(DF_BLOCK_DEPTH, span.end - j);
    multiply_rows(
        (df_rows){weights + j - span.start, span.end - span.start}, rows, &some,
        (df_target){.data = result.data, .pitch = result.pitch, .accumulate = j > span.start});
  }
}

enum { KEYS_AT_ONCE = 16 };

static df_rows rows_from(df_rows rows, int first) {
  return (df_rows){rows.data + first * rows.pitch, rows.pitch};
}

static DF_NO_INLINE void score_row(float *scores, const float *query, int depth, df_rows keys,
                                   int count) {
  for (int j = 0; j < count; j += 4) {
    // Past the last key, it is repeated.
    const float *key[4];
    DF_EACH(r, 4) key[r] = keys.data + df_least(j + r, count - 1) * keys.pitch;
    f32x4 sums[4] = {0};
    int p = 0;
    DF_AS_WRITTEN
    for (; p + 4 <= depth; p += 4) {
      DF_EACH(r, 4) sums[r] += f32x4_load(key[r] + p) * f32x4_load(query + p);
    }
    f32x4_transpose(sums);
    f32x4 total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    DF_AS_WRITTEN
    for (; p < depth; p++) total += (f32x4){key[0][p], key[1][p], key[2][p], key[3][p]} * query[p];
    df_store_some(scores + j, total, count - j);
  }
}

void df_score_lone(const df_lone_query *all, int count, int keys, int depth) {
  for (int j = 0; j < keys; j += KEYS_AT_ONCE) {
    for (const df_lone_query *q = all; q < all + count; q++) {
      score_row(q->scores + j, q->query, depth, rows_from(q->keys, j),
                df_least(KEYS_AT_ONCE, keys - j));
    }
  }
}

static DF_NO_INLINE void add_weighted(float *result, int width, const float *weights,
                                      df_rows values, int count) {
  enum { VECTORS = 8 };
  int p = 0;
  for (; p + 4 * VECTORS <= width; p += 4 * VECTORS) {
    f32x4 sums[VECTORS];
    DF_EACH(v, VECTORS) sums[v] = f32x4_load(result + p + 4 * v);
    const float *value = values.data + p;
    DF_AS_WRITTEN
    for (int j = 0; j < count; j++) {
      DF_EACH(v, VECTORS) sums[v] += weights[j] * f32x4_load(value + 4 * v);
      DF_ADVANCE(value, values.pitch);
    }
    DF_EACH(v, VECTORS) f32x4_store(result + p + 4 * v, sums[v]);
  }
  DF_AS_WRITTEN
  for (; p < width; p += 4) {
    f32x4 sum = df_load_some(result + p, width - p);
    DF_AS_WRITTEN
    for (int j = 0; j < count; j++) {
      sum += weights[j] * df_load_some(values.data + j * values.pitch + p, width - p);
    }
    df_store_some(result + p, sum, width - p);
  }
}

void df_mix_lone(const df_lone_query *all, int count, int keys, int width) {
  for (int j = 0; j < keys; j += KEYS_AT_ONCE) {
    for (const df_lone_query *q = all; q < all + count; q++) {
      if (j == 0) memset(q->result, 0, sizeof(float) * (size_t)width);
      add_weighted(q->result, width, q->scores + j, rows_from(q->values, j),
                   df_least(KEYS_AT_ONCE, keys - j));
    }
  }
}

df_key_span df_visible_keys(float *a, float *b, int rows, int count) {
  // So far below the largest logit of its row, the exponential is zero.
  const float hidden = -88;
  DF_AS_WRITTEN
  for (int i = 0; i < rows * count; i += 4) {
    f32x4 x = f32x4_load(a + i), y = f32x4_load(b + i);
    f32x4_store(a + i, f32x4_min(x, y));
    f32x4_store(b + i, f32x4_max(x, y));
  }
  df_key_span span = {count - 1, 1};
  for (int i = 0; i < rows; i++, a += count, b += count) {
    float top = df_row_extreme(a, count, i32x4_splat(0))[0];
    int start = 0, end = count;
    while (start < span.start && b[start] - top < hidden) start++;
    while (end > span.end && b[end - 1] - top < hidden) end--;
    span = (df_key_span){start, end};
  }
  span.start -= span.start % DF_TILE_COLUMNS;
  return span;
}

float df_largest_magnitude(const float *x, int count) {
  // As integers, the bits of magnitudes are in order, with NaN above infinity.
  i32x4 top = {0};
  DF_AS_WRITTEN
  for (int i = 0; i < count; i += 4) {
    top = i32x4_max(top, (i32x4)f32x4_abs(df_load_some(x + i, count - i)));
  }
  return f32x4_max_lanes((f32x4)top);
}
