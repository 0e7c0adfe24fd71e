// Ops that pick rows by index. Each element checks the index of its own row.
#include "gpu/kernels/indexing.h"
#include "ops/array/indices.h"
#include "ops/named.h"

static bool has_coordinates(const df_node *node) { return node->op == &df_op_gather_nd; }

static df_lookup lookup_of(const df_node *node) {
  df_lookup lookup = {df_input(node, 1), df_spec_of(df_input(node, 0)), .depth = 1};
  if (has_coordinates(node)) {
    lookup.depth = df_spec_dim(df_spec_of(lookup.indices), -1);
    lookup.ignores_bad = node->attrs[0].i == DF_IGNORE_BAD_INDICES;
  } else {
    lookup.first = df_axis_from_start(df_setting_at(node, 2, 0), lookup.shape->rank);
  }
  return lookup;
}

static int32_t row_length(const df_lookup *lookup) {
  return df_stride_of(lookup->shape, lookup->first + lookup->depth - 1);
}

// The output is [batches, tables, share, length]: each batch has its own share of the indices.
static bool gather(df_shader *s, df_value output, int width) {
  const df_node *node = output.node;
  df_lookup lookup = lookup_of(node);
  int32_t length = row_length(&lookup);
  if (length % width != 0) return false;
  int batch_rank = has_coordinates(node)
                       ? 0
                       : df_axis_from_start(node->attrs[0].i, df_spec_of(lookup.indices)->rank);
  int32_t batches = df_sizes_between(lookup.shape, 0, batch_rank);
  int32_t tables = df_sizes_between(lookup.shape, batch_rank, lookup.first);
  int32_t share = df_elements_of(lookup.indices) / lookup.depth / batches;
  df_layout in_indices = {0}, in_params = {0};
  df_layout_add(&in_indices, batches, share);
  df_layout_add(&in_indices, tables, 0);
  df_layout_add(&in_indices, share, 1);
  df_layout_add(&in_indices, length, 0);
  df_layout_add(&in_params, batches * tables, df_stride_of(lookup.shape, lookup.first - 1));
  df_layout_add(&in_params, share, 0);
  df_layout_add(&in_params, length, 1);
  const char *row = df_look_up(s, &lookup, node, df_layout_index(s, &in_indices, "i"),
                               df_wgsl_format(s, "return %s();", df_type_of(output, width)));
  df_wgsl(s, "return %s(%s);", df_wgsl_reader(s, df_input(node, 0), width),
          df_plus_times(s, df_layout_index(s, &in_params, "i"), row, length));
  return true;
}
DF_DEFINE_ELEMENTS(gather)

static bool gather_checks(const df_node *node) {
  df_lookup lookup = lookup_of(node);
  return df_lookup_checks(&lookup);
}

#define GATHER .checks = gather_checks, DF_ELEMENTS(gather), .is_cheap = true

const df_gpu_op df_gpu_gathers[] = {
    {.name = "GatherV2", .settings = DF_INPUT(2), GATHER},
    {.name = "GatherNd", GATHER},
    {0},
};
