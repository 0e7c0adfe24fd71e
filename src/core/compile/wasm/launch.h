// The kernels of fused nodes, which call the routines that were emitted for them.
#ifndef DF_COMPILE_WASM_LAUNCH_H
#define DF_COMPILE_WASM_LAUNCH_H

#include "graph/kernel.h"

// One for each op of compile/plan/fusion.h, but the loop; see loop_frame.h.
df_status df_launch_elementwise(df_kernel *k);
df_status df_launch_assign(df_kernel *k);
df_status df_launch_reduce(df_kernel *k);
df_status df_launch_product(df_kernel *k);

#endif
