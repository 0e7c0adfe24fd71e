#include "kernels/conv/conv.h"

#include "check.h"
#include "kernels/conv/sparse.h"
#include "samples.h"

static df_sliding_axis span(int input, int taps, int stride, int dilation, int before, int after) {
  int output = (input + before + after - (taps - 1) * dilation - 1) / stride + 1;
  return (df_sliding_axis){input, output, taps, stride, dilation, before};
}

// Where a tap of an output is in the input, or -1 in the padding. Both numbers wrap around.
static int position(df_sliding_axis s, int output, int tap) {
  int at = output % s.output * s.stride - s.before + tap % s.taps * s.dilation;
  return at >= 0 && at < s.input ? at : -1;
}

// The definition: adds each term to the array that is wanted.
static void add_all_terms(const df_conv *conv, float *const arrays[3], double *expected) {
  const df_sliding *w = &conv->window;
  int inputs = w->channels / conv->groups, outputs = conv->output_channels / conv->groups;
  for (int pixel = 0; pixel < df_output_pixels(w); pixel++) {
    int row = pixel / w->x.output, layer = row / w->y.output, image = layer / w->z.output;
    for (int tap = 0; tap < df_window_taps(w); tap++) {
      int z = position(w->z, layer, tap / w->x.taps / w->y.taps);
      int y = position(w->y, row, tap / w->x.taps), x = position(w->x, pixel, tap);
      if (z < 0 || y < 0 || x < 0) continue;
      int from = ((image * w->z.input + z) * w->y.input + y) * w->x.input + x;
      for (int pair = 0; pair < inputs * conv->output_channels; pair++) {
        int i = pair / conv->output_channels, o = pair % conv->output_channels;
        int at[3] = {from * w->channels + o / outputs * inputs + i,
                     tap * inputs * conv->output_channels + pair,
                     pixel * conv->output_channels + o};
        int a = (int)(conv->wanted + 1) % 3, b = (int)(conv->wanted + 2) % 3;
        expected[at[conv->wanted]] += arrays[a][at[a]] * arrays[b][at[b]];
      }
    }
  }
}

static void check_role(const df_conv *conv) {
  const df_sliding *w = &conv->window;
  int sizes[3] = {df_input_pixels(w) * w->channels,
                  df_window_taps(w) * w->channels / conv->groups * conv->output_channels,
                  df_output_pixels(w) * conv->output_channels};
  int wanted = conv->wanted;
  float *narrow[3];
  double *wide[3];
  for (int i = 0; i < 3; i++) {
    narrow[i] = i == wanted ? poisoned((size_t)sizes[i]) : small_integers(sizes[i], (uint32_t)i);
    wide[i] = as_doubles(narrow[i], sizes[i]);
  }
  double *expected = calloc((size_t)sizes[wanted] + 1, sizeof *expected);
  add_all_terms(conv, narrow, expected);
  CHECK(df_conv_f32(conv, narrow[0], narrow[1], narrow[2]) == DF_OK);
  CHECK(df_conv_f64(conv, wide[0], wide[1], wide[2]) == DF_OK);
  for (int i = 0; i < sizes[wanted]; i++) {
    CHECK_MSG(
        narrow[wanted][i] == expected[i] && wide[wanted][i] == expected[i],
        "role %d, %d to %d channels in %d groups, %dx%d taps: element %d is %g and %g, not %g",
        wanted, w->channels, conv->output_channels, conv->groups, w->y.taps, w->x.taps, i,
        narrow[wanted][i], wide[wanted][i], expected[i]);
  }
  for (int i = 0; i < 3; i++) free(narrow[i]), free(wide[i]);
  free(expected);
}

static void check_roles(df_sliding window, int outputs, int groups) {
  for (int wanted = 0; wanted < 3; wanted++) {
    check_role(&(df_conv){window, outputs, groups, (df_conv_role)wanted, NULL, NULL});
  }
}

static void check_conv(int batch, df_sliding_axis y, df_sliding_axis x, int channels, int outputs,
                       int groups) {
  check_roles((df_sliding){batch, channels, DF_ONE_LAYER, y, x}, outputs, groups);
}

TEST(convolution_is_right_for_any_stride_dilation_and_padding) {
  const df_sliding_axis spans[] = {
      span(5, 1, 1, 1, 0, 0), span(7, 3, 1, 1, 1, 1), span(8, 3, 2, 1, 0, 1),
      span(9, 2, 1, 3, 0, 0), span(6, 3, 2, 2, 2, 3), span(2, 5, 1, 1, 2, 2),
      span(3, 2, 1, 1, 4, 4), span(7, 2, 3, 1, 0, 0), span(2, 2, 1, 4, 2, 2)};
  static const int channels[][3] = {{1, 3, 1}, {3, 9, 1}, {4, 6, 2}, {5, 5, 5}, {2, 4, 2}};
  for (int i = 0; i < COUNT_OF(spans) * COUNT_OF(spans); i++) {
    for (int c = 0; c < COUNT_OF(channels); c++) {
      check_conv(2, spans[i / COUNT_OF(spans)], spans[i % COUNT_OF(spans)], channels[c][0],
                 channels[c][1], channels[c][2]);
      df_sliding volumes = {2, channels[c][0], spans[i / COUNT_OF(spans)],
                            spans[i % COUNT_OF(spans)], spans[2]};
      check_roles(volumes, channels[c][1], channels[c][2]);
    }
  }
}

TEST(convolution_is_right_across_blocks) {
  df_sliding_axis small = span(3, 3, 1, 1, 1, 1), point = span(3, 1, 1, 1, 0, 0);
  check_conv(2, small, small, 61, 9, 1);
  check_conv(1, point, point, 513, 201, 1);
  check_conv(1, point, point, 3, 1030, 1);
  check_conv(3, span(11, 3, 1, 1, 1, 1), span(47, 3, 1, 1, 1, 1), 2, 5, 1);
}

TEST(depthwise_convolution_is_right_at_every_width_of_a_vector) {
  static const int widths[] = {2, 3, 4, 7, 16, 23, 32};
  FOR_EACH(width, widths)
  check_conv(2, span(5, 3, 1, 1, 1, 1), span(9, 3, 2, 1, 1, 1), width, width, width);
}

TEST(depthwise_convolution_is_right_for_long_rows_of_few_channels) {
  static const int widths[] = {1, 2, 3, 7, 9};
  FOR_EACH(width, widths) {
    check_conv(2, span(7, 3, 1, 1, 1, 1), span(31, 5, 1, 2, 4, 3), width, width, width);
    check_conv(1, span(4, 2, 2, 1, 0, 1), span(10, 3, 1, 1, 0, 0), width, 2 * width, width);
  }
}

TEST(winograd_is_exact_on_small_integers) {
  check_conv(2, span(7, 3, 1, 1, 1, 1), span(9, 3, 1, 1, 1, 1), 9, 15, 1);
  check_conv(1, span(12, 3, 1, 1, 0, 0), span(8, 3, 1, 1, 4, 1), 259, 17, 1);
}

TEST(convolution_of_no_images_gives_a_filter_gradient_of_zeros) {
  check_conv(0, span(5, 3, 1, 1, 0, 0), span(5, 3, 1, 1, 0, 0), 2, 3, 1);
}

TEST(steps_too_long_for_an_int_are_never_taken) {
  check_conv(1, span(4, 1, 1, INT32_MAX, 0, 0), span(4, 2, INT32_MAX, 1, 0, 0), 3, 2, 1);
}

static void check_sparse(int rows, int depth, int columns, bool accumulate) {
  float *a = small_integers(rows * depth, 1), *b = small_integers(depth * columns, 2);
  float *c = small_integers(rows * columns, 3), *before = small_integers(rows * columns, 3);
  float *packed = poisoned((size_t)depth * (size_t)(columns + DF_TILE_COLUMNS));
  df_sparse *scratch = malloc(sizeof *scratch);
  df_panels panels = df_pack_panels(packed, b, columns, false, depth, columns);
  df_target target = {c, columns, accumulate};
  CHECK(!df_multiply_if_sparse((df_strip){a, depth}, rows, &panels, &target, scratch));
  for (int i = 0; i < rows * depth; i++) a[i] *= a[i] > 2 && i / depth != 1;
  CHECK(df_multiply_if_sparse((df_strip){a, depth}, rows, &panels, &target, scratch));
  for (int i = 0; i < rows * columns; i++) {
    float sum = accumulate ? before[i] : 0;
    for (int p = 0; p < depth; p++)
      sum += a[i / columns * depth + p] * b[p * columns + i % columns];
    CHECK_MSG(c[i] == sum, "%dx%dx%d: element %d is %g, not %g", rows, depth, columns, i, c[i],
              sum);
  }
  free(a), free(b), free(c), free(before), free(packed), free(scratch);
}

TEST(a_product_skips_zeros_only_if_there_are_many) {
  for (int columns = 2 * DF_TILE_COLUMNS; columns <= 8 * DF_TILE_COLUMNS; columns++) {
    check_sparse(5, 33 + columns % 4, columns, columns % 3 == 0);
  }
  check_sparse(DF_SPARSE_ROWS, DF_SPARSE_DEPTH, 41, true);
}
