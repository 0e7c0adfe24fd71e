// Loop-invariant code motion for sequences. A body that reads its step of `x.mul(2)` would compute
// all of that product at each step, and its gradient all of the product's gradient. So the product
// moves out of the loop as that is built, before any gradient is taken.
//
// It goes into a branch on the loop's first condition. A loop of no steps then still cannot fail,
// and gives no NaN to a gradient. A value that the body uses whole stays, where it can be fused.
#ifndef DF_PASSES_HOIST_H
#define DF_PASSES_HOIST_H

#include "graph/builder.h"

// Call just before df_while, with its arguments, which are borrowed. It may edit `body`.
void df_hoist_sequences(df_builder *b, const df_graph *cond, df_graph *body, int count,
                        const df_value *state);

#endif
