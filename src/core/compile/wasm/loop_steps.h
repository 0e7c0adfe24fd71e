// The code for each kind of step of a fused loop. Every argument is borrowed.
#ifndef DF_COMPILE_WASM_LOOP_STEPS_H
#define DF_COMPILE_WASM_LOOP_STEPS_H

#include <stddef.h>

#include "compile/wasm/elements.h"
#include "compile/wasm/loop_frame.h"

// The routine's parameters: its df_loop_frame, and how many more iterations it may run.
enum { DF_FRAME_PARAM, DF_ITERATIONS_PARAM };

// The offset in the frame of a field of a slot.
#define DF_SLOT_FIELD(slot, field)                                                \
  ((int)(offsetof(df_loop_frame, slots) + (size_t)(slot) * sizeof(df_loop_slot) + \
         offsetof(df_loop_slot, field)))

// Pushes the field of the frame at `offset`.
void df_emit_frame_field(df_code *code, int offset);

// Leaves a step to C. If it is `sure_to_fail`, the engine need keep nothing across the call.
void df_emit_step_call(df_loop_writer *w, const df_loop_step *step, bool sure_to_fail);

// Emits step `first` with those after it, before `end`, that compute as many elements. Gives the
// index of the next.
int df_emit_compute_steps(df_loop_writer *w, int first, int end);

void df_emit_move_step(df_loop_writer *w, const df_loop_step *step);
void df_emit_write_step(df_loop_writer *w, const df_loop_step *step);
void df_emit_fold_step(df_loop_writer *w, const df_loop_step *step);
void df_emit_list_step(df_loop_writer *w, const df_loop_step *step);

#endif
