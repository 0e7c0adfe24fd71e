// Rules of simplify.c for the two ways in which a causal mask is made from a matrix of ones. They
// leave only elementwise nodes on a column and a row, so that the matrix need never be stored.
#ifndef DF_PASSES_MASKS_H
#define DF_PASSES_MASKS_H

#include "passes/rewriter.h"

// For MatrixBandPart, and for Cumsum. Each gives DF_NO_VALUE where it does not apply.
df_value df_band_of_filled(df_rewriter *r, const df_node *node, const df_value *in);
df_value df_cumsum_of_filled(df_rewriter *r, const df_node *node, const df_value *in);

#endif
