#include "kernels/suppress.h"

#include <math.h>

#include "kernels/loops.h"

static bool is_below(const df_candidates *heap, df_candidate a, df_candidate b) {
  return a.score < b.score || (heap->stable && a.score == b.score && a.index > b.index);
}

DF_NO_INLINE static void sift_up(df_candidates *heap, int hole, df_candidate candidate) {
  while (hole > 0 && is_below(heap, heap->items[(hole - 1) / 2], candidate)) {
    heap->items[hole] = heap->items[(hole - 1) / 2];
    hole = (hole - 1) / 2;
  }
  heap->items[hole] = candidate;
}

void df_candidates_push(df_candidates *heap, df_candidate candidate) {
  sift_up(heap, heap->count++, candidate);
}

// The hole goes down to a leaf, from where the last item seldom has far to rise.
DF_NO_INLINE df_candidate df_candidates_pop(df_candidates *heap) {
  df_candidate *items = heap->items, top = items[0];
  int hole = 0, count = --heap->count;
  while (hole < count / 2) {
    int child = 2 * hole + 1;
    if (child + 1 < count && !is_below(heap, items[child + 1], items[child])) child++;
    items[hole] = items[child];
    hole = child;
  }
  sift_up(heap, hole, items[count]);
  return top;
}

// With a NaN, these give their first argument.
static float least(float a, float b) { return b < a ? b : a; }
static float most(float a, float b) { return a < b ? b : a; }

// Intersection over union. Either pair of opposite corners may be given.
static float iou(const float *a, const float *b) {
  float area_a = 1, area_b = 1, shared = 1;
  DF_AS_WRITTEN
  for (int axis = 0; axis < 2; axis++) {
    float low_a = least(a[axis], a[axis + 2]), high_a = most(a[axis], a[axis + 2]);
    float low_b = least(b[axis], b[axis + 2]), high_b = most(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    shared *= most(least(high_a, high_b) - most(low_a, low_b), 0);
  }
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

// The score of `c` once it has met the boxes taken since it was last looked at; NaN if one drops
// it. The latest come first, since boxes that overlap tend to have like scores.
static float marked_down(const df_suppression *s, df_candidate c, const df_candidate *taken,
                         int count) {
  const float *box = s->boxes + c.index * s->box_stride;
  for (int i = count - 1; i >= c.compared && c.score > s->min_score; i--) {
    int other = taken[i].index;
    float overlap = s->are_overlaps ? box[other] : iou(box, s->boxes + other * s->box_stride);
    if (s->sigma > 0) {
      c.score *= (float)exp((double)(-0.5F / s->sigma * overlap * overlap));
    } else if (overlap > s->max_overlap) {
      return NAN;
    } else if (isnan(overlap) && !s->ignores_nan) {
      c.score *= 0;
    }
  }
  return c.score;
}

int df_suppress(const df_suppression *s, df_candidates heap, df_candidate *taken) {
  DF_AS_WRITTEN
  for (int i = 0; i < s->count; i++) {
    float score = s->scores[i * s->score_stride];
    if (score > s->min_score) df_candidates_push(&heap, (df_candidate){score, i, 0});
  }
  int count = 0;
  while (count < s->most && heap.count > 0) {
    df_candidate best = df_candidates_pop(&heap);
    float score = marked_down(s, best, taken, count);
    if (score == best.score) {
      taken[count++] = best;
    } else if (score > s->min_score) {
      df_candidates_push(&heap, (df_candidate){score, best.index, count});
    }
  }
  return count;
}
