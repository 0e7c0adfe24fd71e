// What the routine of a fused loop shares with the C that launches it.
#ifndef DF_COMPILE_WASM_LOOP_FRAME_H
#define DF_COMPILE_WASM_LOOP_FRAME_H

#include "compile/plan/loop.h"
#include "graph/kernel.h"

// Where a loop variable is.
typedef struct df_loop_slot {
  void *data;  // the elements of a tensor or of a variable's value, or the cells of a flat list
  bool *is_set;
  int32_t count, capacity;  // of a list
  df_tensor *value;         // of a variable; owned
} df_loop_slot;

// It lasts for one call of the routine.
typedef struct df_loop_frame {
  df_kernel *k;
  const df_loop_plan *plan;
  char *scratch;
  df_loop_slot slots[];
} df_loop_frame;

// What the routine gives.
enum { DF_LOOP_ENDED, DF_LOOP_PAUSED, DF_LOOP_FAILED };

// For the routine: runs a step by its kernel, on values that are all in memory, or makes the room
// in a list that the step needs. Gives whether that failed.
int df_run_loop_step(df_loop_frame *frame, int32_t step, int32_t unused);

// The kernel of a fused loop.
df_status df_launch_loop(df_kernel *k);

#endif
