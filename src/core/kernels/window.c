#include "kernels/window.h"

#include <stdbool.h>

#include "kernels/copy.h"

static void make_dense(df_window *window, const void *data) {
  window->data = (void *)data;
  window->offset = 0;
  int32_t stride = 1;
  for (int i = window->rank - 1; i >= 0; i--) {
    window->axes[i].stride = stride;
    stride *= window->axes[i].size;
  }
}

df_window df_window_dense(void *data, size_t width, int rank, const int32_t *sizes) {
  df_window window = {.width = width, .rank = rank};
  for (int i = 0; i < rank; i++) window.axes[i].size = sizes[i];
  make_dense(&window, data);
  return window;
}

void df_window_narrow(df_window *window, int axis, int32_t start, int32_t count, int32_t step) {
  df_window_axis *along = &window->axes[axis];
  along->size = count;
  if (count > 0) window->offset += start * along->stride;
  if (count > 1) along->stride *= step;
}

// A copy as the fewest loops, innermost first, around the widest item.
typedef struct nest {
  size_t width;
  int depth;
  df_copy_loop loops[DF_MAX_WINDOW_RANK];
} nest;

// Whether `outer` carries on, on both sides, from where `inner` ends.
static bool continues(df_copy_loop outer, df_copy_loop inner) {
  return outer.to == (int64_t)inner.to * inner.count &&
         outer.from == (int64_t)inner.from * inner.count;
}

static void plan(nest *n, const df_window *to, const df_window *from) {
  ptrdiff_t element = (ptrdiff_t)to->width;
  n->width = to->width;
  n->depth = 0;
  for (int i = to->rank - 1; i >= 0; i--) {
    if (to->axes[i].size == 1) continue;
    df_copy_loop loop = {to->axes[i].size, to->axes[i].stride * element,
                         from->axes[i].stride * element};
    if (n->depth == 0 && loop.to == (ptrdiff_t)n->width && loop.from == loop.to) {
      n->width *= (size_t)loop.count;
    } else if (n->depth > 0 && continues(loop, n->loops[n->depth - 1])) {
      n->loops[n->depth - 1].count *= loop.count;
    } else {
      n->loops[n->depth++] = loop;
    }
  }
  while (n->depth < 2) n->loops[n->depth++] = (df_copy_loop){.count = 1};
}

// If the innermost loop writes adjacent items while another reads adjacent ones, makes that one the
// second: the two are a transposition.
static bool pair_for_transposing(nest *n) {
  ptrdiff_t width = (ptrdiff_t)n->width;
  if (n->loops[0].to != width || n->loops[0].from <= width) return false;
  for (int i = 1; i < n->depth; i++) {
    df_copy_loop reader = n->loops[i];
    if (reader.from != width) continue;
    n->loops[i] = n->loops[1];
    n->loops[1] = reader;
    return true;
  }
  return false;
}

static void run(const nest *n, int level, bool transposed, char *to, const char *from) {
  if (level == 1) {
    (transposed ? df_copy_transposed : df_copy_plane)(to, from, n->loops[1], n->loops[0], n->width);
    return;
  }
  df_copy_loop loop = n->loops[level];
  for (int32_t i = 0; i < loop.count; i++) {
    run(n, level - 1, transposed, to + i * loop.to, from + i * loop.from);
  }
}

static char *first_element(const df_window *window) {
  return (char *)window->data + (size_t)window->offset * window->width;
}

void df_window_copy(const df_window *to, const df_window *from) {
  for (int i = 0; i < to->rank; i++) {
    if (to->axes[i].size == 0) return;
  }
  nest n;
  plan(&n, to, from);
  bool transposed = pair_for_transposing(&n);
  run(&n, n.depth - 1, transposed, first_element(to), first_element(from));
}

void df_window_read(void *to, const df_window *from) {
  df_window dense = *from;
  make_dense(&dense, to);
  df_window_copy(&dense, from);
}

void df_window_write(const df_window *to, const void *from) {
  df_window dense = *to;
  make_dense(&dense, from);
  df_window_copy(to, &dense);
}

void df_window_fill(const df_window *to, const void *element) {
  // Its strides are all zero, and a copy takes the sizes from `to`.
  df_window same = {.data = (void *)element, .width = to->width};
  df_window_copy(to, &same);
}
