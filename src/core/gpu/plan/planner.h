// What the stages of planning share. They run in the order in which they are declared here.
#ifndef DF_GPU_PLAN_PLANNER_H
#define DF_GPU_PLAN_PLANNER_H

#include "gpu/plan/plan.h"

typedef struct df_planner {
  df_graph *function;
  const df_gpu_scope *scope;
  df_nodes order;  // the nodes that run, but for constants, with effects in their order

  // By node id, from df_place on.
  bool *is_on_gpu;
  const char **reasons;
} df_planner;

// Fills `order`. Ops are lowered, and variables become values: each is read once, and assigned once
// before the next effect that could tell. So a whole step of training is pure, and one region.
df_status df_rewrite_for_gpu(df_planner *p);
// Fills `is_on_gpu` and `reasons`.
df_status df_place(df_planner *p);
// Makes the regions and the schedule.
df_status df_schedule_regions(df_planner *p);
// Fills the clusters and homes of a region.
df_status df_cluster_region(df_region *region, int most_bindings);

// Whether the user wants `node` on the GPU.
bool df_is_meant_for_gpu(const df_planner *p, const df_node *node);
// Why no form of its op can take it, on account of dtypes, shapes and settings; else NULL.
const char *df_general_refusal(const df_planner *p, const df_node *node);
// Whether `value` is an empty part of a split. Its users get a constant in its place.
static inline bool df_is_empty_part(df_value value) {
  return df_is_named(value.node, "SplitV") && value.node->settled && df_elements_of(value) == 0;
}
// The number of the variable behind `handle`, as in df_gpu_scope.
int32_t df_variable_number(const df_planner *p, df_value handle);
// Whether a node on the CPU needs the elements of that input, and does not only pass it on.
bool df_needs_elements(const df_node *node, int input);
// Whether `node` runs in the order of effects. A pure callback or loop does too, since an assertion
// before it may be what keeps it from throwing, or from running for ever.
static inline bool df_keeps_its_place(const df_node *node) {
  return node->effects != DF_PURE || df_node_kind(node) == DF_OP_HOST || df_node_function(node, 0);
}
// Whether `node` is a branch or a loop whose functions are planned too.
bool df_has_planned_bodies(const df_node *node);

#endif
