// Ops that put a border around a tensor.
#include "gpu/kernels/boxes.h"

static df_box padded_box(const df_node *node) {
  df_box box = {node, .whole = &node->outputs.items[0].spec};
  for (int axis = 0; axis < box.whole->rank; axis++) {
    box.axes[axis] = (df_box_axis){(int32_t)df_setting_at(node, 1, 2 * axis),
                                   df_spec_of(df_input(node, 0))->dims[axis], .step = 1};
  }
  return box;
}

static bool pad(df_shader *s, df_value output, int width) {
  const df_node *node = output.node;
  df_box box = padded_box(node);
  df_value padding = node->inputs.count > 2 ? df_input(node, 2) : DF_NO_VALUE;
  return df_put_box(s, &box, df_input(node, 0), padding, width);
}

static bool mirror(df_shader *s, df_value output, int width) {
  df_box box = padded_box(output.node);
  df_value x = df_input(output.node, 0);
  int end = box.whole->rank, repeats_edge = (int)output.node->attrs[0].i;
  while (end > 0 && box.axes[end - 1].count == box.whole->dims[end - 1]) end--;
  int32_t row = df_stride_of(box.whole, end - 1), size = df_elements_of(output);
  if (row % width != 0) return false;
  df_wgsl_declare(s,
                  "fn mirrored(at: i32, last: i32, edge: i32) -> u32 { "
                  "return u32(min(max(at, -at - edge), 2 * last + edge - at)); }");
  const char *index = df_wgsl_coordinate(s, "i", 1, row, size);
  for (int axis = 0; axis < end; axis++) {
    const df_box_axis *along = &box.axes[axis];
    const char *at =
        df_wgsl_coordinate(s, "i", df_stride_of(box.whole, axis), box.whole->dims[axis], size);
    if (along->count < box.whole->dims[axis]) {
      at = df_wgsl_format(s, "mirrored(i32(%s) - %d, %d, %d)", at, along->start, along->count - 1,
                          repeats_edge);
    }
    index = df_wgsl_plus_times(s, index, at, df_stride_of(df_spec_of(x), axis));
  }
  df_wgsl(s, "return %s(%s);", df_wgsl_reader(s, x, width), index);
  return true;
}

#define PAD(name) .settings = DF_INPUT(1), .elements = (name), .is_cheap = true

const df_gpu_op df_gpu_pads[] = {
    {.name = "Pad", PAD(pad)},
    {.name = "PadV2", PAD(pad)},
    {.name = "MirrorPad", PAD(mirror)},
    {0},
};
