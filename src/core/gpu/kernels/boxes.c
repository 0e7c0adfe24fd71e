#include "gpu/kernels/boxes.h"

// Without the starts that are indexed.
static df_layout layout_of(const df_box *box) {
  df_layout layout = {0};
  for (int axis = 0; axis < box->whole->rank; axis++) {
    int32_t stride = df_stride_of(box->whole, axis);
    const df_box_axis *along = &box->axes[axis];
    layout.offset += along->start * stride;
    // A step that is never taken may be of any size.
    if (along->count > 1) df_layout_add(&layout, along->count, along->step * stride);
  }
  return layout;
}

bool df_box_keeps_rows(const df_box *box) {
  df_layout layout = layout_of(box);
  return df_layout_keeps_rows(&layout);
}

static bool suits_width(const df_box *box, int width) {
  if (width == 1) return true;
  for (int axis = 0; axis < box->whole->rank; axis++) {
    if (box->axes[axis].is_indexed && df_stride_of(box->whole, axis) % width != 0) return false;
  }
  return true;
}

bool df_take_box(df_shader *s, const df_box *box, df_value whole, int width) {
  df_layout layout = layout_of(box);
  if (!suits_width(box, width) || (width > 1 && !df_layout_keeps_vectors(&layout, whole))) {
    return false;
  }
  const char *index = df_layout_index(s, &layout, "i");
  for (int axis = 0; axis < box->whole->rank; axis++) {
    if (!box->axes[axis].is_indexed) continue;
    index = df_wgsl_plus_times(s, index, box->start(s, box, axis), df_stride_of(box->whole, axis));
  }
  df_wgsl(s, "return %s(%s);", df_wgsl_reader(s, whole, width), index);
  return true;
}

static bool is_full(const df_box *box, int axis) {
  const df_box_axis *along = &box->axes[axis];
  return along->count == box->whole->dims[axis] && along->step == 1 && !along->is_indexed;
}

// The end of the axes that are taken as one with `axis`: the full ones that follow it.
static int merged_end(const df_box *box, int axis) {
  int end = axis + 1;
  while (box->axes[axis].step == 1 && end < box->whole->rank && is_full(box, end)) end++;
  return end;
}

// Writes the test of whether `i` is in the box along the axes from `axis` up to `end`, and gives
// its coordinate in the box. One before the start wraps around, and so is too large.
static const char *place_along(df_shader *s, const df_box *box, int axis, int end,
                               const char *start, const char *outside) {
  const df_spec *whole = box->whole;
  int32_t step = box->axes[axis].step, distance = step < 0 ? -step : step;
  int32_t merged = df_sizes_between(whole, axis + 1, end);
  const char *at = df_wgsl_coordinate(s, "i", df_stride_of(whole, end - 1),
                                      whole->dims[axis] * merged, df_stride_of(whole, -1));
  if (is_full(box, axis)) return at;
  const char *name = df_wgsl_format(s, "along%d", axis);
  start = df_wgsl_plus_times(s, NULL, start, merged);
  df_wgsl(s, "let %s = %s - %s;", name, step > 0 ? at : start, step > 0 ? start : at);
  if (distance > 1) {
    df_wgsl(s, "if (%s %% %d != 0) { return %s; }", name, distance, outside);
    name = df_wgsl_format(s, "%s / %d", name, distance);
  }
  df_wgsl(s, "if (%s >= %d) { return %s; }", name, box->axes[axis].count * merged, outside);
  return name;
}

bool df_put_box(df_shader *s, const df_box *box, df_value part, df_value padding, int width) {
  const df_spec *whole = box->whole;
  df_layout layout = layout_of(box);
  // The whole has a multiple of four elements whenever the width is four.
  if (!suits_width(box, width) || (width > 1 && !df_layout_keeps_vectors(&layout, part))) {
    return false;
  }
  const char *starts[DF_MAX_RANK], *index = NULL;
  for (int axis = 0; axis < whole->rank; axis++) {
    starts[axis] = box->axes[axis].is_indexed ? box->start(s, box, axis)
                                              : df_wgsl_format(s, "%du", box->axes[axis].start);
  }
  const char *outside = df_wgsl_format(s, "%s()", df_type_of(part, width));
  if (padding.node) {
    outside = df_wgsl_splat(s, whole->dtype, df_wgsl_scalar(s, padding), width);
  }
  for (int32_t axis = 0, end, inner = df_elements_of(part); axis < whole->rank; axis = end) {
    end = merged_end(box, axis);
    inner /= box->axes[axis].count * df_sizes_between(whole, axis + 1, end);
    index =
        df_wgsl_plus_times(s, index, place_along(s, box, axis, end, starts[axis], outside), inner);
  }
  df_wgsl(s, "return %s(%s);", df_wgsl_reader(s, part, width), index ? index : "0u");
  return true;
}
