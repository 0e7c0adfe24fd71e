// A convolution as several smaller ones, for the threads. The output is divided by its rows, or
// a volume's by its layers, and a gradient by images; that of the filter is then the sum of the
// parts'.
#include "base/alloc.h"
#include "base/parallel.h"
#include "kernels/conv.h"
#include "kernels/loops.h"
#include "kernels/reduce.h"

typedef struct job {
  const df_conv *conv;
  float *input, *filter, *output;
  int filter_step;  // from the filter of one part to that of the next
  char *scratch;
  size_t scratch_bytes;  // for each part
} job;

static df_sliding_axis *outer_axis(df_sliding *w) { return w->z.output > 1 ? &w->z : &w->y; }

static void convolve_part(void *context, int part, int parts) {
  const job *j = context;
  df_sliding w = j->conv->window;
  int height = outer_axis(&w)->output, step = j->conv->wanted == DF_CONV_OUTPUT ? 1 : height;
  int image_size = df_input_pixels(&w) / w.batch * w.channels;
  int row_size = df_output_pixels(&w) / (w.batch * height) * j->conv->output_channels;
  int end = df_part_start(w.batch * height, step, part + 1, parts);
  for (int row = df_part_start(w.batch * height, step, part, parts), rows; row < end; row += rows) {
    df_conv piece = *j->conv;
    df_sliding_axis *axis = outer_axis(&piece.window);
    int y = row % height;
    bool is_whole = y == 0 && end - row >= height;
    piece.window.batch = is_whole ? (end - row) / height : 1;
    axis->output = is_whole ? height : df_least(height - y, end - row);
    axis->before -= y * axis->stride;
    rows = piece.window.batch * axis->output;
    df_conv_f32(&piece, j->input + row / height * image_size, j->filter + part * j->filter_step,
                j->output + row * row_size, (float *)(j->scratch + part * j->scratch_bytes));
  }
}

df_status df_conv_f32_split(const df_conv *conv, float *input, float *filter, float *output) {
  df_sliding w = conv->window;
  int filter_size = df_window_taps(&w) * (w.channels / conv->groups) * conv->output_channels;
  int64_t pixels = df_output_pixels(&w);
  int parts = df_parallel_parts(pixels * filter_size / 16 + pixels * conv->output_channels / 2);
  parts = df_least(parts, w.batch * (conv->wanted == DF_CONV_OUTPUT ? outer_axis(&w)->output : 1));
  bool sums = parts > 1 && conv->wanted == DF_CONV_FILTER;
  if (sums) parts = df_least(parts, df_parallel_width);
  parts = df_most(parts, 1);

  job j = {conv, input, filter, output, sums ? filter_size : 0, NULL, df_conv_f32_scratch(conv)};
  j.scratch =
      df_alloc((uint64_t)parts * (j.scratch_bytes + sizeof(float) * (uint64_t)j.filter_step));
  if (!j.scratch) return df_error_code();
  if (sums) j.filter = (float *)(j.scratch + parts * j.scratch_bytes);
  if (parts == 1) {
    df_conv_f32(conv, input, filter, output, (float *)j.scratch);
  } else {
    df_parallel_for(parts, convolve_part, &j);
  }
  if (sums) df_reduce_axis(&df_sum_f32, filter, j.filter, (df_axis){1, parts, filter_size});
  df_free(j.scratch);
  return DF_OK;
}
