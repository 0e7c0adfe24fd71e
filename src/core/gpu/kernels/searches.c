// ArgMax, ArgMin and TopKV2. Each element becomes an int64 entry: a key that orders the values,
// above its position with every bit flipped. So the greatest entry is the first of the greatest
// values.
#include "gpu/kernels/families.h"
#include "gpu/kernels/fold.h"

// The ends of the order are the identities of these.
#define LEAST(s, dtype) df_wgsl_identity(s, "Maximum", dtype)
#define GREATEST(s, dtype) df_wgsl_identity(s, "Minimum", dtype)

// The entry of an element of input 0. `flip` is "~" to reverse the order, and NaN has `nan_key`.
static const char *entry_of(df_shader *s, const df_node *node, const char *element,
                            const char *position, const char *flip, const char *nan_key) {
  df_wgsl(s, "let x = %s;", element);
  if (df_spec_of(df_input(node, 0))->dtype == DF_FLOAT32) {
    df_wgsl(s,
            "let bits = bitcast<i32>(x);\n"
            "let key = select(%sselect(bits, -(bits & 0x7fffffff), bits < 0), %s, is_nan(x));",
            flip, nan_key);
  } else {
    df_wgsl(s, "let key = %si32(x);", flip);
  }
  return df_wgsl_format(s, "vec2(~%s, bitcast<u32>(key))", position);
}

static const char *position_in(df_shader *s, const char *entry, df_value output) {
  bool is_long = df_spec_of(output)->dtype == DF_INT64;
  return df_wgsl_format(s, is_long ? "vec2(~%s.x, 0)" : "i32(~%s.x)", entry);
}

static const char *search_refusal(const df_node *node) {
  bool is_long = df_spec_of(df_input(node, 0))->dtype == DF_INT64;
  return is_long ? DF_NOT_FOR_DTYPE : NULL;
}

static const char *largest_term(df_shader *s, const df_node *node, int width) {
  return entry_of(s, node, df_fold_input(s, node, width), "j", "", LEAST(s, DF_INT32));
}

static const char *smallest_term(df_shader *s, const df_node *node, int width) {
  return entry_of(s, node, df_fold_input(s, node, width), "j", "~", LEAST(s, DF_INT32));
}

static const char *extreme_result(df_shader *s, const df_node *node, int width) {
  (void)width;
  return position_in(s, "total", df_result(node, 0));
}

static df_fold extreme_fold(const df_node *node, df_fold_code *term) {
  return (df_fold){df_span_along_axis(node), DF_INT64, "Maximum", term, .result = extreme_result};
}

static int extreme_passes(const df_node *node) { return df_fold_passes(extreme_fold(node, NULL)); }

static void arg_max_kernel(df_shader *s, const df_node *node, int pass) {
  df_wgsl_fold(s, node, pass, extreme_fold(node, largest_term));
}

static void arg_min_kernel(df_shader *s, const df_node *node, int pass) {
  df_wgsl_fold(s, node, pass, extreme_fold(node, smallest_term));
}

// Each pass of TopKV2 cuts the rows into chunks, sorts each in workgroup memory, and keeps its best
// k for the next pass. The last has one chunk for a row.
enum {
  LEAST_BLOCK = 128,
  CHUNK = 1024,
  LARGEST_CHUNK = 2048,
  LEAST_SHRINKAGE = 4,
  MOST_LANES = 256
};

typedef struct selection {
  int32_t rows, k;
  int32_t length, chunk, chunks;  // of a row, in this pass
} selection;

static selection cut_into_chunks(int32_t rows, int32_t k, int32_t length) {
  bool is_cut_small = length > LARGEST_CHUNK && k * LEAST_SHRINKAGE <= CHUNK;
  int32_t chunk = is_cut_small ? CHUNK : df_power_of_two(length, LARGEST_CHUNK);
  return (selection){rows, k, length, chunk, df_ceil_div(length, chunk)};
}

static selection selection_of(const df_node *node, int pass) {
  int32_t k = df_spec_dim(&node->outputs.items[0].spec, -1);
  int32_t rows = df_elements_of(df_result(node, 0)) / k;
  selection t = cut_into_chunks(rows, k, df_spec_dim(df_spec_of(df_input(node, 0)), -1));
  for (int i = 0; i < pass; i++) t = cut_into_chunks(rows, k, t.chunks * k);
  return t;
}

static const char *top_k_refusal(const df_node *node) {
  bool is_long = df_spec_dim(df_spec_of(df_input(node, 0)), -1) > LARGEST_CHUNK;
  if (is_long && df_spec_dim(&node->outputs.items[0].spec, -1) > LARGEST_CHUNK / LEAST_SHRINKAGE) {
    return "it takes more than 512 elements from rows of more than 2048";
  }
  return search_refusal(node);
}

static int top_k_passes(const df_node *node) {
  int last = 0;
  while (selection_of(node, last).chunks > 1) last++;
  return last + 1;
}

// The entries that a pass keeps.
static const char *candidates_of(df_shader *s, const df_node *node, int pass) {
  selection t = selection_of(node, pass);
  return df_wgsl_scratch(s, pass, "vec2u", 8LL * t.rows * t.chunks * t.k);
}

#define FOR_ENTRIES                                     \
  "for (var at = lane; at < BLOCK; at += LANES) {\n"    \
  "let chunk = group * (BLOCK / CHUNK) + at / CHUNK;\n" \
  "let row = chunk / CHUNKS;\n"

static void load_entries(df_shader *s, const df_node *node, int pass) {
  df_wgsl(s,
          FOR_ENTRIES
          "let j = chunk %% CHUNKS * CHUNK + at %% CHUNK;\n"
          "entries[at] = %s;\n"
          "if (row >= ROWS || j >= LENGTH) { continue; }",
          LEAST(s, DF_INT64));
  const char *source =
      pass > 0 ? df_wgsl_format(s, "%s[row * LENGTH + j]", candidates_of(s, node, pass - 1))
               : df_wgsl_format(s, "%s(row * LENGTH + j)", df_wgsl_reader(s, df_input(node, 0), 1));
  df_wgsl(s, "entries[at] = %s;\n}",
          pass > 0 ? source : entry_of(s, node, source, "j", "", GREATEST(s, DF_INT32)));
}

// A bitonic network. The first step of each merge mirrors its run, so that all runs descend.
static void sort_entries(df_shader *s) {
  df_wgsl(s,
          "for (var run = 2u; run <= CHUNK; run *= 2) {\n"
          "for (var gap = run / 2; gap > 0; gap /= 2) {\n"
          "workgroupBarrier();\n"
          "for (var pair = lane; pair < BLOCK / 2; pair += LANES) {\n"
          "let left = 2 * pair - (pair & (gap - 1));\n"
          "let right = left ^ select(gap, run - 1, 2 * gap == run);\n"
          "let a = entries[left];\n"
          "let b = entries[right];\n"
          "if (i64_less(a, b)) {\nentries[left] = b;\nentries[right] = a;\n}\n"
          "}\n}\n}\nworkgroupBarrier();");
}

// Values are read again, since a key has lost the sign of zero.
static void store_found(df_shader *s, const df_node *node) {
  df_value x = df_input(node, 0), values = df_result(node, 0), indices = df_result(node, 1);
  df_wgsl(s, "%s[kept] = %s(row * %d + ~entry.x);",
          df_wgsl_output(s, values, df_type_of(values, 1)), df_wgsl_reader(s, x, 1),
          df_spec_dim(df_spec_of(x), -1));
  df_wgsl(s, "%s[kept] = %s;", df_wgsl_output(s, indices, df_type_of(indices, 1)),
          position_in(s, "entry", indices));
}

static void top_k_kernel(df_shader *s, const df_node *node, int pass) {
  selection t = selection_of(node, pass);
  int block = t.chunk > LEAST_BLOCK ? t.chunk : LEAST_BLOCK;
  int lanes = df_power_of_two(block / 2, MOST_LANES);
  df_wgsl_declare(s, "var<workgroup> entries: array<vec2u, %d>;", block);
  df_wgsl_const(s, "ROWS", t.rows);
  df_wgsl_const(s, "LENGTH", t.length);
  df_wgsl_const(s, "K", t.k);
  df_wgsl_const(s, "CHUNK", t.chunk);
  df_wgsl_const(s, "CHUNKS", t.chunks);
  df_wgsl_const(s, "BLOCK", block);
  df_wgsl_const(s, "LANES", lanes);
  load_entries(s, node, pass);
  sort_entries(s);
  df_wgsl(s, FOR_ENTRIES
          "if (row >= ROWS || at %% CHUNK >= K) { continue; }\n"
          "let kept = chunk * K + at %% CHUNK;\n"
          "let entry = entries[at];");
  if (t.chunks > 1) {
    df_wgsl(s, "%s[kept] = entry;", candidates_of(s, node, pass));
  } else {
    store_found(s, node);
  }
  df_wgsl(s, "}");
  df_wgsl_launch(s, df_ceil_div((int64_t)t.rows * t.chunks, block / t.chunk), lanes);
}

#define EXTREME(name_, kernel_)                                                               \
  {                                                                                           \
    .name = (name_), .settings = DF_INPUT(1), .refusal = search_refusal, .kernel = (kernel_), \
    .passes = extreme_passes, .scratch_buffers = 1                                            \
  }

const df_gpu_op df_gpu_searches[] = {
    EXTREME("ArgMax", arg_max_kernel),
    EXTREME("ArgMin", arg_min_kernel),
    // An input that is computed twice might not be rounded alike, and so not be in order.
    {.name = "TopKV2",
     .settings = DF_INPUT(1),
     .refusal = top_k_refusal,
     .kernel = top_k_kernel,
     .passes = top_k_passes,
     .scratch_buffers = 2,
     .stores_directly = true,
     .rereads = true},
    {0},
};
