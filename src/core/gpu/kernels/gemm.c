// The unit is a square of four by four elements, held as four vectors in the direction in which
// they were read. Transposing one is only a choice of names, so no layout costs more than another.
#include "gpu/kernels/gemm.h"

#include "gpu/kernels/tiling.h"

// A factor, as the shader sees it.
typedef struct side {
  const char *name;
  df_factor factor;
  int32_t size;  // of its outer axis
  int tile;      // how much of that a tile has, or a block if nothing is staged
  int block;
  const char *coordinate;  // of `corner`
} side;

typedef struct writer {
  df_shader *s;
  const df_gpu_gemm *g;
  df_tiling t;
  side left, right;
  const char *vector;  // the type
  int lanes, sums;
} writer;

static void declare_factor(df_shader *s, const char *name, const char *type, const char *body) {
  df_wgsl_declare(s, "fn %s_factor(batch: u32, outer: u32, k: u32) -> %s {\n%s\n}", name, type,
                  body);
}

void df_declare_left(df_shader *s, const df_gpu_gemm *g, const char *body) {
  declare_factor(s, "left", df_gemm_type(g, g->left.width), body);
}

void df_declare_right(df_shader *s, const df_gpu_gemm *g, const char *body) {
  declare_factor(s, "right", df_gemm_type(g, g->right.width), body);
}

void df_declare_store(df_shader *s, const df_gpu_gemm *g, const char *body) {
  df_wgsl_declare(s, "fn store_product(batch: u32, row: u32, column: u32, value: %s) {\n%s\n}",
                  df_gemm_type(g, g->width), body);
}

// Declares NAME_four, which reads a vector anywhere in a tile. Beyond the depth it gives zeros.
// Beyond the outer axis it repeats the edge, since those sums are never stored.
static void declare_four(const writer *w, const side *x) {
  df_shader *s = w->s;
  bool is_along_k = x->factor.is_along_k;
  int width = x->factor.width, stride = w->t.is_staged ? w->t.step : w->t.step / w->t.slices;
  int32_t depth = w->g->depth, outer_unit = is_along_k ? 1 : width, k_unit = width / outer_unit;
  const char *outer = "outer", *type = df_gemm_type(w->g, width);
  if (x->size % x->tile) {
    outer = df_wgsl_format(s, "min(outer, %du)", (x->size - 1) / outer_unit * outer_unit);
  }
  const char *read =
      depth % stride ? df_wgsl_format(s, "select(%s(), %s_factor(batch, %s, min(k, %du)), k < %d)",
                                      type, x->name, outer, (depth - 1) / k_unit * k_unit, depth)
                     : df_wgsl_format(s, "%s_factor(batch, %s, k)", x->name, outer);
  df_wgsl_declare(s, "fn %s_%s(batch: u32, outer: u32, k: u32) -> %s { return %s; }", x->name,
                  width > 1 ? "four" : "one", type, read);
  if (width > 1) return;
  const char *reads = df_wgsl_format(s, "%s_one(batch, outer, k)", x->name);
  for (int i = 1; i < 4; i++) {
    reads = df_wgsl_format(
        s, is_along_k ? "%s, %s_one(batch, outer, k + %d)" : "%s, %s_one(batch, outer + %d, k)",
        reads, x->name, i);
  }
  df_wgsl_declare(s, "fn %s_four(batch: u32, outer: u32, k: u32) -> %s {\nreturn vec4(%s);\n}",
                  x->name, w->vector, reads);
}

// Declares the function that gives the batch, the row and the column at which a block starts.
static void declare_corner(const writer *w) {
  const df_tiling *t = &w->t;
  int32_t down = df_ceil_div(w->g->rows, w->left.tile);
  int32_t across = df_ceil_div(w->g->columns, w->right.tile);
  const char *at = t->is_staged ? "tile" : df_wgsl_format(w->s, "tile * %d + block", t->blocks);
  const char *within =
      t->is_staged
          ? df_wgsl_format(w->s, " + 4 * vec3(0, block / %d, block %% %d)", t->across, t->across)
          : "";
  df_wgsl_declare(w->s,
                  "fn corner_of(tile: u32, block: u32) -> vec3u {\n"
                  "let at = %s;\n"
                  "return vec3(at / %d, at / %d %% %d * %d, at %% %d * %d)%s;\n}",
                  at, down * across, across, down, w->left.tile, across, w->right.tile, within);
}

// Adds four steps of the depth to each sum, from the squares in left0... and right0...
static void multiply_squares(const writer *w) {
  const df_tiling *t = &w->t;
  for (int k = 0; k < 4; k++) {
    for (int sum = 0; sum < w->sums; sum++) {
      int row = sum / t->vectors, first = sum % t->vectors * 4;
      const char *right =
          w->right.factor.is_along_k
              ? df_wgsl_format(w->s, "vec4(right%d[%d], right%d[%d], right%d[%d], right%d[%d])",
                               first, k, first + 1, k, first + 2, k, first + 3, k)
              : df_wgsl_format(w->s, "right%d", first + k);
      bool is_along_k = w->left.factor.is_along_k;
      df_wgsl(w->s, "sum%d += left%d[%d] * %s;", sum, is_along_k ? row : row / 4 * 4 + k,
              is_along_k ? k : row % 4, right);
    }
  }
}

static void read_squares(const writer *w, const side *x) {
  for (int i = 0; i < x->block; i++) {
    int k = x->factor.is_along_k ? 0 : i % 4;
    df_wgsl(w->s, "let %s%d = %s_four(batch, corner.%s + %d, k + %d);", x->name, i, x->name,
            x->coordinate, i - k, k);
  }
}

static void multiply_runs(const writer *w) {
  df_shader *s = w->s;
  bool is_along_k = w->right.factor.is_along_k;
  for (int i = 0; i < 4; i++) {
    df_wgsl(s,
            is_along_k ? "let run%d = right_run(min(corner.z + %d, %du), k);"
                       : "let run%d = right_run(corner.z, min(k + %d, %du));",
            i, i, (is_along_k ? w->g->columns : w->g->depth) - 1);
  }
  df_wgsl(s, "let start = k;");
  for (int square = 0; square < (is_along_k ? w->g->run : 1); square++) {
    df_wgsl(s, "{\nlet k = start + %d;", 4 * square);
    read_squares(w, &w->left);
    for (int i = 0; i < w->right.block; i++) {
      df_wgsl(s, "let right%d = right_vector(run%d, %d);", i, i % 4, square + i / 4);
    }
    multiply_squares(w);
    df_wgsl(s, "}");
  }
}

static void multiply_directly(const writer *w) {
  df_wgsl(w->s,
          "let corner = corner_of(tile, block);\n"
          "let batch = min(corner.x, %du);\n"
          "for (var k = first + slice * (STEP / SLICES); k < end; k += STEP) {",
          w->g->batch - 1);
  if (w->t.reads_runs) {
    multiply_runs(w);
  } else {
    read_squares(w, &w->left);
    read_squares(w, &w->right);
    multiply_squares(w);
  }
  df_wgsl(w->s, "}");
}

// A staged factor has four lines for each four steps of the depth, and the vectors of a square lie
// one in each. So neighbouring lanes read neighbouring vectors, whatever their direction.

static int staged_size(const writer *w, const side *x) {
  return w->t.step * df_staged_pitch(x->tile);
}

static int staged_start(const writer *w, const side *x) {
  return x == &w->left ? 0 : staged_size(w, &w->left);
}

// How many vectors of the factor each lane brings in for a step.
static int fetches_of(const writer *w, const side *x) {
  return df_ceil_div(x->tile * w->t.step / 4, w->lanes);
}

// Names where each such vector is in the tile, as (outer, k), and the variable that carries it.
static void place_fetches(const writer *w, const side *x) {
  int vectors = x->tile * w->t.step / 4;
  int line = (x->factor.is_along_k ? w->t.step : x->tile) / 4;
  for (int i = 0; i < fetches_of(w, x); i++) {
    const char *at = vectors < w->lanes ? df_wgsl_format(w->s, "(lane %% %d)", vectors)
                                        : df_wgsl_format(w->s, "(lane + %d)", i * w->lanes);
    df_wgsl(w->s, "let %s_at%d = vec2(%s %% %d * 4, %s / %d)%s;", x->name, i, at, line, at, line,
            x->factor.is_along_k ? ".yx" : "");
    df_wgsl(w->s, "var %s_next%d: %s;", x->name, i, w->vector);
  }
}

static void fetch(const writer *w, const side *x, const char *k) {
  const char *name = x->name;
  for (int i = 0; i < fetches_of(w, x); i++) {
    df_wgsl(w->s, "%s_next%d = %s_four(corner.x, corner.%s + %s_at%d.x, %s + %s_at%d.y);", name, i,
            name, x->coordinate, name, i, k, name, i);
  }
}

static void stage(const writer *w, const side *x) {
  int vectors = x->tile * w->t.step / 4;
  if (vectors < w->lanes) df_wgsl(w->s, "if (lane < %d) {", vectors);
  for (int i = 0; i < fetches_of(w, x); i++) {
    const char *at = df_wgsl_format(w->s, "%s_at%d", x->name, i);
    df_wgsl(w->s, "staged[%d + (%s.y + %s.x %% 4) * %d + %s.x / 4] = %s_next%d;",
            staged_start(w, x), at, at, df_staged_pitch(x->tile), at, x->name, i);
  }
  if (vectors < w->lanes) df_wgsl(w->s, "}");
}

static void read_staged_squares(const writer *w, const side *x, const char *own) {
  int pitch = df_staged_pitch(x->tile), apart = x->tile / x->block;
  df_wgsl(w->s, "let %s_square = %d + line * %d + %s;", x->name, staged_start(w, x), pitch, own);
  for (int i = 0; i < x->block; i++) {
    df_wgsl(w->s, "let %s%d = staged[%s_square + %d];", x->name, i, x->name,
            i % 4 * pitch + i / 4 * apart);
  }
}

// The next step's factors are on their way while this one's are multiplied.
static void multiply_staged(const writer *w) {
  df_shader *s = w->s;
  df_wgsl(s, "let corner = corner_of(tile, 0);");
  place_fetches(w, &w->left);
  place_fetches(w, &w->right);
  fetch(w, &w->left, "first");
  fetch(w, &w->right, "first");
  df_wgsl(s, "for (var k = first; k < end; k += STEP) {");
  stage(w, &w->left);
  stage(w, &w->right);
  df_wgsl(s, "workgroupBarrier();");
  if (w->t.span > w->t.step) {
    df_wgsl(s, "if (k + STEP < end) {");
    fetch(w, &w->left, "k + STEP");
    fetch(w, &w->right, "k + STEP");
    df_wgsl(s, "}");
  }
  df_wgsl(s, "for (var turn = 0u; turn < STEP / 4 / SLICES; turn++) {");
  df_wgsl(s, "let line = 4 * (turn * SLICES + slice);");
  read_staged_squares(w, &w->left, df_wgsl_format(s, "block / %d", w->t.across));
  read_staged_squares(w, &w->right, df_wgsl_format(s, "block %% %d", w->t.across));
  multiply_squares(w);
  df_wgsl(s, "}\nworkgroupBarrier();\n}");
}

// The parts' sums are stored as [part, batch, row, vector].
static int32_t part_vectors(const df_gpu_gemm *g) {
  return g->batch * g->rows * df_ceil_div(g->columns, 4);
}

static const char *partial_sums(const writer *w) {
  return df_wgsl_scratch(w->s, 0, w->vector, 16LL * w->t.parts * part_vectors(w->g));
}

// Stores the vector `total`, whose batch, row and column are `at`.
static void store_total(const writer *w) {
  w->g->declare_store(w->s, w->g);
  if (w->g->width > 1) {
    df_wgsl(w->s, "store_product(at.x, at.y, at.z, total);");
    return;
  }
  df_wgsl(w->s,
          "for (var column = at.z; column < min(at.z + 4, %d); column++) {\n"
          "store_product(at.x, at.y, column, total.x);\n"
          "total = total.yzwx;\n}",
          w->g->columns);
}

// Opens a loop in which `total` is each vector `i` of the block `owner`. It is a loop so that the
// epilogue is compiled once.
static void open_totals(const writer *w) {
  df_shader *s = w->s;
  if (w->t.slices == 1) {
    df_wgsl(s, "for (var i = 0u; i < SUMS; i++) {\nlet owner = block;\nvar total = sum0;");
    for (int i = 1; i < w->sums; i++) df_wgsl(s, "if (i == %d) { total = sum%d; }", i, i);
    return;
  }
  for (int i = 0; i < w->sums; i++) {
    df_wgsl(s, "staged[(slice * SUMS + %d) * BLOCKS + block] = sum%d;", i, i);
  }
  df_wgsl(s,
          "workgroupBarrier();\n"
          "for (var slot = lane; slot < SUMS * BLOCKS; slot += BLOCKS * SLICES) {\n"
          "let i = slot / BLOCKS;\n"
          "let owner = slot %% BLOCKS;\n"
          "var total = staged[slot];\n"
          "for (var j = 1u; j < SLICES; j++) { total += staged[j * SUMS * BLOCKS + slot]; }");
}

static void store_sums(const writer *w) {
  const df_gpu_gemm *g = w->g;
  const df_tiling *t = &w->t;
  open_totals(w);
  df_wgsl(w->s,
          "let row = i / %d;\n"
          "let at = corner_of(tile, owner) + vec3(0, row / 4 * %d + row %% 4, i %% %d * %d);",
          t->vectors, 4 * t->down, t->vectors, 4 * t->across);
  bool overhangs = !t->is_staged || g->rows % w->left.tile || g->columns % w->right.tile;
  if (overhangs) {
    df_wgsl(w->s, "if (any(at >= vec3u(%d, %d, %d))) { continue; }", g->batch, g->rows, g->columns);
  }
  if (t->parts == 1) {
    store_total(w);
  } else {
    df_wgsl(w->s, "%s[((part * %d + at.x) * %d + at.y) * %d + at.z / 4] = total;", partial_sums(w),
            g->batch, g->rows, df_ceil_div(g->columns, 4));
  }
  df_wgsl(w->s, "}");
}

static void declare_workgroup_memory(const writer *w) {
  int size = w->t.is_staged ? staged_size(w, &w->left) + staged_size(w, &w->right) : 0;
  if (w->t.slices > 1 && size < w->sums * w->lanes) size = w->sums * w->lanes;
  if (size > 0) df_wgsl_declare(w->s, "var<workgroup> staged: array<%s, %d>;", w->vector, size);
}

static void multiply(const writer *w) {
  df_shader *s = w->s;
  const df_tiling *t = &w->t;
  w->g->declare_factors(s, w->g);
  declare_four(w, &w->left);
  declare_four(w, &w->right);
  declare_corner(w);
  declare_workgroup_memory(w);
  df_wgsl_const(s, "BLOCKS", t->blocks);
  df_wgsl_const(s, "SLICES", t->slices);
  df_wgsl_const(s, "SUMS", w->sums);
  df_wgsl_const(s, "STEP", t->step);
  df_wgsl(s, "let tile = group %% %d;", t->tiles);
  df_wgsl(s, t->parts > 1 ? "let part = group / %d;" : "const part = 0u;", t->tiles);
  df_wgsl(s, "let first = part * %d;\nlet end = min(first + %d, %d);", t->span, t->span,
          w->g->depth);
  df_wgsl(s, "let block = lane %s;\nlet slice = lane %s;",
          t->are_slices_adjacent ? "/ SLICES" : "% BLOCKS",
          t->are_slices_adjacent || t->slices == 1 ? "% SLICES" : "/ BLOCKS");
  for (int i = 0; i < w->sums; i++) df_wgsl(s, "var sum%d = %s();", i, w->vector);
  (t->is_staged ? multiply_staged : multiply_directly)(w);
  store_sums(w);
  df_wgsl_launch(s, (int64_t)t->tiles * t->parts, w->lanes);
}

static void add_parts(const writer *w) {
  enum { LANES = 64, MOST_SHARERS = 8 };
  df_shader *s = w->s;
  const df_gpu_gemm *g = w->g;
  int sharers = df_power_of_two(w->t.parts / 8, MOST_SHARERS), results = LANES / sharers;
  df_wgsl_const(s, "VECTORS", part_vectors(g));
  df_wgsl_const(s, "RESULTS", results);
  df_wgsl_const(s, "ROWS", g->rows);
  df_wgsl_const(s, "ACROSS", df_ceil_div(g->columns, 4));
  df_wgsl(s,
          "let i = group * RESULTS + lane %% RESULTS;\n"
          "var total = %s();\n"
          "for (var part = lane / RESULTS; part < %d; part += %d) {\n"
          "total += %s[part * VECTORS + min(i, VECTORS - 1)];\n}",
          w->vector, w->t.parts, sharers, partial_sums(w));
  df_dtype dtype = g->node->outputs.items[0].spec.dtype;
  df_wgsl(s,
          "total = %s(total, lane);\n"
          "if (i >= VECTORS || lane >= RESULTS) { return; }\n"
          "let at = vec3(i / ACROSS / ROWS, i / ACROSS %% ROWS, i %% ACROSS * 4);",
          df_wgsl_across(s, "AddV2", dtype, 4, sharers, results, LANES));
  store_total(w);
  df_wgsl_launch(s, df_ceil_div(part_vectors(g), results), LANES);
}

int df_gemm_passes(const df_gpu_gemm *g) { return df_tiling_of(g).parts > 1 ? 2 : 1; }

void df_wgsl_gemm(df_shader *s, const df_gpu_gemm *g, int pass) {
  df_tiling t = df_tiling_of(g);
  writer w = {s,
              g,
              t,
              .left = {"left", g->left, g->rows, df_tile_rows(&t), t.rows, "y"},
              .right = {"right", g->right, g->columns, df_tile_columns(&t), 4 * t.vectors, "z"},
              .vector = df_gemm_type(g, 4),
              .lanes = t.blocks * t.slices,
              .sums = t.rows * t.vectors};
  (pass == 0 ? multiply : add_parts)(&w);
}
