// Running a function for only some elements of a batch: those that a mask, a bool vector, marks.
//
// The function runs for all, and the results of the others are dropped. Those others are first
// given the inputs of a marked element. So they raise no error, start no endless loop and give no
// NaN gradient that the program would not. Every argument is borrowed.
#ifndef DF_VMAP_MASKS_H
#define DF_VMAP_MASKS_H

#include "vmap/batch.h"

// Declines unless the functions of `node` can be run so.
void df_require_maskable(df_builder *b, const df_node *node);
// The value of a batched predicate; it declines unless that has one bool for each element.
df_value df_as_mask(df_builder *b, df_mapped predicate);

df_value df_any(df_builder *b, df_value mask);
// For each element, the one whose inputs it takes. The mask must mark some.
df_value df_stand_ins(df_builder *b, const df_batching *job, df_value mask);
// `x` as each element takes it.
df_mapped df_substitute(df_builder *b, df_mapped x, df_value stand_ins);
// The batch of `marked` where the mask is true, and `other` elsewhere. It declines unless their
// elements are known to have one shape.
df_value df_select(df_builder *b, df_value mask, df_value marked, df_value other);

#endif
