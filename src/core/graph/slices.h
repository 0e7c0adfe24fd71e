// Splitting a kernel across the threads by running it on slices of its tensors, for an op whose
// descriptor has a `slicing`.
#ifndef DF_GRAPH_SLICES_H
#define DF_GRAPH_SLICES_H

#include "graph/kernel.h"

// Enters the kernel of such an op, whose one output is in place.
df_status df_kernel_in_slices(df_kernel *k);

#endif
