// Channels: a last axis so short that a loop along it would leave vectors unfilled, such as the
// three coordinates of a point or the three colours of a pixel. A fusion takes all the channels of
// several positions at once. So it can also reduce, pick and join them, and mix values that have
// them with values that have one element for each position.
//
// Axes of size 1 count for nothing here.
#ifndef DF_COMPILE_PLAN_CHANNELS_H
#define DF_COMPILE_PLAN_CHANNELS_H

#include "graph/graph.h"
#include "kernels/reduce.h"

enum { DF_MOST_CHANNELS = DF_SHORT_ROW };

// The size of the last axis, if it is short and not the only one; else 0.
int df_channels_of(const df_spec *spec);

// A bit for each axis of `whole`, the first axis lowest, that is set if `part` has it and is not
// broadcast along it.
uint32_t df_axes_among(const df_spec *part, const df_spec *whole);

// Whether `operand` has all the axes of `result` but its channels.
bool df_lacks_only_channels(const df_spec *operand, const df_spec *result);

// Which channel of its input a node slices out; -1 if it does anything else.
int df_picked_channel(const df_node *node);

// Whether a node stacks or concatenates inputs that each become one channel.
bool df_joins_channels(const df_node *node);

// For a node that does one of those two, or is a sum, max or min of the channels of its input: the
// side of it that has them. Else NULL.
const df_spec *df_side_with_channels(const df_node *node);

// Whether a node only adds or removes axes of size 1.
bool df_keeps_axes(const df_node *node);

// How many inputs of a member of an elementwise fusion are its operands.
int df_member_operands(const df_node *member);

// The shape that those broadcast to.
const df_spec *df_member_shape(const df_node *member);

#endif
