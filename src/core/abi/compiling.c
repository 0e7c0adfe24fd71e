// Exports for the second tier, and for freezing.
#include "abi/abi.h"
#include "compile/plan/fusion.h"
#include "compile/wasm/relaxed.h"
#include "exec/run.h"
#include "passes/passes.h"

void DF_EXPORT(setCompileMode)(df_compile_mode mode) { df_current_compile_mode = mode; }

void DF_EXPORT(useMultiplyAdd)(void) { df_use_multiply_add(); }

// The node at `index` among those that a node of a compiled function stands for; NULL past the
// last.
const df_node *DF_EXPORT(fusedNode)(const df_node *node, int index) {
  const df_fusion *fusion = df_fusion_of(node);
  if (fusion) return df_fusion_node(fusion, index);
  return index == 0 ? node : NULL;
}

void DF_EXPORT(neverCompile)(df_graph *function) { function->is_never_compiled = true; }

bool DF_EXPORT(isSpecialised)(const df_graph *function) { return function->specialised; }

df_graph *DF_EXPORT(nodeFunction)(const df_node *node, int index) {
  return df_node_function(node, index);
}

df_graph *DF_EXPORT(freeze)(const df_graph *function) { return df_freeze(function); }
