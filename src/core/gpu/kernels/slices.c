// Slices and their gradients, whose starts may be known only when they run.
#include "gpu/kernels/boxes.h"

enum { WHOLE, BEGIN, END, STRIDES, PART };

// False if that element of an integer input is not known until it runs.
static bool read_known(df_value input, int i, int32_t *element) {
  const df_output *output = df_output_of(input);
  int64_t known = output->constant ? df_tensor_int(output->constant, i) : DF_UNKNOWN_ELEMENT;
  *element = (int32_t)known;
  return df_constant_of(input) || known != DF_UNKNOWN_ELEMENT;
}

static const char *read_entry(df_shader *s, const df_box *box, int input, int axis) {
  return df_wgsl_format(s, "%s(%d)", df_wgsl_index_reader(s, df_input(box->node, input)),
                        box->axes[axis].entry);
}

static void check_range(df_shader *s, const df_box *box, int axis, const char *is_bad,
                        const char *what) {
  const char *message = df_wgsl_format(s, "%s is out of range for axis %d of %s", what, axis,
                                       df_spec_text(box->whole));
  const char *begin = df_wgsl_long_at(s, df_input(box->node, BEGIN),
                                      df_wgsl_format(s, "%d", box->axes[axis].entry));
  df_wgsl(s, "if (%s) { %s }", is_bad,
          df_wgsl_fail(s, box->node, DF_INVALID_ARGUMENT, message, begin, NULL));
}

static const char *declare_start(df_shader *s, const df_box *box, int axis, const char *start) {
  df_wgsl(s, "let start%d = u32(clamp(%s, 0, %d));", axis, start,
          box->whole->dims[axis] - box->axes[axis].count);
  return df_wgsl_format(s, "start%d", axis);
}

static const char *slice_start(df_shader *s, const df_box *box, int axis) {
  int32_t size = box->whole->dims[axis], count = box->axes[axis].count;
  const char *begin = df_wgsl_format(s, "begin%d", axis);
  df_wgsl(s, "let %s = %s;", begin, read_entry(s, box, BEGIN, axis));
  check_range(s, box, axis, df_wgsl_format(s, "%s < 0 || %s > %d", begin, begin, size), "begin {}");
  check_range(s, box, axis,
              df_wgsl_format(s, "%s > %d && %s <= %d", begin, size - count, begin, size),
              df_wgsl_format(s, "size %d from {} on", count));
  return declare_start(s, box, axis, begin);
}

static df_box slice_box(const df_node *node) {
  df_box box = {node, df_spec_of(df_input(node, WHOLE)), .start = slice_start};
  for (int axis = 0; axis < box.whole->rank; axis++) {
    int32_t start;
    bool is_known = read_known(df_input(node, BEGIN), axis, &start);
    box.axes[axis] = (df_box_axis){is_known ? start : 0, node->outputs.items[0].spec.dims[axis], 1,
                                   axis, .is_indexed = !is_known};
  }
  return box;
}

static bool slice_checks(const df_node *node) { return !df_constant_of(df_input(node, BEGIN)); }

static bool slice_ignores(const df_node *node, int input) {
  return input == BEGIN && !slice_checks(node);
}

static bool has_bit(const df_node *node, int mask, int entry) {
  return (uint64_t)node->attrs[mask].i >> entry & 1;
}

// The shape of a slice is known only if its ranges are proved to have their lengths. That of a
// gradient is given, and so they must be checked.
static bool is_gradient(const df_node *node) { return !df_is_named(node, "StridedSlice"); }

// The spec of a gradient's part, with {} for the size that a range along `axis` gives it.
static const char *part_with_gap(df_shader *s, const df_box *box, int axis) {
  const df_spec *part = df_spec_of(df_input(box->node, PART));
  int gap = axis;
  for (int i = 0; i < box->axes[axis].entry; i++) {
    if (has_bit(box->node, DF_ELLIPSIS_MASK, i)) continue;
    gap +=
        has_bit(box->node, DF_NEW_AXIS_MASK, i) ? 1 : -has_bit(box->node, DF_SHRINK_AXIS_MASK, i);
  }
  const char *text = df_dtype_name(part->dtype);
  for (int i = 0; i < part->rank; i++) {
    const char *size = i == gap ? "{}" : df_wgsl_format(s, "%d", part->dims[i]);
    text = df_wgsl_format(s, "%s%c%s", text, i > 0 ? ',' : '[', size);
  }
  return df_wgsl_format(s, "%s]", text);
}

static void check_length(df_shader *s, const df_box *box, int axis, const char *start) {
  int32_t size = box->whole->dims[axis];
  const char *end =
      has_bit(box->node, DF_END_MASK, box->axes[axis].entry)
          ? df_wgsl_format(s, "%d", size)
          : df_wgsl_format(s, "slice_bound(%s, %d)", read_entry(s, box, END, axis), size);
  const char *message =
      df_wgsl_format(s, "dy must be %s, like the slice, got %s", part_with_gap(s, box, axis),
                     df_spec_text(df_spec_of(df_input(box->node, PART))));
  df_wgsl(s, "let length%d = max(%s - %s, 0);", axis, end, start);
  df_wgsl(s, "if (length%d != %d) { %s }", axis, box->axes[axis].count,
          df_wgsl_fail(s, box->node, DF_INVALID_ARGUMENT, message,
                       df_wgsl_format(s, "i64_of_i32(length%d)", axis), NULL));
}

static const char *strided_start(df_shader *s, const df_box *box, int axis) {
  int32_t size = box->whole->dims[axis];
  const char *begin = df_wgsl_format(s, "begin%d", axis);
  const char *start = df_wgsl_format(s, "slice_bound(%s, %d)", begin, size);
  df_wgsl_declare(s,
                  "fn slice_bound(at: i32, size: i32) -> i32 { "
                  "return clamp(select(at, at + size, at < 0), 0, size); }");
  df_wgsl(s, "let %s = %s;", begin, read_entry(s, box, BEGIN, axis));
  if (box->axes[axis].wraps) {
    check_range(s, box, axis, df_wgsl_format(s, "%s < -%d || %s >= %d", begin, size, begin, size),
                "index {}");
  } else if (is_gradient(box->node)) {
    check_length(s, box, axis, start);
  }
  return declare_start(s, box, axis, start);
}

static const df_spec *whole_of(const df_node *node) {
  return df_spec_of(is_gradient(node) ? df_result(node, 0) : df_input(node, WHOLE));
}

static df_box strided_box(const df_node *node) {
  df_box box = {node, whole_of(node), .start = strided_start};
  df_strided_box(node, box.axes);
  return box;
}

// Whether a range goes from the edge to an end that is not known. Its box does not show that.
static bool has_open_end(const df_node *node) {
  for (int i = 0; i < df_elements_of(df_input(node, STRIDES)); i++) {
    bool has_end = true;
    for (int mask = DF_END_MASK; mask <= DF_SHRINK_AXIS_MASK; mask++)
      has_end &= !has_bit(node, mask, i);
    int32_t end;
    if (has_end && has_bit(node, DF_BEGIN_MASK, i) && !read_known(df_input(node, END), i, &end)) {
      return true;
    }
  }
  return false;
}

static const char *strided_refusal(const df_node *node) {
  const df_spec *whole = whole_of(node);
  df_box_axis axes[DF_MAX_RANK];
  bool is_box = df_strided_box(node, axes) && !has_open_end(node);
  for (int axis = 0; axis < whole->rank && is_box; axis++) {
    is_box = axes[axis].count <= whole->dims[axis];
  }
  return is_box ? NULL : "its ranges are not known until it runs";
}

static bool strided_checks(const df_node *node) { return !node->settled; }

static bool strided_ignores(const df_node *node, int input) {
  if (input != BEGIN && input != END) return false;
  df_box box = strided_box(node);
  for (int axis = 0; axis < box.whole->rank; axis++) {
    bool reads_end = is_gradient(node) && !box.axes[axis].wraps;
    if (box.axes[axis].is_indexed && (input == BEGIN || reads_end)) return false;
  }
  return true;
}

#define DEFINE_SLICE(name)                                            \
  static bool name(df_shader *s, df_value output, int width) {        \
    df_box box = name##_box(output.node);                             \
    return df_take_box(s, &box, df_input(output.node, WHOLE), width); \
  }                                                                   \
  static bool name##_keeps_rows(const df_node *node) {                \
    df_box box = name##_box(node);                                    \
    return df_box_keeps_rows(&box);                                   \
  }

DEFINE_SLICE(slice)
DEFINE_SLICE(strided)

static bool unslice(df_shader *s, df_value output, int width) {
  df_box box = strided_box(output.node);
  return df_put_box(s, &box, df_input(output.node, PART), DF_NO_VALUE, width);
}

static void lower_slice_add(df_builder *b, const df_node *node, df_values *outputs) {
  df_value x = df_input(node, WHOLE), begin = df_input(node, BEGIN);
  df_value shape = df_cast(b, df_static_shape(b, df_spec_of(x)), df_spec_of(begin)->dtype);
  df_value spread = df_apply_like(b, "StridedSliceGrad", node, shape, begin, df_input(node, END),
                                  df_input(node, STRIDES), df_input(node, PART));
  df_append(b, outputs, df_apply(b, "AddV2", x, spread));
}

#define SLICE                                                                                   \
  .settings = DF_INPUT(2), .ignores = slice_ignores, .checks = slice_checks, .elements = slice, \
  .is_cheap = true, .keeps_rows = slice_keeps_rows
#define STRIDED .ignores = strided_ignores, .refusal = strided_refusal, .checks = strided_checks

const df_gpu_op df_gpu_slices[] = {
    {.name = "Slice", SLICE},
    {.name = "SharedSlice", SLICE},
    {.name = "StridedSlice",
     .settings = DF_INPUT(STRIDES),
     STRIDED,
     .elements = strided,
     .is_cheap = true,
     .keeps_rows = strided_keeps_rows},
    {.name = "StridedSliceGrad",
     .settings = DF_INPUT(WHOLE) | DF_INPUT(STRIDES),
     STRIDED,
     .elements = unslice,
     .is_cheap = true},
    {.name = "SliceAdd", .settings = DF_INPUT(STRIDES), STRIDED, .lower = lower_slice_add},
    {0},
};
