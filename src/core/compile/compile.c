#include "compile/compile.h"

#include "compile/plan/plan.h"
#include "compile/wasm/emit.h"
#include "passes/passes.h"

df_graph *df_compile(const df_graph *function, df_tensor *const *feeds, int32_t *code_bytes) {
  df_graph *compiled = df_specialise(function, feeds, false);
  if (compiled && df_plan(compiled) == DF_OK && df_emit_wasm(compiled, code_bytes) == DF_OK) {
    return compiled;
  }
  df_release(compiled);
  return NULL;
}
