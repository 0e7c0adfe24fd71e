#include "kernels/crop.h"

#include "kernels/loops.h"

// The two pixels that a sample lies between along one axis, and how far it is from the first.
typedef struct between {
  int low, high;  // -1 outside the image
  float weight;
} between;

DF_NO_INLINE static between locate(const df_crop *c, const float box[4], int axis, int sample) {
  float from = box[axis], to = box[axis + 2];
  float last = (float)(c->image[axis] - 1), gaps = (float)(c->crop[axis] - 1);
  // One rounding, as in a TensorFlow that is built with fused multiply-adds. It decides whether the
  // edge of a box that ends at 1 is inside.
  float at =
      gaps > 0
          ? (float)((double)from * last + (double)((float)sample * ((to - from) * last / gaps)))
          : 0.5F * (from + to) * last;
  if (!(at >= 0 && at <= last)) return (between){-1, -1, 0};
  float low = floorf(at), weight = at - low;
  if (c->nearest) at = low += (float)(weight >= 0.5F);
  // A size past 2^24 may have been rounded up.
  int end = c->image[axis] - 1;
  return (between){df_least((int)low, end), df_least((int)ceilf(at), end), at - low};
}

static f32x4 lerp(f32x4 from, f32x4 to, float weight) { return from + (to - from) * weight; }

// These two are called, and not inlined, to keep the code small.
DF_NO_INLINE static f32x4 load(const float *from, int count) { return df_load_some(from, count); }
DF_NO_INLINE static void store(float *to, f32x4 v, int count) { df_store_some(to, v, count); }

void df_crop_box(const df_crop *c, const float box[4], float *image, float *crop, bool backward) {
  int channels = c->channels;
  for (int row = 0; row < c->crop[0]; row++) {
    between y = locate(c, box, 0, row);
    for (int column = 0; column < c->crop[1]; column++, crop += channels) {
      between x = locate(c, box, 1, column);
      bool inside = y.low >= 0 && x.low >= 0;
      if (backward && !inside) continue;
      for (int i = 0; i < channels; i += 4) {
        int count = channels - i;
        f32x4 corners[4], value = (f32x4){1, 1, 1, 1} * c->outside;
        DF_AS_WRITTEN
        for (int j = 0; j < (inside ? c->nearest ? 1 : 4 : 0); j++) {
          int pixel = (j & 2 ? y.high : y.low) * c->image[1] + (j & 1 ? x.high : x.low);
          float *at = image + pixel * channels + i;
          value = corners[j] = load(at, count);
          if (!backward) continue;
          float share = (j & 2 ? y.weight : 1 - y.weight) * (j & 1 ? x.weight : 1 - x.weight);
          store(at, value + load(crop + i, count) * share, count);
        }
        if (backward) continue;
        if (inside && !c->nearest) {
          value = lerp(lerp(corners[0], corners[1], x.weight),
                       lerp(corners[2], corners[3], x.weight), y.weight);
        }
        store(crop + i, value, count);
      }
    }
  }
}
