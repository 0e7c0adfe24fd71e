// Runs an elementwise loop over operands that broadcast against each other.
//
// The loop knows only flat runs of whole groups. Everything else (repeated rows, short rows, the
// last few elements) is arranged here, once for all ops, and still goes through that same loop: so
// an element's result never depends on where it lies. All pointers are borrowed.
#ifndef DF_KERNELS_BROADCAST_H
#define DF_KERNELS_BROADCAST_H

#include <stddef.h>
#include <stdint.h>

enum { DF_MAX_OPERANDS = 3, DF_LOOP_GROUP = 4, DF_BROADCAST_MAX_RANK = 12 };

// Consecutive elements if `step` is 1. If it is 0, a 16-byte vector that repeats one element.
typedef struct df_stream {
  const char *data;
  size_t step;
} df_stream;

// Computes `count` elements, a multiple of DF_LOOP_GROUP. Some may be padding, with zero operands.
typedef void df_flat_loop(size_t count, char *out, const df_stream *in);

// A dense row-major array.
typedef struct df_operand {
  void *data;
  size_t width;  // of an element: 1, 4 or 8 bytes
  size_t size;
  int rank;
  const int32_t *dims;
} df_operand;

// The `count` inputs must broadcast to the shape of `out`, which may be one of them.
void df_broadcast_loop(df_flat_loop *loop, const df_operand *out, int count, const df_operand *in);

#endif
