// Exports for the second tier, and for freezing and pruning.
#include "abi/abi.h"
#include "compile/plan/fusion.h"
#include "compile/wasm/relaxed.h"
#include "exec/run.h"
#include "ops/nn/attention.h"
#include "passes/passes.h"
#include "passes/prune.h"

void DF_EXPORT(setCompileMode)(df_compile_mode mode) { df_current_compile_mode = mode; }

void DF_EXPORT(useMultiplyAdd)(void) { df_use_multiply_add(); }

// The node at `index` among those that a node of a compiled function stands for; NULL past the
// last.
const df_node *DF_EXPORT(fusedNode)(const df_node *node, int index) {
  const df_fusion *fusion = df_fusion_of(node);
  if (fusion) return df_fusion_node(fusion, index);
  if (node->op == &df_fused_attention) {
    const df_nodes *members = &((const df_attention *)node->attrs[0].object)->members;
    return index < members->count ? members->items[index] : NULL;
  }
  return index == 0 ? node : NULL;
}

void DF_EXPORT(neverCompile)(df_graph *function) { function->is_never_compiled = true; }

bool DF_EXPORT(isSpecialised)(const df_graph *function) { return function->specialised; }

df_graph *DF_EXPORT(nodeFunction)(const df_node *node, int index) {
  return df_node_function(node, index);
}

df_graph *DF_EXPORT(freeze)(const df_graph *function) { return df_freeze(function); }

df_graph *DF_EXPORT(inlineCalls)(const df_graph *function) { return df_inline_calls(function); }

// The marshalled values are the inputs, and then the outputs.
df_graph *DF_EXPORT(prune)(const df_graph *flat, int input_count) {
  const df_values *values = &df_marshalled.values;
  return df_prune(flat, input_count, values->items, values->count - input_count,
                  values->items + input_count);
}
