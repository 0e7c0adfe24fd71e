// Reductions, and softmax, which is made of them. Most along the last axes are in clusters of rows.
// The kernel here is for the other axes, and for a few rows that are very long.
#include "gpu/kernels/families.h"
#include "gpu/kernels/fold.h"

static df_fold fold_of(const df_node *node) {
  const df_gpu_reducer *reducer = df_gpu_op_of(node)->reducer;
  df_dtype dtype = node->outputs.items[0].spec.dtype;
  df_axis span;
  df_reduced_span(node, &span);
  return (df_fold){span, dtype, reducer->combine, reducer->identities[dtype], df_fold_input, NULL};
}

static int reduction_passes(const df_node *node) { return df_fold_passes(fold_of(node)); }

static void reduction_kernel(df_shader *s, const df_node *node, int pass) {
  df_wgsl_fold(s, node, pass, fold_of(node));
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
