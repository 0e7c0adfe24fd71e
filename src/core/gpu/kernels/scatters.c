// Scatters and segment reductions. With few indices, each element of the output goes through them
// all in order: that is fused like any formula, and gives the CPU's sums. With many, the updates
// are shared among threads; see atomic_scatter.c.
#include "gpu/kernels/scatter.h"

// A few indices cost less than the passes of the other form, however large the output. More do
// while their loops are short and the comparisons are few enough for the time of a dispatch.
enum { FEW_INDICES = 16, LONGEST_LOOP = 256, MOST_COMPARISONS = 1 << 22 };

typedef enum target { INTO_TENSOR, INTO_ZEROS, INTO_SEGMENTS } target;

typedef struct form {
  const char *op;
  target target;
  const char *combine;
} form;

static const form *form_of(const df_node *node) {
  static const form forms[] = {
      {"TensorScatterUpdate", INTO_TENSOR, NULL},
      {"TensorScatterAdd", INTO_TENSOR, "AddV2"},
      {"TensorScatterMax", INTO_TENSOR, "Maximum"},
      {"TensorScatterMin", INTO_TENSOR, "Minimum"},
      {"ScatterNd", INTO_ZEROS, "AddV2"},
      {"UnsortedSegmentSum", INTO_SEGMENTS, "AddV2"},
      {"UnsortedSegmentProd", INTO_SEGMENTS, "Mul"},
      {"UnsortedSegmentMax", INTO_SEGMENTS, "Maximum"},
      {"UnsortedSegmentMin", INTO_SEGMENTS, "Minimum"},
  };
  const form *found = forms;
  while (!df_is_named(node, found->op)) found++;
  return found;
}

df_gpu_scatter df_scatter_of(const df_node *node) {
  const form *f = form_of(node);
  const df_spec *output = &node->outputs.items[0].spec;
  df_gpu_scatter scatter = {.combine = f->combine, .dtype = output->dtype};
  if (f->target == INTO_SEGMENTS) {
    scatter.lookup = (df_lookup){node, df_input(node, 1), output, .depth = 1, .bad = DF_ID_FAILS};
    scatter.updates = df_input(node, 0);
  } else {
    bool has_initial = f->target == INTO_TENSOR;
    scatter.lookup = df_lookup_of_coordinates(node, df_input(node, has_initial), output);
    scatter.updates = df_input(node, has_initial + 1);
    if (has_initial) scatter.initial = df_input(node, 0);
  }
  if (scatter.dtype == DF_BOOL && scatter.combine) scatter.combine = "LogicalOr";
  scatter.count = df_lookup_count(&scatter.lookup);
  scatter.length = df_lookup_row_length(&scatter.lookup);
  scatter.rows = df_sizes_between(output, 0, scatter.lookup.depth);
  return scatter;
}

// What an empty segment of an extreme of floats has: the finite value nearest to the identity. NULL
// for any other node.
static const char *finite_identity(const df_node *node) {
  if (node->outputs.items[0].spec.dtype != DF_FLOAT32) return NULL;
  if (df_is_named(node, "UnsortedSegmentMax")) return "-0x1.fffffep127f";
  return df_is_named(node, "UnsortedSegmentMin") ? "0x1.fffffep127f" : NULL;
}

const char *df_scatter_identity(df_shader *s, const df_gpu_scatter *scatter, int width) {
  const char *identity = finite_identity(scatter->lookup.node);
  if (!identity) identity = df_wgsl_identity(s, scatter->combine, scatter->dtype);
  return df_wgsl_splat(s, scatter->dtype, identity, width);
}

const char *df_scatter_initial(df_shader *s, const df_gpu_scatter *scatter, int width) {
  if (!scatter->initial.node) return df_scatter_identity(s, scatter, width);
  return df_wgsl_format(s, "%s(i)", df_wgsl_reader(s, scatter->initial, width));
}

// Whether it is an extreme of TensorFlow's, which any element replaces that does not lose to it.
static bool forgets_nan(const df_node *node) { return finite_identity(node) && node->attrs[0].i; }

static bool in_order(df_shader *s, df_value output, int width) {
  df_gpu_scatter scatter = df_scatter_of(output.node);
  bool forgets = forgets_nan(output.node);
  if (scatter.length % width != 0 || (forgets && width > 1)) return false;
  df_wgsl_const(s, "LENGTH", scatter.length);
  df_wgsl(s, "var total = %s;", df_scatter_initial(s, &scatter, width));
  df_wgsl(s, "for (var j = 0u; j < %d; j++) {", scatter.count);
  df_wgsl(s, "if (%s != i / LENGTH) { continue; }",
          df_look_up(s, &scatter.lookup, "j", "continue;"));
  df_wgsl(s, "let x = %s(j * LENGTH + i %% LENGTH);", df_wgsl_reader(s, scatter.updates, width));
  if (forgets) df_wgsl(s, "if (is_nan(total)) { total = x; }");
  const char *combine =
      scatter.combine ? df_wgsl_binary(s, scatter.combine, scatter.dtype, width) : NULL;
  df_wgsl(s, "total = %s;\n}\nreturn total;",
          combine ? df_wgsl_format(s, "%s(total, x)", combine) : "x");
  return true;
}

static bool scatter_checks(const df_node *node) {
  df_gpu_scatter scatter = df_scatter_of(node);
  return df_lookup_checks(&scatter.lookup);
}

static const char *atomic_refusal(const df_node *node) {
  if (forgets_nan(node)) return "with so many ids, it cannot treat NaN as TensorFlow does";
  bool combines_int64 = node->outputs.items[0].spec.dtype == DF_INT64 && form_of(node)->combine;
  return combines_int64 ? "with so many indices, " DF_NOT_FOR_DTYPE : NULL;
}

static int atomic_passes(const df_node *node) {
  (void)node;
  return DF_SCATTER_PASSES;
}

static bool has_few_indices(const df_node *node) {
  // Coordinates along no axis are empty, and are refused.
  bool has_depth = df_elements_of(df_input(node, form_of(node)->target != INTO_ZEROS)) > 0;
  if (!has_depth || !df_spec_is_defined(&node->outputs.items[0].spec)) return true;
  df_gpu_scatter scatter = df_scatter_of(node);
  int64_t threads = (int64_t)scatter.rows * scatter.length / df_width_for(scatter.length);
  return scatter.count <= FEW_INDICES ||
         (scatter.count <= LONGEST_LOOP && threads * scatter.count <= MOST_COMPARISONS);
}

// Whether the elements of an int32 tensor are 0, 1, 2 and so on.
static bool is_positions(df_value value) {
  while (df_is_view(value.node)) value = df_input(value.node, 0);
  const df_tensor *t = df_constant_of(value);
  if (df_spec_of(value)->dtype != DF_INT32) return false;
  if (!t) {
    const df_node *range = value.node;
    return df_is_named(range, "Range") && range->settled && df_setting_at(range, 0, 0) == 0 &&
           df_setting_at(range, 2, 0) == 1;
  }
  for (int32_t i = 0; i < t->size; i++) {
    if (((const int32_t *)t->data)[i] != i) return false;
  }
  return true;
}

// The gradient of a gather of one class from each row, as in a cross-entropy, is a sum whose ids
// are gathered from positions. No two of those are alike, so it only selects. The gather still
// checks.
static void lower_picked_sum(df_builder *b, const df_node *node, df_values *outputs) {
  const df_node *gather = df_input(node, 1).node;
  if (!df_is_named(gather, "GatherV2") || !gather->settled) return;
  df_value positions = df_input(gather, 0), classes = df_input(gather, 1);
  const df_spec *table = df_spec_of(positions), *output = &node->outputs.items[0].spec;
  int last = table->rank - 1;
  int32_t rows = df_sizes_between(table, 0, last);
  if (df_axis_from_start(df_setting_at(gather, 2, 0), table->rank) != last ||
      gather->attrs[0].i != last || df_elements_of(classes) != rows ||
      df_elements_of(positions) != output->dims[0] || !is_positions(positions)) {
    return;
  }
  df_value hot = df_apply(b, "OneHot", df_apply(b, "Reshape", classes, df_int_vector(b, rows)),
                          df_int(b, table->dims[last]), df_scalar(b, DF_BOOL, true),
                          df_scalar(b, DF_BOOL, false));
  df_value data = df_apply(b, "Reshape", df_input(node, 0), df_int_vector(b, rows, 1, -1));
  df_value picked = df_apply(b, "SelectV2", df_apply(b, "ExpandDims", hot, df_int(b, -1)), data,
                             df_scalar(b, output->dtype, 0));
  df_append(b, outputs, df_apply(b, "Reshape", picked, df_static_shape(b, output)));
}

#define ATOMIC                                                                      \
  .refusal = atomic_refusal, .checks = scatter_checks, .kernel = df_atomic_scatter, \
  .passes = atomic_passes, .scratch_buffers = 1

static const df_gpu_op *scatter_variant(const df_node *node) {
  static const df_gpu_op sized = {"Scatter", .settings = DF_INPUT(2), ATOMIC};
  static const df_gpu_op into_tensor = {"TensorScatter", ATOMIC};
  static const df_gpu_op sum = {"UnsortedSegmentSum", .settings = DF_INPUT(2),
                                .lower = lower_picked_sum, ATOMIC};
  if (has_few_indices(node)) return NULL;
  if (df_is_named(node, "UnsortedSegmentSum")) return &sum;
  return form_of(node)->target == INTO_TENSOR ? &into_tensor : &sized;
}

#define SCATTER .variant = scatter_variant, .checks = scatter_checks, .elements = in_order

const df_gpu_op df_gpu_scatters[] = {
    {.name = "TensorScatterUpdate", SCATTER},
    {.name = "TensorScatterAdd", SCATTER},
    {.name = "TensorScatterMax", SCATTER},
    {.name = "TensorScatterMin", SCATTER},
    {.name = "ScatterNd", .settings = DF_INPUT(2), SCATTER},
    {.name = "UnsortedSegmentSum", .settings = DF_INPUT(2), .lower = lower_picked_sum, SCATTER},
    {.name = "UnsortedSegmentProd", .settings = DF_INPUT(2), SCATTER},
    {.name = "UnsortedSegmentMax", .settings = DF_INPUT(2), SCATTER},
    {.name = "UnsortedSegmentMin", .settings = DF_INPUT(2), SCATTER},
    {0},
};
