// The WebAssembly target: it reads a plan, and emits one module with a routine for each fusion.
#ifndef DF_COMPILE_WASM_EMIT_H
#define DF_COMPILE_WASM_EMIT_H

#include "graph/graph.h"

// Gives each fusion of a planned function, and of its bodies, its code. Fails if memory runs out or
// the engine refuses the module.
df_status df_emit_wasm(df_graph *function, int32_t *code_bytes);

#endif
