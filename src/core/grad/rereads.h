// A gradient that runs a call, a branch or a loop again reads its variables again. Had one changed
// in between, the gradient would silently be wrong, so it first checks them.
#ifndef DF_GRAD_REREADS_H
#define DF_GRAD_REREADS_H

#include "graph/builder.h"

// Appends a read of each variable that such a node of the builder's graph takes and only reads.
void df_read_passed_variables(df_builder *b, df_values *reads);
// Adds the assertion that each of those variables still has the value that was read.
void df_assert_unchanged(df_builder *b, const df_values *reads);

#endif
