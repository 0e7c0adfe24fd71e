// Gives the values of a fused loop their places, while loop.c plans its steps in order. A function
// that adds a place gives false if it cannot; the plan owns the places.
#ifndef DF_COMPILE_PLAN_LOOP_PLACES_H
#define DF_COMPILE_PLAN_LOOP_PLACES_H

#include "compile/plan/loop.h"

enum { DF_MOST_LOOP_VARIABLES = 256 };

// For each slot, one more than the index of the last step that wrote there in place; or 0.
typedef struct df_slot_versions {
  int16_t of[DF_MOST_LOOP_VARIABLES];
} df_slot_versions;

typedef struct df_loop_planner {
  df_loop_plan *plan;  // of `fusion`, which is borrowed
  df_fusion *fusion;
  df_slot_versions current;
  int code;     // its size so far, in about vector operations
  int nesting;  // of branches
  // A plan fails if a step needs a value that was written over. The next attempt then writes in
  // place only what is too large to copy.
  bool read_overwritten, prefers_copies;
} df_loop_planner;

bool df_fits_scratch(df_value value);

// Notes that the code holds `value` in vectors. That follows from having a place, but for a
// constant, which may only be a shape or an axis.
void df_note_width(df_loop_planner *p, df_value value);

// `slot` matters only to a place in a slot or a variable.
bool df_add_place(df_loop_planner *p, df_value value, df_storage storage, int slot);
// For a value that the next step makes anew.
bool df_add_fresh_place(df_loop_planner *p, df_value value, bool may_be_in_registers);
// For a value that has the elements of another.
bool df_share_place(df_loop_planner *p, df_value value, df_place *place);
// For the first output of the next step, if that may be written over its first input.
bool df_place_over_input(df_loop_planner *p, const df_node *node);
// For the `result` of a move, if that only takes adjacent elements of a value in memory. They are
// left there, so the move needs no step.
bool df_place_within_input(df_loop_planner *p, const df_loop_step *step, df_value result);

// Notes that the next step reads a value. NULL if an earlier one has written over it.
df_place *df_use_place(df_loop_planner *p, df_value value);

// For the parameters of both functions, before any step.
bool df_place_state(df_loop_planner *p, const df_graph *cond, const df_graph *body);
// After the last step: whether the next value of a loop variable can get to where the last one is.
bool df_place_next_state(df_loop_planner *p, const df_graph *body, int slot);

#endif
