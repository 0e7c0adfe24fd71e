#include "gpu/kernels/fold.h"

#include "gpu/kernels/indexing.h"

enum {
  LANES = 64,
  MOST_LANES = 256,
  COLUMNS = 16,
  SHORT_LOOP = 16,
  LONG_LOOP = 64,
  ENOUGH_GROUPS = 128,
  ENOUGH_LANES = 1 << 16,
};

// A workgroup takes `columns` neighbouring results, or vectors of them, with `sharers` lanes for
// each. Where that would leave few workgroups long loops, the length is cut into `parts`, which a
// second pass combines.
typedef struct layout {
  int width, columns, sharers, parts;
  int32_t results;  // in vectors
} layout;

static layout layout_of(const df_fold *fold, int pass) {
  df_axis span = fold->span;
  layout l = {.width = fold->dtype == DF_INT64 ? 1 : df_width_for(span.inner)};
  l.results = span.outer * span.inner / l.width;
  l.columns = span.inner == 1 ? 1 : df_power_of_two(l.results, COLUMNS);
  int32_t steps = span.length / (MOST_LANES / l.columns);
  bool is_cut = steps > LONG_LOOP && l.results / l.columns < ENOUGH_GROUPS;
  l.parts = is_cut ? df_power_of_two(steps / SHORT_LOOP, MOST_LANES) : 1;
  int32_t length = pass > 0 ? l.parts : span.length / l.parts;
  bool is_shared = length > SHORT_LOOP && (span.inner == 1 || l.results < ENOUGH_LANES);
  l.sharers = is_shared ? df_power_of_two(length / 4, MOST_LANES / l.columns) : 1;
  if (l.sharers * l.columns < LANES) l.columns = LANES / l.sharers;
  return l;
}

int df_fold_passes(df_fold fold) { return layout_of(&fold, 0).parts > 1 ? 2 : 1; }

const char *df_fold_input(df_shader *s, const df_node *node, int width) {
  return df_wgsl_format(s, "%s((i / INNER * LENGTH + j) * INNER + i %% INNER)",
                        df_wgsl_reader(s, df_input(node, 0), width));
}

df_axis df_span_along_axis(const df_node *node) {
  const df_spec *whole = df_spec_of(df_input(node, 0));
  int axis = df_axis_from_start(df_setting_at(node, 1, 0), whole->rank);
  return (df_axis){df_sizes_between(whole, 0, axis), whole->dims[axis], df_stride_of(whole, axis)};
}

// Each part's totals, as [part, result].
static const char *partials_of(df_shader *s, df_dtype dtype, const layout *l) {
  const char *type = df_stored_type(dtype, l->width);
  int64_t bytes = dtype == DF_INT64 ? 8 : 4 * l->width;
  df_wgsl_declare(s, "alias Partial = %s;", type);
  return df_wgsl_scratch(s, 0, "Partial", bytes * l->results * l->parts);
}

// Opens the loop over a lane's terms. Workgroups that follow each other take the same part, since
// their results often share terms, as the taps of a filter do.
static void for_terms(df_shader *s, const df_fold *fold, const layout *l, int32_t length,
                      int parts) {
  const char *start = fold->start ? fold->start : df_wgsl_identity(s, fold->combine, fold->dtype);
  df_wgsl_const(s, "RESULTS", l->results);
  df_wgsl_const(s, "LENGTH", length);
  df_wgsl_const(s, "INNER", fold->span.inner);
  df_wgsl_const(s, "WIDTH", l->width);
  df_wgsl_const(s, "COLUMNS", l->columns);
  df_wgsl_const(s, "SHARERS", l->sharers);
  df_wgsl_const(s, "GROUPS", df_ceil_div(l->results, l->columns));
  df_wgsl_const(s, "PARTS", parts);
  df_wgsl(s,
          "let part = group / GROUPS;\n"
          "let column = group %% GROUPS * COLUMNS + lane %% COLUMNS;\n"
          "let i = min(column, RESULTS - 1) * WIDTH;\n"
          "var total = %s;\n"
          "for (var j = part * SHARERS + lane / COLUMNS; j < LENGTH; j += PARTS * SHARERS) {",
          df_wgsl_splat(s, fold->dtype, start, l->width));
}

void df_wgsl_fold(df_shader *s, const df_node *node, int pass, df_fold fold) {
  df_dtype dtype = fold.dtype;
  layout l = layout_of(&fold, pass);
  int parts = pass > 0 ? 1 : l.parts, lanes = l.columns * l.sharers;
  const char *partials = l.parts > 1 ? partials_of(s, dtype, &l) : NULL;
  for_terms(s, &fold, &l, pass > 0 ? l.parts : fold.span.length, parts);
  const char *x = pass > 0 ? df_wgsl_format(s, "%s(%s[j * RESULTS + i / WIDTH])",
                                            df_wgsl_type(dtype, l.width), partials)
                           : fold.term(s, node, l.width);
  df_wgsl(s, "total = %s(total, %s);\n}", df_wgsl_binary(s, fold.combine, dtype, l.width), x);
  df_wgsl(s, "total = %s(total, lane);\nif (column >= RESULTS || lane >= COLUMNS) { return; }",
          df_wgsl_across(s, fold.combine, dtype, l.width, l.sharers, l.columns, lanes));
  if (parts > 1) {
    df_wgsl(s, "%s[part * RESULTS + column] = Partial(total);", partials);
  } else {
    const char *result = fold.result ? fold.result(s, node, l.width) : "total";
    df_wgsl(s, "%s(i, %s);", df_wgsl_writer(s, l.width), result);
  }
  df_wgsl_launch(s, (int64_t)df_ceil_div(l.results, l.columns) * parts, lanes);
}
