#include "kernels/resize.h"

#include "kernels/loops.h"

// How the outputs along one axis map to the inputs.
typedef struct ruler {
  float scale, offset;
  int last;
} ruler;

static ruler ruler_for(const df_resize *r, int inputs, int outputs) {
  int ends = r->align_corners && outputs > 1;
  return (ruler){(float)(inputs - ends) / (float)(outputs - ends), r->half_pixel_centers ? 0.5F : 0,
                 inputs - 1};
}

static ruler down(const df_resize *r) { return ruler_for(r, r->input_height, r->output_height); }
static ruler across(const df_resize *r) { return ruler_for(r, r->input_width, r->output_width); }

static int clamped(ruler r, float position) {
  return position <= 0 ? 0 : position >= (float)r.last ? r.last : (int)position;
}

// The two inputs that an output lies between, and how far it is from the first.
typedef struct between {
  int low, high;
  float weight;
} between;

static between locate(ruler r, int output) {
  float scaled = ((float)output + r.offset) * r.scale;
  float position = scaled - r.offset, low = floorf(position);
  return (between){clamped(r, low), clamped(r, ceilf(position)), position - low};
}

// Scratch memory holds a `between` for each output column, and then the rows in progress.
uint64_t df_resize_bilinear_scratch(const df_resize *r) {
  uint64_t row = (uint64_t)df_most(r->input_width, r->output_width) * (uint64_t)r->channels;
  return (uint64_t)r->output_width * sizeof(between) + 2 * (row + 4) * sizeof(float);
}

// Fills in the columns, and gives the memory after them.
static float *locate_columns(const df_resize *r, between *columns) {
  ruler x = across(r);
  DF_AS_WRITTEN
  for (int i = 0; i < r->output_width; i++) columns[i] = locate(x, i);
  return (float *)(columns + r->output_width);
}

DF_INLINE void blend(float *to, const float *low, const float *high, float weight, int count) {
  int i = 0;
  DF_AS_WRITTEN
  for (; i + 4 <= count; i += 4) {
    f32x4 from = f32x4_load(low + i);
    f32x4_store(to + i, from + (f32x4_load(high + i) - from) * weight);
  }
  DF_AS_WRITTEN
  for (; i < count; i++) to[i] = low[i] + (high[i] - low[i]) * weight;
}

DF_INLINE void add_scaled(float *to, const float *from, float weight, int count) {
  int i = 0;
  DF_AS_WRITTEN
  for (; i + 4 <= count; i += 4)
    f32x4_store(to + i, f32x4_load(to + i) + f32x4_load(from + i) * weight);
  DF_AS_WRITTEN
  for (; i < count; i++) to[i] += from[i] * weight;
}

// Resizes one row across. If it may go up to a vector past the end of both rows, a pixel of few
// channels needs no partial loads: the next pixel overwrites the excess.
static void blend_across(const df_resize *r, const between *columns, float *to, const float *from,
                         bool may_overshoot) {
  int channels = r->channels, width = r->output_width;
  bool narrow = channels <= 4 && may_overshoot;
  DF_AS_WRITTEN
  for (int j = 0; j < width; j++, to += channels) {
    const float *low = from + columns[j].low * channels, *high = from + columns[j].high * channels;
    if (narrow) {
      blend(to, low, high, columns[j].weight, 4);
    } else {
      blend(to, low, high, columns[j].weight, channels);
    }
  }
}

// Rows of the input are resized across, once each, and pairs of those are blended.
void df_resize_bilinear(const df_resize *r, float *output, const float *input, void *scratch) {
  int channels = r->channels, width = r->output_width * channels;
  if (r->input_height == r->output_height && r->input_width == r->output_width) {
    memcpy(output, input, sizeof(float) * (size_t)(r->batch * r->output_height * width));
    return;
  }
  const between *columns = scratch;
  float *resized = locate_columns(r, scratch);
  int input_width = r->input_width * channels,
      input_size = r->batch * r->input_height * input_width;
  int held[2] = {-1, -1};  // an even and an odd row
  for (int i = 0; i < r->batch * r->output_height; i++) {
    between y = locate(down(r), i % r->output_height);
    float *pair[2];
    DF_AS_WRITTEN
    for (int side = 0; side < 2; side++) {
      int row = i / r->output_height * r->input_height + (side ? y.high : y.low);
      pair[side] = resized + row % 2 * (width + 4);
      if (held[row % 2] == row) continue;
      held[row % 2] = row;
      int start = row * input_width;
      blend_across(r, columns, pair[side], input + start, input_size - start - input_width >= 4);
    }
    blend(output + i * width, pair[0], pair[1], y.weight, width);
  }
}

void df_resize_bilinear_grad(const df_resize *r, float *at_input, const float *at_output,
                             void *scratch) {
  int channels = r->channels, width = r->input_width * channels;
  const between *columns = scratch;
  float *row = locate_columns(r, scratch);
  for (int i = 0; i < r->batch * r->output_height; i++) {
    memset(row, 0, sizeof(float) * (size_t)width);
    for (int j = 0; j < r->output_width; j++, at_output += channels) {
      between x = columns[j];
      add_scaled(row + x.low * channels, at_output, 1 - x.weight, channels);
      add_scaled(row + x.high * channels, at_output, x.weight, channels);
    }
    between y = locate(down(r), i % r->output_height);
    float *image = at_input + i / r->output_height * r->input_height * width;
    add_scaled(image + y.low * width, row, 1 - y.weight, width);
    add_scaled(image + y.high * width, row, y.weight, width);
  }
}

static int nearest(const df_resize *r, ruler along, int output) {
  float position = ((float)output + along.offset) * along.scale;
  return clamped(along, r->align_corners ? roundf(position) : position);
}

// The row of the input for row `i` of the output, both counted through the whole batch.
static int nearest_row(const df_resize *r, int i) {
  return i / r->output_height * r->input_height + nearest(r, down(r), i % r->output_height);
}

// In WebAssembly, memcpy of a variable length is a call into the engine: too slow for one pixel.
DF_INLINE void copy_pixel(char *to, const char *from, int bytes) {
  int i = 0;
  DF_AS_WRITTEN
  for (; i + 16 <= bytes; i += 16) memcpy(to + i, from + i, 16);
  DF_EACH(word, 3) if (i + 4 <= bytes) memcpy(to + i, from + i, 4), i += 4;
  DF_EACH(byte, 3) if (i + byte < bytes) to[i + byte] = from[i + byte];
}

// Goes through the images in bands of columns, whose sources are found once.
void df_resize_nearest(const df_resize *r, void *output, const void *input, int size) {
  enum { BAND = 512 };
  int pixel = r->channels * size, width = r->output_width * pixel;
  for (int left = 0; left < r->output_width; left += BAND) {
    int sources[BAND], count = df_least(BAND, r->output_width - left);
    DF_AS_WRITTEN
    for (int j = 0; j < count; j++) sources[j] = nearest(r, across(r), left + j) * pixel;
    for (int i = 0, previous = -1; i < r->batch * r->output_height; i++) {
      int row = nearest_row(r, i);
      char *to = (char *)output + i * width + left * pixel;
      const char *from = (const char *)input + row * r->input_width * pixel;
      if (row == previous) {
        memcpy(to, to - width, (size_t)count * (size_t)pixel);
      } else {
        for (int j = 0; j < count; j++) copy_pixel(to + j * pixel, from + sources[j], pixel);
      }
      previous = row;
    }
  }
}

void df_resize_nearest_grad(const df_resize *r, const df_reducer *sum, void *at_input,
                            const void *at_output) {
  int pixel = r->channels * sum->size;
  ruler x = across(r);
  const char *from = at_output;
  for (int i = 0; i < r->batch * r->output_height; i++, from += r->output_width * pixel) {
    char *row = (char *)at_input + nearest_row(r, i) * r->input_width * pixel;
    for (int j = 0, end = 0; j < r->output_width; j = end) {
      int column = nearest(r, x, j);
      while (end < r->output_width && nearest(r, x, end) == column) end++;
      sum->fold_columns(row + column * pixel, from + j * pixel, end - j, r->channels, r->channels,
                        true);
    }
  }
}
