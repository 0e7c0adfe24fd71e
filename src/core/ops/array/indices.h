// What the ops that take tensors of indices share: checking those indices once, so that their loops
// can trust plain int32 rows, and the steps of their gradients. Every argument is borrowed.
#ifndef DF_OPS_ARRAY_INDICES_H
#define DF_OPS_ARRAY_INDICES_H

#include <string.h>

#include "kernels/scatter.h"
#include "ops/array/common.h"

// What becomes of an index that is out of range: an error, unless it is DF_IGNORE_BAD_INDICES.
#define DF_BAD_INDICES_ATTR DF_ATTR_ONE_OF("bad_indices_policy", "|DEFAULT|ERROR|IGNORE")
enum { DF_IGNORE_BAD_INDICES = 3 };

// Element `i` of an int32 or int64 tensor.
static inline int64_t df_index_at(const df_tensor *indices, int32_t i) {
  return indices->spec.dtype == DF_INT32 ? ((const int32_t *)indices->data)[i]
                                         : ((const int64_t *)indices->data)[i];
}

// Sets element `i` of a new tensor. Boxed elements are left for df_tensor_retain_elements.
static inline void df_move_element(df_tensor *to, int32_t i, const df_tensor *from, int32_t j) {
  switch (df_dtype_size(to->spec.dtype)) {
    case 1: memcpy((char *)to->data + i, (const char *)from->data + j, 1); break;
    case 4: memcpy((uint32_t *)to->data + i, (const uint32_t *)from->data + j, 4); break;
    default: memcpy((uint64_t *)to->data + i, (const uint64_t *)from->data + j, 8);
  }
}

// Reads `indices` as `count` coordinates along `depth` axes of `shape`, from axis `first` on, and
// gives the row-major position of each along those axes, in an array for the caller to free. One
// that is out of range is an error, or -1 if `ignore_bad`.
int32_t *df_locate(const df_tensor *indices, int count, const df_spec *shape, int first, int depth,
                   bool ignore_bad);

// How the elements of a plain dtype add up; for bools, whether any is set.
const df_reducer *df_adder(df_dtype dtype);

// The rows of `table` at `ids`, and rows of zeros where an id is out of range.
df_value df_rows_or_zeros(df_builder *b, df_value table, df_value ids);
// The int32 vector 0, 1, ... with as many elements as `x`.
df_value df_iota_like(df_builder *b, df_value x);

#endif
