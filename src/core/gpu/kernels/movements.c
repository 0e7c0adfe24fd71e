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
  }
#define STRIDED(name) \
  .settings = DF_INPUT(1), .elements = (name), .is_cheap = true, .keeps_rows = name##_keeps_rows

DEFINE_STRIDED(transpose)
DEFINE_STRIDED(reverse)
DEFINE_STRIDED(tile)

// Where a transpose moves the last axis, neighbouring threads would read far apart. A large one
// goes through tiles of workgroup memory, so that both its reads and its writes are of neighbours.
enum { TILE = 32, TILE_LANES = 256, LEAST_TILED = 1 << 16 };

static int adjacent_axis(const df_layout *layout) {
  int axis = 0;
  while (layout->axes[axis].stride != 1) axis++;
  return axis;
}

// The result is matrices whose rows are along the axis that is last in the source.
static void tiled_kernel(df_shader *s, const df_node *node, int pass) {
  (void)pass;
  df_value x = df_input(node, 0);
  df_layout layout = transpose_layout(node), sources = {0}, results = {0};
  int down = adjacent_axis(&layout), last = layout.rank - 1;
  int32_t rows = layout.axes[down].size, columns = layout.axes[last].size;
  for (int32_t axis = 0, stride = df_elements_of(x); axis < last; axis++) {
    stride /= layout.axes[axis].size;
    if (axis == down) {
      df_wgsl_const(s, "ROW_STRIDE", stride);
    } else {
      df_layout_add(&sources, layout.axes[axis].size, layout.axes[axis].stride);
      df_layout_add(&results, layout.axes[axis].size, stride);
    }
  }
  int32_t across = df_ceil_div(columns, TILE), tiles = across * df_ceil_div(rows, TILE);
  df_wgsl_const(s, "COLUMN_STRIDE", layout.axes[last].stride);
  df_wgsl_const(s, "ROWS", rows);
  df_wgsl_const(s, "COLUMNS", columns);
  df_wgsl_const(s, "ACROSS", across);
  df_wgsl_const(s, "TILES", tiles);
  df_wgsl_const(s, "TILE", TILE);
  df_wgsl_const(s, "STEP", TILE_LANES / TILE);
  // The spare element puts those of a column in different banks.
  df_wgsl_declare(s, "var<workgroup> tile: array<array<%s, %d>, %d>;", df_type_of(x, 1), TILE + 1,
                  TILE);
  df_wgsl(s,
          "let plane = group / TILES;\n"
          "let top = group %% TILES / ACROSS * TILE;\n"
          "let left = group %% ACROSS * TILE;\n"
          "let own = lane %% TILE;\n"
          "for (var j = lane / TILE; j < TILE; j += STEP) {\n"
          "let column = min(left + j, COLUMNS - 1);\n"
          "tile[j][own] = %s(%s + column * COLUMN_STRIDE + min(top + own, ROWS - 1));\n"
          "}\n"
          "workgroupBarrier();",
          df_wgsl_reader(s, x, 1), df_layout_index(s, &sources, "plane"));
  df_wgsl(s,
          "if (left + own >= COLUMNS) { return; }\n"
          "for (var j = lane / TILE; j < min(TILE, ROWS - top); j += STEP) {\n"
          "%s(%s + (top + j) * ROW_STRIDE + left + own, tile[own][j]);\n"
          "}",
          df_wgsl_writer(s, 1), df_layout_index(s, &results, "plane"));
  df_wgsl_launch(s, (int64_t)df_elements_of(x) / rows / columns * tiles, TILE_LANES);
}

static const df_gpu_op *transpose_variant(const df_node *node) {
  static const df_gpu_op tiled = {"Transpose", .settings = DF_INPUT(1), .kernel = tiled_kernel};
  if (df_elements_of(df_input(node, 0)) < LEAST_TILED) return NULL;
  df_layout layout = transpose_layout(node);
  int down = adjacent_axis(&layout), last = layout.rank - 1;
  bool fills_tiles = layout.axes[down].size >= TILE / 2 && layout.axes[last].size >= TILE / 2;
  return down != last && fills_tiles ? &tiled : NULL;
}

const df_gpu_op df_gpu_movements[] = {
    {.name = "Transpose", .variant = transpose_variant, STRIDED(transpose)},
    {.name = "ReverseV2", STRIDED(reverse)},
    {.name = "Tile", STRIDED(tile)},
    {0},
};
