// Max and average pooling, and their gradients. Positions are vectors of x and y. A window is cut
// down to the image before any loop, so one that is mostly padding costs no more for it.
#include "gpu/kernels/families.h"
#include "gpu/kernels/fold.h"
#include "gpu/kernels/window.h"

enum { IMAGES, MAXIMA, ROUTED };

#define LOWEST "from_bits(0xff7fffffu)"

static void write_pair(df_shader *s, const char *name, int x, int y) {
  df_wgsl(s, "const %s = vec2u(%d, %d);", name, x, y);
}

static void write_geometry(df_shader *s, const df_node *node) {
  df_sliding w = df_gpu_window_of(node);
  df_wgsl_const(s, "CHANNELS", w.channels);
  write_pair(s, "INPUT", w.x.input, w.y.input);
  write_pair(s, "OUTPUT", w.x.output, w.y.output);
  write_pair(s, "TAPS", w.x.taps, w.y.taps);
  write_pair(s, "STRIDE", w.x.stride, w.y.stride);
  write_pair(s, "BEFORE", w.x.before, w.y.before);
}

// Adds `low` and `size`: the part of the image that is in the window of the output at `position`.
static void write_extent(df_shader *s, const char *position) {
  df_wgsl(s,
          "let corner = %s * STRIDE;\n"
          "let low = max(corner, BEFORE) - BEFORE;\n"
          "let size = min(corner + TAPS - BEFORE, INPUT) - low;",
          position);
}

// The index of `channel` at position `at` of `image`, in the INPUT or the OUTPUT.
#define INDEX_IN(sizes, at) \
  "((image * " sizes ".y + " at ".y) * " sizes ".x + " at ".x) * CHANNELS + channel"

static const char *are_nan(df_shader *s, const char *x, int width) {
  if (width == 1) return df_wgsl_format(s, "is_nan(%s)", x);
  return df_wgsl_format(s, "vec4(is_nan(%s[0]), is_nan(%s[1]), is_nan(%s[2]), is_nan(%s[3]))", x, x,
                        x, x);
}

static bool is_average(const df_node *node) {
  return df_is_named(node, "AvgPool") || df_is_named(node, "AvgPoolOfPadded");
}

static bool skips_nan(const df_node *node) {
  if (is_average(node) || node->outputs.items[0].spec.dtype != DF_FLOAT32) return false;
  return node->attrs[df_attrs_find(node->op->attrs, "_skips_nan")].i;
}

static int most_inside(const df_sliding_axis *a) { return a->taps < a->input ? a->taps : a->input; }

static void write_own_extent(df_shader *s, const df_node *node) {
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  write_extent(s, "vec2(x, y)");
}

static const char *pool_term(df_shader *s, const df_node *node, int width) {
  df_sliding w = df_gpu_window_of(node);
  write_own_extent(s, node);
  df_wgsl(s,
          "let tap = vec2(j %% %d, j / %d);\n"
          "if (any(tap >= size)) { continue; }\n"
          "let at = low + tap;\n"
          "let value = %s(" INDEX_IN("INPUT", "at") ");",
          most_inside(&w.x), most_inside(&w.x), df_wgsl_reader(s, df_input(node, IMAGES), width));
  if (!skips_nan(node)) return "value";
  return df_wgsl_format(s, "select(value, total, %s)", are_nan(s, "value", width));
}

static const char *pool_result(df_shader *s, const df_node *node, int width) {
  if (df_is_named(node, "MaxPool")) return "total";
  if (df_is_named(node, "AvgPoolOfPadded")) return "total / (f32(TAPS.x) * f32(TAPS.y))";
  write_own_extent(s, node);
  if (df_is_named(node, "AvgPool")) return "total / f32(size.x * size.y)";
  return df_wgsl_format(s, "select(total, %s(total, %s), any(size < TAPS))",
                        df_wgsl_binary(s, "Maximum", DF_FLOAT32, width),
                        df_wgsl_splat(s, DF_FLOAT32, "0f", width));
}

static df_fold pool_fold(const df_node *node) {
  df_sliding w = df_gpu_window_of(node);
  df_dtype dtype = node->outputs.items[0].spec.dtype;
  df_axis span = {df_output_pixels(&w), most_inside(&w.y) * most_inside(&w.x), w.channels};
  const char *combine = is_average(node) ? "AddV2" : "Maximum";
  return (df_fold){span,      dtype,       combine,
                   pool_term, pool_result, .start = skips_nan(node) ? LOWEST : NULL};
}

static int pool_passes(const df_node *node) { return df_fold_passes(pool_fold(node)); }

static void pool_kernel(df_shader *s, const df_node *node, int pass) {
  write_geometry(s, node);
  df_wgsl_fold(s, node, pass, pool_fold(node));
}

// Opens the body of a gradient, with a loop over each output `o` whose window holds element `i`.
static void for_windows_over(df_shader *s, const df_node *node, int width) {
  write_geometry(s, node);
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  df_wgsl(s,
          "let first = (max(vec2(x, y) + BEFORE + STRIDE, TAPS) - TAPS) / STRIDE;\n"
          "let last = min((vec2(x, y) + BEFORE) / STRIDE, OUTPUT - 1);\n"
          "var sum = %s();\n"
          "for (var o = first; o.y <= last.y; o.y++) {\n"
          "for (o.x = first.x; o.x <= last.x; o.x++) {",
          df_wgsl_type(DF_FLOAT32, width));
  write_extent(s, "o");
}

static void average_gradient(df_shader *s, const df_node *node, int width) {
  for_windows_over(s, node, width);
  df_wgsl(s, "sum += %s(" INDEX_IN("OUTPUT", "o") ") / f32(size.x * size.y);\n}\n}\nreturn sum;",
          df_wgsl_reader(s, df_input(node, 1), width));
}

// The name of `fn(value, top, is_first)`: whether a tap of a window can be where its maximum came
// from. The first that can is. As on the CPU, a NaN that was skipped counts only as the first tap.
static const char *match_function(df_shader *s, int width) {
  const char *type = df_wgsl_type(DF_FLOAT32, width), *mask = df_wgsl_type(DF_BOOL, width);
  const char *name = df_wgsl_format(s, "is_maximum_%d", width);
  df_wgsl_declare(s,
                  "fn %s(value: %s, top: %s, is_first: bool) -> %s {\n"
                  "let top_is_nan = %s;\n"
                  "let matches = select((value == top) & !top_is_nan, top_is_nan | %s(is_first), "
                  "%s);\n"
                  "return matches | ((top == %s) & !top_is_nan);\n}",
                  name, type, type, mask, are_nan(s, "top", width), mask,
                  are_nan(s, "value", width), df_wgsl_splat(s, DF_FLOAT32, LOWEST, width));
  return name;
}

// An element gets the gradient of a window if it matches, and no tap before it does.
static void max_gradient(df_shader *s, const df_node *node, int width) {
  const char *read = df_wgsl_reader(s, df_input(node, IMAGES), width);
  const char *matches = match_function(s, width);
  df_wgsl(s, "let own = %s(i);", read);
  for_windows_over(s, node, width);
  df_wgsl(s,
          "let pooled = " INDEX_IN("OUTPUT", "o") ";\n"
          "let top = %s(pooled);\n"
          "let earlier = (y - low.y) * size.x + x - low.x;\n"
          "var wins = %s(own, top, earlier == 0);\n"
          "for (var j = 0u; j < earlier && any(wins); j++) {\n"
          "let at = low + vec2(j %% size.x, j / size.x);\n"
          "wins &= !%s(%s(" INDEX_IN("INPUT", "at") "), top, j == 0);\n}\n"
          "sum += select(%s, %s(pooled), wins);\n}\n}\nreturn sum;",
          df_wgsl_reader(s, df_input(node, MAXIMA), width), matches, matches, read,
          df_wgsl_splat(s, DF_FLOAT32, "0f", width), df_wgsl_reader(s, df_input(node, ROUTED), width));
}

// It goes backwards through the window, so that the first tap that matches is taken last.
static void max_second_gradient(df_shader *s, const df_node *node, int width) {
  write_geometry(s, node);
  write_own_extent(s, node);
  df_wgsl(s,
          "let top = %s(i);\n"
          "var routed = %s;\n"
          "for (var j = size.x * size.y; j > 0; j--) {\n"
          "let at = low + vec2((j - 1) %% size.x, (j - 1) / size.x);\n"
          "let tap = " INDEX_IN("INPUT", "at") ";\n"
          "routed = select(routed, %s(tap), %s(%s(tap), top, j == 1));\n}\nreturn routed;",
          df_wgsl_reader(s, df_input(node, MAXIMA), width), df_wgsl_splat(s, DF_FLOAT32, "0f", width),
          df_wgsl_reader(s, df_input(node, ROUTED), width), match_function(s, width),
          df_wgsl_reader(s, df_input(node, IMAGES), width));
}

DF_DEFINE_BY_PIXEL(average_gradient)
DF_DEFINE_BY_PIXEL(max_gradient)
DF_DEFINE_BY_PIXEL(max_second_gradient)

#define POOL(name_)                                                                      \
  {                                                                                      \
    .name = (name_), .kernel = pool_kernel, .passes = pool_passes, .scratch_buffers = 1, \
    .rereads = true                                                                      \
  }

const df_gpu_op df_gpu_pools[] = {
    POOL("MaxPool"),
    POOL("AvgPool"),
    POOL("MaxPoolOfPadded"),
    POOL("AvgPoolOfPadded"),
    {.name = "AvgPoolGrad",
     .settings = DF_INPUT(0),
     .elements = average_gradient_elements,
     .rereads = true},
    {.name = "MaxPoolGrad", .elements = max_gradient_elements, .rereads = true},
    {.name = "MaxPoolGradGrad", .elements = max_second_gradient_elements, .rereads = true},
    {0},
};
