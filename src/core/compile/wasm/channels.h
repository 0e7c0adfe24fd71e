// Emits what moves elements between the lanes of a fusion with channels; see plan/channels.h. The
// elements of a value lie in its locals as they do in memory, with the channels of a position side
// by side. Each function reads the locals that `value` is bound to, which it leaves as they are.
#ifndef DF_COMPILE_WASM_CHANNELS_H
#define DF_COMPILE_WASM_CHANNELS_H

#include "compile/wasm/emitter.h"

// Each of these makes `positions` times `channels` elements in new locals, and gives the first.
// From one element for each position:
int df_emit_for_each_channel(df_emitter *e, df_value value, int positions, int channels);
// From one for each channel:
int df_emit_for_each_position(df_emitter *e, df_value value, int positions, int channels);

// Computes a node that reduces, picks or joins channels, into new locals.
void df_emit_channel_node(df_emitter *e, const df_node *node, int positions, int channels);

#endif
