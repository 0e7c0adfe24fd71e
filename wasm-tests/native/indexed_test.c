// The sorting, scattering and sparse kernels against plain loops, on sizes around their thresholds.

#include "check.h"
#include "kernels/scatter.h"
#include "kernels/sort.h"
#include "samples.h"

// How many elements come before element `i` in a stable descending order.
static int place_of(const float *row, int length, int i) {
  int place = 0;
  for (int j = 0; j < length; j++) place += row[j] > row[i] || (row[j] == row[i] && j < i);
  return place;
}

TEST(top_k_keeps_the_first_of_equals_for_every_k) {
  static const int lengths[] = {1, 2, 3, 12, 13, 25, 255, 256, 257, 600};
  FOR_EACH(length, lengths) {
    float *row = small_integers(length, (uint32_t)length);
    for (int k = 1; k <= length; k += 1 + k / 8) {
      df_top_k top = {df_descending_f32, sizeof *row, length, k};
      df_keyed *room = malloc(sizeof *room * df_top_k_room(&top));
      df_top_k_select(&top, row, room);
      for (int i = 0; i < k; i++) CHECK_EQ(place_of(row, length, room[i].index), i);
      free(room);
    }
    free(row);
  }
}

enum { ROWS = 3, ENTRIES = 7, WIDEST = 45 };
static const int32_t rows[ENTRIES] = {2, 2, 0, 2, 1, 1, 1};
static const int32_t columns[ENTRIES] = {6, 0, 3, 3, 1, 1, 5};

TEST(a_sparse_product_is_right_for_every_width) {
  for (int width = 1; width <= WIDEST; width++) {
    float *values = small_integers(ENTRIES, 1), *dense = small_integers(ENTRIES * width, 2);
    float *out = calloc((size_t)ROWS * width, sizeof *out), expected[ROWS * WIDEST] = {0};
    df_sparse_multiply_f32(out, values, dense, (df_sparse_product){rows, columns, ENTRIES, width});
    for (int i = 0; i < ENTRIES * width; i++) {
      int entry = i / width, j = i % width;
      expected[rows[entry] * width + j] += values[entry] * dense[columns[entry] * width + j];
    }
    for (int i = 0; i < ROWS * width; i++) CHECK_NEAR(out[i], expected[i], 0);
    free(values);
    free(dense);
    free(out);
  }
}

TEST(scattered_rows_add_up_for_every_width) {
  for (int width = 1; width <= WIDEST; width++) {
    float *in = small_integers(ENTRIES * width, 3), expected[ROWS * WIDEST] = {0};
    float *out = calloc((size_t)ROWS * width, sizeof *out);
    double *wide = calloc((size_t)ROWS * width, sizeof *wide);
    df_scatter_fold(&df_sum_f32, out, in,
                    (df_scatter){.to = rows, .count = ENTRIES, .width = width});
    df_scatter_add_wide(wide, in, (df_scatter){.to = rows, .count = ENTRIES, .width = width});
    for (int i = 0; i < ENTRIES * width; i++)
      expected[rows[i / width] * width + i % width] += in[i];
    for (int i = 0; i < ROWS * width; i++) {
      CHECK_NEAR(out[i], expected[i], 0);
      CHECK_NEAR(wide[i], expected[i], 0);
    }
    free(in);
    free(out);
    free(wide);
  }
}
