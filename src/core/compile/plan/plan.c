#include "compile/plan/plan.h"

#include "compile/plan/arena.h"
#include "compile/plan/attention.h"
#include "compile/plan/fuse.h"
#include "compile/plan/updates.h"
#include "graph/verify.h"

// It recurses no deeper than the passes did.
df_status df_visit_functions(df_graph *function, df_function_visitor *visit, void *context) {
  DF_TRY(visit(function, context));
  for (int i = 0; i < function->targets.count; i++) {
    df_graph *body;
    for (int at = 0; (body = df_node_function(function->targets.items[i], at)); at++) {
      if (body->specialised) DF_TRY(df_visit_functions(body, visit, context));
    }
  }
  return DF_OK;
}

static df_status plan_function(df_graph *function, void *context) {
  (void)context;
  DF_TRY(df_fuse_attention(function));
  DF_TRY(df_scatter_in_place(function));
  DF_TRY(df_expand_updates(function));
  DF_TRY(df_fuse(function));
  DF_TRY(df_verify_schedule_after("fusing", function));
  DF_TRY(df_plan_arena(function));
  return df_verify_schedule_after("planning memory", function);
}

df_status df_plan(df_graph *function) { return df_visit_functions(function, plan_function, NULL); }
