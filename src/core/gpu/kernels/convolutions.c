// Convolutions of images and volumes, and their gradients, as products whose factors are gathered
// as they are read. Each group of channels is one product of the batch.
#include "gpu/kernels/families.h"
#include "gpu/kernels/gemm/gemm.h"
#include "gpu/kernels/window.h"

enum { IMAGES, FILTER, UPSTREAM };
enum { MOST_AXES = 3 };

// A number for each axis of space.
typedef struct extent {
  int32_t of[MOST_AXES];
  int32_t all;  // their product
} extent;

typedef struct convolution {
  df_gpu_gemm gemm;  // first, so that its callbacks find the rest
  int count;         // of the axes of space
  const char *names;
  df_sliding_axis axes[MOST_AXES];
  int images, groups;
  int inputs, outputs;  // the channels of a group
  extent input, output, taps;
  bool is_pointwise;  // a window is the one pixel at its own place

  // With a stride, a pixel of the input meets only some taps. Those that meet the same ones are of
  // one phase, and the input's gradient has a product for each, with a row for each cell.
  extent phases, cells, phase_taps;
} convolution;

static void extend(extent *e, int axis, int32_t size) {
  e->of[axis] = size;
  e->all = axis == 0 ? size : e->all * size;
}

static convolution convolution_of(const df_node *node) {
  const df_spec *filter = df_filter_of(node);
  df_sliding window = df_gpu_window_of(node);
  convolution c = {.count = filter->rank - 2, .images = window.batch, .is_pointwise = true};
  c.names = &"zyx"[MOST_AXES - c.count];
  c.inputs = df_spec_dim(filter, -2);
  c.groups = window.channels / c.inputs;
  c.outputs = df_spec_dim(filter, -1) / c.groups;
  for (int i = 0; i < c.count; i++) {
    df_sliding_axis a = (df_sliding_axis[]){window.z, window.y, window.x}[MOST_AXES - c.count + i];
    int period = df_period_of(&a);
    c.axes[i] = a;
    c.is_pointwise &= a.taps == 1 && a.stride == 1 && a.input == a.output;
    extend(&c.input, i, a.input);
    extend(&c.output, i, a.output);
    extend(&c.taps, i, a.taps);
    extend(&c.phases, i, period < a.input ? period : a.input);
    extend(&c.cells, i, df_ceil_div(a.input, period));
    extend(&c.phase_taps, i, df_ceil_div(a.taps, period));
  }
  return c;
}

// These give statements or expressions of WGSL.

// Declares NAME_y and the like as the digits of `index`, whose bases are `e`.
static const char *split(df_shader *s, const convolution *c, const char *name, const char *index,
                         const extent *e) {
  const char *text = "";
  for (int32_t i = 0, faster = e->all; i < c->count; i++) {
    faster /= e->of[i];
    const char *digit = faster > 1 ? df_wgsl_format(s, "%s / %d", index, faster) : index;
    text = df_wgsl_format(s, "%slet %s_%c = %s %% %d;\n", text, name, c->names[i], digit, e->of[i]);
  }
  return text;
}

// The reverse, after a first digit, which may be NULL.
static const char *join(df_shader *s, const convolution *c, const char *first, const char *name,
                        const extent *e) {
  for (int i = 0; i < c->count; i++) {
    first = first ? df_wgsl_format(s, "(%s * %d + %s_%c)", first, e->of[i], name, c->names[i])
                  : df_wgsl_format(s, "%s_%c", name, c->names[i]);
  }
  return first;
}

// Whether NAME_y and the like are all below `e`.
static const char *is_within(df_shader *s, const convolution *c, const char *name,
                             const extent *e) {
  const char *text = "";
  for (int i = 0; i < c->count; i++) {
    text = df_wgsl_format(s, "%s%s(%s_%c < %d)", text, i > 0 ? " & " : "", name, c->names[i],
                          e->of[i]);
  }
  return text;
}

// Returns an input's elements at `index`, or zeros unless `condition`, which may be NULL, holds. It
// does not branch, so that reads overlap.
static const char *read_input(df_shader *s, const convolution *c, int input, int width,
                              const char *condition, const char *index) {
  const char *reader = df_wgsl_reader(s, df_input(c->gemm.node, input), width);
  if (!condition) return df_wgsl_format(s, "return %s(%s);", reader, index);
  return df_wgsl_format(s,
                        "let counts = %s;\nreturn select(%s(), %s(select(0, %s, counts)), counts);",
                        condition, df_gemm_type(&c->gemm, width), reader, index);
}

// The index of a channel of a group, in a tensor that has `channels` in each.
static const char *channel_at(df_shader *s, const convolution *c, const char *pixel, int channels,
                              const char *group, const char *channel) {
  if (c->groups > 1) channel = df_wgsl_format(s, "%s * %d + %s", group, channels, channel);
  return df_wgsl_format(s, "%s * %d + %s", pixel, c->groups * channels, channel);
}

// Returns `element`, which counts taps and channels, of the window of an output `pixel`.
static const char *read_window(df_shader *s, const convolution *c, const char *pixel,
                               const char *element) {
  int width = c->gemm.left.width;
  if (c->is_pointwise) {
    return read_input(s, c, IMAGES, width, NULL,
                      channel_at(s, c, pixel, c->inputs, "batch", element));
  }
  const char *text = df_wgsl_format(
      s, "let image = %s / %d;\nlet tap = %s / %d;\n%s%s", pixel, c->output.all, element, c->inputs,
      split(s, c, "output", pixel, &c->output), split(s, c, "tap", "tap", &c->taps));
  bool is_padded = false;
  for (int i = 0; i < c->count; i++) {
    const df_sliding_axis *a = &c->axes[i];
    char name = c->names[i];
    is_padded |= df_axis_is_padded(a);
    text = df_wgsl_format(s, "%slet input_%c = output_%c * %d + tap_%c * %d - %d;\n", text, name,
                          name, a->stride, name, a->dilation, a->before);
  }
  const char *index = channel_at(s, c, join(s, c, "image", "input", &c->input), c->inputs, "batch",
                                 df_wgsl_format(s, "%s %% %d", element, c->inputs));
  const char *condition = is_padded ? is_within(s, c, "input", &c->input) : NULL;
  return df_wgsl_format(s, "%s%s", text, read_input(s, c, IMAGES, width, condition, index));
}

// The filter and the output are matrices as they lie, with a column for each channel of the output.
static void declare_matrix(df_shader *s, const convolution *c, int input) {
  const char *index = channel_at(s, c, "k", c->outputs, "batch", "outer");
  df_declare_right(s, &c->gemm, read_input(s, c, input, c->gemm.right.width, NULL, index));
}

static void declare_matrix_store(df_shader *s, const df_gpu_gemm *g) {
  const convolution *c = (const convolution *)g;
  const char *index = channel_at(s, c, "row", c->outputs, "batch", "column");
  df_declare_store(s, g, df_wgsl_format(s, "%s(%s, value);", df_wgsl_writer(s, g->width), index));
}

static void declare_output_factors(df_shader *s, const df_gpu_gemm *g) {
  const convolution *c = (const convolution *)g;
  df_declare_left(s, g, read_window(s, c, "outer", "k"));
  declare_matrix(s, c, FILTER);
}

static void declare_filter_factors(df_shader *s, const df_gpu_gemm *g) {
  const convolution *c = (const convolution *)g;
  df_declare_left(s, g, read_window(s, c, "k", "outer"));
  declare_matrix(s, c, UPSTREAM);
}

// For the input's gradient, `batch` counts groups and phases, and `k` taps and channels.

static const char *find_phase(df_shader *s, const convolution *c) {
  return df_wgsl_format(s, "let group = batch / %d;\n%s", c->phases.all,
                        split(s, c, "phase", "batch", &c->phases));
}

static const char *find_tap(df_shader *s, const convolution *c) {
  const char *text = df_wgsl_format(s, "let turn = k / %d;\nlet channel = k %% %d;\n%s", c->outputs,
                                    c->outputs, split(s, c, "turn", "turn", &c->phase_taps));
  for (int i = 0; i < c->count; i++) {
    int period = df_period_of(&c->axes[i]);
    char name = c->names[i];
    text = df_wgsl_format(s, "%slet tap_%c = (phase_%c + %d) %% %d + turn_%c * %d;\n", text, name,
                          name, c->axes[i].before, period, name, period);
  }
  return text;
}

static const char *find_input(df_shader *s, const convolution *c, const char *row) {
  const char *text = df_wgsl_format(s, "let image = %s / %d;\n%s", row, c->cells.all,
                                    split(s, c, "cell", row, &c->cells));
  for (int i = 0; i < c->count; i++) {
    char name = c->names[i];
    text = df_wgsl_format(s, "%slet input_%c = cell_%c * %d + phase_%c;\n", text, name, name,
                          df_period_of(&c->axes[i]), name);
  }
  return text;
}

// Returns the gradient of the output whose window has the tap on the input, if there is one.
static const char *read_upstream(df_shader *s, const convolution *c) {
  int width = c->gemm.left.width;
  if (c->is_pointwise) {
    return read_input(s, c, UPSTREAM, width, NULL,
                      channel_at(s, c, "outer", c->outputs, "batch", "k"));
  }
  const char *text =
      df_wgsl_format(s, "%s%s%s", find_phase(s, c), find_tap(s, c), find_input(s, c, "outer"));
  const char *condition = is_within(s, c, "tap", &c->taps);
  for (int i = 0; i < c->count; i++) {
    const df_sliding_axis *a = &c->axes[i];
    const char *start = df_wgsl_format(s, "start_%c", c->names[i]);
    text = df_wgsl_format(s, "%slet %s = input_%c + %d - tap_%c * %d;\nlet output_%c = %s / %d;\n",
                          text, start, c->names[i], a->before, c->names[i], a->dilation,
                          c->names[i], start, a->stride);
    condition = df_wgsl_format(s, "%s & (%s <= %d)", condition, start, (a->output - 1) * a->stride);
    if (df_period_of(a) == a->stride) continue;
    condition = df_wgsl_format(s, "%s & (%s %% %d == 0)", condition, start, a->stride);
  }
  const char *index =
      channel_at(s, c, join(s, c, "image", "output", &c->output), c->outputs, "group", "channel");
  return df_wgsl_format(s, "%s%s", text, read_input(s, c, UPSTREAM, width, condition, index));
}

static void declare_input_factors(df_shader *s, const df_gpu_gemm *g) {
  const convolution *c = (const convolution *)g;
  df_declare_left(s, g, read_upstream(s, c));
  const char *row =
      df_wgsl_format(s, "(%s * %d + outer)", join(s, c, NULL, "tap", &c->taps), c->inputs);
  const char *weights = read_input(s, c, FILTER, g->right.width, is_within(s, c, "tap", &c->taps),
                                   channel_at(s, c, row, c->outputs, "group", "channel"));
  df_declare_right(s, g, df_wgsl_format(s, "%s%s%s", find_phase(s, c), find_tap(s, c), weights));
}

static void declare_input_store(df_shader *s, const df_gpu_gemm *g) {
  const convolution *c = (const convolution *)g;
  const char *index =
      channel_at(s, c, join(s, c, "image", "input", &c->input), c->inputs, "group", "column");
  df_declare_store(
      s, g,
      df_wgsl_format(s, "%s%sif (%s) { %s(%s, value); }", find_phase(s, c), find_input(s, c, "row"),
                     is_within(s, c, "input", &c->input), df_wgsl_writer(s, g->width), index));
}

static convolution product_for(const df_node *node) {
  convolution c = convolution_of(node);
  int32_t pixels = c.images * c.output.all, window = c.taps.all * c.inputs;
  int input_width = df_width_for(c.inputs), output_width = df_width_for(c.outputs);
  bool makes_filter = df_is_setting(node, FILTER);
  if (df_is_setting(node, IMAGES)) {
    c.gemm = (df_gpu_gemm){.batch = c.groups * c.phases.all,
                           .rows = c.images * c.cells.all,
                           .columns = c.inputs,
                           .depth = c.phase_taps.all * c.outputs,
                           .left = {true, output_width},
                           .right = {true, output_width},
                           .width = input_width,
                           .declare_factors = declare_input_factors,
                           .declare_store = declare_input_store};
  } else {
    c.gemm = (df_gpu_gemm){
        .batch = c.groups,
        .rows = makes_filter ? window : pixels,
        .columns = c.outputs,
        .depth = makes_filter ? pixels : window,
        .left = {!makes_filter, input_width},
        .right = {false, output_width},
        .width = output_width,
        .declare_factors = makes_filter ? declare_filter_factors : declare_output_factors,
        .declare_store = declare_matrix_store};
  }
  c.gemm.node = node;
  return c;
}

static int convolution_passes(const df_node *node) {
  convolution c = product_for(node);
  return df_gemm_passes(&c.gemm);
}

static void convolution_kernel(df_shader *s, const df_node *node, int pass) {
  convolution c = product_for(node);
  df_wgsl_gemm(s, &c.gemm, pass);
}

// With a group for each channel, each product would be a single column.
static void lower_to_depthwise(df_builder *b, const df_node *node, df_values *outputs) {
  convolution c = convolution_of(node);
  if (c.inputs > 1 || c.groups == 1 || node->outputs.items[0].spec.dtype != DF_FLOAT32) return;
  df_value shape = df_int_vector(b, c.taps.of[0], c.taps.of[1], c.groups, c.outputs);
  df_value operands[] = {df_input(node, IMAGES), shape, df_input(node, node->inputs.count - 1)};
  if (!df_is_setting(node, FILTER))
    operands[FILTER] = df_apply(b, "Reshape", df_input(node, FILTER), shape);
  const char *op = df_is_setting(node, IMAGES)   ? "DepthwiseConv2dNativeBackpropInput"
                   : df_is_setting(node, FILTER) ? "DepthwiseConv2dNativeBackpropFilter"
                                                 : "DepthwiseConv2dNative";
  df_value made = df_result(df_build(b, op, node, NULL, node->inputs.count, operands), 0);
  df_append(b, outputs,
            df_apply(b, "Reshape", made, df_static_shape(b, &node->outputs.items[0].spec)));
}

#define CONVOLUTION(name_, settings_, lower_)                                                  \
  {                                                                                            \
    .name = (name_), .settings = (settings_), .lower = (lower_), .kernel = convolution_kernel, \
    .passes = convolution_passes, .scratch_buffers = 1, .rereads = true                        \
  }

const df_gpu_op df_gpu_convolutions[] = {
    CONVOLUTION("Conv2D", 0, lower_to_depthwise),
    CONVOLUTION("Conv2DBackpropInput", DF_INPUT(IMAGES), lower_to_depthwise),
    CONVOLUTION("Conv2DBackpropFilter", DF_INPUT(FILTER), lower_to_depthwise),
    CONVOLUTION("Conv3D", 0, NULL),
    CONVOLUTION("Conv3DBackpropInputV2", DF_INPUT(IMAGES), NULL),
    CONVOLUTION("Conv3DBackpropFilterV2", DF_INPUT(FILTER), NULL),
    {0},
};
