// Calls on the GPU. A function is compiled at its first call with a set of specs, and its program
// keeps the last few such versions.
#ifndef DF_GPU_RUN_VERSIONS_H
#define DF_GPU_RUN_VERSIONS_H

#include "exec/run.h"
#include "gpu/plan/plan.h"

// Whether `function`, or one that it reaches, has a node whose device is the GPU.
df_status df_has_gpu_node(const df_graph *function, bool *found);

// A function that does what `function` does for such `feeds`, with its regions on the GPU. Unless
// `scope->is_on_gpu`, those hold only the nodes that name it.
df_graph *df_compile_for_gpu(const df_graph *function, df_tensor *const *feeds,
                             const df_gpu_scope *scope);

typedef struct df_gpu_call {
  df_gpu_limits limits;
  int32_t device;  // a number that no device before it had
  bool is_on_gpu;

  // Set by the call.
  bool has_compiled;
  const df_graph *compiled;  // borrowed; NULL if it cannot be compiled, and the error says why
} df_gpu_call;

// A run of `function` on `feeds`, which it empties. What cannot be compiled runs on the CPU, which
// gives any error its usual words.
df_run *df_start_on_gpu(df_gpu_call *call, df_graph *function, df_tensors *feeds);

#endif
