// Any convolution is a matrix product with the matrix of patches, which has a row for each
// output pixel and a column for each tap and input channel. That matrix is never built: a block of
// it at a time is gathered from the input, or for the input's gradient scattered to it.
#include "kernels/conv/method.h"
#include "kernels/conv/sparse.h"
#include "kernels/loops.h"
#include "kernels/tile.h"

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

// The output.

// The pixels whose patches are found at once. Short ones stay in the first-level cache; with long
// ones, it matters more how often the filter is read.
static int output_block_pixels(const df_conv *conv) {
  return df_patch_size(conv) <= 128 && df_group_outputs(conv) <= 128 ? DF_SPARSE_ROWS / 2
                                                                     : DF_SPARSE_ROWS;
}

// A pack starts with a float that says whether zeros may be skipped; then come the groups.
enum { HEADER = 4 };

static uint64_t packed_floats(const df_conv_packing *p) {
  return HEADER + (uint64_t)p->groups * df_packed_floats(p->taps * p->inputs, p->outputs);
}

static void pack(const df_conv_packing *p, const float *filter, float *packed) {
  int depth = p->taps * p->inputs, pitch = p->groups * p->outputs;
  // Zero times an infinity is not zero.
  packed[0] = df_sparse_may_pay(depth, p->outputs) && df_are_finite(filter, depth * pitch);
  for (int group = 0; group < p->groups; group++) {
    df_pack_filter(packed + HEADER + group * df_packed_floats(depth, p->outputs),
                   filter + group * p->outputs, pitch, depth, p->outputs);
  }
}

static uint64_t output_scratch(const df_conv *conv) {
  return (uint64_t)output_block_pixels(conv) * DF_STRIP_PITCH + sizeof(df_sparse) / sizeof(float);
}

// Whether the patches are just the input's pixels, in order.
static bool is_pointwise(const df_sliding *w) {
  const df_sliding_axis *axes[] = {&w->z, &w->y, &w->x};
  bool whole = true;  // along the axes inside this one
  for (int i = 2; i >= 0; i--) {
    const df_sliding_axis *s = axes[i];
    if (s->taps != 1 || s->stride != 1 || s->before > 0 || s->output - s->before > s->input ||
        (!whole && s->output > 1)) {
      return false;
    }
    whole &= s->output == s->input;
  }
  return whole || w->batch == 1;
}

// output = patches x filter
static bool find_output(const df_conv *conv, float *input, float *packed, float *output,
                        float *scratch) {
  const df_sliding *w = &conv->window;
  int depth = df_patch_size(conv), outputs = df_group_outputs(conv), pitch = conv->output_channels;
  int pixels = df_output_pixels(w), most = output_block_pixels(conv);
  df_sparse *sparse = (df_sparse *)(scratch + most * DF_STRIP_PITCH);
  bool pointwise = is_pointwise(w);
  int origin = pointwise ? df_patch_at(w, 0, 1).start : 0;
  for (int pixel = 0; pixel < pixels; pixel += most) {
    block b = {scratch, DF_STRIP_PITCH, pixel, df_least(most, pixels - pixel), 0, 0};
    for (int group = 0; group < conv->groups; group++) {
      float *image = input + group * (w->channels / conv->groups);
      const float *filter = packed + HEADER + group * df_packed_floats(depth, outputs);
      for (b.first_column = 0; b.first_column < depth; b.first_column += b.columns) {
        df_panels panels = df_filter_block(filter, depth, outputs, b.first_column);
        b.columns = panels.depth;
        df_strip a = {b.data, b.pitch};
        if (pointwise) {
          a = (df_strip){image + origin + pixel * w->channels + b.first_column, w->channels};
        } else {
          exchange(conv, image, &b);
        }
        df_target c = {output + pixel * pitch + group * outputs, pitch, b.first_column > 0};
        if (packed[0] != 0 && df_multiply_if_sparse(a, b.pixels, &panels, &c, sparse)) continue;
        df_multiply_rows(a, b.pixels, &panels, &c, pointwise ? scratch : NULL);
      }
    }
    df_conv_advance(conv, output + (pixel + b.pixels) * pitch);
  }
  return true;
}

const df_conv_method df_by_patches = {packed_floats, pack, output_scratch, find_output, 1};

// The gradients.

// The largest block of each of the three sizes of the product, and where scratch memory goes.
typedef struct blocking {
  int pixels, patch, outputs;
  int pitch;  // of a block of patches
  int packed_floats;
} blocking;

static blocking blocking_for(const df_conv *conv) {
  int patch = df_patch_size(conv), outputs = df_group_outputs(conv);
  blocking most;
  if (conv->wanted == DF_CONV_INPUT) {
    most.outputs = df_even_block(outputs, DF_BLOCK_DEPTH);
    most.patch = df_block_columns(df_most(most.outputs, DF_BLOCK_FLOATS / DF_BLOCK_DEPTH), patch);
    // As many pixels as stay in the first-level cache share the work of finding their patches.
    most.pixels = DF_TILE_ROWS * (most.patch <= 128 ? 8 : 2);
    most.packed_floats = most.patch * most.outputs;
  } else {
    most.pixels = 192;
    most.patch = df_even_block((patch - 1) / DF_TILE_ROWS + 1, 64) * DF_TILE_ROWS;
    most.outputs = df_block_columns(most.pixels, outputs);
    most.packed_floats = most.pixels * most.outputs;
  }
  most.pitch = most.patch + 4;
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
                 .columns = df_least(j->most.patch, df_patch_size(j->conv) - column)};
}

// patches = output x transposed filter
static void find_input(const job *j) {
  int pitch = j->conv->output_channels;
  for (int column = 0; column < df_patch_size(j->conv); column += j->most.patch) {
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
    for (int column = 0; column < df_patch_size(j->conv); column += j->most.patch) {
      block b = block_at(j, pixel, column);
      exchange(j->conv, j->input, &b);
      df_multiply_transposed(b.data, b.pitch, b.columns, &output,
                             &(df_target){j->filter + column * pitch, pitch, true});
    }
  }
}

static uint64_t gradient_scratch(const df_conv *conv) {
  blocking most = blocking_for(conv);
  return (uint64_t)most.packed_floats + most.pixels * most.pitch + DF_STRIP_FLOATS;
}

static bool find_gradient(const df_conv *conv, float *input, float *filter, float *output,
                          float *scratch) {
  static void (*const find[])(const job *) = {find_input, find_filter};
  df_conv_clear(conv, input, filter, output, sizeof(float));
  job j = {.conv = conv, .most = blocking_for(conv), .packed = scratch};
  j.patches = j.packed + j.most.packed_floats;
  j.strip = j.patches + j.most.pixels * j.most.pitch;
  int outputs = df_group_outputs(conv);
  for (int group = 0; group < conv->groups; group++) {
    j.input = input + group * (conv->window.channels / conv->groups);
    for (int done = 0; done < outputs; done += j.outputs) {
      j.outputs = df_least(j.most.outputs, outputs - done);
      j.filter = filter + group * outputs + done;
      j.output = output + group * outputs + done;
      find[conv->wanted](&j);
    }
  }
  return true;
}

const df_conv_method df_gradient_by_patches = {.scratch = gradient_scratch, .run = find_gradient};
