// The ranges of loops' counters. A strided slice from i to i + 1 has no static shape, since it
// would stop at the edge; but it does if i is known to stay clear of that.
#ifndef DF_PASSES_COUNTERS_H
#define DF_PASSES_COUNTERS_H

#include "passes/rewriter.h"

// If variable `index` of a loop on `inputs` counts up from a constant that is not negative, and the
// body runs only while it is below a constant: that one. Else 0.
int32_t df_counter_bound(const df_node *loop, const df_value *inputs, int index);

// Gives a StridedSlice of the copy the shape that the rewriter's `counter_bounds` prove.
void df_settle_slice(const df_rewriter *r, df_node *slice);

#endif
