#include "gpu/kernels/indexing.h"

#include "ops/array/indices.h"

int32_t df_sizes_between(const df_spec *spec, int first, int end) {
  int32_t size = 1;
  for (int axis = first; axis < end; axis++) size *= spec->dims[axis];
  return size;
}

void df_layout_add(df_layout *layout, int32_t size, int32_t stride) {
  if (size == 1) return;
  if (layout->rank > 0 && layout->axes[layout->rank - 1].stride == (int64_t)size * stride) {
    size *= layout->axes[--layout->rank].size;
  }
  layout->axes[layout->rank].size = size;
  layout->axes[layout->rank++].stride = stride;
}

bool df_layout_keeps_rows(const df_layout *layout) {
  return layout->rank == 0 || layout->axes[layout->rank - 1].stride == 1;
}

bool df_layout_keeps_vectors(const df_layout *layout, df_value source) {
  if (layout->rank == 0 || !df_layout_keeps_rows(layout)) return false;
  int32_t multiples = layout->offset | df_elements_of(source) | layout->axes[layout->rank - 1].size;
  for (int axis = 0; axis < layout->rank - 1; axis++) multiples |= layout->axes[axis].stride;
  return multiples % 4 == 0;
}

const char *df_layout_index(df_shader *s, const df_layout *layout, const char *index) {
  int32_t total = 1;
  for (int axis = 0; axis < layout->rank; axis++) total *= layout->axes[axis].size;
  const char *sum = layout->offset ? df_wgsl_format(s, "%du", layout->offset) : NULL;
  for (int32_t axis = 0, inner = total; axis < layout->rank; axis++) {
    inner /= layout->axes[axis].size;
    sum = df_wgsl_plus_times(s, sum,
                             df_wgsl_coordinate(s, index, inner, layout->axes[axis].size, total),
                             layout->axes[axis].stride);
  }
  return sum ? sum : "0u";
}

bool df_read_through(df_shader *s, const df_layout *layout, df_value source, int width) {
  if (width > 1 && !df_layout_keeps_vectors(layout, source)) return false;
  df_wgsl(s, "return %s(%s);", df_wgsl_reader(s, source, width), df_layout_index(s, layout, "i"));
  return true;
}

df_lookup df_lookup_of_coordinates(const df_node *node, df_value indices, const df_spec *shape) {
  bool ignores = node->attrs[0].i == DF_IGNORE_BAD_INDICES;
  return (df_lookup){node, indices, shape, .depth = df_spec_dim(df_spec_of(indices), -1),
                     .bad = ignores ? DF_INDEX_IS_IGNORED : DF_INDEX_FAILS};
}

static bool is_known_in_range(const df_lookup *lookup) {
  const df_tensor *indices = df_constant_of(lookup->indices);
  for (int32_t i = 0; indices && i < indices->size; i++) {
    int64_t index = df_index_at(indices, i);
    if (index < 0 || index >= lookup->shape->dims[lookup->first + i % lookup->depth]) return false;
  }
  return indices;
}

bool df_lookup_checks(const df_lookup *lookup) {
  return lookup->bad != DF_INDEX_IS_IGNORED && !is_known_in_range(lookup);
}

// The statement for a bad index, which is element `at` and has been read as `index`.
static const char *failure(df_shader *s, const df_lookup *lookup, int axis, const char *at,
                           const char *index) {
  if (lookup->bad == DF_INDEX_IS_IGNORED) return "";
  const df_spec *shape = lookup->shape;
  bool is_id = lookup->bad == DF_ID_FAILS;
  const char *message =
      is_id ? df_wgsl_format(s, "id {}, at position {}, is not in [0, %d)", shape->dims[axis])
            : df_wgsl_format(s, "index {} is out of range for axis %d of %s", axis,
                             df_spec_text(shape));
  const char *fail = df_wgsl_fail(s, lookup->node, DF_INVALID_ARGUMENT, message,
                                  df_wgsl_long_at(s, lookup->indices, at),
                                  is_id ? df_wgsl_format(s, "i32(%s)", at) : NULL);
  return is_id ? df_wgsl_format(s, "if (i32(%s) >= 0) { %s } ", index, fail)
               : df_wgsl_format(s, "%s ", fail);
}

const char *df_look_up(df_shader *s, const df_lookup *lookup, const char *at,
                       const char *otherwise) {
  const char *read = df_wgsl_index_reader(s, lookup->indices), *row = NULL;
  bool is_safe = is_known_in_range(lookup);
  for (int i = 0, end = lookup->first + lookup->depth; i < lookup->depth; i++) {
    int axis = lookup->first + i;
    const char *index = df_wgsl_format(s, "index%d", i);
    const char *own =
        lookup->depth > 1 ? df_wgsl_format(s, "(%s) * %d + %d", at, lookup->depth, i) : at;
    df_wgsl(s, "let %s = bitcast<u32>(%s(%s));", index, read, own);
    row = df_wgsl_plus_times(s, row, index, df_sizes_between(lookup->shape, axis + 1, end));
    if (is_safe) continue;
    df_wgsl(s, "if (%s >= %d) { %s%s }", index, lookup->shape->dims[axis],
            failure(s, lookup, axis, own, index), otherwise);
  }
  return lookup->depth > 1 ? df_wgsl_format(s, "(%s)", row) : row;
}
