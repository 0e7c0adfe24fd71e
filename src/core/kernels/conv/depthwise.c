// Depthwise convolution. Channels do not mix, so each lane of a vector takes one. A tile is three
// pixels by eight channels, and goes through a list of the taps that are inside the image: so one
// loop serves every size, stride and dilation, and the edges too.
#include "kernels/conv/depthwise.h"

#include "kernels/conv/method.h"
#include "kernels/loops.h"

enum { TILE_PIXELS = 3, TILE_CHANNELS = 8 };

// In bytes, from the first channel of a pixel's first tap, and from the start of the filter.
typedef struct tap {
  int32_t input, filter;
} tap;

struct df_tap_list {
  const float *filter;
  const tap *first, *end;
  int channels;
};

// Pixels that have the same taps, in the input or the output. The last may be nearer than `next` to
// the one before.
struct df_pixel_line {
  float *first, *last;
  int next;
};

DF_INLINE const float *offset_by(const void *pointer, int32_t bytes) {
  const char *moved = pointer;
  DF_ADVANCE(moved, bytes);
  return (const float *)moved;
}

// Past the end of the line a tile repeats its last pixel, and the last channels overlap those
// before.
static int convolve_tiles(const df_pixel_line *in, const df_tap_list *taps,
                          const df_pixel_line *out) {
  float *input = in->first, *output = out->first;
  for (bool more = true; more;) {
    float *from[TILE_PIXELS], *to[TILE_PIXELS];
    DF_EACH(n, TILE_PIXELS) {
      more = output < out->last;
      from[n] = more ? input : in->last;
      to[n] = more ? output : out->last;
      if (more) input += in->next, output += out->next;
    }
    DF_AS_WRITTEN
    for (int next = 0; next < taps->channels; next += TILE_CHANNELS) {
      int c = df_least(next, taps->channels - TILE_CHANNELS);
      f32x4 sums[TILE_PIXELS][2];
      const float *pixels[TILE_PIXELS], *filter = offset_by(taps->filter, 4 * c);
      DF_EACH(n, TILE_PIXELS) {
        pixels[n] = offset_by(from[n], 4 * c);
        DF_EACH(v, 2) sums[n][v] = f32x4_splat(0);
      }
      const tap *t = taps->first, *end = taps->end;
      DF_AS_WRITTEN
      do {
        const float *weights = offset_by(filter, t->filter);
        f32x4 factors[2];
        DF_EACH(v, 2) factors[v] = f32x4_load(weights + 4 * v);
        DF_EACH(n, TILE_PIXELS) {
          const float *pixel = offset_by(pixels[n], t->input);
          DF_EACH(v, 2) sums[n][v] += factors[v] * f32x4_load(pixel + 4 * v);
        }
        DF_ADVANCE(t, 1);
      } while (t != end);
      DF_EACH(n, TILE_PIXELS) DF_EACH(v, 2) f32x4_store(to[n] + c + 4 * v, sums[n][v]);
    }
  }
  return 0;
}

// For what does not fill a tile, or has no taps.
static int convolve_singly(const df_pixel_line *in, const df_tap_list *taps,
                           const df_pixel_line *out) {
  for (int n = 0; n * out->next <= out->last - out->first; n++) {
    for (int c = 0; c < taps->channels; c += 4) {
      int lanes = taps->channels - c, start = n * in->next + c;
      f32x4 sum = {0};
      DF_AS_WRITTEN
      for (const tap *t = taps->first; t != taps->end; t++) {
        sum += df_load_some(offset_by(taps->filter + c, t->filter), lanes) *
               df_load_some(offset_by(in->first + start, t->input), lanes);
      }
      df_store_some(out->first + n * out->next + c, sum, lanes);
    }
  }
  return 0;
}

df_depthwise_kernel *df_depthwise_kernels[2] = {convolve_singly, convolve_tiles};

// With few channels, eight adjacent pixels are taken as one, and the filter repeats to match.
static int repeats_for(const df_conv *conv) {
  return conv->window.channels < TILE_CHANNELS ? TILE_CHANNELS : 1;
}

static void convolve_line(df_pixel_line in, df_tap_list taps, df_pixel_line out, int count) {
  int channels = taps.channels, merged = 1;
  if (channels < TILE_CHANNELS && count >= TILE_CHANNELS && in.next == channels) {
    merged = TILE_CHANNELS;
  }
  in.last = in.first + (count - merged) * in.next;
  out.last = out.first + (count - merged) * out.next;
  in.next *= merged, out.next *= merged, taps.channels *= merged;
  df_depthwise_kernels[taps.channels >= TILE_CHANNELS && taps.first != taps.end](&in, &taps, &out);
}

// How many rows of the output from row `y` on, up to a tile's worth, have the same taps.
static int rows_alike(const df_sliding_axis *s, int y) {
  int origin = y * s->stride - s->before;
  int room = origin < 0 ? -1 : s->input - 1 - origin - (s->taps - 1) * s->dilation;
  return room < 0 ? 1 : df_least(df_least(TILE_PIXELS, s->output - y), room / s->stride + 1);
}

static uint64_t scratch_floats(const df_conv *conv) {
  int repeated = repeats_for(conv) > 1 ? repeats_for(conv) * conv->window.channels : 0;
  return (uint64_t)df_window_taps(&conv->window) * (sizeof(tap) / sizeof(float) + repeated);
}

static bool find_output(const df_conv *conv, float *input, float *filter, float *output,
                        float *scratch) {
  const df_sliding *w = &conv->window;
  int channels = w->channels, width = w->x.output, pixels = df_output_pixels(w);
  int pitch = channels * repeats_for(conv), count = df_window_taps(w);
  tap *list = (tap *)scratch;
  if (pitch > channels) {
    float *repeated = (float *)(list + count);
    DF_AS_WRITTEN
    for (int i = 0; i < count * pitch; i++)
      repeated[i] = filter[i / pitch * channels + i % channels];
    filter = repeated;
  }
  for (int first = 0, rows; first < pixels; first += rows * width) {
    rows = rows_alike(&w->y, first / width % w->y.output);
    int down = rows > 1 ? w->y.stride * w->x.input * channels : 0;
    for (int pixel = first; pixel < first + width;) {
      df_patch p = df_patch_at(w, pixel, pixels);
      tap *end = list;
      for (int y = 0; y < p.rows; y++) {
        DF_AS_WRITTEN
        for (int x = 0; x < p.columns; x++) {
          *end++ = (tap){4 * (y * p.down + x * p.across), 4 * (p.tap + y * w->x.taps + x) * pitch};
        }
      }
      // At the sides of the image, pixels with the same taps lie one below another.
      bool across = p.count >= rows;
      int steps[2][2] = {{down, width * channels}, {p.next, channels}};
      const int *along = steps[across], *between = steps[!across];
      for (int i = 0; i < (across ? rows : p.count); i++) {
        convolve_line(
            (df_pixel_line){.first = input + p.start + i * between[0], .next = along[0]},
            (df_tap_list){filter, list, end, channels},
            (df_pixel_line){.first = output + pixel * channels + i * between[1], .next = along[1]},
            across ? p.count : rows);
      }
      pixel += p.count;
    }
    df_conv_advance(conv, output + (first + rows * width) * channels);
  }
  return true;
}

const df_conv_method df_by_channels = {.scratch = scratch_floats, .run = find_output, .rows = 1};
