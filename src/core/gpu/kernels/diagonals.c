// Ops on the diagonals of matrices. ops/array/diagonals.c says how vectors hold a band of them.
#include "gpu/kernels/indexing.h"

// Declares the sizes of `matrices`, and gives them.
static const df_spec *declare_matrices(df_shader *s, df_value matrices) {
  const df_spec *spec = df_spec_of(matrices);
  df_wgsl_const(s, "ROWS", df_spec_dim(spec, -2));
  df_wgsl_const(s, "COLUMNS", df_spec_dim(spec, -1));
  return spec;
}

static const char place_in_matrix[] =
    "let row = i32(i / COLUMNS % ROWS);\n"
    "let column = i32(i % COLUMNS);\n"
    "let diagonal = column - row;";

static void band_part(df_shader *s, df_value output) {
  const df_spec *spec = declare_matrices(s, output);
  int64_t lower = df_setting_at(output.node, 1, 0), upper = df_setting_at(output.node, 2, 0);
  df_wgsl_const(s, "LOWEST", lower < 0 ? -df_spec_dim(spec, -2) : (int32_t)-lower);
  df_wgsl_const(s, "HIGHEST", upper < 0 ? df_spec_dim(spec, -1) : (int32_t)upper);
  df_wgsl(s, "%s\nif (diagonal < LOWEST || diagonal > HIGHEST) { return %s(); }\nreturn %s(i);",
          place_in_matrix, df_type_of(output, 1), df_wgsl_reader(s, df_input(output.node, 0), 1));
}

// Declares the band in input `k`, and the length of its vectors.
static void declare_band(df_shader *s, const df_node *node, int k, df_value vectors) {
  df_wgsl_const(s, "LOWEST", (int32_t)df_setting_at(node, k, 0));
  df_wgsl_const(s, "HIGHEST",
                (int32_t)df_setting_at(node, k, df_elements_of(df_input(node, k)) - 1));
  df_wgsl(s, "const BAND = HIGHEST - LOWEST + 1;");
  df_wgsl_const(s, "ROOM", df_spec_dim(df_spec_of(vectors), -1));
}

// Finds how many elements `diagonal` has, and how many of its vector come before them.
static void measure_diagonal(df_shader *s, const df_node *node) {
  int starts_left = (int)node->attrs[0].i;
  df_wgsl(s,
          "let count = min(ROWS + min(diagonal, 0), COLUMNS - max(diagonal, 0));\n"
          "let skipped = (ROOM - count) * select(%d, %d, diagonal > 0);",
          !(starts_left & 2), !(starts_left & 1));
}

// An element of matrices that have `vectors` in the band, and are `outside` elsewhere.
static void from_vectors(df_shader *s, df_value output, df_value vectors, int k,
                         const char *outside) {
  declare_matrices(s, output);
  declare_band(s, output.node, k, vectors);
  df_wgsl(s, "%s\nif (diagonal < LOWEST || diagonal > HIGHEST) { return %s; }", place_in_matrix,
          outside);
  measure_diagonal(s, output.node);
  df_wgsl(s,
          "let line = i / (ROWS * COLUMNS) * BAND + u32(HIGHEST - diagonal);\n"
          "return %s(line * ROOM + u32(skipped + min(row, column)));",
          df_wgsl_reader(s, vectors, 1));
}

static const char *padding_of(df_shader *s, const df_node *node) {
  return df_wgsl_scalar(s, df_input(node, node->inputs.count - 1));
}

static void diag(df_shader *s, df_value output) {
  from_vectors(s, output, df_input(output.node, 0), 1, padding_of(s, output.node));
}

static void set_diag(df_shader *s, df_value output) {
  const char *old = df_wgsl_format(s, "%s(i)", df_wgsl_reader(s, df_input(output.node, 0), 1));
  from_vectors(s, output, df_input(output.node, 1), 2, old);
}

static void diag_part(df_shader *s, df_value output) {
  df_value matrices = df_input(output.node, 0);
  declare_matrices(s, matrices);
  declare_band(s, output.node, 1, output);
  df_wgsl(s, "let diagonal = HIGHEST - i32(i / ROOM %% BAND);");
  measure_diagonal(s, output.node);
  df_wgsl(s,
          "let along = i32(i %% ROOM) - skipped;\n"
          "if (along < 0 || along >= count) { return %s; }\n"
          "let row = i / (ROOM * BAND) * ROWS + u32(along - min(diagonal, 0));\n"
          "return %s(row * COLUMNS + u32(along + max(diagonal, 0)));",
          padding_of(s, output.node), df_wgsl_reader(s, matrices, 1));
}

const df_gpu_op df_gpu_diagonals[] = {
    {.name = "MatrixBandPart",
     .settings = DF_INPUT(1) | DF_INPUT(2),
     .element = band_part,
     .is_cheap = true},
    {.name = "MatrixDiagV3",
     .settings = DF_INPUT(1) | DF_INPUT(2) | DF_INPUT(3),
     .element = diag,
     .is_cheap = true},
    {.name = "MatrixSetDiagV3", .settings = DF_INPUT(2), .element = set_diag, .is_cheap = true},
    {.name = "MatrixDiagPartV3", .settings = DF_INPUT(1), .element = diag_part, .is_cheap = true},
    {0},
};
