#include "kernels/gemm_vectors.h"

#include "kernels/loops.h"

// The dot products of four rows with `count` vectors, which share each load.
DF_INLINE void dot_tile(int count, const float *const rows[4], const float *x, int length,
                        f32x4 totals[2]) {
  const float *row[4], *vector[2] = {x, x + (count - 1) * length};
  DF_EACH(r, 4) row[r] = rows[r];
  DF_EACH(v, count) totals[v] = f32x4_splat(0);
  for (int p = 0; p < length;) {
    int end = p + df_least(DF_SUM_LENGTH, length - p);
    f32x4 sums[2][4] = {0};
    DF_AS_WRITTEN
    for (; p + 4 <= end; p += 4) {
      DF_EACH(r, 4)
      DF_EACH(v, count) sums[v][r] += f32x4_load(row[r] + p) * f32x4_load(vector[v] + p);
    }
    DF_EACH(v, count) {
      f32x4_transpose(sums[v]);
      totals[v] += (sums[v][0] + sums[v][1]) + (sums[v][2] + sums[v][3]);
    }
    DF_AS_WRITTEN
    for (; p < end; p++) {
      DF_EACH(v, count)
      totals[v] += (f32x4){row[0][p], row[1][p], row[2][p], row[3][p]} * vector[v][p];
    }
  }
}

static DF_NO_INLINE void dot_one(const float *const rows[4], const float *x, int length,
                                 f32x4 *to) {
  f32x4 totals[2];
  dot_tile(1, rows, x, length, totals);
  to[0] = totals[0];
}

static DF_NO_INLINE void dot_two(const float *const rows[4], const float *x, int length,
                                 f32x4 *to) {
  f32x4 totals[2];
  dot_tile(2, rows, x, length, totals);
  DF_EACH(v, 2) to[v] = totals[v];
}

// The four rows of a tile are a quarter of the share apart.
void df_dot_rows(const float *matrix, df_range share, const float *vectors, int count, int length,
                 float *y, int down, int along) {
  int quarter = (share.end - share.start + 3) / 4;
  for (int i = share.start; i < share.start + quarter; i++) {
    // Past the last row, it is repeated.
    int at[4];
    const float *rows[4];
    DF_EACH(r, 4) {
      at[r] = df_least(i + r * quarter, share.end - 1);
      rows[r] = matrix + at[r] * length;
    }
    f32x4 dots[DF_FEW];
    DF_AS_WRITTEN
    for (int j = 0; j < count; j += 2) {
      (j + 1 < count ? dot_two : dot_one)(rows, vectors + j * length, length, dots + j);
    }
    DF_AS_WRITTEN
    for (int j = 0; j < count; j++) DF_EACH(r, 4) y[at[r] * down + j * along] = dots[j][r];
  }
}

// Adds to each of `count` rows of Y four rows of M, times its four `factors`.
DF_INLINE void add_scaled_rows(int count, const float *const rows[4], const float *factors,
                               float *y, int pitch, int width) {
  f32x4 splats[2][4];
  const float *row[4];
  float *to[2] = {y, y + (count - 1) * pitch};
  DF_EACH(r, 4) row[r] = rows[r];
  DF_EACH(i, count) DF_EACH(r, 4) splats[i][r] = f32x4_splat(factors[4 * i + r]);
  DF_AS_WRITTEN
  for (; width >= 16; width -= 16) {
    DF_EACH(v, 4) {
      f32x4 sums[2];
      DF_EACH(i, count) {
        sums[i] = f32x4_load(to[i] + 4 * v);
        DF_EACH(r, 4) sums[i] += splats[i][r] * f32x4_load(row[r] + 4 * v);
      }
      DF_EACH(i, count) f32x4_store(to[i] + 4 * v, sums[i]);
    }
    DF_EACH(r, 4) DF_ADVANCE(row[r], 16);
    DF_EACH(i, count) DF_ADVANCE(to[i], 16);
  }
  int j = 0;
  DF_AS_WRITTEN
  for (; j + 4 <= width; j += 4) {
    DF_EACH(i, count) {
      f32x4 sum = f32x4_load(to[i] + j);
      DF_EACH(r, 4) sum += splats[i][r] * f32x4_load(row[r] + j);
      f32x4_store(to[i] + j, sum);
    }
  }
  DF_AS_WRITTEN
  for (; j < width; j++) {
    DF_EACH(i, count) {
      float sum = to[i][j];
      DF_EACH(r, 4) sum += splats[i][r][0] * row[r][j];
      to[i][j] = sum;
    }
  }
}

static DF_NO_INLINE void add_to_one(const float *const rows[4], const float *factors, float *y,
                                    int pitch, int width) {
  add_scaled_rows(1, rows, factors, y, pitch, width);
}

static DF_NO_INLINE void add_to_two(const float *const rows[4], const float *factors, float *y,
                                    int pitch, int width) {
  add_scaled_rows(2, rows, factors, y, pitch, width);
}

void df_combine_rows(const float *matrix, const float *x, int count, float *y, int depth, int pitch,
                     df_range share) {
  int width = share.end - share.start, quarter = depth / 4;
  matrix += share.start;
  y += share.start;
  for (int i = 0; i < count; i++) memset(y + i * pitch, 0, sizeof(float) * (size_t)width);
  for (int p = 0; p < quarter; p++) {
    const float *rows[4];
    float factors[8];
    DF_EACH(r, 4) {
      int at = p + r * quarter;
      rows[r] = matrix + at * pitch;
      factors[r] = x[at];
      factors[4 + r] = x[(count - 1) * depth + at];
    }
    (count == 1 ? add_to_one : add_to_two)(rows, factors, y, pitch, width);
  }
  DF_AS_WRITTEN
  for (int p = 4 * quarter; p < depth; p++) {
    DF_AS_WRITTEN
    for (int i = 0; i < count; i++) {
      float factor = x[i * depth + p], *restrict to = y + i * pitch;
      DF_VECTORISED
      for (int j = 0; j < width; j++) to[j] += factor * matrix[p * pitch + j];
    }
  }
}
