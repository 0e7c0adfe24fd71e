// Reductions, and softmax, which is made of them. Most along the last axes are in clusters of rows.
// The kernel here is for the other axes, and for a few rows that are very long.
#include "gpu/kernels/families.h"
#include "gpu/kernels/fold.h"

static df_fold fold_of(const df_node *node) {
  df_axis span;
  df_reduced_span(node, &span);
  return (df_fold){span, node->outputs.items[0].spec.dtype, df_gpu_op_of(node)->reducer,
                   .term = df_fold_input};
}

static int reduction_passes(const df_node *node) { return df_fold_passes(fold_of(node)); }

static void reduction_kernel(df_shader *s, const df_node *node, int pass) {
  df_wgsl_fold(s, node, pass, fold_of(node));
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
  return df_apply(b, "Sub", df_input(node, 0), along_rows(b, "Max", df_input(node, 0)));
}

static void lower_softmax(df_builder *b, const df_node *node, df_values *outputs) {
  df_value powers = df_apply(b, "Exp", shifted(b, node));
  df_append(b, outputs, df_apply(b, "RealDiv", powers, along_rows(b, "Sum", powers)));
}

static void lower_log_softmax(df_builder *b, const df_node *node, df_values *outputs) {
  df_value x = shifted(b, node);
  df_value total = along_rows(b, "Sum", df_apply(b, "Exp", x));
  df_append(b, outputs, df_apply(b, "Sub", x, df_apply(b, "Log", total)));
}

#define REDUCTION(name_, reducer_)                                                             \
  {                                                                                            \
    .name = (name_), .settings = DF_INPUT(1), .lower = lower_reduction, .reducer = (reducer_), \
    .kernel = reduction_kernel, .passes = reduction_passes, .scratch_buffers = 1               \
  }

const df_gpu_op df_gpu_reductions[] = {
    REDUCTION("Sum", "AddV2"),
    REDUCTION("Prod", "Mul"),
    REDUCTION("Max", "Maximum"),
    REDUCTION("Min", "Minimum"),
    REDUCTION("All", "LogicalAnd"),
    REDUCTION("Any", "LogicalOr"),
    {.name = "Softmax", .lower = lower_softmax},
    {.name = "LogSoftmax", .lower = lower_log_softmax},
    {0},
};
