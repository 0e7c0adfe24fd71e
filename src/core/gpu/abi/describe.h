// Plans and code as JSON, for the types of the same names in src/js/webgpu/module.ts. Nodes and
// specs are given by their addresses.
#ifndef DF_GPU_ABI_DESCRIBE_H
#define DF_GPU_ABI_DESCRIBE_H

#include "base/text.h"
#include "gpu/wgsl/code.h"

// A CodeDescription.
void df_describe_code(df_text *json, const df_gpu_code *code);
// A PlanDescription.
void df_describe_plan(df_text *json, const df_graph *function);

#endif
