#include "kernels/sliding.h"

#include "kernels/loops.h"

// The taps of one output that are inside the input.
typedef struct reach {
  int first, count;
  int position;  // of the first
} reach;

static reach reach_of(const df_sliding_axis *s, int output) {
  int origin = output * s->stride - s->before;
  if (origin >= 0 && origin + (s->taps - 1) * s->dilation < s->input) {
    return (reach){0, s->taps, origin};
  }
  int first = origin < 0 ? (-origin - 1) / s->dilation + 1 : 0;
  int end = origin < s->input ? df_least(s->taps, (s->input - origin - 1) / s->dilation + 1) : 0;
  return first < end ? (reach){first, end - first, origin + first * s->dilation} : (reach){0};
}

df_patch df_patch_at(const df_sliding *w, int pixel, int end) {
  int row = pixel / w->x.output, column = pixel % w->x.output;
  int layer = row / w->y.output, image = layer / w->z.output;
  reach z = reach_of(&w->z, layer - image * w->z.output);
  reach y = reach_of(&w->y, row - layer * w->y.output), x = reach_of(&w->x, column);
  df_patch p = {.count = 1, .layers = z.count, .rows = y.count, .columns = x.count};
  if (x.count == w->x.taps) {
    int room = w->x.input - 1 - x.position - (x.count - 1) * w->x.dilation;
    p.count = df_least(df_least(end - pixel, w->x.output - column), room / w->x.stride + 1);
  }
  if (z.count == 0 || y.count == 0 || x.count == 0) return (df_patch){.count = p.count};
  p.tap = (z.first * w->y.taps + y.first) * w->x.taps + x.first;
  int first_layer = image * w->z.input + z.position;
  p.start = ((first_layer * w->y.input + y.position) * w->x.input + x.position) * w->channels;
  // A step that is never taken may be too long for an int.
  if (p.layers > 1) p.deeper = w->z.dilation * w->y.input * w->x.input * w->channels;
  if (p.rows > 1) p.down = w->y.dilation * w->x.input * w->channels;
  if (p.columns > 1) p.across = w->x.dilation * w->channels;
  if (p.count > 1) p.next = w->x.stride * w->channels;
  return p;
}
