// Sums of gradients in a loop. A step that reads a small part of a tensor gives it a gradient that
// is zeros but for that part. Adding all those zeros would make the loop quadratic.
#ifndef DF_OPS_CONTROL_ACCUMULATE_H
#define DF_OPS_CONTROL_ACCUMULATE_H

#include "graph/expr.h"

// `total + term`, where `total` may be DF_NO_VALUE. The parts of `term` that are scattered into
// zeros come last, as updates that can be made in place.
df_value df_accumulate(df_builder *b, df_value total, df_value term);

#endif
