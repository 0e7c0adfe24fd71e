#include "kernels/gemm.h"

#include "check.h"
#include "samples.h"

static double expected_element(const df_gemm *g, const float *a, const float *b, int i, int j) {
  double sum = 0;
  for (int p = 0; p < g->k; p++) {
    sum += (double)a[g->transpose_a ? p * g->m + i : i * g->k + p] *
           b[g->transpose_b ? j * g->k + p : p * g->n + j];
  }
  return sum;
}

static float *product(const df_gemm *g, const float *a, const float *b) {
  float *c = poisoned((size_t)g->m * (size_t)g->n);
  float *scratch = poisoned(df_gemm_f32_scratch(g) / sizeof(float));
  df_gemm_f32(g, a, b, c, scratch);
  free(scratch);
  return c;
}

// Checks float32 and float64, with each operand transposed and not.
static void check_product(int m, int k, int n) {
  float *a = small_integers(m * k, 1), *b = small_integers(k * n, 2);
  double *wide_a = as_doubles(a, m * k), *wide_b = as_doubles(b, k * n);
  for (int flags = 0; flags < 4; flags++) {
    df_gemm g = {.m = m, .k = k, .n = n, .transpose_a = flags & 1, .transpose_b = flags & 2};
    float *c = product(&g, a, b);
    double *wide_c = as_doubles(c, m * n);
    for (int i = 0; i < m * n; i++) wide_c[i] = NAN;
    double *scratch = malloc(df_gemm_f64_scratch(&g));
    // In two parts, as threads would, and with B packed beforehand.
    float *packed = poisoned(df_gemm_f32_packed_bytes(&g) / sizeof(float));
    float *split = poisoned((size_t)m * (size_t)n),
          *room = poisoned(df_gemm_f32_scratch(&g) / sizeof(float));
    df_gemm half = g;
    if (df_gemm_f32_packed_bytes(&g) > 0) {
      df_gemm_f32_pack(&g, b, packed);
      half.packed_b = packed;
    }
    for (half.parts = 2; half.part < 2; half.part++) {
      df_gemm_f32(&half, a, b, split, room);
      df_gemm_f64(&half, wide_a, wide_b, wide_c, scratch);
    }
    for (int i = 0; i < m * n; i++) {
      double expected = expected_element(&g, a, b, i / n, i % n);
      CHECK_MSG(c[i] == expected && split[i] == expected && wide_c[i] == expected,
                "%dx%dx%d, transposes %d: element %d is %g and %g, not %g", m, k, n, flags, i, c[i],
                wide_c[i], expected);
    }
    free(c), free(wide_c), free(scratch), free(packed), free(split), free(room);
  }
  free(a), free(b), free(wide_a), free(wide_b);
}

TEST(products_are_right_at_every_edge_of_a_tile) {
  static const int depths[] = {0, 1, 2, 3, 4, 5, 9};
  for (int m = 0; m <= 11; m++) {
    for (int n = 0; n <= 18; n++) FOR_EACH(k, depths) check_product(m, k, n);
  }
}

TEST(products_are_right_across_blocks) {
  static const int shapes[][3] = {{6, 512, 9},    {6, 513, 17}, {7, 1030, 11}, {6, 512, 193},
                                  {11, 300, 403}, {40, 20, 9},  {41, 20, 9},   {87, 515, 13}};
  for (int i = 0; i < COUNT_OF(shapes); i++)
    check_product(shapes[i][0], shapes[i][1], shapes[i][2]);
}

TEST(thin_products_are_right) {
  static const int thin[] = {1, 2, 3, 5}, wide[] = {31, 32, 39, 130};
  FOR_EACH(few, thin) FOR_EACH(many, wide) {
    check_product(few, 131, many);
    check_product(many, 131, few);
  }
  check_product(3, 130, 1701);
  check_product(1, 4101, 33);
  check_product(5, 8195, 1);
  check_product(2, 4101, 67);
  check_product(7, 501, 531);
}

TEST(a_long_dot_product_stays_accurate) {
  enum { LENGTH = 2000000 };
  float *a = poisoned(LENGTH);
  for (int i = 0; i < LENGTH; i++) a[i] = 0.1F;
  df_gemm g = {.m = 1, .k = LENGTH, .n = 1};
  float *c = product(&g, a, a);
  CHECK_NEAR(c[0] / expected_element(&g, a, a, 0, 0), 1, 2e-5);
  free(a), free(c);
}

TEST(nan_reaches_only_its_own_row_and_column) {
  df_gemm g = {.m = 7, .k = 3, .n = 11};
  float *a = small_integers(7 * 3, 1), *b = small_integers(3 * 11, 2);
  a[6 * 3] = b[10] = NAN;
  float *c = product(&g, a, b);
  for (int i = 0; i < 7 * 11; i++) CHECK_EQ(isnan(c[i]) != 0, i / 11 == 6 || i % 11 == 10);
  free(a), free(b), free(c);
}

TEST(integer_products_wrap) {
  df_gemm g = {.m = 1, .k = 2, .n = 2};
  int32_t narrow[2];
  df_gemm_i32(&g, (int32_t[]){INT32_MAX, -3}, (int32_t[]){2, 0, 1, 5}, narrow);
  CHECK_EQ(narrow[0], -5);
  CHECK_EQ(narrow[1], -15);
  int64_t wide[2];
  df_gemm_i64(&g, (int64_t[]){INT64_MAX, -3}, (int64_t[]){2, 0, 1, 1LL << 40}, wide);
  CHECK_EQ(wide[0], -5);
  CHECK_EQ(wide[1], -3 * (1LL << 40));
}
