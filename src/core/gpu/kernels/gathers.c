// Ops that pick rows by index. Each element checks the index of its own row.
#include "gpu/kernels/indexing.h"
#include "ops/array/indices.h"

static bool has_coordinates(const df_node *node) { return df_is_named(node, "GatherNd"); }

static df_lookup lookup_of(const df_node *node) {
  const df_spec *params = df_spec_of(df_input(node, 0));
  if (has_coordinates(node)) return df_lookup_of_coordinates(node, df_input(node, 1), params);
  int axis = df_axis_from_start(df_setting_at(node, 2, 0), params->rank);
  return (df_lookup){node, df_input(node, 1), params, .first = axis, .depth = 1};
}

// The output is [batches, tables, share, length]: each batch has its own share of the indices.
static bool gather(df_shader *s, df_value output, int width) {
  const df_node *node = output.node;
  df_lookup lookup = lookup_of(node);
  int32_t length = df_lookup_row_length(&lookup);
  if (length % width != 0) return false;
  int batch_rank = has_coordinates(node)
                       ? 0
                       : df_axis_from_start(node->attrs[0].i, df_spec_of(lookup.indices)->rank);
  int32_t batches = df_sizes_between(lookup.shape, 0, batch_rank);
  int32_t tables = df_sizes_between(lookup.shape, batch_rank, lookup.first);
  int32_t share = df_lookup_count(&lookup) / batches;
  df_layout in_indices = {0}, in_params = {0};
  df_layout_add(&in_indices, batches, share);
  df_layout_add(&in_indices, tables, 0);
  df_layout_add(&in_indices, share, 1);
  df_layout_add(&in_indices, length, 0);
  df_layout_add(&in_params, batches * tables, df_stride_of(lookup.shape, lookup.first - 1));
  df_layout_add(&in_params, share, 0);
  df_layout_add(&in_params, length, 1);
  const char *row = df_look_up(s, &lookup, df_layout_index(s, &in_indices, "i"),
                               df_wgsl_format(s, "return %s();", df_type_of(output, width)));
  df_wgsl(s, "return %s(%s);", df_wgsl_reader(s, df_input(node, 0), width),
          df_wgsl_plus_times(s, df_layout_index(s, &in_params, "i"), row, length));
  return true;
}

static bool gather_checks(const df_node *node) {
  df_lookup lookup = lookup_of(node);
  return df_lookup_checks(&lookup);
}

static bool gather_keeps_rows(const df_node *node) {
  df_lookup lookup = lookup_of(node);
  return df_lookup_row_length(&lookup) > 1;
}

// The two ops of ops/math/segment.h.

static df_lookup rows_lookup(const df_node *node) {
  return (df_lookup){node, df_input(node, 1), df_spec_of(df_input(node, 0)), .depth = 1,
                     .bad = node->attrs[0].i ? DF_INDEX_IS_IGNORED : DF_INDEX_FAILS};
}

static void checked_row(df_shader *s, df_value output) {
  df_lookup lookup = rows_lookup(output.node);
  df_wgsl(s, "return i32(%s);", df_look_up(s, &lookup, "i", "return -1;"));
}

static bool rows_checks(const df_node *node) {
  df_lookup lookup = rows_lookup(node);
  return df_lookup_checks(&lookup);
}

static bool ignores_table(const df_node *node, int input) {
  (void)node;
  return input == 0;
}

// This gather cannot fail, so it is fused into the sum and never stored.
static void lower_gathered_sum(df_builder *b, const df_node *node, df_values *outputs) {
  enum { TABLE, IDS, COUNT, ROWS, SCALES };
  df_value rows = df_rows_or_zeros(b, df_input(node, TABLE), df_input(node, ROWS));
  if (node->inputs.count > SCALES) rows = df_apply(b, "Mul", rows, df_input(node, SCALES));
  df_append(b, outputs,
            df_apply(b, "UnsortedSegmentSum", rows, df_input(node, IDS), df_input(node, COUNT)));
}

#define GATHER \
  .checks = gather_checks, .elements = gather, .is_cheap = true, .keeps_rows = gather_keeps_rows

const df_gpu_op df_gpu_gathers[] = {
    {.name = "GatherV2", .settings = DF_INPUT(2), GATHER},
    {.name = "GatherNd", GATHER},
    {.name = "CheckedRows",
     .ignores = ignores_table,
     .checks = rows_checks,
     .element = checked_row,
     .is_cheap = true},
    {.name = "GatheredSum", .settings = DF_INPUT(2), .lower = lower_gathered_sum},
    {0},
};
