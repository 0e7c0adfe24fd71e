#include "compile/wasm/emit.h"

#include "compile/plan/plan.h"
#include "compile/wasm/launch.h"
#include "compile/wasm/loop_frame.h"
#include "compile/wasm/routines.h"

static const struct {
  const df_op *op;
  int (*emit)(df_module *module, const df_fusion *fusion);
  df_status (*launch)(df_kernel *k);
} lowerings[] = {
    {&df_fused, df_emit_elementwise, df_launch_elementwise},
    {&df_fused_mixed, df_emit_elementwise, df_launch_elementwise},
    {&df_fused_assign, df_emit_elementwise, df_launch_assign},
    {&df_fused_reduce, df_emit_elementwise, df_launch_reduce},
    {&df_fused_product, df_emit_elementwise, df_launch_product},
    {&df_fused_loop, df_emit_loop, df_launch_loop},
};

static df_status emit_fusions(df_graph *function, void *module) {
  for (int i = 0; i < function->targets.count; i++) {
    const df_node *node = function->targets.items[i];
    for (size_t j = 0; j < sizeof lowerings / sizeof *lowerings; j++) {
      if (node->op != lowerings[j].op) continue;
      df_fusion *fusion = df_fusion_of(node);
      fusion->code.entry = lowerings[j].emit(module, fusion);
      fusion->code.module = df_retain(module);
      fusion->code.kernel = lowerings[j].launch;
    }
  }
  return DF_OK;
}

df_status df_emit_wasm(df_graph *function, int32_t *code_bytes) {
  df_module *module = df_module_new();
  if (!module) return df_error_code();
  df_status status = df_visit_functions(function, emit_fusions, module);
  if (status == DF_OK) status = df_module_install(module);
  *code_bytes = module->bytes;
  df_release(module);
  return status;
}
