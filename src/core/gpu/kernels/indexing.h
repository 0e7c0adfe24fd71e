// The index arithmetic of the ops that move elements.
#ifndef DF_GPU_KERNELS_INDEXING_H
#define DF_GPU_KERNELS_INDEXING_H

#include "gpu/kernels/families.h"

// The product of the sizes from axis `first` up to `end`.
int32_t df_sizes_between(const df_spec *spec, int first, int end);
// The product of the sizes after `axis`.
static inline int32_t df_stride_of(const df_spec *spec, int axis) {
  return df_sizes_between(spec, axis + 1, spec->rank);
}
// Element `i` of an input that is a constant.
static inline int64_t df_setting_at(const df_node *node, int input, int i) {
  return df_tensor_int(df_constant_of(df_input(node, input)), i);
}
static inline int df_axis_from_start(int64_t axis, int rank) {
  return (int)(axis < 0 ? axis + rank : axis);
}

// A map from the flat index of a result to that of its source: each coordinate times a stride,
// which may be zero or negative, plus an offset.
typedef struct df_layout {
  int rank;
  struct {
    int32_t size, stride;
  } axes[2 * DF_MAX_RANK];
  int32_t offset;
} df_layout;

// Adds an inner axis. It is left out if its size is 1, and merged with the last if it continues it.
void df_layout_add(df_layout *layout, int32_t size, int32_t stride);
bool df_layout_keeps_rows(const df_layout *layout);
// Whether each four elements of the result are a vector of `source`.
bool df_layout_keeps_vectors(const df_layout *layout, df_value source);
// The u32 expression for the source of element `index`, a name.
const char *df_layout_index(df_shader *s, const df_layout *layout, const char *index);
// The body of an element function that reads `source` so. False if the width does not suit.
bool df_read_through(df_shader *s, const df_layout *layout, df_value source, int width);

// What becomes of an index that is out of range. The id of a segment may be negative.
typedef enum df_bad_index { DF_INDEX_FAILS, DF_INDEX_IS_IGNORED, DF_ID_FAILS } df_bad_index;

// Indices into the `depth` axes of `shape` from `first` on; each `depth` of them name a row.
typedef struct df_lookup {
  const df_node *node;
  df_value indices;
  const df_spec *shape;
  int first, depth;
  df_bad_index bad;
} df_lookup;

// For a node whose first attribute is `bad_indices_policy`.
df_lookup df_lookup_of_coordinates(const df_node *node, df_value indices, const df_spec *shape);
static inline int32_t df_lookup_count(const df_lookup *lookup) {
  return df_elements_of(lookup->indices) / lookup->depth;
}
static inline int32_t df_lookup_row_length(const df_lookup *lookup) {
  return df_stride_of(lookup->shape, lookup->first + lookup->depth - 1);
}
// Whether an index may be out of range, and that is an error.
bool df_lookup_checks(const df_lookup *lookup);
// Writes the statements that find row number `at`, and gives its u32 expression. For a bad index
// they run the statement `otherwise`, after any failure.
const char *df_look_up(df_shader *s, const df_lookup *lookup, const char *at,
                       const char *otherwise);

#endif
