// What the ops that make, reshape and move elements have in common. Every argument is borrowed.
#ifndef DF_OPS_ARRAY_COMMON_H
#define DF_OPS_ARRAY_COMMON_H

#include "graph/expr.h"
#include "graph/kernel.h"
#include "kernels/window.h"

// For shape rules.

// A size as an integer that may be DF_UNKNOWN_INT, and the reverse.
static inline int64_t df_int_of_size(int64_t size) {
  return size == DF_UNKNOWN ? DF_UNKNOWN_INT : size;
}
static inline int64_t df_size_of_int(int64_t value) {
  return value == DF_UNKNOWN_INT ? DF_UNKNOWN : value;
}

// Fails unless `value` is unknown or could be a size. `what` names it.
df_status df_require_count(const char *what, int64_t value);

// Reads an integer vector that has `each` items for every axis of `spec`. Whichever of the two
// knows the rank tells the other.
df_status df_in_per_axis(df_infer *c, int input, int each, df_spec *spec, df_ints *ints);

// Reads a scalar input as an axis of a tensor of `rank`; DF_UNKNOWN if either is unknown.
df_status df_in_axis(df_infer *c, int input, int rank, int *axis);

// Edit a spec of known rank.
df_status df_spec_insert(df_spec *spec, int axis, int32_t size);
void df_spec_remove(df_spec *spec, int axis);

// For kernels.

// The product of the sizes of `t` from axis `first` up to `end`.
int32_t df_size_between(const df_tensor *t, int first, int end);
// All of `t`.
df_window df_window_of(const df_tensor *t);
// Fills the new tensor `to` from a window of as many elements.
df_status df_take_window(df_tensor *to, const df_window *from);

// For gradients.

// The size of `x` along `axis`, a scalar that counts from the end if negative.
df_value df_size_along(df_builder *b, df_value x, df_value axis);
// The sum of every element.
df_value df_sum_all(df_builder *b, df_value x);
// The int32 tensor of `shape` that holds 0, 1, 2, ... up to `count`, its size.
df_value df_positions(df_builder *b, df_value shape, df_value count);
// The gradient for input 0 of an op that copies its elements any number of times, as input 1 says.
// It runs the op on their positions to learn where each went, and so serves every rank.
df_value df_grad_by_positions(df_builder *b, const df_node *node, df_value upstream);

#endif
