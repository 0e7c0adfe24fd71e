// Winograd's F(2x2, 3x3), after Lavin and Gray, "Fast Algorithms for Convolutional Neural
// Networks". A tile of 4x4 inputs and the filter are each transformed to 16 points. There the
// convolution is 16 matrix products over the channels, which transform back to 2x2 outputs: 16
// multiplications in the place of 36.
//
// The transforms only add and halve, and an output is made from the inputs of its own window alone.
// Larger tiles save more, but round about ten times worse, and mix in their neighbours.
#include "kernels/conv/method.h"
#include "kernels/conv/sparse.h"
#include "kernels/loops.h"

enum { POINTS = 16, MOST_TILES = 32, MOST_DEPTH = DF_SPARSE_DEPTH };

static int tiles_along(const df_sliding_axis *s) { return (s->output + 1) / 2; }

static bool suits(const df_sliding_axis *s) {
  return s->taps == 3 && s->stride == 1 && s->dilation == 1 && s->output >= 4;
}

// With few channels the transforms cost more than they save, and with few pixels the larger filter.
bool df_winograd_pays(const df_conv *conv) {
  enum { LEAST_CHANNELS = 8, MOST_CHANNELS = 4096, LEAST_PAIRS = 128, LEAST_PIXELS = 96 };
  const df_sliding *w = &conv->window;
  return suits(&w->y) && suits(&w->x) && w->z.taps == 1 && w->z.input == 1 && w->z.output == 1 &&
         w->z.before == 0 && conv->groups == 1 &&
         df_least(w->channels, conv->output_channels) >= LEAST_CHANNELS &&
         df_most(w->channels, conv->output_channels) <= MOST_CHANNELS &&
         w->channels * conv->output_channels >= LEAST_PAIRS && df_output_pixels(w) >= LEAST_PIXELS;
}

// Each transform is along one axis, on vectors that are `step` apart in `v`.

DF_INLINE void transform_filter(f32x4 *v, int step) {
  f32x4 ends = (v[0] + v[2 * step]) * 0.5F, middle = v[step] * 0.5F;
  v[3 * step] = v[2 * step];
  v[step] = ends + middle;
  v[2 * step] = ends - middle;
}

DF_INLINE void transform_input(f32x4 *v, int step) {
  f32x4 second = v[step], third = v[2 * step];
  v[0] -= third;
  v[step] = second + third;
  v[2 * step] = third - second;
  v[3 * step] = second - v[3 * step];
}

DF_INLINE void transform_back(f32x4 *v, int step) {
  v[0] += v[step] + v[2 * step];
  v[step] = v[step] - v[2 * step] - v[3 * step];
}

// Goes through `count` floats, at least four, by vectors of which the last may overlap.
// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name
#define EACH_VECTOR(i, count) \
  DF_AS_WRITTEN for (int next = 0, i = 0; next < (count); next += 4, i = df_least(next, (count)-4))
// NOLINTEND(bugprone-macro-parentheses)

static uint64_t packed_floats(const df_conv_packing *p) {
  return POINTS * df_packed_floats(p->inputs, p->outputs);
}

// Each tap is packed in the place of a point, and transformed there.
static void pack(const df_conv_packing *p, const float *filter, float *packed) {
  int size = (int)df_packed_floats(p->inputs, p->outputs);
  DF_AS_WRITTEN
  for (int tap = 0; tap < 9; tap++) {
    df_pack_filter(packed + (tap + tap / 3) * size, filter + tap * p->inputs * p->outputs,
                   p->outputs, p->inputs, p->outputs);
  }
  DF_AS_WRITTEN
  for (int i = 0; i < size; i += 4) {
    f32x4 v[POINTS];
    DF_EACH(y, 3) {
      DF_EACH(x, 3) v[4 * y + x] = f32x4_load(packed + (4 * y + x) * size + i);
      transform_filter(v + 4 * y, 1);
    }
    DF_EACH(x, 4) {
      transform_filter(v + x, 4);
      DF_EACH(y, 4) f32x4_store(packed + (4 * y + x) * size + i, v[4 * y + x]);
    }
  }
}

// A small filter stays in the cache, and then so should the points.
static int block_tiles(const df_conv *conv) {
  return conv->window.channels * conv->output_channels <= 64 * 64 ? MOST_TILES / 4 : MOST_TILES;
}

// From one point's matrix to the next. The extra cache line keeps them out of each other's sets.
static int input_point_floats(const df_conv *conv) {
  return block_tiles(conv) * DF_STRIP_PITCH + 16;
}
static int output_point_floats(const df_conv *conv) {
  return block_tiles(conv) * conv->output_channels + 16;
}

static uint64_t scratch_floats(const df_conv *conv) {
  return POINTS * (input_point_floats(conv) + output_point_floats(conv)) +
         (uint64_t)conv->output_channels + MOST_DEPTH;
}

typedef struct position {
  int image, y, x;  // of the first output
} position;

static position position_of(const df_sliding *w, int tile) {
  int row = tile / tiles_along(&w->x);
  return (position){row / tiles_along(&w->y), row % tiles_along(&w->y) * 2,
                    tile % tiles_along(&w->x) * 2};
}

// Points `pixels` at a square of an image, and at `outside` where that has none.
DF_NO_INLINE static void find_pixels(float **pixels, int side, float *images, position at,
                                     int height, int width, int channels, float *outside) {
  DF_AS_WRITTEN
  for (int down = 0; down < side; down++) {
    DF_AS_WRITTEN
    for (int across = 0; across < side; across++) {
      int y = at.y + down, x = at.x + across;
      bool inside = (unsigned)y < (unsigned)height && (unsigned)x < (unsigned)width;
      *pixels++ = inside ? images + ((at.image * height + y) * width + x) * channels : outside;
    }
  }
}

DF_NO_INLINE static void to_points(float *const *pixels, int channels, float *points, int pitch) {
  EACH_VECTOR(c, channels) {
    f32x4 v[POINTS];
    DF_EACH(y, 4) {
      DF_EACH(x, 4) v[4 * y + x] = f32x4_load(pixels[4 * y + x] + c);
      transform_input(v + 4 * y, 1);
    }
    DF_EACH(x, 4) {
      transform_input(v + x, 4);
      DF_EACH(y, 4) f32x4_store(points + (4 * y + x) * pitch + c, v[4 * y + x]);
    }
  }
}

// Gives whether the outputs are finite.
DF_NO_INLINE static bool from_points(const float *points, int pitch, int channels,
                                     float *const *pixels) {
  f32x4 total = {0};
  EACH_VECTOR(c, channels) {
    f32x4 v[POINTS];
    DF_EACH(y, 4) {
      DF_EACH(x, 4) v[4 * y + x] = f32x4_load(points + (4 * y + x) * pitch + c);
      transform_back(v + 4 * y, 1);
    }
    DF_EACH(x, 2) {
      transform_back(v + x, 4);
      DF_EACH(y, 2) f32x4_store(pixels[2 * y + x] + c, v[4 * y + x]);
    }
    total += (v[0] + v[1]) + (v[4] + v[5]);
  }
  return i32x4_all(total * 0 == 0);
}

static bool find_output(const df_conv *conv, float *input, float *packed, float *output,
                        float *scratch) {
  const df_sliding *w = &conv->window;
  int channels = w->channels, outputs = conv->output_channels, most = block_tiles(conv);
  int in_pitch = input_point_floats(conv), out_pitch = output_point_floats(conv);
  float *in_points = scratch, *out_points = in_points + POINTS * in_pitch;
  float *zeros = out_points + POINTS * out_pitch, *discarded = zeros + MOST_DEPTH,
        *pixels[POINTS] = {0};
  memset(zeros, 0, sizeof(float) * MOST_DEPTH);
  int tiles = w->batch * tiles_along(&w->y) * tiles_along(&w->x);
  for (int first = 0; first < tiles; first += most) {
    int count = df_least(most, tiles - first);
    for (int c = 0, depth; c < channels; c += depth) {
      df_panels filter = df_filter_block(packed, channels, outputs, c);
      depth = filter.depth;
      for (int i = 0; i < count; i++) {
        position at = position_of(w, first + i);
        at.y -= w->y.before, at.x -= w->x.before;
        find_pixels(pixels, 4, input + c, at, w->y.input, w->x.input, channels, zeros);
        to_points(pixels, depth, in_points + i * DF_STRIP_PITCH, in_pitch);
      }
      for (int p = 0; p < POINTS; p++) {
        df_multiply_rows((df_strip){in_points + p * in_pitch, DF_STRIP_PITCH}, count, &filter,
                         &(df_target){out_points + p * out_pitch, outputs, c > 0}, NULL);
        filter.data += df_packed_floats(channels, outputs);
      }
    }
    for (int i = 0; i < count; i++) {
      find_pixels(pixels, 2, output, position_of(w, first + i), w->y.output, w->x.output, outputs,
                  discarded);
      if (!from_points(out_points + i * outputs, out_pitch, outputs, pixels)) return false;
    }
    position next = position_of(w, first + count);
    df_conv_advance(conv, output + (next.image * w->y.output + next.y) * w->x.output * outputs);
  }
  return true;
}

const df_conv_method df_by_winograd = {packed_floats, pack, scratch_floats, find_output, 2};
