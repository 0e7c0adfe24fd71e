// Depthwise convolution and its gradients. Output channel c comes from input channel
// c / MULTIPLIER, so the filter is read as [taps, DEPTH], where DEPTH counts the output channels.
#include "gpu/kernels/families.h"
#include "gpu/kernels/fold.h"
#include "gpu/kernels/window.h"

enum { IMAGES, FILTER, UPSTREAM };
enum { LANES = 64, MOST_COLUMNS = 4, MOST_UNROLLED_TAPS = 9, ENOUGH_LANES = 4096 };

static int32_t multiplier_of(const df_node *node) { return df_filter_of(node)->dims[3]; }
static int32_t depth_of(const df_node *node) {
  return df_filter_of(node)->dims[2] * multiplier_of(node);
}

// In u32 arithmetic a position on the padding wraps round, so
// `o * STRIDE_Y + t * DILATION_Y - BEFORE_Y < INPUT_Y` tests both edges.
static void write_axis(df_shader *s, char name, const df_sliding_axis *axis) {
  df_wgsl_const(s, df_wgsl_format(s, "INPUT_%c", name), axis->input);
  df_wgsl_const(s, df_wgsl_format(s, "OUTPUT_%c", name), axis->output);
  df_wgsl_const(s, df_wgsl_format(s, "TAPS_%c", name), axis->taps);
  df_wgsl_const(s, df_wgsl_format(s, "STRIDE_%c", name), axis->stride);
  df_wgsl_const(s, df_wgsl_format(s, "DILATION_%c", name), axis->dilation);
  df_wgsl_const(s, df_wgsl_format(s, "BEFORE_%c", name), axis->before);
}

static df_sliding write_geometry(df_shader *s, const df_node *node) {
  df_sliding w = df_gpu_window_of(node);
  write_axis(s, 'Y', &w.y);
  write_axis(s, 'X', &w.x);
  df_wgsl_const(s, "BATCH", w.batch);
  df_wgsl_const(s, "MULTIPLIER", multiplier_of(node));
  df_wgsl_const(s, "DEPTH", depth_of(node));
  return w;
}

// The name of `fn(pixel: u32, channel: u32)`: what the output channels from there on read.
static const char *source_reader(df_shader *s, const df_node *node, int width) {
  int32_t multiplier = multiplier_of(node);
  const char *read = df_wgsl_reader(s, df_input(node, IMAGES), multiplier == 1 ? width : 1);
  const char *value = df_wgsl_format(s, "%s(at + channel / %d)", read, multiplier);
  if (multiplier % 4 == 0) {
    value = df_wgsl_splat(s, DF_FLOAT32, value, width);
  } else if (width > 1 && multiplier > 1) {
    for (int i = 1; i < 4; i++) {
      value = df_wgsl_format(s, "%s, %s(at + (channel + %d) / %d)", value, read, i, multiplier);
    }
    value = df_wgsl_format(s, "vec4(%s)", value);
  }
  df_wgsl_declare(s,
                  "fn source(pixel: u32, channel: u32) -> %s {\n"
                  "let at = pixel * %d;\nreturn %s;\n}",
                  df_wgsl_type(DF_FLOAT32, width), df_filter_of(node)->dims[2], value);
  return "source";
}

// A lane makes a vector of channels for `columns` neighbouring pixels. Their windows overlap, so it
// takes `taps` of a row of the filter at once, and loads each input for all of them.
typedef struct tile {
  int width, columns, taps;
} tile;

static tile tile_of(const df_node *node, const df_sliding *w) {
  tile t = {df_width_for(depth_of(node)), 1, 1};
  if (w->x.dilation > 1 || w->x.taps > MOST_UNROLLED_TAPS) return t;
  t.taps = w->x.taps;
  int32_t vectors = df_elements_of(df_result(node, 0)) / t.width;
  if (w->x.stride < w->x.taps) t.columns = df_power_of_two(vectors / ENOUGH_LANES, MOST_COLUMNS);
  while (t.columns > 1 && t.columns > w->x.output) t.columns /= 2;
  return t;
}

// Only what can lie outside the image is tested, and without a branch, so that loads overlap.
static void load_column(df_shader *s, const char *source, const df_sliding_axis *x, tile t, int j) {
  int64_t last_left = (int64_t)(df_ceil_div(x->output, t.columns) - 1) * t.columns * x->stride;
  int64_t rightmost = last_left + (int64_t)(x->taps - t.taps) * x->dilation + j - x->before;
  if (j >= x->before && rightmost < x->input) {
    df_wgsl(s, "let x%d = %s(row + left + %d, channel);", j, source, j);
    return;
  }
  df_wgsl(s,
          "let x%d = select(ZERO, %s(row + min(left + %d, INPUT_X - 1), channel), "
          "left + %d < INPUT_X);",
          j, source, j, j);
}

static void add_taps(df_shader *s, const df_node *node, const df_sliding_axis *x, tile t) {
  const char *source = source_reader(s, node, t.width);
  const char *filter = df_wgsl_reader(s, df_input(node, FILTER), t.width);
  for (int tap = 0; tap < t.taps; tap++) {
    df_wgsl(s, "let w%d = %s((ty * TAPS_X + tx + %d) * DEPTH + channel);", tap, filter, tap);
  }
  for (int j = 0; j < (t.columns - 1) * x->stride + t.taps; j++) {
    load_column(s, source, x, t, j);
    for (int column = 0; column < t.columns; column++) {
      int tap = j - column * x->stride;
      if (tap >= 0 && tap < t.taps) df_wgsl(s, "sum%d += x%d * w%d;", column, j, tap);
    }
  }
}

static void depthwise_kernel(df_shader *s, const df_node *node, int pass) {
  (void)pass;
  df_sliding w = write_geometry(s, node);
  tile t = tile_of(node, &w);
  int32_t vectors = depth_of(node) / t.width, tiles = df_ceil_div(w.x.output, t.columns);
  df_wgsl_const(s, "VECTORS", vectors);
  df_wgsl_const(s, "TILES", tiles);
  df_wgsl(s,
          "const ZERO = %s();\n"
          "let id = group * %d + lane;\n"
          "let channel = id %% VECTORS * %d;\n"
          "let x = id / VECTORS %% TILES * %d;\n"
          "let output_row = id / (VECTORS * TILES);\n"
          "if (output_row >= BATCH * OUTPUT_Y) { return; }",
          df_wgsl_type(DF_FLOAT32, t.width), LANES, t.width, t.columns);
  for (int column = 0; column < t.columns; column++) df_wgsl(s, "var sum%d = ZERO;", column);
  df_wgsl(s,
          "for (var ty = 0u; ty < TAPS_Y; ty++) {\n"
          "let y = output_row %% OUTPUT_Y * STRIDE_Y + ty * DILATION_Y - BEFORE_Y;\n"
          "if (y >= INPUT_Y) { continue; }\n"
          "let row = (output_row / OUTPUT_Y * INPUT_Y + y) * INPUT_X;\n"
          "for (var tx = 0u; tx < TAPS_X; tx += %d) {\n"
          "let left = x * STRIDE_X + tx * DILATION_X - BEFORE_X;",
          t.taps);
  add_taps(s, node, &w.x, t);
  df_wgsl(s, "}\n}\nlet i = (output_row * OUTPUT_X + x) * DEPTH + channel;");
  for (int column = 0; column < t.columns; column++) {
    df_wgsl(s, "if (x + %d < OUTPUT_X) { %s(i + %d * DEPTH, sum%d); }", column,
            df_wgsl_writer(s, t.width), column, column);
  }
  df_wgsl_launch(s, df_ceil_div(w.batch * w.y.output * tiles * vectors, LANES), LANES);
}

// Opens a loop over the taps `t##at` that fall on position `at`, each from the output `o##at`.
static void for_taps_on(df_shader *s, const char *at, const df_sliding_axis *a) {
  int step = df_period_of(a);
  const char *tap = df_wgsl_format(s, "t%s", at);
  const char *padded = df_wgsl_format(s, "(%s + %d)", at, a->before);
  const char *start = df_wgsl_format(s, "(%s - %s * %d)", padded, tap, a->dilation);
  df_wgsl(s, "for (var %s = %s %% %d; %s < %d; %s += %d) {", tap, padded, step, tap, a->taps, tap,
          step);
  df_wgsl(s, "let o%s = %s / %d;", at, start, a->stride);
  df_wgsl(s, "if (i32%s < 0 || %s %% %d != 0 || o%s >= %d) { continue; }", start, start, a->stride,
          at, a->output);
}

static bool input_gradient(df_shader *s, df_value output, int width) {
  const df_node *node = output.node;
  if (width > 1 && (multiplier_of(node) > 1 || depth_of(node) % width != 0)) return false;
  df_sliding w = write_geometry(s, node);
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  df_wgsl(s, "var sum = %s();", df_wgsl_type(DF_FLOAT32, width));
  for_taps_on(s, "y", &w.y);
  for_taps_on(s, "x", &w.x);
  df_wgsl(s,
          "let pixel = (image * OUTPUT_Y + oy) * OUTPUT_X + ox;\n"
          "for (var m = 0u; m < MULTIPLIER; m++) {\n"
          "let c = channel * MULTIPLIER + m;\n"
          "sum += %s(pixel * DEPTH + c) * %s((ty * TAPS_X + tx) * DEPTH + c);\n"
          "}\n}\n}\nreturn sum;",
          df_wgsl_reader(s, df_input(node, UPSTREAM), width),
          df_wgsl_reader(s, df_input(node, FILTER), width));
  return true;
}

// What output pixel `j` adds to the gradient of a tap.
static const char *filter_term(df_shader *s, const df_node *node, int width) {
  write_geometry(s, node);
  df_wgsl(s,
          "let tap = i / DEPTH;\n"
          "let y = j / OUTPUT_X %% OUTPUT_Y * STRIDE_Y + tap / TAPS_X * DILATION_Y - BEFORE_Y;\n"
          "let x = j %% OUTPUT_X * STRIDE_X + tap %% TAPS_X * DILATION_X - BEFORE_X;\n"
          "if (y >= INPUT_Y || x >= INPUT_X) { continue; }\n"
          "let pixel = (j / (OUTPUT_Y * OUTPUT_X) * INPUT_Y + y) * INPUT_X + x;");
  return df_wgsl_format(s, "%s(pixel, i %% DEPTH) * %s(j * DEPTH + i %% DEPTH)",
                        source_reader(s, node, width),
                        df_wgsl_reader(s, df_input(node, UPSTREAM), width));
}

static df_fold filter_fold(const df_node *node) {
  df_sliding w = df_gpu_window_of(node);
  df_axis span = {df_window_taps(&w), df_output_pixels(&w), depth_of(node)};
  return (df_fold){span, DF_FLOAT32, "AddV2", .term = filter_term};
}

static int filter_passes(const df_node *node) { return df_fold_passes(filter_fold(node)); }

static void filter_kernel(df_shader *s, const df_node *node, int pass) {
  df_wgsl_fold(s, node, pass, filter_fold(node));
}

const df_gpu_op df_gpu_depthwise[] = {
    {.name = "DepthwiseConv2dNative", .kernel = depthwise_kernel, .rereads = true},
    {.name = "DepthwiseConv2dNativeBackpropInput",
     .settings = DF_INPUT(IMAGES),
     .elements = input_gradient,
     .rereads = true},
    {.name = "DepthwiseConv2dNativeBackpropFilter",
     .settings = DF_INPUT(FILTER),
     .kernel = filter_kernel,
     .passes = filter_passes,
     .scratch_buffers = 1,
     .rereads = true},
    {0},
};
