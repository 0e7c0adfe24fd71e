// Which values of a region are inlined. The others are roots, each of an expression whose leaves
// are other roots and the region's inputs.
#ifndef DF_GPU_PLAN_INLINING_H
#define DF_GPU_PLAN_INLINING_H

#include "gpu/plan/region.h"

typedef struct df_leaf {
  struct df_term *term;
  // If element i of the expression reads only element i / divisor of the leaf, that; else 0. For a
  // reduction, i is an element of its input.
  int32_t divisor;
} df_leaf;

// A value of the region, or an input.
typedef struct df_term {
  df_value value;
  bool is_output;
  bool is_dead;
  int home;  // as df_home_of gives it. A root has 0 until it is in a cluster.

  // Of its uses.
  int reads;          // how many times its code would be written, if it were inlined
  bool is_reread;     // by a node that `rereads`
  bool is_compared;   // with another tensor, so all uses must see the same bits
  bool is_read_once;  // by some use that does not broadcast it

  // Of its expression.
  int node_count;
  int leaf_count;
  df_leaf leaves[DF_MOST_BINDINGS];

  int users;  // the roots outside its cluster that have it as a leaf
} df_term;

typedef struct df_terms {
  df_term *items;  // the inputs, and then the outputs of each node
  int count;
  df_map by_value;
} df_terms;

static inline df_term *df_term_of(const df_terms *terms, df_value value) {
  return df_map_get(&terms->by_value, df_value_key(value));
}

// No expression binds more than `most_bindings` buffers, with those that it writes.
df_status df_find_terms(const df_region *region, int most_bindings, df_terms *terms);
void df_terms_free(df_terms *terms);

// The buffers that a node binds but for those that it reads and its first output.
int df_extra_bindings(const df_node *node);

#endif
