// The two products of attention, for a block of queries or for one. The scores and weights of a
// block are dense, with a column for each key of its span. Every pointer is borrowed.
#ifndef DF_KERNELS_ATTENTION_H
#define DF_KERNELS_ATTENTION_H

#include "kernels/tile.h"

typedef struct df_rows {
  float *data;
  int pitch;
} df_rows;

// It starts at a multiple of DF_TILE_COLUMNS.
typedef struct df_key_span {
  int start, end;
} df_key_span;

// The panels have all the keys, and all the values. A query has at most DF_BLOCK_DEPTH features.
void df_score_block(float *scores, df_rows queries, int rows, const df_panels *keys,
                    df_key_span span);
void df_mix_block(df_rows result, float *weights, int rows, const df_panels *values,
                  df_key_span span);

// A query whose keys and values are read where they lie.
typedef struct df_lone_query {
  const float *query;
  df_rows keys, values;
  float *scores;  // and later its weights
  float *result;
} df_lone_query;

// The same for `count` such queries. They go through their keys together, a few at a time, since
// in a cache the heads lie side by side.
void df_score_lone(const df_lone_query *all, int count, int keys, int depth);
void df_mix_lone(const df_lone_query *all, int count, int keys, int width);

// The keys outside of which softmax gives every row zeros, if each logit is between the one in `a`
// and the one in `b`. Both are overwritten, up to a whole vector past their ends.
df_key_span df_visible_keys(float *a, float *b, int rows, int count);

// NaN if any element is.
float df_largest_magnitude(const float *x, int count);

#endif
