// Ops that join tensors along an axis, and those that take them apart. Each tensor is seen as a
// matrix, whose rows are the axes before that one.
#include "gpu/kernels/indexing.h"

// This leaves bindings for the output, and for what is fused.
enum { MOST_PARTS = 5 };

static int32_t rows_before(df_value whole, int64_t axis) {
  const df_spec *spec = df_spec_of(whole);
  return df_sizes_between(spec, 0, df_axis_from_start(axis, spec->rank));
}

static bool packs(const df_node *node) { return df_is_named(node, "Pack"); }
static int parts_of(const df_node *join) { return join->inputs.count - !packs(join); }
static int64_t joined_axis(const df_node *join) {
  return packs(join) ? join->attrs[0].i : df_setting_at(join, parts_of(join), 0);
}

static bool join(df_shader *s, df_value output, int width) {
  const df_node *node = output.node;
  int32_t rows = rows_before(output, joined_axis(node)), size = df_elements_of(output);
  for (int i = 0; i < parts_of(node); i++) {
    if (df_elements_of(df_input(node, i)) / rows % width != 0) return false;
  }
  df_wgsl(s, "let row = %s;", df_wgsl_coordinate(s, "i", size / rows, rows, size));
  df_wgsl(s, "let column = %s;", df_wgsl_coordinate(s, "i", 1, size / rows, size));
  for (int32_t i = 0, start = 0; i < parts_of(node); i++) {
    int32_t length = df_elements_of(df_input(node, i)) / rows;
    const char *part = df_wgsl_format(s, "return %s(row * %d + column - %d);",
                                      df_wgsl_reader(s, df_input(node, i), width), length, start);
    start += length;
    bool is_last = i == parts_of(node) - 1;
    df_wgsl(s, "%s", is_last ? part : df_wgsl_format(s, "if (column < %d) { %s }", start, part));
  }
  return true;
}

static bool is_empty(const df_node *node, int input) {
  return df_elements_of(df_input(node, input)) == 0;
}

static df_value concat(df_builder *b, const df_value *parts, int count, int64_t axis) {
  if (count == 1) return parts[0];
  df_values inputs = {0};
  for (int i = 0; i < count; i++) df_append(b, &inputs, parts[i]);
  df_append(b, &inputs, df_int(b, axis));
  df_node *joined = df_build(b, "ConcatV2", NULL, NULL, inputs.count, inputs.items);
  df_vec_free(&inputs);
  return df_result(joined, 0);
}

// Joins a few of `parts` at a time, and then those.
static df_value join_in_groups(df_builder *b, const df_node *node, df_values *parts) {
  int groups = 0;
  for (int first = 0; first < parts->count; first += MOST_PARTS) {
    int count = parts->count - first < MOST_PARTS ? parts->count - first : MOST_PARTS;
    const df_value *group = parts->items + first;
    parts->items[groups++] = packs(node)
                                 ? df_result(df_build(b, "Pack", node, NULL, count, group), 0)
                                 : concat(b, group, count, joined_axis(node));
  }
  return concat(b, parts->items, groups, joined_axis(node));
}

// Leaves only joins of a few parts, none of them empty.
static void lower_join(df_builder *b, const df_node *node, df_values *outputs) {
  df_values parts = {0};
  for (int i = 0; i < parts_of(node); i++) {
    if (!is_empty(node, i)) df_append(b, &parts, df_input(node, i));
  }
  if (parts.count > MOST_PARTS || parts.count < parts_of(node)) {
    df_append(b, outputs, join_in_groups(b, node, &parts));
  }
  df_vec_free(&parts);
}

static df_value whole_of(const df_node *split) {
  return df_input(split, df_is_named(split, "Split"));
}

static int32_t rows_of(const df_node *split) {
  int64_t axis = df_is_named(split, "Unpack")
                     ? split->attrs[0].i
                     : df_setting_at(split, df_is_named(split, "Split") ? 0 : 2, 0);
  return rows_before(whole_of(split), axis);
}

static bool split(df_shader *s, df_value output, int width) {
  df_value whole = whole_of(output.node);
  int32_t rows = rows_of(output.node);
  df_layout layout = {0};
  for (int i = 0; i < output.index; i++) {
    layout.offset += df_elements_of(df_result(output.node, i)) / rows;
  }
  df_layout_add(&layout, rows, df_elements_of(whole) / rows);
  df_layout_add(&layout, df_elements_of(output) / rows, 1);
  return df_read_through(s, &layout, whole, width);
}

static bool split_keeps_rows(const df_node *node) {
  return df_elements_of(df_result(node, 0)) > rows_of(node);
}

// A product's loop would branch for each read of a join, so it has no `keeps_rows`.
#define JOIN .ignores = is_empty, .elements = join, .lower = lower_join, .is_cheap = true
#define SPLIT .elements = split, .is_cheap = true, .keeps_rows = split_keeps_rows

const df_gpu_op df_gpu_joins[] = {
    {.name = "ConcatV2", .settings = DF_LAST_INPUT, JOIN},
    {.name = "Pack", JOIN},
    {.name = "Split", .settings = DF_INPUT(0), SPLIT},
    {.name = "SplitV", .settings = DF_INPUT(1) | DF_INPUT(2), SPLIT},
    {.name = "Unpack", SPLIT},
    {0},
};
