// Activity analysis: which values vary smoothly with the sources of a gradient. Only those need a
// gradient, so nothing is built for the others, and an op without a rule is harmless among them.
//
// A gradient cannot pass through an assignment. So the analysis also tracks which variables hold a
// value that varies, and refuses a read of one, whose gradient would silently be wrong.
#ifndef DF_GRAD_ACTIVITY_H
#define DF_GRAD_ACTIVITY_H

#include "graph/graph.h"

// A zeroed flow has no sources. It borrows the nodes.
typedef struct df_activity {
  df_map marks;  // by df_value_key
} df_activity;

df_status df_activity_add_source(df_activity *activity, df_value source);
// Marks what varies among `order`, the nodes in the order of execution.
df_status df_activity_propagate(df_activity *activity, const df_nodes *order);
bool df_activity_varies(const df_activity *activity, df_value value);
// Whether `handle` is of a variable that was last assigned a value that varies.
bool df_activity_is_overwritten(const df_activity *activity, df_value handle);
void df_activity_free(df_activity *activity);

// Appends the function and the source line of `node` to the recorded error.
void df_error_locate(const df_node *node);

#endif
