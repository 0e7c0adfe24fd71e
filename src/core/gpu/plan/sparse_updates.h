// An optimizer updates the rows of an embedding that a batch has used: it finds the distinct ids,
// sums the gradient for each, and gathers and scatters those rows of the variable and its slots.
// How many rows those are is not known until it runs, so the GPU could do none of it. Here it
// becomes an update of all rows, which is kept where a mask is set. That costs no more than the
// scatters would, since each copies its variable.
#ifndef DF_GPU_PLAN_SPARSE_UPDATES_H
#define DF_GPU_PLAN_SPARSE_UPDATES_H

#include "gpu/plan/planner.h"

// If node `at` of `order` is a Unique that only such an update uses: builds the mask, edits the
// later nodes, takes out those that are not needed now, and gives true. The Unique is then not
// needed either. A read of rows becomes one of the variable, and a write a masked one.
bool df_mask_sparse_update(const df_planner *p, df_builder *b, df_nodes *order, int at);

bool df_is_masked_write(const df_node *node);
// What such a write leaves in a variable that holds `old`.
df_value df_apply_masked(df_builder *b, const df_node *node, df_value old);

#endif
