// In float32, convolution is a matrix product with the matrix of patches, which has a row for each
// output pixel and a column for each tap and input channel. That matrix is never built: a block of
// it at a time is gathered from the input, or for the input's gradient scattered to it.
#include "kernels/conv.h"

#include "kernels/loops.h"
#include "kernels/tile.h"

// The numbers of columns of the patches and of the output, in one group.
static int patch_size(const df_conv *conv) {
  return df_window_taps(&conv->window) * (conv->window.channels / conv->groups);
}

static int group_outputs(const df_conv *conv) { return conv->output_channels / conv->groups; }

// A part of the matrix of patches.
typedef struct block {
  float *data;
  int pitch;  // leaves room for a vector past the end of a row
  int first_pixel, pixels;
  int first_column, columns;
} block;

// `count` rows of `length` elements that are adjacent both in a block and in the image.
typedef struct run {
  float *rows, *image;
  int count, length;
  int pitch, next;
} run;

DF_INLINE void clear_row(float *row, int length) {
  DF_AS_WRITTEN
  for (int j = 0; j < length; j += 4) f32x4_store(row + j, f32x4_splat(0));
}

// With few channels a run is shorter than a vector. Copying a whole one is harmless if the image
// has that much left, and if the next run will overwrite the excess.
DF_INLINE void gather_run(run r, bool may_overshoot) {
  if (r.length < 4 && may_overshoot) {
    DF_AS_WRITTEN
    for (int i = 0; i < r.count; i++)
      f32x4_store(r.rows + i * r.pitch, f32x4_load(r.image + i * r.next));
    return;
  }
  for (int i = 0; i < r.count; i++)
    df_copy_floats(r.rows + i * r.pitch, r.image + i * r.next, r.length);
}

DF_INLINE void scatter_run(run r) {
  for (int i = 0; i < r.count; i++) {
    float *to = r.image + i * r.next;
    const float *from = r.rows + i * r.pitch;
    int j = 0;
    DF_AS_WRITTEN
    for (; j + 4 <= r.length; j += 4)
      f32x4_store(to + j, f32x4_load(to + j) + f32x4_load(from + j));
    DF_EACH(left, 3) if (j + left < r.length) to[j + left] += from[j + left];
  }
}

// Fills a block from `image`, which starts at the first channel of a group; or, if the input's
// gradient is wanted, adds the block to it.
static void exchange(const df_conv *conv, float *image, const block *b) {
  const df_sliding *w = &conv->window;
  bool scatter = conv->wanted == DF_CONV_INPUT;
  bool adjacent_taps = w->x.dilation == 1 && conv->groups == 1;
  int channels = w->channels / conv->groups;
  int last_vector = (df_input_pixels(w) - 1) * w->channels + channels - 4;
  for (int i = 0; i < b->pixels;) {
    df_patch p = df_patch_at(w, b->first_pixel + i, b->first_pixel + b->pixels);
    float *rows = b->data + i * b->pitch;
    i += p.count;
    bool padded = p.layers < w->z.taps || p.rows < w->y.taps || p.columns < w->x.taps;
    if (padded && !scatter) {
      for (int n = 0; n < p.count; n++) clear_row(rows + n * b->pitch, b->columns);
    }
    int taps = adjacent_taps ? p.columns : 1;
    for (int line = 0, y = 0; line < p.layers * p.rows; line++, y++) {
      if (y == p.rows) y = 0, df_patch_descend(&p, w);
      for (int x = 0; x < p.columns; x += taps) {
        int column = (p.tap + y * w->x.taps + x) * channels - b->first_column;
        int from = df_most(column, 0), to = df_least(column + taps * channels, b->columns);
        if (from >= to) continue;
        int start = p.start + y * p.down + x * p.across + from - column;
        run r = {rows + from, image + start, p.count, to - from, b->pitch, p.next};
        if (scatter) {
          scatter_run(r);
        } else {
          gather_run(r, !padded && start + (p.count - 1) * p.next <= last_vector);
        }
      }
    }
  }
}

// The largest block of each of the three sizes of the product, and where scratch memory goes.
typedef struct blocking {
  int pixels, patch, outputs;
  int pitch;  // of a block of patches
  int packed_floats;
} blocking;

static blocking blocking_for(const df_conv *conv) {
  int patch = patch_size(conv), outputs = group_outputs(conv);
  blocking most;
  switch (conv->wanted) {
    case DF_CONV_OUTPUT:
      most.patch = df_even_block(patch, DF_BLOCK_DEPTH);
      most.outputs = df_block_columns(most.patch, outputs);
      most.pitch = DF_STRIP_PITCH;
      break;
    case DF_CONV_INPUT:
      most.outputs = df_even_block(outputs, DF_BLOCK_DEPTH);
      most.patch = df_block_columns(df_most(most.outputs, DF_BLOCK_FLOATS / DF_BLOCK_DEPTH), patch);
      most.pitch = most.patch + 4;
      break;
    default:
      most.pixels = 192;
      most.patch = df_even_block((patch - 1) / DF_TILE_ROWS + 1, 64) * DF_TILE_ROWS;
      most.outputs = df_block_columns(most.pixels, outputs);
      most.pitch = most.patch + 4;
      most.packed_floats = most.pixels * most.outputs;
      return most;
  }
  // As many pixels as stay in the first-level cache share the work of finding their patches.
  most.pixels = DF_TILE_ROWS * (most.patch <= 128 ? 8 : 2);
  most.packed_floats = most.patch * most.outputs;
  return most;
}

// One group's share of the arrays, from some output channel on, and the scratch memory.
typedef struct job {
  const df_conv *conv;
  blocking most;
  float *input, *filter, *output;
  int outputs;
  float *packed, *patches, *strip;
} job;

static block block_at(const job *j, int pixel, int column) {
  return (block){.data = j->patches,
                 .pitch = j->most.pitch,
                 .first_pixel = pixel,
                 .pixels = df_least(j->most.pixels, df_output_pixels(&j->conv->window) - pixel),
                 .first_column = column,
                 .columns = df_least(j->most.patch, patch_size(j->conv) - column)};
}

// output = patches x filter
static void find_output(const job *j) {
  int pitch = j->conv->output_channels;
  for (int column = 0; column < patch_size(j->conv); column += j->most.patch) {
    df_panels filter = df_pack_panels(j->packed, j->filter + column * pitch, pitch, false,
                                      block_at(j, 0, column).columns, j->outputs);
    for (int pixel = 0; pixel < df_output_pixels(&j->conv->window); pixel += j->most.pixels) {
      block b = block_at(j, pixel, column);
      exchange(j->conv, j->input, &b);
      for (int i = 0; i < b.pixels; i += DF_TILE_ROWS) {
        df_multiply_strip(b.data + i * b.pitch, df_least(DF_TILE_ROWS, b.pixels - i), &filter,
                          &(df_target){j->output + (pixel + i) * pitch, pitch, column > 0});
      }
      df_epilogue *epilogue = j->conv->epilogue;
      if (epilogue && j->outputs == pitch && column + b.columns == patch_size(j->conv)) {
        epilogue->advance(epilogue, j->output + (pixel + b.pixels) * pitch);
      }
    }
  }
}

// patches = output x transposed filter
static void find_input(const job *j) {
  int pitch = j->conv->output_channels;
  for (int column = 0; column < patch_size(j->conv); column += j->most.patch) {
    df_panels filter = df_pack_panels(j->packed, j->filter + column * pitch, pitch, true,
                                      j->outputs, block_at(j, 0, column).columns);
    for (int pixel = 0; pixel < df_output_pixels(&j->conv->window); pixel += j->most.pixels) {
      block b = block_at(j, pixel, column);
      for (int i = 0; i < b.pixels; i += DF_TILE_ROWS) {
        int rows = df_least(DF_TILE_ROWS, b.pixels - i);
        df_copy_block(j->strip, DF_STRIP_PITCH, j->output + (pixel + i) * pitch, pitch, rows,
                      j->outputs);
        df_multiply_strip(j->strip, rows, &filter,
                          &(df_target){b.data + i * b.pitch, b.pitch, false});
      }
      exchange(j->conv, j->input, &b);
    }
  }
}

// filter = transposed patches x output
static void find_filter(const job *j) {
  int pitch = j->conv->output_channels;
  for (int pixel = 0; pixel < df_output_pixels(&j->conv->window); pixel += j->most.pixels) {
    df_panels output = df_pack_panels(j->packed, j->output + pixel * pitch, pitch, false,
                                      block_at(j, pixel, 0).pixels, j->outputs);
    for (int column = 0; column < patch_size(j->conv); column += j->most.patch) {
      block b = block_at(j, pixel, column);
      exchange(j->conv, j->input, &b);
      df_multiply_transposed(b.data, b.pitch, b.columns, &output,
                             &(df_target){j->filter + column * pitch, pitch, true});
    }
  }
}

static bool is_depthwise(const df_conv *conv) {
  return conv->groups > 1 && conv->groups == conv->window.channels && group_outputs(conv) == 1 &&
         conv->window.z.taps == 1;
}

size_t df_conv_f32_scratch(const df_conv *conv) {
  if (is_depthwise(conv)) return 0;
  blocking most = blocking_for(conv);
  return sizeof(float) * (size_t)(most.packed_floats + most.pixels * most.pitch + DF_STRIP_FLOATS);
}

static void clear_wanted(const df_conv *conv, void *input, void *filter, void *output,
                         size_t size) {
  const df_sliding *w = &conv->window;
  switch (conv->wanted) {
    case DF_CONV_INPUT: memset(input, 0, size * (size_t)(df_input_pixels(w) * w->channels)); break;
    case DF_CONV_FILTER:
      memset(filter, 0, size * (size_t)(patch_size(conv) * conv->output_channels));
      break;
    default: memset(output, 0, size * (size_t)(df_output_pixels(w) * conv->output_channels));
  }
}

void df_conv_f32(const df_conv *conv, float *input, float *filter, float *output, float *scratch) {
  static void (*const find[])(const job *) = {find_input, find_filter, find_output};
  if (conv->wanted != DF_CONV_OUTPUT) clear_wanted(conv, input, filter, output, sizeof(float));
  if (is_depthwise(conv)) {
    df_depthwise_f32(conv, input, filter, output);
    return;
  }
  job j = {.conv = conv, .most = blocking_for(conv), .packed = scratch};
  j.patches = j.packed + j.most.packed_floats;
  j.strip = j.patches + j.most.pixels * j.most.pitch;
  int outputs = group_outputs(conv);
  for (int group = 0; group < conv->groups; group++) {
    j.input = input + group * (conv->window.channels / conv->groups);
    for (int done = 0; done < outputs; done += j.outputs) {
      j.outputs = df_least(j.most.outputs, outputs - done);
      j.filter = filter + group * outputs + done;
      j.output = output + group * outputs + done;
      find[conv->wanted](&j);
    }
  }
}

// The other types take plain loops. A tap function adds the terms of one tap at one pixel.
typedef void tap_function(const df_conv *conv, void *input, void *filter, void *output);

static void for_each_tap(const df_conv *conv, char *input, char *filter, char *output, int size,
                         tap_function *add_terms) {
  const df_sliding *w = &conv->window;
  int tap_size = w->channels / conv->groups * conv->output_channels;
  clear_wanted(conv, input, filter, output, (size_t)size);
  for (int pixel = 0; pixel < df_output_pixels(w); pixel++) {
    df_patch p = df_patch_at(w, pixel, pixel + 1);
    for (int line = 0, y = 0; line < p.layers * p.rows; line++, y++) {
      if (y == p.rows) y = 0, df_patch_descend(&p, w);
      for (int x = 0; x < p.columns; x++) {
        add_terms(conv, input + (p.start + y * p.down + x * p.across) * size,
                  filter + (p.tap + y * w->x.taps + x) * tap_size * size,
                  output + pixel * conv->output_channels * size);
      }
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DEFINE_PLAIN_CONV(suffix, T)                                                             \
  static void add_terms_##suffix(const df_conv *conv, void *input, void *filter, void *output) { \
    int inputs = conv->window.channels / conv->groups, outputs = group_outputs(conv);            \
    for (int c = 0; c < conv->window.channels; c++) {                                            \
      T *x = (T *)input + c, *y = (T *)output + c / inputs * outputs;                            \
      T *w = (T *)filter + c % inputs * conv->output_channels + c / inputs * outputs;            \
      DF_AS_WRITTEN                                                                              \
      for (int o = 0; o < outputs; o++) {                                                        \
        switch (conv->wanted) {                                                                  \
          case DF_CONV_INPUT: *x += w[o] * y[o]; break;                                          \
          case DF_CONV_FILTER: w[o] += *x * y[o]; break;                                         \
          default: y[o] += *x * w[o];                                                            \
        }                                                                                        \
      }                                                                                          \
    }                                                                                            \
  }                                                                                              \
  void df_conv_##suffix(const df_conv *conv, void *input, void *filter, void *output) {          \
    for_each_tap(conv, input, filter, output, sizeof(T), add_terms_##suffix);                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PLAIN_CONV(f64, double)
DEFINE_PLAIN_CONV(i32, uint32_t)
