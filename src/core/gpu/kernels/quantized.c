// Products with quantised weights, and gathers of their rows. Shaders decode the layout of
// kernels/quantized.h as they read it.
#include "kernels/quantized.h"

#include "gpu/kernels/families.h"
#include "gpu/kernels/gemm/gemm.h"

enum { DTYPE, COLUMNS, TRANSPOSE };
enum { CODES = 1, SCALES };

static int bits_of(const df_node *node) { return 4 << node->attrs[DTYPE].i; }
static int32_t rows_of(const df_node *node) { return df_spec_of(df_input(node, CODES))->dims[1]; }
static int32_t columns_of(const df_node *node) { return (int32_t)node->attrs[COLUMNS].i; }

// A run is the weights in four words, and a vector is four weights.
static int vectors_in_run(const df_node *node) { return 32 / bits_of(node); }

// The numbers of vector `i` of `run`.
static const char *decoder(int bits) {
  switch (bits) {
    case 4:
      return "let codes = vec4(run.words[i / 2] >> (i % 2 * 16)) >> vec4u(0, 4, 8, 12);\n"
             "let numbers = vec4f(codes & vec4u(15)) - 8;";
    case 8:
      return "let codes = vec4(run.words[i] ^ 0x80008000u) >> vec4u(0, 8, 16, 24);\n"
             "let numbers = vec4f(codes & vec4u(255)) - 128;";
    default:
      return "let first = unpack2x16float(run.words[2 * i]);\n"
             "let numbers = vec4(first, unpack2x16float(run.words[2 * i + 1]));";
  }
}

// Declares `NAME(row, column)`, which gives four weights from a column that is a multiple of four,
// and the two halves of its work: NAME_run(row, column), and NAME_vector(run, i). Gives NAME.
static const char *declare_weights(df_shader *s, const df_node *node) {
  int bits = bits_of(node), vectors = vectors_in_run(node);
  const char *codes = df_wgsl_word_reader(s, df_input(node, CODES), 4);
  const char *scales = df_wgsl_reader(s, df_input(node, SCALES), 1);
  const char *name = df_wgsl_format(s, "decode_%s_%s_%d", codes, scales, bits);
  df_wgsl_declare(s, "struct Run { words: vec4u, scale: f32 }");
  df_wgsl_declare(s,
                  "fn %s_run(row: u32, column: u32) -> Run {\n"
                  "let block = column / %d * %d + row;\n"
                  "return Run(%s(block * %d + column %% %d / %d * 4), %s(%s));\n}",
                  name, DF_QUANTIZED_BLOCK, rows_of(node), codes, df_block_bytes(bits) / 4,
                  DF_QUANTIZED_BLOCK, 4 * vectors, scales, bits == 16 ? "0" : "block");
  df_wgsl_declare(s,
                  "fn %s_vector(run: Run, i: u32) -> vec4f {\n%s\nreturn numbers * run.scale;\n}",
                  name, decoder(bits));
  df_wgsl_declare(s,
                  "fn %s(row: u32, column: u32) -> vec4f {\n"
                  "return %s_vector(%s_run(row, column), column / 4 %% %d);\n}",
                  name, name, name, vectors);
  return name;
}

static void declare_factors(df_shader *s, const df_gpu_gemm *g) {
  const char *x = df_wgsl_reader(s, df_input(g->node, 0), g->left.width);
  df_declare_left(s, g, df_wgsl_format(s, "return %s(outer * %d + k);", x, g->depth));
  const char *weights = declare_weights(s, g->node);
  const char *place = g->right.is_along_k ? "outer, k" : "k, outer";
  df_declare_right(s, g, df_wgsl_format(s, "return %s(%s);", weights, place));
  df_wgsl_declare(s, "fn right_run(outer: u32, k: u32) -> Run { return %s_run(%s); }", weights,
                  place);
  df_wgsl_declare(s, "fn right_vector(run: Run, i: u32) -> vec4f { return %s_vector(run, i); }",
                  weights);
}

static void declare_store(df_shader *s, const df_gpu_gemm *g) {
  const char *store = df_wgsl_writer(s, g->width);
  df_declare_store(s, g, df_wgsl_format(s, "%s(row * %d + column, value);", store, g->columns));
}

// The weights are read four at a time whatever their sizes, since blocks are padded with zeros.
static df_gpu_gemm product_of(const df_node *node) {
  bool is_transposed = node->attrs[TRANSPOSE].i;
  int32_t depth = is_transposed ? columns_of(node) : rows_of(node);
  int32_t columns = is_transposed ? rows_of(node) : columns_of(node);
  return (df_gpu_gemm){.node = node,
                       .batch = 1,
                       .rows = df_elements_of(df_input(node, 0)) / depth,
                       .columns = columns,
                       .depth = depth,
                       .left = {true, df_width_for(depth)},
                       .right = {is_transposed, 4},
                       .width = df_width_for(columns),
                       .declare_factors = declare_factors,
                       .declare_store = declare_store,
                       .run = vectors_in_run(node)};
}

static int product_passes(const df_node *node) {
  df_gpu_gemm g = product_of(node);
  return df_gemm_passes(&g);
}

static void product_kernel(df_shader *s, const df_node *node, int pass) {
  df_gpu_gemm g = product_of(node);
  df_wgsl_gemm(s, &g, pass);
}

static bool gather(df_shader *s, df_value output, int width) {
  const df_node *node = output.node;
  if (columns_of(node) % width != 0) return false;
  const char *message = df_wgsl_format(s, "index {} is out of range for %d rows", rows_of(node));
  df_wgsl_const(s, "ROWS", rows_of(node));
  df_wgsl_const(s, "COLUMNS", columns_of(node));
  df_wgsl(s, "let row = %s(i / COLUMNS);", df_wgsl_index_reader(s, df_input(node, 0)));
  df_wgsl(s, "if (u32(row) >= ROWS) { %s }",
          df_wgsl_fail(s, node, DF_INVALID_ARGUMENT, message,
                       df_wgsl_long_at(s, df_input(node, 0), "i / COLUMNS"), NULL));
  df_wgsl(s, "let column = i %% COLUMNS;");
  df_wgsl(s, "return %s(min(u32(row), ROWS - 1), column / 4 * 4)%s;", declare_weights(s, node),
          width > 1 ? "" : "[column % 4]");
  return true;
}

const df_gpu_op df_gpu_quantized[] = {
    {.name = "_QuantizedMatMul",
     .kernel = product_kernel,
     .passes = product_passes,
     .scratch_buffers = 1,
     .rereads = true},
    {.name = "_QuantizedGather", .checks = df_always_checks, .elements = gather},
    {0},
};
