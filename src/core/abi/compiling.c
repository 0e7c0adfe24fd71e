// Exports for the second tier, and for freezing.
#include "abi/abi.h"
#include "compile/fusion.h"
#include "compile/relaxed.h"
#include "exec/run.h"
#include "passes/passes.h"

void DF_EXPORT(setCompileMode)(df_compile_mode mode) { df_compiling = mode; }

void DF_EXPORT(useMultiplyAdd)(void) { df_use_multiply_add(); }

// The nodes that a node of a compiled function has fused; NULL if it is not a fused one.
const df_nodes *DF_EXPORT(fusedNodes)(const df_node *node) {
  const df_fusion *fusion = df_fusion_of(node);
  return fusion ? &fusion->members : NULL;
}

bool DF_EXPORT(isSpecialised)(const df_graph *function) { return function->specialised; }

df_graph *DF_EXPORT(nodeFunction)(const df_node *node, int index) {
  return df_node_function(node, index);
}

df_graph *DF_EXPORT(freeze)(const df_graph *function) { return df_freeze(function); }
