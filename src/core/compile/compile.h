// The second tier: specialise a function, plan it (plan/), and emit code for the plan (wasm/). The
// result is a function that the executor runs like any other, so whatever cannot be fused stays an
// ordinary node between the fused ones.
#ifndef DF_COMPILE_COMPILE_H
#define DF_COMPILE_COMPILE_H

#include "graph/graph.h"

// A function that does what `function` does for tensors of the specs of `feeds`, on the terms of
// df_specialise. NULL if a node is sure to fail, memory runs out, or the engine refuses the code.
df_graph *df_compile(const df_graph *function, df_tensor *const *feeds, int32_t *code_bytes);

#endif
