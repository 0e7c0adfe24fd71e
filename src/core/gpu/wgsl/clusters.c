// The shader of each kind of cluster.
#include "gpu/wgsl/writer.h"

enum { LANES = 64, MOST_LANES = 256, READS_FOR_LANE = 4 };

static bool is_stored(const df_cluster *cluster, df_value member) {
  for (int i = 0; i < cluster->stored.count; i++) {
    if (df_same_value(cluster->stored.items[i], member)) return true;
  }
  return false;
}

// Computes and stores the members at the index `i`, but for those that are per row.
static void write_members(df_shader *s, int width) {
  const df_values *members = &s->cluster->members;
  for (int i = 0; i < members->count; i++) {
    df_value member = members->items[i];
    if (df_is_per_row(s, member)) continue;
    bool stores = is_stored(s->cluster, member);
    const char *name =
        stores || df_can_fail(member.node) ? df_compute(s, member, "i", width) : NULL;
    if (stores) df_store(s, member, width, name);
  }
}

void df_wgsl_launch_each(df_shader *s, int32_t count, int width) {
  df_wgsl(s, "let i = (group * %d + lane) * %d;", LANES, width);
  df_wgsl(s, "if (i >= %d) { return; }", count);
  df_wgsl_launch(s, df_ceil_div(count / width, LANES), LANES);
}

static void write_map(df_shader *s) {
  int width = df_width_for(s->cluster->size);
  df_wgsl_launch_each(s, s->cluster->size, width);
  write_members(s, width);
}

const char *df_wgsl_writer(df_shader *s, int width) {
  df_value output = s->cluster->members.items[0];
  const char *name = df_find_name(&s->functions, output, width, "writer");
  if (name) return name;
  df_scope scope;
  df_open_function(s, &scope);
  df_add_name(s, &scope.names, (df_named){output, width, "i", "value"});
  write_members(s, width);
  df_close_function(s, df_wgsl_format(s, "fn store(i: u32, value: %s)", df_type_of(output, width)));
  return df_add_name(s, &s->functions, (df_named){output, width, "writer", "store"});
}

const char *df_wgsl_across(df_shader *s, const char *op, df_dtype dtype, int width, int count,
                           int stride, int lanes) {
  const char *combine = df_wgsl_binary(s, op, dtype, width), *type = df_wgsl_type(dtype, width);
  const char *name = df_wgsl_format(s, "%s_across_%d_by_%d", combine, count, stride);
  if (count == 1) {
    df_wgsl_declare(s, "fn %s(x: %s, lane: u32) -> %s { return x; }", name, type, type);
    return name;
  }
  const char *parts = df_wgsl_format(s, "parts_%s_%d", df_wgsl_type(dtype, 1), width);
  df_wgsl_declare(s, "var<workgroup> %s: array<%s, %d>;", parts, type, lanes);
  df_scope scope;
  df_open_function(s, &scope);
  df_wgsl_const(s, "COUNT", count);
  df_wgsl_const(s, "STRIDE", stride);
  df_wgsl(
      s,
      "let parts = &%s;\n"
      "let own = lane / STRIDE %% COUNT;\n"
      "(*parts)[lane] = x;\n"
      "for (var half = COUNT / 2u; half > 0; half /= 2) {\n"
      "workgroupBarrier();\n"
      "if (own < half) { (*parts)[lane] = %s((*parts)[lane], (*parts)[lane + half * STRIDE]); }\n"
      "}\n"
      "workgroupBarrier();\n"
      "let all = (*parts)[lane - own * STRIDE];\n"
      "workgroupBarrier();\n"
      "return all;",
      parts, combine);
  df_close_function(s, df_wgsl_format(s, "fn %s(x: %s, lane: u32) -> %s", name, type, type));
  return name;
}

typedef struct row_layout {
  int width;
  int sharers;  // the lanes of one row
  int lanes;
} row_layout;

#define ALONG_ROW "for (var at = first; at < end; at += STEP)"

static void reduce_row(df_shader *s, df_value member, const row_layout *layout) {
  const char *reducer = df_gpu_op_of(member.node)->reducer;
  df_dtype dtype = df_spec_of(member)->dtype;
  const char *total = df_row_variable(s, member);
  const char *combine = df_wgsl_binary(s, reducer, dtype, 1);
  df_wgsl(s, "%s = %s;", total, df_wgsl_identity(s, reducer, dtype));
  df_wgsl(s, ALONG_ROW " {\nlet x = %s(at);",
          df_wgsl_reader(s, df_input(member.node, 0), layout->width));
  const char *x = layout->width == 1 ? "x"
                                     : df_wgsl_format(s, "%s(%s(x[0], x[1]), %s(x[2], x[3]))",
                                                      combine, combine, combine);
  df_wgsl(s, "%s = %s(%s, %s);\n}", total, combine, total, x);
  df_wgsl(s, "%s = %s(%s, lane);", total,
          df_wgsl_across(s, reducer, dtype, 1, layout->sharers, 1, layout->lanes), total);
  df_note_node(s, member.node);
}

// Fills the variable of each member that is per row. Gives whether there are other members.
static bool compute_per_row(df_shader *s, const row_layout *layout) {
  const df_values *members = &s->cluster->members;
  bool has_others = false;
  for (int i = 0; i < members->count; i++) {
    df_value member = members->items[i];
    has_others |= !df_is_per_row(s, member);
    if (!df_is_per_row(s, member)) continue;
    const char *variable = df_row_variable(s, member);
    df_wgsl_declare(s, "var<private> %s: %s;", variable, df_type_of(member, 1));
    if (df_gpu_op_of(member.node)->reducer) {
      reduce_row(s, member, layout);
    } else {
      df_wgsl(s, "%s = %s;", variable, df_compute_node(s, member, "i", 1));
    }
  }
  return has_others;
}

static void store_along_row(df_shader *s, int width) {
  df_scope scope;
  df_open_function(s, &scope);
  write_members(s, width);
  df_close_function(s, "fn store(i: u32)");
  df_wgsl(s, ALONG_ROW " { store(at); }");
}

// Lanes past the last row repeat it, since all must reach the barriers, and store nothing.
static void write_rows(df_shader *s) {
  const df_cluster *cluster = s->cluster;
  int32_t rows = cluster->size / cluster->length;
  row_layout layout = {.width = df_width_for(cluster->length)};
  layout.sharers = df_power_of_two(cluster->length / layout.width / READS_FOR_LANE, MOST_LANES);
  layout.lanes = layout.sharers > LANES ? layout.sharers : LANES;
  df_wgsl_const(s, "ROWS", rows);
  df_wgsl_const(s, "LENGTH", cluster->length);
  df_wgsl_const(s, "SHARERS", layout.sharers);
  df_wgsl_const(s, "STEP", layout.sharers * layout.width);
  df_wgsl(s, "let row = group * %d + lane / SHARERS;", layout.lanes / layout.sharers);
  df_wgsl(s, "let i = min(row, ROWS - 1);");
  df_wgsl(s, "let first = i * LENGTH + lane %% SHARERS * %d;", layout.width);
  df_wgsl(s, "let end = (i + 1) * LENGTH;");
  bool has_whole_rows = compute_per_row(s, &layout);
  df_wgsl(s, "if (row >= ROWS) { return; }");
  if (has_whole_rows) store_along_row(s, layout.width);
  df_wgsl(s, "if (lane %% SHARERS > 0) { return; }");
  for (int i = 0; i < cluster->stored.count; i++) {
    df_value member = cluster->stored.items[i];
    if (df_is_per_row(s, member)) df_store(s, member, 1, df_row_variable(s, member));
  }
  df_wgsl_launch(s, df_ceil_div(rows, layout.lanes / layout.sharers), layout.lanes);
}

void df_write_cluster(df_shader *s, int pass) {
  df_node *first = s->cluster->members.items[0].node;
  if (s->cluster->kind == DF_CLUSTER_MAP) {
    write_map(s);
  } else if (s->cluster->kind == DF_CLUSTER_ROWS) {
    write_rows(s);
  } else {
    df_note_node(s, first);
    df_gpu_op_of(first)->kernel(s, first, pass);
  }
}
