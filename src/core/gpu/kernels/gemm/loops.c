// The loop over the depth. Its unit is a square of four by four elements, held as four vectors in
// the direction in which they were read. Transposing one is only a choice of names, so no layout
// costs more than another.
#include "gpu/kernels/gemm/writer.h"

// Adds four steps of the depth to each sum, from the squares in left0... and right0...
static void multiply_squares(const df_gemm_writer *w) {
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

static void read_squares(const df_gemm_writer *w, const df_side *x) {
  for (int i = 0; i < x->block; i++) {
    int k = x->factor.is_along_k ? 0 : i % 4;
    df_wgsl(w->s, "let %s%d = %s_four(batch, corner.%s + %d, k + %d);", x->name, i, x->name,
            x->coordinate, i - k, k);
  }
}

static void multiply_runs(const df_gemm_writer *w) {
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

static void multiply_directly(const df_gemm_writer *w) {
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

static int staged_size(const df_gemm_writer *w, const df_side *x) {
  return w->t.step * df_staged_pitch(x->tile);
}

static int staged_start(const df_gemm_writer *w, const df_side *x) {
  return x == &w->left ? 0 : staged_size(w, &w->left);
}

// How many vectors of the factor each lane brings in for a step.
static int fetches_of(const df_gemm_writer *w, const df_side *x) {
  return df_ceil_div(x->tile * w->t.step / 4, w->lanes);
}

// Names where each such vector is in the tile, as (outer, k), and the variable that carries it.
static void place_fetches(const df_gemm_writer *w, const df_side *x) {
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

static void fetch(const df_gemm_writer *w, const df_side *x, const char *k) {
  const char *name = x->name;
  for (int i = 0; i < fetches_of(w, x); i++) {
    df_wgsl(w->s, "%s_next%d = %s_four(corner.x, corner.%s + %s_at%d.x, %s + %s_at%d.y);", name, i,
            name, x->coordinate, name, i, k, name, i);
  }
}

static void stage(const df_gemm_writer *w, const df_side *x) {
  int vectors = x->tile * w->t.step / 4;
  if (vectors < w->lanes) df_wgsl(w->s, "if (lane < %d) {", vectors);
  for (int i = 0; i < fetches_of(w, x); i++) {
    const char *at = df_wgsl_format(w->s, "%s_at%d", x->name, i);
    df_wgsl(w->s, "staged[%d + (%s.y + %s.x %% 4) * %d + %s.x / 4] = %s_next%d;",
            staged_start(w, x), at, at, df_staged_pitch(x->tile), at, x->name, i);
  }
  if (vectors < w->lanes) df_wgsl(w->s, "}");
}

static void read_staged_squares(const df_gemm_writer *w, const df_side *x, const char *own) {
  int pitch = df_staged_pitch(x->tile), apart = x->tile / x->block;
  df_wgsl(w->s, "let %s_square = %d + line * %d + %s;", x->name, staged_start(w, x), pitch, own);
  for (int i = 0; i < x->block; i++) {
    df_wgsl(w->s, "let %s%d = staged[%s_square + %d];", x->name, i, x->name,
            i % 4 * pitch + i / 4 * apart);
  }
}

// The next step's factors are on their way while this one's are multiplied.
static void multiply_staged(const df_gemm_writer *w) {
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

int df_gemm_staged_vectors(const df_gemm_writer *w) {
  return w->t.is_staged ? staged_size(w, &w->left) + staged_size(w, &w->right) : 0;
}

void df_gemm_loop(const df_gemm_writer *w) {
  (w->t.is_staged ? multiply_staged : multiply_directly)(w);
}
