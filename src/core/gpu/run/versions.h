// Calls on the GPU. A function is compiled at its first call with a set of specs, and its program
// keeps the last few such versions.
#ifndef DF_GPU_RUN_VERSIONS_H
#define DF_GPU_RUN_VERSIONS_H

#include "exec/run.h"
#include "gpu/plan/plan.h"

// A function that does what `function` does for such `feeds`, with its regions on the GPU. Unless
// `scope->is_on_gpu`, those hold only the nodes that name it.
df_graph *df_compile_for_gpu(const df_graph *function, df_tensor *const *feeds,
                             const df_gpu_scope *scope);

typedef struct df_gpu_device {
  df_gpu_limits limits;
  int32_t serial;  // one that no device before it had
} df_gpu_device;

// The version of `function` for `feeds`, borrowed. One that could not be compiled has only its
// parameters, and a `refusal` in its notes.
df_graph *df_gpu_version(const df_gpu_device *device, df_graph *function, const df_tensors *feeds,
                         bool is_on_gpu);

// Whether only regions use that parameter of a version, so that its elements need not be in memory.
bool df_is_only_uploaded(const df_graph *version, int parameter);

// Whether a run of `version` may write the variable that is passed as that parameter.
bool df_may_write(const df_graph *version, int parameter);

// A run of such a version on `feeds`, which it empties. If that was refused, the function runs on
// the CPU, which gives any error its usual words.
df_run *df_start_version(df_graph *version, df_graph *function, df_tensors *feeds);

#endif
