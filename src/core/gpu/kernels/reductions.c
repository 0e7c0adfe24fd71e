// Reductions, and softmax, which is made of them. Most along the last axes are in clusters of rows.
// The kernel here is for the other axes, and for a few rows that are very long.
#include "gpu/kernels/families.h"

enum { MOST_LANES = 256, COLUMNS = 16, LONG_LOOP = 256, ENOUGH_GROUPS = 128 };

// A workgroup takes `columns` neighbouring results, or vectors of them, with `sharers` lanes for
// each. Where that would leave few workgroups long loops, the length is cut into `parts`, which a
// second pass combines.
typedef struct layout {
  df_axis span;
  int width, columns, sharers, parts;
  int32_t results;  // in vectors
} layout;

static layout layout_of(const df_node *node, int pass) {
  layout l;
  df_reduced_span(node, &l.span);
  l.width = df_width_for(l.span.inner);
  l.results = l.span.outer * l.span.inner / l.width;
  l.columns = l.span.inner == 1 ? 1 : df_power_of_two(l.results, COLUMNS);
  int32_t steps = l.span.length / (MOST_LANES / l.columns);
  bool is_cut = steps > LONG_LOOP && l.results / l.columns < ENOUGH_GROUPS;
  l.parts = is_cut ? df_power_of_two(steps / 16, MOST_LANES) : 1;
  int32_t length = pass > 0 ? l.parts : l.span.length / l.parts;
  l.sharers = df_power_of_two(length / 4, MOST_LANES / l.columns);
  if (l.span.inner > 1 && l.sharers * l.columns < 64) l.columns = 64 / l.sharers;
  return l;
}

static int reduction_passes(const df_node *node) { return layout_of(node, 0).parts > 1 ? 2 : 1; }

static void reduction_kernel(df_shader *s, const df_node *node, int pass) {
  const df_gpu_reducer *reducer = df_gpu_op_of(node)->reducer;
  df_dtype dtype = node->outputs.items[0].spec.dtype;
  layout l = layout_of(node, pass);
  int parts = pass > 0 ? 1 : l.parts, lanes = l.columns * l.sharers;
  const char *identity = reducer->identities[dtype], *partials = NULL;
  if (l.parts > 1) {
    const char *type = df_wgsl_type(dtype == DF_BOOL ? DF_UINT8 : dtype, l.width);
    partials = df_wgsl_scratch(s, 0, type, 4LL * l.width * l.results * l.parts);
    df_wgsl_declare(s, "alias Partial = %s;", type);
  }
  df_wgsl_const(s, "RESULTS", l.results);
  df_wgsl_const(s, "LENGTH", pass > 0 ? l.parts : l.span.length);
  df_wgsl_const(s, "INNER", l.span.inner);
  df_wgsl_const(s, "WIDTH", l.width);
  df_wgsl_const(s, "COLUMNS", l.columns);
  df_wgsl_const(s, "SHARERS", l.sharers);
  df_wgsl_const(s, "PARTS", parts);
  df_wgsl(s,
          "let part = group %% PARTS;\n"
          "let column = group / PARTS * COLUMNS + lane %% COLUMNS;\n"
          "let i = min(column, RESULTS - 1) * WIDTH;\n"
          "var total = %s;\n"
          "for (var j = part * SHARERS + lane / COLUMNS; j < LENGTH; j += PARTS * SHARERS) {",
          l.width > 1 ? df_wgsl_splat(s, dtype, identity) : identity);
  const char *x = pass > 0 ? df_wgsl_format(s, "%s(%s[j * RESULTS + i / WIDTH])",
                                            df_wgsl_type(dtype, l.width), partials)
                           : df_wgsl_format(s, "%s((i / INNER * LENGTH + j) * INNER + i %% INNER)",
                                            df_wgsl_reader(s, df_input(node, 0), l.width));
  df_wgsl(s, "total = %s(total, %s);\n}", df_wgsl_binary(s, reducer->combine, dtype, l.width), x);
  df_wgsl(s, "total = %s(total, lane);\nif (column >= RESULTS || lane >= COLUMNS) { return; }",
          df_wgsl_across(s, reducer->combine, dtype, l.width, l.sharers, l.columns, lanes));
  if (parts > 1) {
    df_wgsl(s, "%s[part * RESULTS + column] = Partial(total);", partials);
  } else {
    df_wgsl(s, "%s(i, total);", df_wgsl_writer(s, l.width));
  }
  df_wgsl_launch(s, (int64_t)df_ceil_div(l.results, l.columns) * parts, lanes);
}

static const char *reduction_refusal(const df_node *node) {
  df_dtype dtype = node->outputs.items[0].spec.dtype;
  return df_gpu_op_of(node)->reducer->identities[dtype] ? NULL
                                                        : "it has no GPU kernel for its dtype";
}

static df_value with_shape_of(df_builder *b, df_value x, const df_node *node) {
  return df_apply(b, "Reshape", x, df_static_shape(b, &node->outputs.items[0].spec));
}

// Leaves only reductions of adjacent axes, one at least of which is longer than 1.
static void lower_reduction(df_builder *b, const df_node *node, df_values *outputs) {
  df_value x = df_input(node, 0);
  const df_spec *whole = df_spec_of(x);
  uint32_t reduced = df_reduced_axes(node);
  df_axis span;
  if (reduced && df_reduced_span(node, &span)) return;
  int64_t axes[DF_MAX_RANK];
  for (int axis = whole->rank - 1, count = 0; axis >= -1; axis--) {
    if (axis >= 0 && (reduced >> axis & 1)) {
      axes[count++] = axis;
    } else if (count > 0 && (axis < 0 || whole->dims[axis] > 1)) {
      x = df_apply_with(b, node->op->name, DF_SET(DF_INT("keep_dims", true)), x,
                        df_int_array(b, count, axes));
      count = 0;
    }
  }
  df_append(b, outputs, with_shape_of(b, x, node));
}

static df_value along_rows(df_builder *b, const char *op, df_value x) {
  return df_apply_with(b, op, DF_SET(DF_INT("keep_dims", true)), x, df_int(b, -1));
}

static df_value shifted(df_builder *b, const df_node *node) {
  return df_sub(b, df_input(node, 0), along_rows(b, "Max", df_input(node, 0)));
}

static void lower_softmax(df_builder *b, const df_node *node, df_values *outputs) {
  df_value powers = df_apply(b, "Exp", shifted(b, node));
  df_append(b, outputs, df_div(b, powers, along_rows(b, "Sum", powers)));
}

static void lower_log_softmax(df_builder *b, const df_node *node, df_values *outputs) {
  df_value x = shifted(b, node);
  df_value total = along_rows(b, "Sum", df_apply(b, "Exp", x));
  df_append(b, outputs, df_sub(b, x, df_apply(b, "Log", total)));
}

#define REDUCTION(name_, combine, ...)                                                    \
  {                                                                                       \
    .name = (name_), .settings = DF_INPUT(1), .refusal = reduction_refusal,               \
    .lower = lower_reduction, .reducer = &(const df_gpu_reducer){combine, {__VA_ARGS__}}, \
    .kernel = reduction_kernel, .passes = reduction_passes, .scratch_buffers = 1          \
  }

const df_gpu_op df_gpu_reductions[] = {
    REDUCTION("Sum", "AddV2", [DF_FLOAT32] = "0f", [DF_INT32] = "0i"),
    REDUCTION("Prod", "Mul", [DF_FLOAT32] = "1f", [DF_INT32] = "1i"),
    REDUCTION("Max", "Maximum", [DF_FLOAT32] = "-infinity()", [DF_INT32] = "i32(-2147483648)"),
    REDUCTION("Min", "Minimum", [DF_FLOAT32] = "infinity()", [DF_INT32] = "2147483647i"),
    REDUCTION("All", "LogicalAnd", [DF_BOOL] = "true"),
    REDUCTION("Any", "LogicalOr", [DF_BOOL] = "false"),
    {.name = "Softmax", .lower = lower_softmax},
    {.name = "LogSoftmax", .lower = lower_log_softmax},
    {0},
};
