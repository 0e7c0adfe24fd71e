// Fourier transforms against their definition, on arrays of exactly their size.
#include "kernels/fft/fft.h"

#include <math.h>

#include "base/alloc.h"
#include "check.h"
#include "kernels/vector_math.h"

static float *new_noise(int count) {
  float *values = df_alloc((uint64_t)count * sizeof *values);
  for (int i = 0; i < count; i++) values[i] = (float)sin(1 + 0.37 * i * i);
  return values;
}

// Checks `terms` terms of the transform of a line of `length`. Both have a term every `step`
// floats, but real numbers are adjacent.
static void check_line(const float *out, const float *in, int length, int terms, int step,
                       bool is_real) {
  for (int k = 0; k < terms; k += 1 + length / 100) {
    double re = 0, im = 0;
    for (int j = 0; j < length; j++) {
      double angle = -2 * DF_PI * (j * k % length) / length;
      double x = in[is_real ? j : j * step], y = is_real ? 0 : in[j * step + 1];
      re += x * cos(angle) - y * sin(angle);
      im += x * sin(angle) + y * cos(angle);
    }
    double error = hypot(out[k * step] - re, out[k * step + 1] - im);
    CHECK_MSG(error < 2e-6 * sqrt(length), "term %d of %d is off by %g", k, length, error);
  }
}

static void check_complex(df_axis axis) {
  int count = 2 * axis.outer * axis.length * axis.inner;
  float *in = new_noise(count), *out = new_noise(count);
  CHECK_OK(df_fft(out, in, axis, false));
  int last = count - 2 * (axis.length - 1) * axis.inner - 2;
  check_line(out, in, axis.length, axis.length, 2 * axis.inner, false);
  check_line(out + last, in + last, axis.length, axis.length, 2 * axis.inner, false);
  CHECK_OK(df_fft(out, out, axis, true));
  for (int i = 0; i < count; i++) CHECK_NEAR(out[i], in[i], 2e-6);
  df_free(in);
  df_free(out);
}

static void check_real(int rows, int length) {
  int terms = length / 2 + 1, last = rows - 1;
  float *in = new_noise(rows * length), *out = new_noise(2 * rows * terms);
  float *back = new_noise(rows * length);
  CHECK_OK(df_fft_real(out, in, rows, length, false));
  check_line(out + 2 * last * terms, in + last * length, length, terms, 2, true);
  // The inverse ignores these.
  out[1] = NAN;
  if (length % 2 == 0) out[2 * terms - 1] = NAN;
  CHECK_OK(df_fft_real(back, out, rows, length, true));
  for (int i = 0; i < rows * length; i++) CHECK_NEAR(back[i], in[i], 2e-6);
  df_free(in);
  df_free(out);
  df_free(back);
}

static void check_length(int length) {
  check_complex((df_axis){1 + length % 5, length, 1});
  check_complex((df_axis){2, length, 2 + length % 3});
  check_real(1 + length % 7, length);
}

TEST(transforms_of_any_length_match_the_definition) {
  static const int longer[] = {128, 148, 210, 31 * 31, 1000, 1021, 1024, 2062};
  for (int length = 1; length <= 90; length++) check_length(length);
  for (size_t i = 0; i < sizeof longer / sizeof *longer; i++) check_length(longer[i]);
}

TEST(a_transform_survives_each_failed_allocation) {
  enum { LENGTH = 74 };
  float *in = new_noise(LENGTH), *out = new_noise(LENGTH + 2);
  for (uint32_t n = 1;; n++) {
    df_fft_forget_plans();
    df_fail_allocation(n);
    df_status status = df_fft_real(out, in, 1, LENGTH, false);
    if (df_fail_allocation(0) > 0) break;
    CHECK_EQ(status, DF_RESOURCE_EXHAUSTED);
  }
  check_line(out, in, LENGTH, LENGTH / 2 + 1, 2, true);
  df_free(in);
  df_free(out);
}

TEST(the_plans_that_are_kept_have_a_bound) {
  enum { LENGTH = 1 << 18 };
  float *terms = df_new(float, 2 * 5 * LENGTH);
  size_t before = df_live_bytes();
  for (int times = 2; times <= 5; times++) {
    CHECK_OK(df_fft(terms, terms, (df_axis){1, times * LENGTH, 1}, false));
    CHECK(df_live_bytes() > before && df_live_bytes() - before <= 17 << 20);
  }
  df_free(terms);
}
