// Writing one shader: what the ops of gpu/kernels/ see of the writer.
//
// A shader keeps its first error, so nothing here needs checking. Strings that it gives last as
// long as it does. Lines are indented at the end. Names that hold a number are the shader's own,
// and do not depend on the graph, so that layers of one shape share a pipeline.
//
// A `width` is 1 or 4: how many neighbouring elements are taken at once. With 4, the index and the
// size of the tensor must both be multiples of four.
//
// WGSL promises less than C. An index outside a buffer reads anything, and a store there may land
// on any element. NaN and infinities may be assumed away, so test the bits where they matter. A
// constant expression that overflows is an error. A barrier must be reached by every lane.
#ifndef DF_GPU_WGSL_SHADER_H
#define DF_GPU_WGSL_SHADER_H

#include "gpu/plan/op.h"

// Text.

// Adds a line, or several, to the function that is being written.
void df_wgsl(df_shader *s, const char *format, ...) DF_PRINTF(2, 3);
// Adds `const name = value;` there, which goes with both i32 and u32.
void df_wgsl_const(df_shader *s, const char *name, int32_t value);
// Adds a declaration at module scope, unless the same text is there already.
void df_wgsl_declare(df_shader *s, const char *format, ...) DF_PRINTF(2, 3);
const char *df_wgsl_format(df_shader *s, const char *format, ...) DF_PRINTF(2, 3);

// "f32", "i32" or "bool". A uint8 is a "u32", and an int64 a "vec2u", low word first. Four elements
// are a vec4, or of int64 an array, so take them apart with [0] to [3]. `T()` is zero.
const char *df_wgsl_type(df_dtype dtype, int width);
static inline const char *df_type_of(df_value value, int width) {
  return df_wgsl_type(df_spec_of(value)->dtype, width);
}
// The same in a buffer, where a bool is a word.
static inline const char *df_stored_type(df_dtype dtype, int width) {
  return df_wgsl_type(dtype == DF_BOOL ? DF_UINT8 : dtype, width);
}
const char *df_wgsl_float(df_shader *s, float x);
// `width` copies of a scalar expression.
const char *df_wgsl_splat(df_shader *s, df_dtype dtype, const char *scalar, int width);
// The scalar that the elementwise op of that name combines with anything to no effect.
const char *df_wgsl_identity(df_shader *s, const char *op, df_dtype dtype);

// The u32 coordinate of `index` along an axis of a tensor of `total` elements.
const char *df_wgsl_coordinate(df_shader *s, const char *index, int32_t stride, int32_t size,
                               int32_t total);
// `sum + term * factor`, where `sum` may be NULL for none. It stays so if the factor is zero.
const char *df_wgsl_plus_times(df_shader *s, const char *sum, const char *term, int32_t factor);

// An input of the node that has one element.
const char *df_wgsl_scalar(df_shader *s, df_value input);
// An element of an int32 or int64 input, as an int64.
const char *df_wgsl_long_at(df_shader *s, df_value input, const char *index);

// Each of these gives the name of a function.

// `fn(i: u32) -> T`: elements of an input of the node, by their flat index.
const char *df_wgsl_reader(df_shader *s, df_value input, int width);
// `fn(i: u32) -> i32` for an int32 or int64 input. What an i32 cannot hold is saturated.
const char *df_wgsl_index_reader(df_shader *s, df_value input);
// `fn(i: u32) -> u32`: bytes 4i to 4i + 3 of a uint8 input of several elements, the first lowest.
// With a width of 4, words i to i + 3.
const char *df_wgsl_word_reader(df_shader *s, df_value input, int width);
// `fn(i: u32, value: T)`: takes elements of output 0 of a kernel, runs its epilogue and stores.
// Call it once for each element. A shader uses one width only.
const char *df_wgsl_writer(df_shader *s, int width);
// `fn(x: T, y: T) -> T`: the elementwise op of that name.
const char *df_wgsl_binary(df_shader *s, const char *op, df_dtype dtype, int width);
// `fn(x: T, lane: u32) -> T`: combines `x` by that op over `count` lanes that are `stride` apart,
// both powers of two, and gives the result to each. All of the workgroup's `lanes` must call it.
const char *df_wgsl_across(df_shader *s, const char *op, df_dtype dtype, int width, int count,
                           int stride, int lanes);

// The statement that makes the run fail at `node`. The first {} in `message` stands for `culprit`,
// an int64, and a second for `detail`, an i32 or NULL. The shader goes on, so it must still keep
// within its buffers.
const char *df_wgsl_fail(df_shader *s, const df_node *node, df_status code, const char *message,
                         const char *culprit, const char *detail);

// Each of these gives the name of an array of the WGSL `type`.

// Memory that the passes of one kernel share. It starts with any content.
const char *df_wgsl_scratch(df_shader *s, int index, const char *type, int64_t bytes);
// An output of an op that `stores_directly`. A bool is stored as a u32, 0 or 1.
const char *df_wgsl_output(df_shader *s, df_value output, const char *type);

// For a kernel: `main` runs in `groups` workgroups of `lanes` threads, at most 256, and has the u32
// values `group` and `lane`. Workgroup memory must stay within 16 KiB.
void df_wgsl_launch(df_shader *s, int64_t groups, int lanes);
// Or with a thread for each `width` of `count` elements, the first of which is its `i`.
void df_wgsl_launch_each(df_shader *s, int32_t count, int width);

static inline int32_t df_ceil_div(int64_t a, int64_t b) { return (int32_t)((a + b - 1) / b); }
// The least power of two that is at least `n`, but at most `most`, which is one.
static inline int df_power_of_two(int64_t n, int most) {
  int power = 1;
  while (power < n && power < most) power *= 2;
  return power;
}
static inline int df_width_for(int32_t size) { return size % 4 == 0 ? 4 : 1; }

#endif
