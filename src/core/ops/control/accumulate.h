// Sums of gradients in a loop. A step that reads a small part of a tensor gives it a gradient that
// is zeros but for that part. Adding all those zeros would make the loop quadratic.
#ifndef DF_OPS_CONTROL_ACCUMULATE_H
#define DF_OPS_CONTROL_ACCUMULATE_H

#include "grad/backprop.h"

// `total + term`, where `total` may be DF_NO_VALUE. The parts of `term` that are scattered into
// zeros come last, as updates that can be made in place.
df_value df_accumulate(df_builder *b, df_value total, df_value term);

// Whether `value` is a tensor that may be too large to sum its gradient at each step.
bool df_is_worth_a_total(df_value value);
// Takes away the dense gradient that such a value has so far, for a branch or a loop to add to in
// place. DF_NO_VALUE if it has none, or is not such a value.
df_value df_take_total(df_backprop *bp, df_value value);

#endif
