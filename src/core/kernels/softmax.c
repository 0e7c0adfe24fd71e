#include "kernels/softmax.h"

#include "kernels/arg_extreme.h"
#include "kernels/vector_math.h"

enum {
  // Exponentials are summed in runs of this length, which bounds the rounding error of long rows.
  RUN = 512,
  // Short rows go through each step in groups, so that one row's latency hides behind the next's.
  GROUP_ROWS = 32,
  CHAINS = 8,
};

// Stores exp(x - top) for `count` elements, and gives their sum.
static DF_NO_INLINE float exponentials(float *out, const float *in, int count, float top) {
  f32x4 sum = f32x4_splat(0);
  int j = 0;
  // An exponential is one long chain of dependent steps, so several must be under way at once.
  DF_AS_WRITTEN
  for (; j + 4 * CHAINS <= count; j += 4 * CHAINS) {
    f32x4 e[CHAINS];
    DF_EACH(v, CHAINS) e[v] = f32x4_exp_nonpositive(f32x4_load(in + j + 4 * v) - top);
    DF_EACH(v, CHAINS) f32x4_store(out + j + 4 * v, e[v]);
    DF_EACH(v, CHAINS - 1) e[0] += e[v + 1];
    sum += e[0];
  }
  DF_AS_WRITTEN
  for (; j + 4 <= count; j += 4) {
    f32x4 e = f32x4_exp_nonpositive(f32x4_load(in + j) - top);
    f32x4_store(out + j, e);
    sum += e;
  }
  if (j < count) {
    size_t left = (size_t)(count - j);
    f32x4 e = f32x4_exp_nonpositive(f32x4_load_partial(in + j, left, top) - top);
    f32x4_store_partial(out + j, e, left);
    sum += (f32x4)((i32x4)e & ((i32x4){0, 1, 2, 3} < count - j));
  }
  return f32x4_sum_lanes(sum);
}

// The sum of exp(x - top) over a row. The terms go to `out` unless it is NULL.
static float sum_exponentials(float *out, const float *in, int width, float top) {
  float unwanted[RUN];
  double total = 0;
  for (int j = 0; j < width; j += RUN) {
    total += exponentials(out ? out + j : unwanted, in + j, df_least(RUN, width - j), top);
  }
  return (float)total;
}

static void scale(float *row, int width, float factor) {
  int j = 0;
  DF_AS_WRITTEN
  for (; j + 16 <= width; j += 16) {
    float *at = row + j;
    DF_EACH(v, 4) f32x4_store(at + 4 * v, f32x4_load(at + 4 * v) * factor);
  }
  DF_VECTORISED
  for (; j < width; j++) row[j] *= factor;
}

// The two are subtracted in turn: their sum would round a small `log_total` away.
static void subtract(float *out, const float *in, int width, float top, float log_total) {
  int j = 0;
  DF_AS_WRITTEN
  for (; j + 4 <= width; j += 4) f32x4_store(out + j, f32x4_load(in + j) - top - log_total);
  DF_AS_WRITTEN
  for (; j < width; j++) out[j] = in[j] - top - log_total;
}

void df_softmax_f32(float *out, const float *in, int rows, int width, bool logarithm) {
  int group = width < 128 ? GROUP_ROWS : 1;
  for (; rows > 0; rows -= group, in += group * width, out += group * width) {
    group = df_least(group, rows);
    float tops[GROUP_ROWS], totals[GROUP_ROWS];
    // A NaN is skipped here, but reaches the whole row through its total.
    for (int i = 0; i < group; i++)
      tops[i] = df_row_extreme(in + i * width, width, i32x4_splat(0))[0];
    for (int i = 0; i < group; i++) {
      totals[i] =
          sum_exponentials(logarithm ? NULL : out + i * width, in + i * width, width, tops[i]);
    }
    for (int i = 0; i < group; i++) {
      if (logarithm) {
        subtract(out + i * width, in + i * width, width, tops[i],
                 f32x4_log(f32x4_splat(totals[i]))[0]);
      } else {
        scale(out + i * width, width, 1 / totals[i]);
      }
    }
  }
}

void df_softmax_f64(double *out, const double *in, int rows, int width, bool logarithm) {
  for (int i = 0; i < rows; i++, in += width, out += width) {
    double top, total = 0;
    df_reduce_axis(&df_max_f64, &top, in, (df_axis){1, width, 1});
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) {
      double shifted = in[j] - top, e = exp(shifted);
      out[j] = logarithm ? shifted : e;
      total += e;
    }
    double log_total = log(total);
    DF_AS_WRITTEN
    for (int j = 0; j < width; j++) out[j] = logarithm ? out[j] - log_total : out[j] / total;
  }
}
