// Non-max suppression: of one list of boxes, by their own overlaps or by a matrix of them, and of
// each class in each image of a batch.
#include "kernels/suppress.h"

#include <string.h>

#include "base/alloc.h"
#include "graph/kernel.h"
#include "ops/nn/sliding.h"

enum { BOXES, SCORES, MOST };

static float float_at(const df_kernel *k, int input) { return *(const float *)k->in[input]->data; }

// Checks the inputs from MOST on, which are scalars. `sizes` counts are followed by the limit on
// overlaps, the limit on scores, and perhaps sigma.
static df_status read_settings(df_infer *c, int sizes, bool is_iou, int64_t *most) {
  for (int i = MOST; i < c->input_count; i++) {
    DF_TRY(df_require_rank(c, i, 0, 0));
    const df_tensor *given = df_in_tensor(c, i);
    double value = given ? df_tensor_number(given, 0) : 0;
    int at = i - MOST - sizes;
    if (at < 0) most[i - MOST] = given ? (int64_t)value : DF_UNKNOWN;
    if (at == 1 || (at == 0 && !is_iou) || (value >= 0 && (at != 0 || value <= 1))) continue;
    return df_invalid("%s must be %s", c->op->inputs[i].name, at ? "0 or more" : "from 0 to 1");
  }
  return DF_OK;
}

// The rule of both ops on one list. The one that takes a matrix of overlaps has one output.
static df_status list_infer(df_infer *c) {
  bool has_boxes = c->op->outputs[1].name;
  df_spec boxes = {
      .dtype = DF_FLOAT32, .rank = 2, .dims = {DF_UNKNOWN, has_boxes ? 4 : DF_UNKNOWN}};
  DF_TRY(df_require_shape(c, BOXES, &boxes));
  df_spec scores = df_spec_vector(DF_FLOAT32, boxes.dims[0]);
  DF_TRY(df_require_shape(c, SCORES, &scores));
  if (!has_boxes) boxes.dims[1] = scores.dims[0];
  DF_TRY(df_require_shape(c, BOXES, &boxes));
  int64_t most = 0;
  DF_TRY(read_settings(c, 1, has_boxes, &most));

  scores.dims[0] = has_boxes && c->attrs[0].i ? (int32_t)most : DF_UNKNOWN;
  df_spec indices = df_spec_as(&scores, DF_INT32), count = df_spec_scalar(DF_INT32);
  DF_TRY(df_out(c, &indices));
  if (!has_boxes) return DF_OK;
  DF_TRY(df_out(c, &scores));
  return df_out(c, &count);
}

static df_status list_kernel(df_kernel *k) {
  bool has_boxes = k->output_count > 1;
  df_suppression s = {.count = k->in[SCORES]->size,
                      .most = (int)df_tensor_int(k->in[MOST], 0),
                      .scores = k->in[SCORES]->data,
                      .boxes = k->in[BOXES]->data,
                      .are_overlaps = !has_boxes,
                      .score_stride = 1,
                      .box_stride = k->in[BOXES]->spec.dims[1],
                      .max_overlap = float_at(k, MOST + 1),
                      .min_score = float_at(k, MOST + 2),
                      .sigma = has_boxes ? float_at(k, MOST + 3) : 0};
  df_candidate *taken = df_new(df_candidate, 2 * (uint64_t)s.count);
  if (!taken) return df_error_code();
  int count = df_suppress(&s, (df_candidates){taken + s.count, 0, true}, taken);
  df_status status = DF_OK;
  for (int i = 0; i < k->output_count && status == DF_OK; i++) {
    df_spec spec = k->specs[i];
    if (spec.rank == 1 && spec.dims[0] == DF_UNKNOWN) spec.dims[0] = count;
    status = df_kernel_give(k, i, df_tensor_zeros(&spec));
  }
  for (int i = 0; i < count && status == DF_OK; i++) {
    df_tensor_set_int(k->out[0], i, taken[i].index);
    if (!has_boxes) continue;
    ((float *)k->out[1]->data)[i] = taken[i].score;
    df_tensor_set_int(k->out[2], 0, count);
  }
  df_free(taken);
  return status;
}

#define FLOAT_ARG(name) DF_ARG(name, "T", DF_ONLY(DF_FLOAT32))

const df_op df_op_non_max_suppression = {
    .name = "NonMaxSuppressionV5",
    .label = "image.nonMaxSuppression",
    .inputs = DF_ARGS(FLOAT_ARG("boxes"), FLOAT_ARG("scores"),
                      DF_ARG_FIXED("max_output_size", DF_INT32), FLOAT_ARG("iou_threshold"),
                      FLOAT_ARG("score_threshold"), FLOAT_ARG("soft_nms_sigma")),
    .outputs = DF_ARGS(DF_ARG_FIXED("selected_indices", DF_INT32), FLOAT_ARG("selected_scores"),
                       DF_ARG_FIXED("valid_outputs", DF_INT32)),
    .attrs = DF_ATTRS(DF_ATTR("pad_to_max_output_size", DF_ATTR_BOOL, false)),
    .storage = DF_OUTPUTS_OWN,
    .infer = list_infer,
    .kernel = list_kernel,
};

const df_op df_op_non_max_suppression_with_overlaps = {
    .name = "NonMaxSuppressionWithOverlaps",
    .inputs = DF_ARGS(DF_ARG_FIXED("overlaps", DF_FLOAT32), DF_ARG_FIXED("scores", DF_FLOAT32),
                      DF_ARG_FIXED("max_output_size", DF_INT32),
                      DF_ARG_FIXED("overlap_threshold", DF_FLOAT32),
                      DF_ARG_FIXED("score_threshold", DF_FLOAT32)),
    .outputs = DF_ARGS(DF_ARG_FIXED("selected_indices", DF_INT32)),
    .storage = DF_OUTPUTS_OWN,
    .infer = list_infer,
    .kernel = list_kernel,
};

enum { PAD_PER_CLASS, CLIP_BOXES };

// The scores are [batch, boxes, classes]. The boxes are [batch, boxes, classes or 1, 4].
static df_status combined_infer(df_infer *c) {
  df_spec boxes = df_spec_of_rank(DF_FLOAT32, 4);
  boxes.dims[3] = 4;
  DF_TRY(df_require_shape(c, BOXES, &boxes));
  df_spec scores = boxes;
  scores.rank = 3;
  if (scores.dims[2] == 1) scores.dims[2] = DF_UNKNOWN;
  DF_TRY(df_require_shape(c, SCORES, &scores));
  int64_t most[2] = {0};
  DF_TRY(read_settings(c, 2, true, most));
  if (most[0] == 0 || most[1] == 0) return df_invalid("the sizes of the result must be positive");

  int64_t size = most[1], classes = scores.dims[2];
  if (c->attrs[PAD_PER_CLASS].i) {
    if (most[0] * classes < size) size = most[0] * classes;
    if (most[0] == DF_UNKNOWN || classes == DF_UNKNOWN) size = DF_UNKNOWN;
  }
  df_spec result = {.dtype = DF_FLOAT32, .rank = 3, .dims = {scores.dims[0], (int32_t)size, 4}};
  DF_TRY(df_out(c, &result));
  result.rank = 2;
  DF_TRY(df_out(c, &result));
  DF_TRY(df_out(c, &result));
  result = df_spec_vector(DF_INT32, scores.dims[0]);
  return df_out(c, &result);
}

static df_status combined_kernel(df_kernel *k) {
  const int32_t *dims = k->in[BOXES]->spec.dims;
  int classes = k->in[SCORES]->spec.dims[2], size = k->out[1]->spec.dims[1];
  int box_step = dims[2] == 1 ? 0 : 4;  // from one class to the next
  df_suppression s = {.count = dims[1],
                      .most = (int)df_tensor_int(k->in[MOST], 0),
                      .score_stride = classes,
                      .box_stride = 4 * dims[2],
                      .max_overlap = float_at(k, MOST + 2),
                      .min_score = float_at(k, MOST + 3),
                      .ignores_nan = true};
  if (s.most > s.count) s.most = s.count;
  // Each class has `most` slots for the boxes that it keeps.
  int slots = classes * s.most;
  df_candidate *taken = df_new(df_candidate, (uint64_t)s.count + 2 * (uint64_t)slots);
  if (!taken) return df_error_code();
  df_candidates heap = {taken + slots, 0, false};
  for (int i = 0; i < 3; i++) memset(k->out[i]->data, 0, df_tensor_bytes(k->out[i]));

  for (int image = 0; image < dims[0]; image++) {
    const float *boxes = (const float *)k->in[BOXES]->data + image * s.count * s.box_stride;
    df_candidates survivors = {heap.items + s.count, 0, true};  // their indices are slots
    for (int label = 0; label < classes && s.count > 0; label++) {
      s.boxes = boxes + label * box_step;
      s.scores = (const float *)k->in[SCORES]->data + image * s.count * classes + label;
      int slot = label * s.most;
      for (int count = df_suppress(&s, heap, taken + slot); count > 0; count--, slot++) {
        df_candidates_push(&survivors, (df_candidate){taken[slot].score, slot, 0});
      }
    }
    int count = survivors.count < size ? survivors.count : size;
    df_tensor_set_int(k->out[3], image, count);
    for (int at = image * size; count > 0; at++, count--) {
      df_candidate best = df_candidates_pop(&survivors);
      int label = best.index / s.most;
      for (int i = 0; i < 4; i++) {
        float edge = boxes[taken[best.index].index * s.box_stride + label * box_step + i];
        if (k->attrs[CLIP_BOXES].i) edge = edge < 0 ? 0 : edge > 1 ? 1 : edge;
        ((float *)k->out[0]->data)[4 * at + i] = edge;
      }
      ((float *)k->out[1]->data)[at] = best.score;
      ((float *)k->out[2]->data)[at] = (float)label;
    }
  }
  df_free(taken);
  return DF_OK;
}

const df_op df_op_combined_non_max_suppression = {
    .name = "CombinedNonMaxSuppression",
    .inputs =
        DF_ARGS(DF_ARG_FIXED("boxes", DF_FLOAT32), DF_ARG_FIXED("scores", DF_FLOAT32),
                DF_ARG_FIXED("max_output_size_per_class", DF_INT32),
                DF_ARG_FIXED("max_total_size", DF_INT32), DF_ARG_FIXED("iou_threshold", DF_FLOAT32),
                DF_ARG_FIXED("score_threshold", DF_FLOAT32)),
    .outputs = DF_ARGS(
        DF_ARG_FIXED("nmsed_boxes", DF_FLOAT32), DF_ARG_FIXED("nmsed_scores", DF_FLOAT32),
        DF_ARG_FIXED("nmsed_classes", DF_FLOAT32), DF_ARG_FIXED("valid_detections", DF_INT32)),
    .attrs = DF_ATTRS(DF_ATTR("pad_per_class", DF_ATTR_BOOL, false),
                      DF_ATTR("clip_boxes", DF_ATTR_BOOL, true)),
    .infer = combined_infer,
    .kernel = combined_kernel,
};
