// Cumsum and Cumprod. A workgroup goes along its lines a tile at a time. Each lane totals a run of
// the tile, the lanes scan those totals together, and each then goes through its run again.
#include "gpu/kernels/families.h"
#include "gpu/kernels/fold.h"

enum { EXCLUSIVE, REVERSE };
enum { RUN = 8, LANES = 64, MOST_LANES = 256, COLUMNS = 16, FEW_TILES = 8, ENOUGH_GROUPS = 64 };

// A workgroup takes `columns` neighbouring lines, with `sharers` lanes for each. A few long lines
// are cut into `parts` of several `tiles`, whose totals a first pass finds.
typedef struct layout {
  df_axis span;
  int32_t lines, tiles;
  int columns, sharers, parts;
} layout;

static layout layout_of(const df_node *node) {
  layout l = {.span = df_span_along_axis(node)};
  l.lines = l.span.outer * l.span.inner;
  l.columns = df_power_of_two(l.span.inner, COLUMNS);
  l.sharers = df_power_of_two(df_ceil_div(l.span.length, RUN), MOST_LANES / l.columns);
  if (l.sharers * l.columns < LANES) l.columns = LANES / l.sharers;
  int32_t tiles = df_ceil_div(l.span.length, RUN * l.sharers);
  bool is_cut = tiles > FEW_TILES && l.lines / l.columns < ENOUGH_GROUPS;
  l.tiles = is_cut ? df_ceil_div(tiles, ENOUGH_GROUPS) : tiles;
  l.parts = df_ceil_div(tiles, l.tiles);
  return l;
}

static int scan_passes(const df_node *node) { return layout_of(node).parts > 1 ? 2 : 1; }

// The product of a run may overflow where no result does, as after a zero. So a product of floats
// is carried as a significand and an exponent.
static const char SCALED_PRODUCT[] =
    "alias Total = vec2f;\n"
    "const IDENTITY = Total(1, 0);\n"
    "fn is_normal(x: f32) -> bool { return ((bitcast<u32>(x) >> 23) & 255) - 1 < 254; }\n"
    "fn to_total(x: f32) -> Total {\n"
    "let parts = frexp(x);\n"
    "return select(Total(x, 0), Total(2 * parts.fract, f32(parts.exp - 1)), is_normal(x));\n}\n"
    "fn combine(a: Total, b: Total) -> Total { return to_total(a.x * b.x) + Total(0, a.y + b.y); "
    "}\n"
    "fn from_total(a: Total) -> f32 {\n"
    "return select(a.x, ldexp(a.x, i32(clamp(a.y, -160, 128))), is_normal(a.x));\n}";

static void declare_total(df_shader *s, const df_node *node) {
  df_dtype dtype = node->outputs.items[0].spec.dtype;
  bool is_product = df_is_named(node, "Cumprod");
  const char *op = is_product ? "Mul" : "AddV2";
  if (is_product && dtype == DF_FLOAT32) {
    df_wgsl_declare(s, "%s", SCALED_PRODUCT);
    return;
  }
  df_wgsl_declare(s,
                  "alias Total = %s;\n"
                  "const IDENTITY = %s;\n"
                  "fn to_total(x: Total) -> Total { return x; }\n"
                  "fn combine(a: Total, b: Total) -> Total { return %s(a, b); }\n"
                  "fn from_total(a: Total) -> Total { return a; }",
                  df_wgsl_type(dtype, 1), df_wgsl_identity(s, op, dtype),
                  df_wgsl_binary(s, op, dtype, 1));
}

// Opens a loop over the elements `i` of a lane's run, with their values in `x`.
static void for_run(df_shader *s, const df_node *node) {
  df_wgsl(s,
          "for (var j = first; j < min(first + RUN, LENGTH); j++) {\n"
          "let i = origin + %s * INNER;\n"
          "let x = to_total(%s(i));",
          node->attrs[REVERSE].i ? "(LENGTH - 1 - j)" : "j",
          df_wgsl_reader(s, df_input(node, 0), 1));
}

// Leaves in `total` all that comes before the lane's run, and adds the tile to `carry`.
static void scan_runs(df_shader *s, const df_node *node) {
  df_wgsl(s, "var total = IDENTITY;");
  for_run(s, node);
  df_wgsl(s,
          "total = combine(total, x);\n}\n"
          "totals[lane] = total;\n"
          "for (var gap = 1u; gap < SHARERS; gap *= 2) {\n"
          "workgroupBarrier();\n"
          "if (sharer >= gap) { total = combine(totals[lane - gap * COLUMNS], total); }\n"
          "workgroupBarrier();\n"
          "totals[lane] = total;\n}\n"
          "workgroupBarrier();\n"
          "total = carry;\n"
          "if (sharer > 0) { total = combine(carry, totals[lane - COLUMNS]); }\n"
          "carry = combine(carry, totals[(SHARERS - 1) * COLUMNS + lane %% COLUMNS]);\n"
          "workgroupBarrier();");
}

static void store_run(df_shader *s, const df_node *node) {
  for_run(s, node);
  df_wgsl(s,
          "let next = combine(total, x);\n"
          "if (line < LINES) { %s(i, from_total(%s)); }\n"
          "total = next;\n}",
          df_wgsl_writer(s, 1), node->attrs[EXCLUSIVE].i ? "total" : "next");
}

static void scan_kernel(df_shader *s, const df_node *node, int pass) {
  layout l = layout_of(node);
  bool stores = pass > 0 || l.parts == 1;
  int64_t groups = (int64_t)df_ceil_div(l.lines, l.columns) * l.parts;
  const char *partials = l.parts > 1 ? df_wgsl_scratch(s, 0, "Total", 8 * groups * l.columns) : "";
  declare_total(s, node);
  df_wgsl_declare(s, "var<workgroup> totals: array<Total, %d>;", l.columns * l.sharers);
  df_wgsl_const(s, "LINES", l.lines);
  df_wgsl_const(s, "LENGTH", l.span.length);
  df_wgsl_const(s, "INNER", l.span.inner);
  df_wgsl_const(s, "COLUMNS", l.columns);
  df_wgsl_const(s, "SHARERS", l.sharers);
  df_wgsl_const(s, "RUN", RUN);
  df_wgsl_const(s, "TILES", l.tiles);
  df_wgsl_const(s, "PARTS", l.parts);
  df_wgsl(s,
          "let part = group %% PARTS;\n"
          "let line = group / PARTS * COLUMNS + lane %% COLUMNS;\n"
          "let sharer = lane / COLUMNS;\n"
          "let read_line = min(line, LINES - 1);\n"
          "let origin = read_line / INNER * LENGTH * INNER + read_line %% INNER;\n"
          "var carry = IDENTITY;");
  if (pass > 0) {
    df_wgsl(s, "for (var j = 0u; j < part; j++) { carry = combine(carry, %s[line * PARTS + j]); }",
            partials);
  }
  df_wgsl(s,
          "for (var tile = 0u; tile < TILES; tile++) {\n"
          "let first = ((part * TILES + tile) * SHARERS + sharer) * RUN;");
  scan_runs(s, node);
  if (stores) store_run(s, node);
  df_wgsl(s, "}");
  if (!stores) df_wgsl(s, "if (sharer == 0) { %s[line * PARTS + part] = carry; }", partials);
  df_wgsl_launch(s, groups, l.columns * l.sharers);
}

#define SCAN(name_)                                                                         \
  {                                                                                         \
    .name = (name_), .settings = DF_INPUT(1), .kernel = scan_kernel, .passes = scan_passes, \
    .scratch_buffers = 1                                                                    \
  }

const df_gpu_op df_gpu_scans[] = {SCAN("Cumsum"), SCAN("Cumprod"), {0}};
