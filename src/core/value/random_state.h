// Random states: variables that hold a key and a counter, int64[2]. Work that goes on beside other
// work gets a state of its own, so that what each draws does not depend on which is faster.
// Arguments are borrowed, and each handle that is given is a new reference.
#ifndef DF_VALUE_RANDOM_STATE_H
#define DF_VALUE_RANDOM_STATE_H

#include "value/variable.h"

// The handle to a new state.
df_tensor *df_random_state_new(const int64_t seed[2]);

// Reads a pair from a tensor; or from a state, which it advances.
df_status df_draw_seed(const df_tensor *source, int64_t seed[2]);

// For the handle of a state, that of a new one which is seeded by a draw. Else `t`, retained.
df_tensor *df_fork_if_random(df_tensor *t);

#endif
