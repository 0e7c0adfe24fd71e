// Non-max suppression: takes boxes in the order of their scores, and drops or marks down those that
// overlap one that is taken. It costs O(n log n), and one overlap for each pair of a box that is
// looked at and a box that is taken. Every pointer is borrowed.
#ifndef DF_KERNELS_SUPPRESS_H
#define DF_KERNELS_SUPPRESS_H

#include <stdbool.h>

typedef struct df_candidate {
  float score;
  int index;
  int compared;  // with how many of the boxes that are taken
} df_candidate;

// A heap of candidates, with the highest score on top.
typedef struct df_candidates {
  df_candidate *items;
  int count;
  // Whether the lower index wins a tie. Otherwise the heap decides, as TensorFlow's does.
  bool stable;
} df_candidates;

void df_candidates_push(df_candidates *heap, df_candidate candidate);
df_candidate df_candidates_pop(df_candidates *heap);

typedef struct df_suppression {
  int count, most;  // how many boxes there are, and how many to take
  const float *scores;
  // Each box is [y1, x1, y2, x2], or else its row of a matrix of overlaps.
  const float *boxes;
  bool are_overlaps;
  int score_stride, box_stride;
  float max_overlap, min_score;
  float sigma;  // above 0, an overlap lowers a score by a Gaussian and `max_overlap` is not used
  bool ignores_nan;  // otherwise an overlap of NaN makes a score zero
} df_suppression;

// Writes the boxes that it takes to `taken`, and gives their number. `heap` is empty, with room for
// every box.
int df_suppress(const df_suppression *s, df_candidates heap, df_candidate *taken);

#endif
