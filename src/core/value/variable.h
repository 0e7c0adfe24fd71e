// Variables: the object behind a variable's handle. It holds one tensor, which an assignment
// replaces. A read shares that tensor, so an update is in place only while no reader still has it.
#ifndef DF_VALUE_VARIABLE_H
#define DF_VALUE_VARIABLE_H

#include "value/tensor.h"

// How a write treats what the variable held, from the one that keeps most to the one that keeps
// least.
typedef enum df_write { DF_WRITE_ADDS, DF_WRITE_SETS_ROWS, DF_WRITE_SETS_ALL } df_write;

typedef struct df_variable {
  df_object object;
  uint32_t serial;   // never zero, never reused
  df_tensor *value;  // fits the spec that its handle holds
  // Guards `value`. It is held for a kernel that has the variable's handle among its inputs.
  df_mutex lock;
  bool is_random;            // see random_state.h
  df_write strongest_write;  // of all so far; it tells how to merge a replica's copy
  // How many calls that wait for the GPU, or for their turn, have still to write it. Then nobody
  // may touch it, unless it has `loans`: to the runs that come before those. See gpu/run/turn.h.
  int32_t reservations, loans;
} df_variable;

extern const df_class df_variable_class;

// The handle to a new variable that holds `initial`.
df_tensor *df_variable_new(df_tensor *initial);
// The same for one that may be assigned any tensor that fits `content`, as `initial` does. Only a
// loaded model has such variables.
df_tensor *df_variable_new_fitting(df_tensor *initial, const df_spec *content);

// The variable behind `t`, borrowed, or NULL.
df_variable *df_variable_of(const df_tensor *t);

// Fails if it is reserved. Whoever is to replace its value asks this.
df_status df_variable_check_free(const df_variable *variable);
// Also fails unless the elements of its value are in memory. Whoever is to read them asks this.
df_status df_variable_check(const df_variable *variable);
// The error for a variable's `value` that is not in memory.
df_status df_fail_remote(const df_tensor *value);
// The variable behind `handle`, borrowed, if it passes df_variable_check.
df_variable *df_readable_variable(const df_tensor *handle);

// Its value, on the same terms. Takes the lock.
df_tensor *df_variable_read(df_variable *variable);
// Takes the caller's reference to `value`, which is of the variable's spec. The caller holds the
// lock, and has done so since it read whatever `value` was computed from.
void df_variable_store(df_variable *variable, df_tensor *value, df_write write);

// The serial of the variable behind `t`, or zero if it is no variable's handle.
uint32_t df_variable_serial(const df_tensor *t);

#endif
