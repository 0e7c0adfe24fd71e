// What the compiler needs of strided slices. Every argument is borrowed.
#ifndef DF_OPS_ARRAY_SLICE_H
#define DF_OPS_ARRAY_SLICE_H

#include "graph/graph.h"

// The attributes of a strided slice.
enum { DF_BEGIN_MASK, DF_END_MASK, DF_ELLIPSIS_MASK, DF_NEW_AXIS_MASK, DF_SHRINK_AXIS_MASK };

// The positions that a box takes along one axis.
typedef struct df_box_axis {
  int32_t start, count, step;  // `count` may be DF_UNKNOWN
  // If it is indexed, the start is instead element `entry` of a node's indices: for a strided
  // slice, of `begin`.
  int entry;
  bool is_indexed;
  bool wraps;  // that index counts from the end if it is negative
} df_box_axis;

// The box that a StridedSlice takes, or that its gradient or a SliceAdd writes, in a tensor of a
// known shape. It holds whenever each start leaves room for its count, which may come from the spec
// of the slice. False if a stride is in the way.
bool df_strided_box(const df_node *node, df_box_axis *box);

// Only in compiled functions: input 0 plus the StridedSliceGrad of the other inputs, in place.
extern const df_op df_slice_add;

// Likewise: a Slice of a tensor that has an axis. If it takes whole rows, it shares them.
extern const df_op df_shared_slice;

#endif
