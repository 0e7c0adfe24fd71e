#include "kernels/reduce.h"

#include "base/alloc.h"
#include "check.h"
#include "kernels/arg_extreme.h"
#include "kernels/softmax.h"
#include "samples.h"

static double plus(double a, double b) { return a + b; }
static double times(double a, double b) { return a * b; }
static double larger(double a, double b) { return isnan(a) || a > b ? a : b; }
static double smaller(double a, double b) { return isnan(a) || a < b ? a : b; }

static const struct reduction {
  const df_reducer *narrow, *wide;
  double (*combine)(double, double);
  double identity;
} reductions[] = {
    {&df_sum_f32, &df_sum_f64, plus, 0},
    {&df_prod_f32, &df_prod_f64, times, 1},
    {&df_max_f32, &df_max_f64, larger, -INFINITY},
    {&df_min_f32, &df_min_f64, smaller, INFINITY},
};

static bool same(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

// Where element `i` of the input goes in the output.
static int destination(int i, const int32_t *dims, int rank, uint32_t axes) {
  int place = 0, stride = 1;
  for (int d = rank - 1; d >= 0; i /= dims[d--]) {
    if (axes >> d & 1) continue;
    place += i % dims[d] * stride;
    stride *= dims[d];
  }
  return place;
}

static void check_reduction(const struct reduction *r, const float *in, const int32_t *dims,
                            int rank, uint32_t axes) {
  int size = 1, kept = 1;
  for (int d = 0; d < rank; d++) size *= dims[d], kept *= axes >> d & 1 ? 1 : dims[d];
  float *out = poisoned((size_t)kept);
  double *wide_in = as_doubles(in, size), *wide = as_doubles(out, kept);
  double *expected = as_doubles(out, kept);
  for (int i = 0; i < kept; i++) expected[i] = r->identity;
  for (int i = 0; i < size; i++) {
    double *total = &expected[destination(i, dims, rank, axes)];
    *total = r->combine(*total, in[i]);
  }
  CHECK_OK(df_reduce(r->narrow, out, in, dims, rank, axes));
  CHECK_OK(df_reduce(r->wide, wide, wide_in, dims, rank, axes));
  for (int i = 0; i < kept; i++) {
    CHECK_MSG(same(out[i], expected[i]) && same(wide[i], expected[i]),
              "reduction %d of %d values to %d, axes %#x: element %d is %g and %g, not %g",
              (int)(r - reductions), size, kept, axes, i, out[i], wide[i], expected[i]);
  }
  free(out), free(wide_in), free(wide), free(expected);
}

static void check_reductions(const int32_t *dims, int rank, uint32_t axes) {
  int size = 1;
  for (int d = 0; d < rank; d++) size *= dims[d];
  for (int r = 0; r < COUNT_OF(reductions); r++) {
    float *in = small_integers(size, 3);
    for (int i = 0; i < size; i++) {
      if (reductions[r].combine == times) in[i] = in[i] < 0 ? -1 : 1;  // so that it stays exact
      if (r >= 2) in[i] *= (float)(i % 1009);                          // so that ties are few
    }
    check_reduction(&reductions[r], in, dims, rank, axes);
    free(in);
  }
}

TEST(one_axis_is_reduced_at_every_length_and_width) {
  static const int lengths[] = {0, 1, 2, 3, 5, 8, 9, 16, 19, 32, 33, 63, 64, 79, 257, 1024, 1025};
  static const int widths[] = {0, 1, 2, 3, 4, 7, 15, 16, 21, 65};
  FOR_EACH(length, lengths)
  FOR_EACH(width, widths) check_reductions((int32_t[]){2, length, width}, 3, 2);
  check_reductions((int32_t[]){300, 261}, 2, 1);
  check_reductions((int32_t[]){40001}, 1, 1);
}

TEST(any_set_of_axes_is_reduced) {
  static const int32_t shapes[][5] = {
      {2, 3, 4, 5, 3}, {3, 1, 5, 1, 2}, {2, 0, 3, 2, 4}, {0, 2, 1, 3, 0}};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    for (uint32_t axes = 0; axes < 32; axes++) check_reductions(shapes[i], 5, axes);
  }
  check_reductions(NULL, 0, 0);
}

TEST(nan_passes_through_max_and_min_from_any_place) {
  for (int place = 0; place < 3 * 23; place++) {
    float *in = small_integers(3 * 23, 4);
    in[place] = NAN;
    for (uint32_t axes = 1; axes < 4; axes++) {
      for (int r = 2; r < 4; r++) check_reduction(&reductions[r], in, (int32_t[]){3, 23}, 2, axes);
    }
    free(in);
  }
}

TEST(long_sums_stay_accurate_along_inner_and_outer_axes) {
  enum { SIZE = 10000000 };
  static const int widths[] = {1, 2, 20};
  float *in = poisoned(SIZE), out[20];
  for (int i = 0; i < SIZE; i++) in[i] = 0.1F;
  FOR_EACH(width, widths) {
    int length = SIZE / width;
    df_reduce_axis(&df_sum_f32, out, in, (df_axis){1, length, width});
    CHECK_NEAR(out[width - 1] / ((double)0.1F * length), 1, 2e-6);
  }
  free(in);
}

TEST(a_reduction_that_runs_out_of_memory_leaks_nothing) {
  float *in = small_integers(32, 5), out[4];
  for (uint32_t n = 1; n <= 2; n++) {
    df_fail_allocation(n);
    CHECK_FAILS(df_reduce(&df_sum_f32, out, in, (int32_t[]){2, 2, 2, 2, 2}, 5, 0x15),
                DF_RESOURCE_EXHAUSTED, "out of memory");
  }
  free(in);
}

static int expected_place(const float *column, df_axis axis, bool smallest) {
  int place = -1;
  for (int p = 0; p < axis.length; p++) {
    float x = column[p * axis.inner];
    if (isnan(x)) continue;
    if (place < 0 || (smallest ? x < column[place * axis.inner] : x > column[place * axis.inner])) {
      place = p;
    }
  }
  return place < 0 ? 0 : place;
}

static void check_places(df_axis axis, bool smallest) {
  int count = axis.outer * axis.inner, size = count * axis.length;
  float *in = small_integers(size, 6);
  for (int i = 0; i < size; i++) {
    if (fabsf(in[i]) == 1) in[i] = NAN;
    if (fabsf(in[i]) == 4) in[i] *= INFINITY;
  }
  double *wide_in = as_doubles(in, size);
  int32_t *narrow = calloc((size_t)count, sizeof *narrow),
          *wide = calloc((size_t)count, sizeof *wide);
  df_arg_extreme_f32(narrow, in, axis, smallest);
  df_arg_extreme_f64(wide, wide_in, axis, smallest);
  for (int i = 0; i < count; i++) {
    const float *column = in + i / axis.inner * axis.length * axis.inner + i % axis.inner;
    int expected = expected_place(column, axis, smallest);
    CHECK_MSG(narrow[i] == expected && wide[i] == expected,
              "%d by %d: place %d is %d and %d, not %d", axis.length, axis.inner, i, narrow[i],
              wide[i], expected);
  }
  free(in), free(wide_in), free(narrow), free(wide);
}

TEST(the_first_extreme_is_found_and_nan_is_skipped) {
  static const int widths[] = {1, 2, 3, 4, 5, 16, 23};
  for (int length = 1; length <= 37; length++) {
    FOR_EACH(width, widths) {
      check_places((df_axis){20, length, width}, false);
      check_places((df_axis){20, length, width}, true);
    }
  }
}

static void check_softmax(int rows, int width, bool logarithm) {
  float *in = small_integers(rows * width, 7), *out = small_integers(rows * width, 7);
  for (int i = 0; i < rows * width; i++) out[i] = in[i] += 1000;  // exp(1000) overflows
  double *wide = as_doubles(in, rows * width);
  df_softmax_f32(out, out, rows, width, logarithm);
  df_softmax_f64(wide, wide, rows, width, logarithm);
  for (int row = 0; row < rows * width; row += width) {
    double total = 0;
    for (int i = row; i < row + width; i++) total += exp(in[i] - 1000.0);
    for (int i = row; i < row + width; i++) {
      double share = exp(in[i] - 1000.0) / total, expected = logarithm ? log(share) : share;
      double scale = logarithm ? 1 - expected : expected;
      CHECK_NEAR(out[i], expected, 2e-6 * scale);
      CHECK_NEAR(wide[i], expected, 1e-11 * scale);
    }
  }
  free(in), free(out), free(wide);
}

TEST(softmax_is_accurate_in_place_at_every_width) {
  static const int widths[] = {0,  1,  2,  3,   4,   5,   7,   10,  17,
                               31, 32, 33, 127, 128, 513, 527, 528, 1030};
  for (int logarithm = 0; logarithm < 2; logarithm++) {
    FOR_EACH(width, widths) check_softmax(35, width, logarithm);
    check_softmax(1, 200001, logarithm);
  }
}
