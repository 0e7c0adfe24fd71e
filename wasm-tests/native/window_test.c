// Strided copies against a loop that moves one element at a time.
#include "kernels/window.h"

#include <stdbool.h>
#include <string.h>

#include "check.h"
#include "kernels/copy.h"
#include "samples.h"

enum { RANK = 4 };

static const int widths[] = {1, 4, 8};

static uint32_t draw(uint32_t *state, uint32_t bound) {
  *state = *state * 1664525U + 1013904223U;
  return (*state >> 8) % bound;
}

static uint8_t *random_bytes(size_t count, uint32_t seed) {
  uint8_t *bytes = malloc(count);
  for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)draw(&seed, 256);
  return bytes;
}

static int32_t size_of(const df_window *window) {
  int32_t size = 1;
  for (int i = 0; i < window->rank; i++) size *= window->axes[i].size;
  return size;
}

// Element `index` of a window, counted in row-major order.
static uint8_t *element_at(const df_window *window, int32_t index) {
  int32_t at = window->offset;
  for (int i = window->rank - 1; i >= 0; i--) {
    at += index % window->axes[i].size * window->axes[i].stride;
    index /= window->axes[i].size;
  }
  return (uint8_t *)window->data + (size_t)at * window->width;
}

static bool reads_correctly(const df_window *window) {
  int32_t size = size_of(window);
  uint8_t *out = random_bytes((size_t)size * window->width, 99);
  df_window_read(out, window);
  bool same = true;
  for (int32_t i = 0; same && i < size; i++) {
    same = memcmp(out + (size_t)i * window->width, element_at(window, i), window->width) == 0;
  }
  free(out);
  return same;
}

static void swap_axes(df_window *window, int a, int b) {
  df_window_axis first = window->axes[a];
  window->axes[a] = window->axes[b];
  window->axes[b] = first;
}

// A sliced, reversed and permuted window on a new buffer of `bytes`.
static df_window random_window(uint32_t *state, size_t width, size_t *bytes) {
  int32_t sizes[RANK];
  int rank = (int)draw(state, RANK + 1);
  for (int i = 0; i < rank; i++) sizes[i] = 1 + (int32_t)draw(state, 11);
  df_window window = df_window_dense(NULL, width, rank, sizes);
  *bytes = (size_t)size_of(&window) * width;
  window.data = random_bytes(*bytes, *state);
  for (int i = 0; i < rank; i++) {
    if (draw(state, 2)) continue;
    int32_t start = (int32_t)draw(state, (uint32_t)sizes[i]);
    int32_t step = (int32_t[]){1, 1, 2, -1, -3}[draw(state, 5)];
    int32_t room = step > 0 ? (sizes[i] - 1 - start) / step : start / -step;
    df_window_narrow(&window, i, start, room + 1, step);
  }
  for (int i = 1; i < rank; i++) {
    if (draw(state, 2)) swap_axes(&window, i, (int)draw(state, (uint32_t)i));
  }
  return window;
}

TEST(any_window_is_read_in_row_major_order) {
  uint32_t state = 1;
  for (int round = 0; round < 3000; round++) {
    size_t bytes;
    df_window window = random_window(&state, (size_t)widths[round % 3], &bytes);
    if (window.rank > 0 && draw(&state, 3) == 0) {
      window.axes[draw(&state, (uint32_t)window.rank)].stride = 0;
    }
    CHECK_MSG(reads_correctly(&window), "round %d", round);
    free(window.data);
  }
}

TEST(writing_or_filling_a_window_touches_nothing_else) {
  uint32_t state = 2;
  for (int round = 0; round < 3000; round++) {
    size_t bytes;
    size_t width = (size_t)widths[round % 3];
    bool filling = round % 2;
    df_window window = random_window(&state, width, &bytes);
    df_window expected = window;
    expected.data = memcpy(malloc(bytes), window.data, bytes);
    uint8_t *source = random_bytes(filling ? width : (size_t)size_of(&window) * width, 7);
    for (int32_t i = 0; i < size_of(&window); i++) {
      memcpy(element_at(&expected, i), source + (filling ? 0 : (size_t)i * width), width);
    }
    (filling ? df_window_fill : df_window_write)(&window, source);
    CHECK_MSG(memcmp(window.data, expected.data, bytes) == 0, "round %d", round);
    free(source);
    free(expected.data);
    free(window.data);
  }
}

TEST(transposes_are_right_at_every_edge_of_a_tile) {
  static const int sizes[] = {2, 3, 4, 5, 7, 8, 31, 32, 33, 36, 67, 255, 258};
  FOR_EACH(width, widths) FOR_EACH(rows, sizes) FOR_EACH(columns, sizes) {
    uint8_t *data = random_bytes((size_t)rows * (size_t)columns * (size_t)width, 3);
    df_window window = df_window_dense(data, (size_t)width, 2, (int32_t[]){rows, columns});
    swap_axes(&window, 0, 1);
    CHECK_MSG(reads_correctly(&window), "%dx%d of width %d", rows, columns, width);
    free(data);
  }
}

TEST(rows_of_every_length_are_gathered) {
  static const int32_t indices[] = {2, 0, 2, 1};
  for (size_t width = 1; width < 600; width++) {
    uint8_t *from = random_bytes(3 * width, 4);
    uint8_t *to = random_bytes(4 * width, 5);
    df_copy_indexed((char *)to, (char *)from, indices, 4, width);
    for (size_t i = 0; i < 4; i++) {
      CHECK_MSG(memcmp(to + i * width, from + (size_t)indices[i] * width, width) == 0, "width %zu",
                width);
    }
    free(to);
    free(from);
  }
}
