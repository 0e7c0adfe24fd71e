// Intra-op parallelism for an op whose descriptor sets `parallel`: each thread runs the kernel on a
// slice of the tensors. The activation is borrowed.
#ifndef DF_GRAPH_PARALLEL_KERNEL_H
#define DF_GRAPH_PARALLEL_KERNEL_H

#include "graph/kernel.h"

// Enters the kernel of such an op, whose one output has been allocated.
df_status df_kernel_in_parallel(df_kernel *k);

#endif
