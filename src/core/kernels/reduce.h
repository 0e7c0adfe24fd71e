// Reductions of dense row-major arrays. Every pointer is borrowed, and no output overlaps an input.
//
// Values are combined in a tree, along any axis, so the rounding error of a sum grows with the
// logarithm of its length. A sum starts from +0. NaN passes through max and min, which put -0 below
// +0, and integers wrap.
#ifndef DF_KERNELS_REDUCE_H
#define DF_KERNELS_REDUCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

// A row of up to this many elements is combined in order, from its first element.
enum { DF_SHORT_ROW = 8 };

// One way of combining the elements of one type.
typedef struct df_reducer {
  int size;  // of an element
  // Combines `rows` rows of `width` elements, `pitch` elements apart, into the row `out`: with what
  // it holds if `accumulate`. No rows give the identity.
  void (*fold_columns)(void *out, const void *in, int rows, int width, int pitch, bool accumulate);
  // Combines each of `rows` adjacent rows into one element, if they are no longer than
  // `longest_row`. May be NULL.
  void (*fold_rows)(void *out, const void *in, int rows, int width);
  int longest_row;
} df_reducer;

extern const df_reducer df_sum_f32, df_sum_f64, df_sum_i32, df_sum_i64, df_sum_u8, df_sum_c64;
extern const df_reducer df_prod_f32, df_prod_f64, df_prod_i32, df_prod_i64, df_prod_u8;
extern const df_reducer df_max_f32, df_max_f64, df_max_i32, df_max_i64, df_max_u8;
extern const df_reducer df_min_f32, df_min_f64, df_min_i32, df_min_i64, df_min_u8;
// These pass over NaN, and start from the lowest finite number.
extern const df_reducer df_max_number_f32, df_max_number_f64;
// For bytes that are 0 or 1, of which df_max_u8 tells whether any is set.
extern const df_reducer df_all_bool;

// An array as seen from one of its axes: its shape is [outer, length, inner].
typedef struct df_axis {
  int outer, length, inner;
} df_axis;

df_axis df_axis_of(const int32_t *dims, int rank, int axis);

// Reduces along one axis, without allocating.
void df_reduce_axis(const df_reducer *reducer, void *out, const void *in, df_axis axis);

// Reduces along each axis whose bit is set in `axes`. `rank` is at most 32. It allocates, and so
// can fail, only if those axes are not adjacent or the threads share the work.
df_status df_reduce(const df_reducer *reducer, void *out, const void *in, const int32_t *dims,
                    int rank, uint32_t axes);

#endif
