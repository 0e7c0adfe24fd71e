// Mirrored variables: each replica of a step works on a copy of its own, which shares the
// variable's tensor until it is written. So replicas never race, and a step that fails changes
// nothing.
#ifndef DF_OPS_DISTRIBUTE_MIRROR_H
#define DF_OPS_DISTRIBUTE_MIRROR_H

#include "value/variable.h"

// It borrows the variable, and owns the rest.
typedef struct df_mirror {
  df_variable *variable;
  df_tensor *before;                  // what the variable held when the first copy was made
  df_tensor *copies[DF_MAX_THREADS];  // handles, by rank
} df_mirror;

// The handle to the copy of replica `rank`.
df_tensor *df_mirror_copy(df_mirror *mirror, int rank);

// Writes to the variable what `count` replicas have made of it. Floats that differ between them are
// averaged; otherwise the first replica's value stands. Writes from elsewhere that came in the
// meantime count as having come first.
df_status df_mirror_commit(const df_mirror *mirror, int count);

void df_mirror_clear(df_mirror *mirror);

#endif
