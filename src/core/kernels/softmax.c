#include "kernels/softmax.h"

#include "kernels/arg_extreme.h"
#include "kernels/softmax_exp.h"

enum {
  // Exponentials are summed in runs of this length, which bounds the rounding error of long rows.
  RUN = 512,
  // Those of one step of the loop: each is a long chain, so several must be under way at once.
  VECTORS = 4,
  BLOCK = 4 * VECTORS,
  // Rows below this width lie across the lanes, four at a time.
  NARROW = 2 * BLOCK,
};

typedef struct df_softmax_run {
  int count;  // from BLOCK to RUN
  float top;
  f32x4 sums;
  // As many elements of the next row are read meanwhile, which hides the wait for memory, and
  // `next_tops` rises to the largest of them.
  const float *next;
  f32x4 next_tops;
  df_softmax_exp halves[RUN / 4];
} df_softmax_run;

// Stores exp(x - top), and sums them. The second block overlaps the first so that the last is
// whole, and in the first the elements that they share count as zeros.
static int exponentials(float *out, const float *in, df_softmax_run *run) {
  int lead = (run->count - 1) % BLOCK + 1;
  df_softmax_exp *half = run->halves, *end = half + (run->count + BLOCK - lead) / 4;
  f32x4 top = f32x4_splat(run->top), sums = {0};
  DF_AS_WRITTEN
  for (int step = lead; half != end; step = BLOCK) {
    f32x4 x[VECTORS];
    DF_EACH(v, VECTORS) x[v] = f32x4_load(in + 4 * v) - top;
    DF_EACH(v, VECTORS) half[v] = df_softmax_exp_begin(x[v]);
    DF_ADVANCE(in, step);
    DF_ADVANCE(half, VECTORS);
  }
  half = run->halves;
  const float *next = run->next;
  f32x4 tops = run->next_tops;
  DF_EACH(v, VECTORS) {
    half[v].scale = (f32x4)((i32x4)half[v].scale & ((i32x4){0, 1, 2, 3} + 4 * v < lead));
  }
  DF_AS_WRITTEN
  for (int step = lead; half != end; step = BLOCK) {
    f32x4 e[VECTORS];
    DF_EACH(v, VECTORS) e[v] = df_softmax_exp_end(half[v]);
    DF_EACH(v, VECTORS) f32x4_store(out + 4 * v, e[v]);
    sums += (e[0] + e[1]) + (e[2] + e[3]);
    DF_EACH(v, VECTORS) tops = f32x4_pmax(tops, f32x4_load(next + 4 * v));
    DF_ADVANCE(next, step);
    DF_ADVANCE(out, step);
    DF_ADVANCE(half, VECTORS);
  }
  run->sums = sums;
  run->next_tops = tops;
  return 0;
}

df_softmax_kernel *df_softmax_kernels[1] = {exponentials};

// The sum of exp(x - top) over a row. The terms go to `out` unless it is NULL. `top` then becomes
// the largest element of the row `next`.
static float sum_exponentials(float *out, const float *in, int width, float *top,
                              const float *next) {
  float unwanted[RUN];
  df_softmax_run run;
  run.top = *top;
  run.next_tops = f32x4_splat(-INFINITY);
  double total = 0;
  for (int j = 0; j < width; j += run.count) {
    run.count = width - j < RUN + BLOCK && width - j > RUN ? RUN / 2 : df_least(RUN, width - j);
    run.next = next + j;
    df_softmax_kernels[0](out ? out + j : unwanted, in + j, &run);
    total += f32x4_sum_lanes(run.sums);
  }
  f32x4 tops = f32x4_pmax(run.next_tops, DF_SHUFFLE(run.next_tops, run.next_tops, 2, 3, 0, 1));
  *top = f32x4_pmax(tops, DF_SHUFFLE(tops, tops, 1, 0, 3, 2))[0];
  return (float)total;
}

static void scale(float *row, int width, float factor) {
  f32x4 last = f32x4_load(row + width - 4) * factor;
  float *at = row;
  DF_AS_WRITTEN
  for (; at + BLOCK <= row + width; at += BLOCK) {
    DF_EACH(v, VECTORS) f32x4_store(at + 4 * v, f32x4_load(at + 4 * v) * factor);
  }
  DF_AS_WRITTEN
  for (; at + 4 < row + width; at += 4) f32x4_store(at, f32x4_load(at) * factor);
  f32x4_store(row + width - 4, last);
}

// The two are subtracted in turn: their sum would round a small `log_total` away.
static void subtract(float *out, const float *in, int width, float top, float log_total) {
  f32x4 last = f32x4_load(in + width - 4) - top - log_total;
  DF_AS_WRITTEN
  for (int j = 0; j + 4 < width; j += 4) f32x4_store(out + j, f32x4_load(in + j) - top - log_total);
  f32x4_store(out + width - 4, last);
}

// For as many rows as fit in one run, four by four. Past the last row, it is repeated.
static void softmax_narrow(float *out, const float *in, int rows, int width, bool logarithm) {
  f32x4 shifted[RUN / 4], terms[RUN / 4], *column = shifted;
  DF_AS_WRITTEN
  for (int i = 0; i < rows; i += 4, column += width) {
    const float *row[4];
    DF_EACH(r, 4) row[r] = in + df_least(i + r, rows - 1) * width;
    f32x4 top = f32x4_splat(-INFINITY);
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) {
      column[j] = (f32x4){row[0][j], row[1][j], row[2][j], row[3][j]};
      top = f32x4_pmax(top, column[j]);
    }
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) column[j] -= top;
  }
  int count = (int)(column - shifted);
  DF_AS_WRITTEN
  for (; count % VECTORS != 0; count++) shifted[count] = f32x4_splat(0);
  df_softmax_run run;
  run.count = 4 * count;
  run.top = 0;
  run.next = (const float *)shifted;
  run.next_tops = f32x4_splat(0);
  df_softmax_kernels[0]((float *)terms, (const float *)shifted, &run);
  DF_AS_WRITTEN
  for (int i = 0, at = 0; i < rows; i += 4, at += width) {
    float *row[4];
    DF_EACH(r, 4) row[r] = out + df_least(i + r, rows - 1) * width;
    f32x4 total = {0};
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) total += terms[at + j];
    f32x4 factor = logarithm ? f32x4_log(total) : 1 / total;
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) {
      f32x4 y = logarithm ? shifted[at + j] - factor : terms[at + j] * factor;
      DF_EACH(r, 4) row[r][j] = y[r];
    }
  }
}

static void softmax_wide(float *out, const float *in, int rows, int width, bool logarithm) {
  // A NaN is skipped here, but reaches the whole row through its total.
  float next_top = df_row_extreme(in, width, i32x4_splat(0))[0];
  for (int i = 0; i < rows; i++, in += width, out += width) {
    float top = next_top;
    const float *next = i + 1 < rows ? in + width : in;
    float total = sum_exponentials(logarithm ? NULL : out, in, width, &next_top, next);
    if (logarithm) {
      subtract(out, in, width, top, f32x4_log(f32x4_splat(total))[0]);
    } else {
      scale(out, width, 1 / total);
    }
  }
}

void df_softmax_f32(float *out, const float *in, int rows, int width, bool logarithm) {
  if (width == 0) return;
  int group = width < NARROW ? RUN / 4 / width * 4 : rows;
  for (; rows > 0; rows -= group, in += group * width, out += group * width) {
    group = df_least(group, rows);
    (width < NARROW ? softmax_narrow : softmax_wide)(out, in, group, width, logarithm);
  }
}

void df_softmax_f64(double *out, const double *in, int rows, int width, bool logarithm) {
  for (int i = 0; i < rows; i++, in += width, out += width) {
    double top;
    df_reduce_axis(&df_max_f64, &top, in, (df_axis){1, width, 1});
    double total = 0;
    DF_AS_WRITTEN
    for (int j = 0; j < width; j += 2) {
      int next = df_least(j + 1, width - 1);
      f64x2 shifted = (f64x2){in[j], in[next]} - top, e = f64x2_exp(shifted);
      f64x2 kept = logarithm ? shifted : e;
      out[j] = kept[0];
      out[next] = kept[1];
      total += e[0] + (next > j ? e[1] : 0);
    }
    double log_total = log(total);
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) out[j] = logarithm ? out[j] - log_total : out[j] / total;
  }
}
