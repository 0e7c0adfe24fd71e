#include "gpu/kernels/gemm/gemm.h"

#include "gpu/kernels/gemm/writer.h"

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
static void declare_four(const df_gemm_writer *w, const df_side *x) {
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
static void declare_corner(const df_gemm_writer *w) {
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

static void multiply(const df_gemm_writer *w) {
  df_shader *s = w->s;
  const df_tiling *t = &w->t;
  w->g->declare_factors(s, w->g);
  declare_four(w, &w->left);
  declare_four(w, &w->right);
  declare_corner(w);
  int looped = df_gemm_staged_vectors(w), summed = df_gemm_summed_vectors(w);
  if (looped + summed > 0) {
    df_wgsl_declare(s, "var<workgroup> staged: array<%s, %d>;", w->vector,
                    looped > summed ? looped : summed);
  }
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
  df_gemm_loop(w);
  df_gemm_store_sums(w);
  df_wgsl_launch(s, (int64_t)t->tiles * t->parts, w->lanes);
}

int df_gemm_passes(const df_gpu_gemm *g) { return df_tiling_of(g).parts > 1 ? 2 : 1; }

void df_wgsl_gemm(df_shader *s, const df_gpu_gemm *g, int pass) {
  df_tiling t = df_tiling_of(g);
  df_gemm_writer w = {
      s,
      g,
      t,
      .left = {"left", g->left, g->rows, df_tile_rows(&t), t.rows, "y"},
      .right = {"right", g->right, g->columns, df_tile_columns(&t), 4 * t.vectors, "z"},
      .vector = df_gemm_type(g, 4),
      .lanes = t.blocks * t.slices,
      .sums = t.rows * t.vectors};
  (pass == 0 ? multiply : df_gemm_add_parts)(&w);
}
