// Ops that only the compiler makes. Together they do `v.assign(scatterUpdate(v, ...))` in place.
#ifndef DF_OPS_STATE_VARIABLE_ROWS_H
#define DF_OPS_STATE_VARIABLE_ROWS_H

#include "graph/op.h"

// (tensor, coordinates) -> nothing. It fails as a scatter into that tensor would.
extern const df_op df_checked_coordinates;
// (handle, tensor, coordinates, updates) -> the scatter's result, which it assigns to the variable.
extern const df_op df_assign_scatter_update, df_assign_scatter_add;

#endif
