#include "gpu/plan/region.h"

static void clear_region(void *object) {
  df_region *region = object;
  df_release(region->code);
  for (int i = 0; i < region->clusters.count; i++) {
    df_vec_free(&region->clusters.items[i].members);
    df_vec_free(&region->clusters.items[i].stored);
  }
  df_vec_free(&region->clusters);
  df_vec_free(&region->nodes);
  df_vec_free(&region->inputs);
  df_vec_free(&region->outputs);
  df_map_free(&region->homes);
}

static const df_class region_class = {.name = "region", .clear = clear_region};

df_region *df_region_new(void) { return df_object_new(df_region, &region_class); }

df_region *df_region_of(const df_node *node) {
  return node->op == &df_gpu_region ? node->attrs[0].object : NULL;
}
