// A rule of simplify.c, for Conv2D, DepthwiseConv2dNative, MaxPool and AvgPool.
#ifndef DF_PASSES_PADDING_H
#define DF_PASSES_PADDING_H

#include "passes/rewriter.h"

// What takes the place of `node`, whose inputs are now `in`; DF_NO_VALUE if it stays as it is.
df_value df_fold_padding(df_rewriter *r, const df_node *node, const df_value *in);

#endif
