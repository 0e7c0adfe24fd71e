// Ops that compute an element from its position, or from the bits of another.
#include "gpu/kernels/indexing.h"

static void one_hot(df_shader *s, df_value output) {
  enum { INDICES, DEPTH, ON_VALUE, OFF_VALUE };
  const df_node *node = output.node;
  const df_spec *spec = df_spec_of(output);
  df_value indices = df_input(node, INDICES);
  int axis = df_axis_from_start(node->attrs[0].i, spec->rank);
  int32_t inner = df_stride_of(spec, axis);
  df_layout layout = {0};
  df_layout_add(&layout, df_sizes_between(spec, 0, axis), inner);
  df_layout_add(&layout, spec->dims[axis], 0);
  df_layout_add(&layout, inner, 1);
  const char *read = df_spec_of(indices)->dtype == DF_UINT8 ? df_wgsl_reader(s, indices, 1)
                                                            : df_wgsl_index_reader(s, indices);
  df_wgsl(s, "let hot = u32(%s(%s));", read, df_layout_index(s, &layout, "i"));
  df_wgsl(s, "return select(%s, %s, hot == %s);", df_wgsl_scalar(s, df_input(node, OFF_VALUE)),
          df_wgsl_scalar(s, df_input(node, ON_VALUE)),
          df_wgsl_coordinate(s, "i", inner, spec->dims[axis], df_elements_of(output)));
}

// Only one that is too large to have been folded comes here.
static void range(df_shader *s, df_value output) {
  df_dtype dtype = df_spec_of(output)->dtype;
  df_wgsl(s, "return %s(%s, %s(%s(i%s), %s));", df_wgsl_binary(s, "AddV2", dtype, 1),
          df_wgsl_scalar(s, df_input(output.node, 0)), df_wgsl_binary(s, "Mul", dtype, 1),
          df_type_of(output, 1), dtype == DF_INT64 ? ", 0" : "",
          df_wgsl_scalar(s, df_input(output.node, 2)));
}

// The far end is exact too.
static void lin_space(df_shader *s, df_value output) {
  int32_t steps = df_elements_of(output) - 1;
  const char *start = df_wgsl_scalar(s, df_input(output.node, 0)),
             *stop = df_wgsl_scalar(s, df_input(output.node, 1));
  if (steps == 0) {
    df_wgsl(s, "return %s;", start);
  } else {
    df_wgsl(s, "return select(%s + f32(i) * ((%s - %s) / %d), %s, i == %d);", start, stop, start,
            steps, stop, steps);
  }
}

// The u32 that is word `at` of the bytes of `x`.
static const char *word_of(df_shader *s, df_value x, const char *at) {
  df_dtype dtype = df_spec_of(x)->dtype;
  if (dtype == DF_UINT8) return df_wgsl_format(s, "%s(%s)", df_wgsl_word_reader(s, x, 1), at);
  const char *read = df_wgsl_reader(s, x, 1);
  return dtype == DF_INT64 ? df_wgsl_format(s, "%s((%s) / 2)[(%s) %% 2]", read, at, at)
                           : df_wgsl_format(s, "bitcast<u32>(%s(%s))", read, at);
}

static void bitcast(df_shader *s, df_value output) {
  df_value x = df_input(output.node, 0);
  if (df_spec_of(output)->dtype == DF_INT64) {
    df_wgsl(s, "return vec2(%s, %s);", word_of(s, x, "2 * i"), word_of(s, x, "2 * i + 1"));
  } else {
    df_wgsl(s, "return bitcast<%s>(%s);", df_type_of(output, 1), word_of(s, x, "i"));
  }
}

const df_gpu_op df_gpu_encodings[] = {
    {.name = "OneHot", .settings = DF_INPUT(1), .element = one_hot, .is_cheap = true},
    {.name = "Range", .settings = DF_INPUT(1), .element = range, .is_cheap = true},
    {.name = "LinSpace", .settings = DF_INPUT(2), .element = lin_space, .is_cheap = true},
    {.name = "Bitcast", .element = bitcast, .is_cheap = true},
    {0},
};
