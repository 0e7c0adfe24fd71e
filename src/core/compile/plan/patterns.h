// Which elements a step of a fused loop takes, and where it puts them.
#ifndef DF_COMPILE_PLAN_PATTERNS_H
#define DF_COMPILE_PLAN_PATTERNS_H

#include "compile/plan/loop.h"

// Each of these completes a step that has only its `node`, or gives false if that is not of its
// kind. Either way the caller owns what it has put in the step.

// For output `which`.
bool df_match_move(df_loop_step *step);
bool df_match_write(df_loop_step *step);
bool df_match_fold(df_loop_step *step);

// How many of `count` elements, from the first, lie side by side or are all zeros.
int df_run_length(const df_element *elements, int count);

// The element of a tensor of spec `from` that is broadcast to element `index` of `to`.
int32_t df_broadcast_index(const df_spec *from, const df_spec *to, int32_t index);

#endif
