// Ops that permute or repeat the elements of a tensor.
#include "gpu/kernels/indexing.h"

static df_layout transpose_layout(const df_node *node) {
  const df_spec *x = df_spec_of(df_input(node, 0));
  df_layout layout = {0};
  for (int i = 0; i < x->rank; i++) {
    int axis = (int)df_setting_at(node, 1, i);
    df_layout_add(&layout, x->dims[axis], df_stride_of(x, axis));
  }
  return layout;
}

static df_layout reverse_layout(const df_node *node) {
  const df_spec *x = df_spec_of(df_input(node, 0));
  uint32_t reversed = 0;
  for (int i = 0; i < df_elements_of(df_input(node, 1)); i++) {
    reversed |= 1U << df_axis_from_start(df_setting_at(node, 1, i), x->rank);
  }
  df_layout layout = {0};
  for (int axis = 0; axis < x->rank; axis++) {
    int32_t stride = df_stride_of(x, axis);
    bool is_reversed = reversed >> axis & 1;
    if (is_reversed) layout.offset += (x->dims[axis] - 1) * stride;
    df_layout_add(&layout, x->dims[axis], is_reversed ? -stride : stride);
  }
  return layout;
}

static df_layout tile_layout(const df_node *node) {
  const df_spec *x = df_spec_of(df_input(node, 0));
  df_layout layout = {0};
  for (int axis = 0; axis < x->rank; axis++) {
    df_layout_add(&layout, (int32_t)df_setting_at(node, 1, axis), 0);
    df_layout_add(&layout, x->dims[axis], df_stride_of(x, axis));
  }
  return layout;
}

#define DEFINE_STRIDED(name)                                             \
  static bool name(df_shader *s, df_value output, int width) {           \
    df_layout layout = name##_layout(output.node);                       \
    return df_read_through(s, &layout, df_input(output.node, 0), width); \
  }                                                                      \
  static bool name##_keeps_rows(const df_node *node) {                   \
    df_layout layout = name##_layout(node);                              \
    return df_layout_keeps_rows(&layout);                                \
  }                                                                      \
  DF_DEFINE_ELEMENTS(name)
#define STRIDED(name) \
  .settings = DF_INPUT(1), DF_ELEMENTS(name), .is_cheap = true, .keeps_rows = name##_keeps_rows

DEFINE_STRIDED(transpose)
DEFINE_STRIDED(reverse)
DEFINE_STRIDED(tile)

const df_gpu_op df_gpu_movements[] = {
    {.name = "Transpose", STRIDED(transpose)},
    {.name = "ReverseV2", STRIDED(reverse)},
    {.name = "Tile", STRIDED(tile)},
    {0},
};
