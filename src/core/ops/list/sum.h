// AddN of lists, which accumulates their gradients.
#ifndef DF_OPS_LIST_SUM_H
#define DF_OPS_LIST_SUM_H

#include "value/tensor.h"

// The sum, element by element, of lists of one length, under a handle of `spec`. It takes over a
// list that nobody else holds, leaving NULL among `handles`.
df_tensor *df_list_sum(const df_spec *spec, int count, df_tensor **handles);

#endif
