// A rule of simplify.c, for Transpose.
#ifndef DF_PASSES_CHANNELS_FIRST_H
#define DF_PASSES_CHANNELS_FIRST_H

#include "passes/rewriter.h"

// What takes the place of `node`, whose inputs are now `in`; DF_NO_VALUE if it stays as it is.
df_value df_cancel_transposes(df_rewriter *r, const df_node *node, const df_value *in);

#endif
