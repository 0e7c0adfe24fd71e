#include "grad/rereads.h"

#include "graph/control.h"
#include "graph/expr.h"

void df_read_passed_variables(df_builder *b, df_values *reads) {
  df_map seen = {0};
  for (int id = 0, count = b->graph->nodes.count; id < count; id++) {
    const df_node *node = b->graph->nodes.items[id];
    if (node->effects != DF_READS || !df_runs_functions(node)) continue;
    for (int i = 0; i < node->inputs.count; i++) {
      df_value handle = df_input(node, i);
      df_dtype held = df_spec_of(handle)->dtype == DF_RESOURCE ? df_spec_of(handle)->held : 0;
      if (!held || df_map_get(&seen, df_value_key(handle))) continue;
      df_builder_ok(b, df_map_put(&seen, df_value_key(handle), handle.node));
      df_append(b, reads,
                df_apply_with(b, "ReadVariableOp", DF_SET(DF_INT("dtype", held)), handle));
    }
  }
  df_map_free(&seen);
}

void df_assert_unchanged(df_builder *b, const df_values *reads) {
  for (int i = 0; i < reads->count; i++) {
    df_value before = reads->items[i];
    df_value now = df_apply_like(b, "ReadVariableOp", before.node, df_input(before.node, 0));
    df_value is_nan = df_apply(b, "NotEqual", before, before);
    df_value same = df_apply(b, "LogicalOr", df_apply(b, "Equal", before, now), is_nan);
    df_value holds = df_apply(b, "All", df_flatten(b, same), df_int(b, 0));
    df_value message = df_text_constant(b,
                                        "recomputeGrad: a variable that the function reads was "
                                        "changed before its gradient was taken");
    df_build(b, "Assert", NULL, NULL, DF_VALUES(holds, message));
  }
}
