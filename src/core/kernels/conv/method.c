#include "kernels/conv/method.h"

#include "kernels/conv/sparse.h"
#include "kernels/loops.h"

void df_conv_clear(const df_conv *conv, void *input, void *filter, void *output, size_t size) {
  const df_sliding *w = &conv->window;
  switch (conv->wanted) {
    case DF_CONV_INPUT: memset(input, 0, size * (size_t)(df_input_pixels(w) * w->channels)); break;
    case DF_CONV_FILTER: memset(filter, 0, size * (size_t)df_filter_size(conv)); break;
    default: memset(output, 0, size * (size_t)(df_output_pixels(w) * conv->output_channels));
  }
}

bool df_are_finite(const float *elements, int count) {
  i32x4 finite = i32x4_splat(-1);
  DF_AS_WRITTEN
  for (int i = 0; i < count; i += 4) finite &= df_load_some(elements + i, count - i) * 0 == 0;
  return i32x4_all(finite);
}

static int whole_panels(int columns) {
  return (columns + DF_TILE_COLUMNS - 1) / DF_TILE_COLUMNS * DF_TILE_COLUMNS;
}

uint64_t df_packed_floats(int depth, int columns) {
  return (uint64_t)depth * (uint64_t)whole_panels(columns);
}

df_panels df_filter_block(const float *packed, int depth, int columns, int first) {
  int rows = df_least(df_even_block(depth, DF_SPARSE_DEPTH), depth - first);
  return (df_panels){.data = packed + first * whole_panels(columns),
                     .depth = rows,
                     .columns = columns,
                     .pitch = DF_TILE_COLUMNS,
                     .next = rows * DF_TILE_COLUMNS};
}

void df_pack_filter(float *packed, const float *matrix, int pitch, int depth, int columns) {
  for (int first = 0; first < depth;) {
    df_panels block = df_filter_block(packed, depth, columns, first);
    df_pack_panels((float *)block.data, matrix + first * pitch, pitch, false, block.depth, columns);
    first += block.depth;
  }
}

void df_multiply_rows(df_strip a, int rows, const df_panels *b, const df_target *c, float *strip) {
  int most = b->depth * b->columns <= DF_BLOCK_FLOATS ? b->columns
                                                      : df_block_columns(b->depth, b->columns);
  df_panels some = *b;
  for (int j = 0; j < b->columns; j += most) {
    some.data = b->data + j * b->depth;
    some.columns = df_least(most, b->columns - j);
    for (int i = 0; i < rows; i += DF_TILE_ROWS) {
      int height = df_least(DF_TILE_ROWS, rows - i);
      const float *from = a.data + i * a.pitch;
      if (strip) df_copy_block(strip, DF_STRIP_PITCH, from, a.pitch, height, b->depth);
      df_multiply_strip(strip ? strip : from, height, &some,
                        &(df_target){c->data + i * c->pitch + j, c->pitch, c->accumulate});
    }
  }
}
