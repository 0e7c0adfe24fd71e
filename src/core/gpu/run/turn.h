// What an async run does with variables while a GPU is started. A call that waits for the device or
// for other calls must still seem to have happened when it was made. src/js/webgpu/turns.ts keeps
// the queue.
#ifndef DF_GPU_RUN_TURN_H
#define DF_GPU_RUN_TURN_H

#include "exec/run.h"

typedef struct df_turn df_turn;

// For a run of a version (versions.h) that has not yet been resumed.
df_turn *df_turn_of_version(const df_run *run);
// For any other run. If it `writes` variables, it is taken to write all that it holds.
df_turn *df_turn_of_run(const df_run *run, bool writes);

typedef enum df_access_kind { DF_UNUSED, DF_ONLY_READ, DF_WRITTEN } df_access_kind;

// What the run does with that variable; or with a NULL `handle`, the most that it does with any.
df_access_kind df_turn_access(const df_turn *turn, const df_tensor *handle);
// Whether one writes a variable that the other uses.
bool df_turns_conflict(const df_turn *a, const df_turn *b);

// See `reservations` and `loans` in value/variable.h.
typedef enum df_turn_state {
  DF_TURN_IDLE,
  DF_TURN_PENDING,  // what it writes is reserved
  DF_TURN_ACTIVE,   // all that it uses is lent
} df_turn_state;

void df_turn_set_state(df_turn *turn, df_turn_state state);

// An eager write cannot wait for the calls that were made before it. So those go on with a shadow:
// a variable of their own, that has the old value. This makes one, before the write.
df_tensor *df_shadow_of(const df_tensor *handle);
// Makes `run` use `shadow` for that variable, unless it has a shadow already.
void df_turn_use_shadow(df_turn *turn, const df_run *run, const df_tensor *handle,
                        df_tensor *shadow);
// Makes `run` use that variable itself again, or with a NULL `handle` all of them.
void df_turn_drop_shadow(df_turn *turn, const df_run *run, const df_tensor *handle);

#endif
