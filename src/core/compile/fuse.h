// Fusion, and the order that a specialised function runs in.
#ifndef DF_COMPILE_FUSE_H
#define DF_COMPILE_FUSE_H

#include "compile/fusion.h"

// Adds fused nodes to `function`, with their routines in `module`, and makes its targets all the
// nodes that are to run, in their order. Its bodies are left as they are.
df_status df_fuse(df_graph *function, df_module *module);

#endif
