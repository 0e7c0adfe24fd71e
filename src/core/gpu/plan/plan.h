// The plan of a specialised function for the GPU. As for WebAssembly (compile/plan/plan.h), it is
// plain data in the function itself, whose `targets` become its schedule, and the executor runs it
// like any other. Its steps are regions (region.h), and between them the nodes that stay on the
// CPU.
//
// Tensors pass through variables, branches, loops and lists wherever their elements are. A fetch
// comes before each node that needs elements which may not be in memory.
#ifndef DF_GPU_PLAN_PLAN_H
#define DF_GPU_PLAN_PLAN_H

#include "gpu/plan/region.h"

typedef struct df_gpu_limits {
  int32_t bindings;      // storage buffers in one shader
  int32_t buffer_bytes;  // in one binding
} df_gpu_limits;

typedef enum df_gpu_role { DF_ROLE_CALLED, DF_ROLE_CONDITION, DF_ROLE_BODY } df_gpu_role;

// What is known of a function from outside.
typedef struct df_gpu_scope {
  df_gpu_limits limits;
  df_gpu_role role;
  bool is_on_gpu;  // for the nodes that name no device
  // By parameter: a number that is the same for handles to the same variable and differs for any
  // other; 0 if that is not known.
  const int32_t *variables;
  df_map *written;  // planning adds the numbers of the variables that may be written
} df_gpu_scope;

// Plans `function`, and the specialised bodies of its branches and loops. It can run once each
// region has its code.
df_status df_plan_for_gpu(df_graph *function, const df_gpu_scope *scope);

// What a planned function keeps beside its schedule. It owns each pointer.
typedef struct df_gpu_notes {
  df_object object;
  const char **reasons;  // by node id
  int reason_count;

  // For gpu/run/versions.h.
  df_tensor *key;
  df_map written;
  df_string *refusal;
  bool has_been_called;
} df_gpu_notes;

static inline df_gpu_notes *df_notes_of(const df_graph *function) {
  return (df_gpu_notes *)function->derived;
}

// Gives `function` empty notes, or NULL.
df_gpu_notes *df_add_notes(df_graph *function);

// Looks whether `function`, or one that it reaches, has a node that `matches`: if so, it sets
// `found`.
df_status df_reaches(const df_graph *function, bool (*matches)(const df_node *), bool *found);

// Why a step of a planned function is on the CPU, if that needs a reason; else NULL.
const char *df_reason_for(const df_node *step);

#endif
