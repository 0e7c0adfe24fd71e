// The routines of fused nodes; see fusion.h. Each adds one to the fusion's module, and notes which.
#ifndef DF_COMPILE_ROUTINES_H
#define DF_COMPILE_ROUTINES_H

#include "compile/fusion.h"

// Works out the members, from the first `input_count` of `values` to the rest. Its pointers are to
// those, in that order; a value that is no tensor is passed over. It sets the size and the grain.
void df_emit_map(df_fusion *fusion, const df_values *values, int input_count);

// Runs a While, if its functions are tiny, and makes their nodes the members. Else false.
bool df_emit_while(df_fusion *fusion, const df_node *node);

#endif
