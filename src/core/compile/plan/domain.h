// How a fusion goes through its elements.
#ifndef DF_COMPILE_PLAN_DOMAIN_H
#define DF_COMPILE_PLAN_DOMAIN_H

#include "compile/plan/fusion.h"

// Sets `is_wide`, the domain, and the axes of each operand of an elementwise fusion.
void df_find_domain(df_fusion *fusion);

// Makes `node` the consumer, if it is a reduction whose input is too large for the cache and can be
// made block by block. Gives how many elements of scratch memory that takes; 0 if it is not fused.
int32_t df_fuse_reduction(df_fusion *fusion, df_node *node);

#endif
