// Windows: strided selections of the elements of a buffer. Slicing, transposing, reversing,
// broadcasting and padding are each a copy from one window to another. A window borrows its buffer.
#ifndef DF_KERNELS_WINDOW_H
#define DF_KERNELS_WINDOW_H

#include <stddef.h>
#include <stdint.h>

// Room to split every axis of a tensor in two.
enum { DF_MAX_WINDOW_RANK = 24 };

typedef struct df_window_axis {
  int32_t size;
  int32_t stride;  // in elements; may be zero or negative
} df_window_axis;

typedef struct df_window {
  void *data;
  size_t width;    // of an element, in bytes
  int32_t offset;  // of the first element
  int rank;
  df_window_axis axes[DF_MAX_WINDOW_RANK];
} df_window;

// All of a row-major buffer. The product of the sizes other than zero must fit an int32_t.
df_window df_window_dense(void *data, size_t width, int rank, const int32_t *sizes);

// Keeps `count` positions along `axis`, from `start` on and `step` apart. All must be inside.
void df_window_narrow(df_window *window, int axis, int32_t start, int32_t count, int32_t step);

// Copies the bytes of each element. The windows have the same sizes and no element in common.
void df_window_copy(const df_window *to, const df_window *from);

// Copies them in row-major order from a window to a buffer, and from a buffer to a window.
void df_window_read(void *to, const df_window *from);
void df_window_write(const df_window *to, const void *from);

// Sets every element to the bytes of `element`.
void df_window_fill(const df_window *to, const void *element);

#endif
