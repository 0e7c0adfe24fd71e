#include "value/random_state.h"

#include <string.h>

#include "kernels/philox.h"

df_tensor *df_random_state_new(const int64_t seed[2]) {
  df_tensor *pair = df_tensor_ints(DF_INT64, 2, seed);
  df_tensor *handle = pair ? df_variable_new(pair) : NULL;
  df_release(pair);
  if (handle) df_variable_of(handle)->is_random = true;
  return handle;
}

df_status df_draw_seed(const df_tensor *source, int64_t seed[2]) {
  df_variable *state = df_variable_of(source);
  if (state ? !state->is_random : source->spec.dtype != DF_INT64 || source->size != 2) {
    return df_invalid("a seed is int64[2], not %s", df_spec_text(&source->spec));
  }
  if (state) DF_TRY(df_variable_check(state));
  if (state) df_lock(&state->lock);
  memcpy(seed, (state ? state->value : source)->data, 2 * sizeof *seed);
  if (!state) return DF_OK;
  df_tensor *next = df_tensor_ints(DF_INT64, 2, (int64_t[]){seed[0], (int64_t)(seed[1] + 1ULL)});
  if (next) df_variable_store(state, next, DF_WRITE_ADDS);
  df_unlock(&state->lock);
  return next ? DF_OK : df_error_code();
}

df_tensor *df_fork_if_random(df_tensor *t) {
  const df_variable *state = df_variable_of(t);
  if (!state || !state->is_random) return df_retain(t);
  int64_t seed[2];
  if (df_draw_seed(t, seed) != DF_OK) return NULL;
  return df_random_state_new((int64_t[]){(int64_t)df_philox_seed(seed[0], seed[1]).key, 0});
}
