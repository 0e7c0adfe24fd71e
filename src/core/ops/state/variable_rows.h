// Ops that only the compiler makes. Together they do `v.assign(scatterUpdate(v, ...))` in place.
#ifndef DF_OPS_STATE_VARIABLE_ROWS_H
#define DF_OPS_STATE_VARIABLE_ROWS_H

#include "graph/op.h"

// (tensor, coordinates) -> nothing. It fails as a scatter into that tensor would.
extern const df_op df_checked_coordinates;
// The op (handle, tensor, coordinates, updates) -> the result of `scatter`, which it assigns to the
// variable. NULL if `scatter` does not update a tensor.
const df_op *df_assigning_scatter(const df_op *scatter);

#endif
