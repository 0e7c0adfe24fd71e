// A scatter of many rows. One pass clears the scratch memory, one gathers the updates there by
// atomic operations, and the last makes the output of that and runs the epilogue.
//
// To overwrite, the scratch has for each row one more than the number of its last update. To
// combine, it has the bits of totals. The order of those steps varies, and so may a float's
// rounding.
#include <string.h>

#include "gpu/kernels/scatter.h"

enum { CLEAR, SCATTER, FINISH };
enum { ENOUGH_THREADS = 1 << 14, LEAST_CHUNK = 8, MOST_CHUNK = 64, MOST_COPIES = 256 };

static void overwrite(df_shader *s, const df_gpu_scatter *scatter, int pass) {
  const char *last =
      df_wgsl_scratch(s, 0, pass == SCATTER ? "atomic<u32>" : "u32", 4LL * scatter->rows);
  if (pass == CLEAR) {
    df_wgsl_launch_each(s, scatter->rows, 1);
    df_wgsl(s, "%s[i] = 0;", last);
  } else if (pass == SCATTER) {
    df_wgsl_launch_each(s, scatter->count, 1);
    df_wgsl(s, "atomicMax(&%s[%s], i + 1);", last, df_look_up(s, &scatter->lookup, "i", "return;"));
  } else {
    int width = df_width_for(scatter->length);
    df_wgsl_launch_each(s, scatter->rows * scatter->length, width);
    df_wgsl(s, "let update = %s[i / LENGTH];\nvar x: %s;", last,
            df_wgsl_type(scatter->dtype, width));
    df_wgsl(s, "if (update == 0) { x = %s; } else { x = %s((update - 1) * LENGTH + i %% LENGTH); }",
            df_scatter_initial(s, scatter, width), df_wgsl_reader(s, scatter->updates, width));
    df_wgsl(s, "%s(i, x);", df_wgsl_writer(s, width));
  }
}

// Two things keep threads from waiting on one total. Each takes a column of a `chunk` of updates,
// and combines neighbours that have one index by itself. And where updates outnumber rows, the
// chunks take turns among `copies` of the totals, which also keeps each running sum short.
typedef struct layout {
  int32_t chunk, chunks, copies;
  int32_t size;  // of one copy
  int width;     // of the first pass and the last
} layout;

static int32_t clamp(int32_t x, int32_t least, int32_t most) {
  return x < least ? least : x > most ? most : x;
}

static layout layout_of(const df_gpu_scatter *scatter) {
  layout l = {.size = scatter->rows * scatter->length};
  l.chunk = clamp(scatter->count * scatter->length / ENOUGH_THREADS, LEAST_CHUNK, MOST_CHUNK);
  l.chunks = df_ceil_div(scatter->count, l.chunk);
  l.copies = clamp(scatter->count / scatter->rows, 1, clamp(l.chunks, 1, MOST_COPIES));
  l.width = df_width_for(l.size);
  return l;
}

// Converts between elements and the u32s that hold them.
static const char *convert(df_shader *s, const df_gpu_scatter *scatter, df_dtype to, int width,
                           const char *x) {
  const char *type = df_wgsl_type(to, width);
  return scatter->dtype == DF_BOOL ? df_wgsl_format(s, "%s(%s)", type, x)
                                   : df_wgsl_format(s, "bitcast<%s>(%s)", type, x);
}

// Declares `fn fold(at: u32, x: T)`, which combines `x` into an element of `totals`.
static void declare_fold(df_shader *s, const df_gpu_scatter *scatter, const char *totals) {
  const char *type = df_wgsl_type(scatter->dtype, 1);
  if (scatter->dtype == DF_INT32 && strcmp(scatter->combine, "AddV2") == 0) {
    df_wgsl_declare(s, "fn fold(at: u32, x: i32) { atomicAdd(&%s[at], bitcast<u32>(x)); }", totals);
    return;
  }
  const char *combined =
      df_wgsl_format(s, "%s(%s, x)", df_wgsl_binary(s, scatter->combine, scatter->dtype, 1),
                     convert(s, scatter, scatter->dtype, 1, "seen"));
  df_wgsl_declare(s,
                  "fn fold(at: u32, x: %s) {\n"
                  "var seen = atomicLoad(&%s[at]);\n"
                  "loop {\n"
                  "let wanted = %s;\n"
                  "if (wanted == seen) { break; }\n"
                  "let attempt = atomicCompareExchangeWeak(&%s[at], seen, wanted);\n"
                  "if (attempt.exchanged) { break; }\n"
                  "seen = attempt.old_value;\n"
                  "}\n"
                  "}",
                  type, totals, convert(s, scatter, DF_UINT8, 1, combined), totals);
}

static void fold_updates(df_shader *s, const df_gpu_scatter *scatter, const layout *l) {
  df_wgsl_const(s, "CHUNK", l->chunk);
  df_wgsl_const(s, "COUNT", scatter->count);
  df_wgsl_const(s, "NO_ROW", scatter->rows);
  df_wgsl_launch_each(s, l->chunks * scatter->length, 1);
  df_wgsl(s,
          "let chunk = i / LENGTH;\n"
          "let column = i %% LENGTH;\n"
          "let origin = chunk %% COPIES * SIZE + column;\n"
          "var row = u32(NO_ROW);\n"
          "var total = %s();\n"
          "for (var j = chunk * CHUNK; j < min((chunk + 1) * CHUNK, COUNT); j++) {",
          df_wgsl_type(scatter->dtype, 1));
  df_wgsl(s, "let next = %s;", df_look_up(s, &scatter->lookup, "j", "continue;"));
  df_wgsl(s,
          "let x = %s(j * LENGTH + column);\n"
          "if (next == row) { total = %s(total, x); continue; }\n"
          "if (row != NO_ROW) { fold(origin + row * LENGTH, total); }\n"
          "row = next;\n"
          "total = x;\n"
          "}\n"
          "if (row != NO_ROW) { fold(origin + row * LENGTH, total); }",
          df_wgsl_reader(s, scatter->updates, 1),
          df_wgsl_binary(s, scatter->combine, scatter->dtype, 1));
}

static void combine(df_shader *s, const df_gpu_scatter *scatter, int pass) {
  layout l = layout_of(scatter);
  const char *type = pass == SCATTER ? "atomic<u32>" : df_wgsl_type(DF_UINT8, l.width);
  const char *totals = df_wgsl_scratch(s, 0, type, 4LL * l.copies * l.size);
  df_wgsl_const(s, "COPIES", l.copies);
  df_wgsl_const(s, "SIZE", l.size);
  if (pass == CLEAR) {
    df_wgsl_launch_each(s, l.copies * l.size, l.width);
    df_wgsl(s, "%s[i / %d] = %s;", totals, l.width,
            convert(s, scatter, DF_UINT8, l.width, df_scatter_identity(s, scatter, l.width)));
  } else if (pass == SCATTER) {
    declare_fold(s, scatter, totals);
    fold_updates(s, scatter, &l);
  } else {
    const char *bits = df_wgsl_format(s, "%s[(j * SIZE + i) / %d]", totals, l.width);
    df_wgsl_launch_each(s, l.size, l.width);
    df_wgsl(s, "var total = %s;", df_scatter_initial(s, scatter, l.width));
    df_wgsl(s, "for (var j = 0u; j < COPIES; j++) { total = %s(total, %s); }",
            df_wgsl_binary(s, scatter->combine, scatter->dtype, l.width),
            convert(s, scatter, scatter->dtype, l.width, bits));
    df_wgsl(s, "%s(i, total);", df_wgsl_writer(s, l.width));
  }
}

void df_atomic_scatter(df_shader *s, const df_node *node, int pass) {
  df_gpu_scatter scatter = df_scatter_of(node);
  df_wgsl_const(s, "LENGTH", scatter.length);
  (scatter.combine ? combine : overwrite)(s, &scatter, pass);
}
