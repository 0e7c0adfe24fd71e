#include "compile/compile.h"

#include "compile/arena.h"
#include "compile/fuse.h"
#include "graph/verify.h"
#include "passes/passes.h"

// It recurses no deeper than the passes did.
static df_status lower(df_graph *function, df_module *module) {
  DF_TRY(df_fuse(function, module));
  DF_TRY(df_verify_schedule_after("fusing", function));
  for (int i = 0; i < function->targets.count; i++) {
    df_graph *body;
    for (int at = 0; (body = df_node_function(function->targets.items[i], at)); at++) {
      if (body->specialised) DF_TRY(lower(body, module));
    }
  }
  DF_TRY(df_plan_arena(function));
  return df_verify_schedule_after("planning memory", function);
}

df_graph *df_compile(const df_graph *function, df_tensor *const *feeds, int32_t *code_bytes) {
  df_module *module = df_module_new();
  df_graph *compiled = module ? df_specialise(function, feeds) : NULL;
  if (compiled && lower(compiled, module) == DF_OK && df_module_install(module) == DF_OK) {
    *code_bytes = module->bytes;
  } else {
    df_release(compiled);
    compiled = NULL;
  }
  df_release(module);
  return compiled;
}
