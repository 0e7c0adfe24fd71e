#include "compile/plan/fusion.h"

#include "graph/kernel.h"

static void clear_fusion(void *object) {
  df_fusion *fusion = object;
  df_release(fusion->code.module);
  df_release(fusion->loop);
  df_vec_free(&fusion->members);
  df_vec_free(&fusion->inputs);
  df_vec_free(&fusion->outputs);
}

static const df_class fusion_class = {.name = "fusion", .clear = clear_fusion};
static const df_attr_def attrs[] = {DF_ATTR_REQUIRED("fusion", DF_ATTR_OPAQUE), {0}};

df_fusion *df_fusion_new(void) { return df_object_new(df_fusion, &fusion_class); }

df_fusion *df_fusion_of(const df_node *node) {
  return node->op->attrs == attrs ? node->attrs[0].object : NULL;
}

df_node *df_fusion_node(const df_fusion *fusion, int index) {
  if (fusion->producer && index-- == 0) return fusion->producer;
  if (index < fusion->members.count) return fusion->members.items[index];
  return index == fusion->members.count ? fusion->consumer : NULL;
}

static df_status run_code(df_kernel *k) {
  const df_fusion *fusion = k->attrs[0].object;
  return fusion->code.kernel(k);
}

const df_op df_fused = {
    .name = "Fused", .attrs = attrs, .storage = DF_OUTPUTS_IN_PLACE, .kernel = run_code};
const df_op df_fused_mixed = {.name = "Fused", .attrs = attrs, .kernel = run_code};
const df_op df_fused_assign = {.name = "FusedAssign",
                               .attrs = attrs,
                               .effects = DF_WRITES,
                               .storage = DF_OUTPUTS_OWN,
                               .kernel = run_code};
const df_op df_fused_reduce = {.name = "FusedReduce", .attrs = attrs, .kernel = run_code};
const df_op df_fused_product = {.name = "FusedProduct", .attrs = attrs, .kernel = run_code};
const df_op df_fused_loop = {
    .name = "FusedLoop", .attrs = attrs, .storage = DF_OUTPUTS_OWN, .kernel = run_code};
