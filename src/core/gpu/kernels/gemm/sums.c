// What becomes of the lanes' sums: slices and parts are added up, and the totals are stored.
#include "gpu/kernels/gemm/writer.h"

// The parts' sums are stored as [part, batch, row, vector].
static int32_t part_vectors(const df_gpu_gemm *g) {
  return g->batch * g->rows * df_ceil_div(g->columns, 4);
}

static const char *partial_sums(const df_gemm_writer *w) {
  return df_wgsl_scratch(w->s, 0, w->vector, 16LL * w->t.parts * part_vectors(w->g));
}

// Stores the vector `total`, whose batch, row and column are `at`.
static void store_total(const df_gemm_writer *w) {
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

// Slices take turns to add into workgroup memory, so that it holds the sums of only this many.
static int kept_slices(const df_gemm_writer *w) { return df_ceil_div(w->t.slices, 4); }

int df_gemm_summed_vectors(const df_gemm_writer *w) {
  return w->t.slices > 1 ? kept_slices(w) * w->sums * w->t.blocks : 0;
}

static void share_sums(const df_gemm_writer *w) {
  df_shader *s = w->s;
  df_wgsl_const(s, "KEPT", kept_slices(w));
  df_wgsl(s,
          "for (var turn = 0u; turn < SLICES / KEPT; turn++) {\n"
          "if (slice / KEPT == turn) {\n"
          "let slot = slice %% KEPT * SUMS * BLOCKS + block;");
  for (int i = 0; i < w->sums; i++) {
    const char *slot = df_wgsl_format(s, "staged[slot + %d]", i * w->t.blocks);
    df_wgsl(s, "%s = select(sum%d, sum%d + %s, turn > 0);", slot, i, i, slot);
  }
  df_wgsl(s, "}\nworkgroupBarrier();\n}");
}

// Opens a loop in which `total` is each vector `i` of the block `owner`. It is a loop so that the
// epilogue is compiled once.
static void open_totals(const df_gemm_writer *w) {
  df_shader *s = w->s;
  if (w->t.slices == 1) {
    df_wgsl(s, "for (var i = 0u; i < SUMS; i++) {\nlet owner = block;\nvar total = sum0;");
    for (int i = 1; i < w->sums; i++) df_wgsl(s, "if (i == %d) { total = sum%d; }", i, i);
    return;
  }
  share_sums(w);
  df_wgsl(s,
          "for (var slot = lane; slot < SUMS * BLOCKS; slot += BLOCKS * SLICES) {\n"
          "let i = slot / BLOCKS;\n"
          "let owner = slot %% BLOCKS;\n"
          "var total = staged[slot];\n"
          "for (var j = 1u; j < KEPT; j++) { total += staged[j * SUMS * BLOCKS + slot]; }");
}

void df_gemm_store_sums(const df_gemm_writer *w) {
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

void df_gemm_add_parts(const df_gemm_writer *w) {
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
