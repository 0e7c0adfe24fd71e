#include "ops/nn/attention.h"

#include "base/parallel.h"
#include "kernels/attention.h"
#include "kernels/loops.h"
#include "kernels/softmax.h"
#include "kernels/tile.h"
#include "kernels/window.h"
#include "ops/named.h"

enum { BLOCK_ROWS = 8 * DF_TILE_ROWS, HEADS_AT_ONCE = 16 };

// A tensor by the roles of its axes. The stride is zero along one that it lacks.
typedef struct strided {
  char *data;
  int32_t width;
  int32_t strides[DF_AXIS_ROLES];
} strided;

typedef struct job {
  const df_attention *plan;
  strided inputs[DF_MOST_ATTENTION_STEPS], result;
  int32_t sizes[DF_AXIS_ROLES];  // of the result, and the number of keys
  int depth;                     // the features of a query
  int matrices;
  bool packs;
  float bound;  // on the magnitude of a score, or zero if no keys are to be skipped
  // Where things lie in the scratch memory of a part.
  uint64_t results_at[DF_MOST_ATTENTION_STEPS], spare_at, keys_at, values_at, spans_at, bytes;
  char *scratch;
} job;

// A block of queries of one matrix, and the keys that it needs.
typedef struct block {
  const job *job;
  char *scratch;
  float *scores;
  int matrix, first, rows;
  df_key_span keys;
} block;

static char *start_of(const block *b, const strided *t) {
  int at = b->first * t->strides[DF_QUERY_AXIS] + b->keys.start * t->strides[DF_KEY_AXIS];
  for (int axis = DF_QUERY_AXIS - 1, rest = b->matrix; rest > 0; axis--) {
    at += rest % b->job->sizes[axis] * t->strides[axis];
    rest /= b->job->sizes[axis];
  }
  return t->data + (size_t)at * (size_t)t->width;
}

static df_rows rows_of(const block *b, const strided *t, int axis) {
  return (df_rows){(float *)start_of(b, t), t->strides[axis]};
}

// Takes the scores through the steps before `end`.
static void run_steps(const block *b, int end) {
  const job *j = b->job;
  df_operand results[DF_MOST_ATTENTION_STEPS];
  int32_t shapes[DF_MOST_ATTENTION_STEPS][2], whole[] = {b->rows, b->keys.end - b->keys.start};
  for (int i = 0; i < end; i++) {
    const df_attention_step *step = &j->plan->steps[i];
    const strided *input = &j->inputs[step->input];
    df_operand operands[DF_MAX_OPERANDS];
    int32_t *shape = shapes[i];
    for (int axis = 0; axis < 2; axis++) {
      bool varies = step->has_scores || (step->input && input->strides[DF_QUERY_AXIS + axis]);
      for (int at = 0; at < step->operand_count; at++) {
        operands[at] = results[step->operands[at]];
        varies |= operands[at].dims[axis] > 1;
      }
      shape[axis] = varies ? whole[axis] : 1;
    }
    void *data = step->has_scores ? (void *)b->scores : b->scratch + j->results_at[i];
    results[i] = (df_operand){data, step->width, (size_t)shape[0] * (size_t)shape[1], 2, shape};
    if (step->variant) {
      df_broadcast_loop(step->variant->loop, &results[i], step->operand_count, operands);
    } else if (i == j->plan->softmax) {
      df_softmax_f32(data, data, shape[0], shape[1], false);
    } else if (step->input && results[i].size == 1) {
      results[i].data = start_of(b, input);
    } else if (step->input) {
      df_window part = df_window_dense(start_of(b, input), step->width, 2, shape);
      for (int axis = 0; axis < 2; axis++) {
        part.axes[axis].stride = input->strides[DF_QUERY_AXIS + axis];
      }
      df_window_read(data, &part);
    }
  }
}

// The keys that can get any weight: the logits of the least and the greatest score that there can
// be enclose the true ones.
static df_key_span find_visible_keys(const block *b) {
  const job *j = b->job;
  float *scores = b->scores, *spare = (float *)(b->scratch + j->spare_at);
  int32_t size = b->rows * b->keys.end;
  df_window all = df_window_dense(scores, sizeof *scores, 1, &size);
  for (int side = 0; side < 2; side++) {
    if (side) df_window_read(spare, &all);
    df_window_fill(&all, &(float){side ? j->bound : -j->bound});
    run_steps(b, j->plan->softmax);
  }
  return df_visible_keys(scores, spare, b->rows, b->keys.end);
}

// Whether two matrices have the same masks.
static bool have_same_masks(const block *a, const block *b) {
  const job *j = a->job;
  for (int i = DF_VALUE_INPUT + 1; j->inputs[i].data; i++) {
    if (start_of(a, &j->inputs[i]) != start_of(b, &j->inputs[i])) return false;
  }
  return true;
}

static bool has_rows_of_features(const strided *t) { return t->strides[DF_FEATURE_AXIS] <= 1; }

// Packs the keys or the values of a matrix as the second operand of their product.
static df_panels pack(const block *b, int input) {
  const job *j = b->job;
  const strided *t = &j->inputs[input];
  bool by_key = has_rows_of_features(t) && t->strides[DF_KEY_AXIS] != 1,
       is_keys = input == DF_KEY_INPUT;
  df_rows from = rows_of(b, t, by_key ? DF_KEY_AXIS : DF_FEATURE_AXIS);
  return df_pack_panels((float *)(b->scratch + (is_keys ? j->keys_at : j->values_at)), from.data,
                        from.pitch, by_key == is_keys, is_keys ? j->depth : b->keys.end,
                        is_keys ? b->keys.end : j->sizes[DF_FEATURE_AXIS]);
}

static void attend_by_blocks(block whole, int end, int part, int parts) {
  const job *j = whole.job;
  int queries = j->sizes[DF_QUERY_AXIS];
  df_key_span *spans = (df_key_span *)(whole.scratch + j->spans_at);
  for (block first = whole; whole.matrix < end; whole.matrix++) {
    if (j->bound > 0 && !have_same_masks(&first, &whole)) first = whole;
    df_panels keys = pack(&whole, DF_KEY_INPUT), values = pack(&whole, DF_VALUE_INPUT);
    for (int i = part; i * BLOCK_ROWS < queries; i += parts) {
      block b = whole;
      b.first = i * BLOCK_ROWS;
      b.rows = df_least(BLOCK_ROWS, queries - b.first);
      if (j->bound > 0) {
        if (whole.matrix == first.matrix) spans[i] = find_visible_keys(&b);
        b.keys = spans[i];
      }
      df_score_block(b.scores, rows_of(&b, &j->inputs[DF_QUERY_INPUT], DF_QUERY_AXIS), b.rows,
                     &keys, b.keys);
      run_steps(&b, j->plan->step_count);
      df_mix_block(rows_of(&b, &j->result, DF_QUERY_AXIS), b.scores, b.rows, &values, b.keys);
    }
  }
}

// With so few queries that packing would not pay, several heads go through their keys together.
static void attend_in_place(block b, int end) {
  const job *j = b.job;
  int queries = j->sizes[DF_QUERY_AXIS], keys = b.keys.end;
  for (int first = b.matrix; first < end; first += HEADS_AT_ONCE) {
    int count = queries * df_least(HEADS_AT_ONCE, end - first);
    df_lone_query lone[HEADS_AT_ONCE * DF_TILE_ROWS];
    for (int i = 0; i < count; i++) {
      b.matrix = first + i / queries;
      b.first = i % queries;
      lone[i] = (df_lone_query){.query = (float *)start_of(&b, &j->inputs[DF_QUERY_INPUT]),
                                .keys = rows_of(&b, &j->inputs[DF_KEY_INPUT], DF_KEY_AXIS),
                                .values = rows_of(&b, &j->inputs[DF_VALUE_INPUT], DF_KEY_AXIS),
                                .scores = (float *)b.scratch + i * keys,
                                .result = (float *)start_of(&b, &j->result)};
    }
    df_score_lone(lone, count, keys, j->depth);
    for (int i = 0; i < count; i += queries) {
      run_steps(&(block){j, b.scratch, lone[i].scores, first + i / queries, 0, queries, b.keys},
                j->plan->step_count);
    }
    df_mix_lone(lone, count, keys, j->sizes[DF_FEATURE_AXIS]);
  }
}

// A thread takes whole matrices if there are enough for all. Otherwise the threads take blocks in
// turns, since under a causal mask the later ones cost more.
static void attend_part(void *context, int part, int parts) {
  const job *j = context;
  char *scratch = j->scratch + part * j->bytes;
  block whole = {j, scratch, (float *)scratch, .keys.end = j->sizes[DF_KEY_AXIS]};
  if (j->matrices % parts != 0 && j->matrices < 4 * parts && j->sizes[DF_QUERY_AXIS] > BLOCK_ROWS) {
    attend_by_blocks(whole, j->matrices, part, parts);
    return;
  }
  whole.matrix = df_part_start(j->matrices, 1, part, parts);
  int end = df_part_start(j->matrices, 1, part + 1, parts);
  if (j->packs) {
    attend_by_blocks(whole, end, 0, 1);
  } else {
    attend_in_place(whole, end);
  }
}

// Also gives the sizes of its axes, by their roles.
static strided stride_by_roles(const df_tensor *t, const df_axis_roles *roles, int32_t *sizes) {
  strided s = {.data = t->data, .width = (int32_t)df_dtype_size(t->spec.dtype)};
  for (int role = 0; role < DF_AXIS_ROLES; role++) sizes[role] = 1;
  for (int32_t axis = t->spec.rank - 1, stride = 1; axis >= 0; stride *= t->spec.dims[axis--]) {
    if (t->spec.dims[axis] == 1) continue;
    s.strides[roles->of[axis]] = stride;
    sizes[roles->of[axis]] = t->spec.dims[axis];
  }
  return s;
}

static df_status read_inputs(job *j, const df_kernel *k) {
  j->result = stride_by_roles(k->out[0], &j->plan->result, j->sizes);
  for (int i = 0; i < k->input_count; i++) {
    int32_t sizes[DF_AXIS_ROLES];
    j->inputs[i] = stride_by_roles(k->in[i], &j->plan->inputs[i], sizes);
    if (i == DF_KEY_INPUT) {
      j->depth = sizes[DF_FEATURE_AXIS];
      j->sizes[DF_KEY_AXIS] = sizes[DF_KEY_AXIS];
    } else if (sizes[DF_KEY_AXIS] != 1 && sizes[DF_KEY_AXIS] != j->sizes[DF_KEY_AXIS]) {
      return df_invalid("a mask of %s does not broadcast to %d keys", df_spec_text(&k->in[i]->spec),
                        j->sizes[DF_KEY_AXIS]);
    }
  }
  return DF_OK;
}

// A hidden key still counts if it or its value is not finite, so then none is skipped.
static float bound_scores(const job *j, const df_kernel *k) {
  bool is_masked = false;
  for (int i = DF_VALUE_INPUT + 1; i < k->input_count; i++) {
    is_masked |= j->inputs[i].strides[DF_KEY_AXIS] != 0;
  }
  if (!is_masked || !j->plan->is_monotonic || j->sizes[DF_QUERY_AXIS] <= BLOCK_ROWS) return 0;
  float most[3];
  for (int i = 0; i < 3; i++) most[i] = df_largest_magnitude(k->in[i]->data, k->in[i]->size);
  // Doubling leaves room for rounding.
  float bound = most[DF_QUERY_INPUT] * most[DF_KEY_INPUT] * (float)(2 * j->depth) + 1;
  return isfinite(bound) && isfinite(most[DF_VALUE_INPUT]) ? bound : 0;
}

// There is room after it for the columns that fill up a panel.
static uint64_t reserve(job *j, int rows, int columns, int width) {
  uint64_t at = j->bytes;
  j->bytes += (uint64_t)rows * ((uint64_t)columns + DF_TILE_COLUMNS) * (uint64_t)width;
  j->bytes += -j->bytes % DF_ALIGNMENT;
  return at;
}

static void plan_scratch(job *j) {
  int rows = df_least(BLOCK_ROWS, j->sizes[DF_QUERY_AXIS]), keys = j->sizes[DF_KEY_AXIS];
  reserve(j, j->packs ? rows : rows * df_least(HEADS_AT_ONCE, j->matrices), keys, sizeof(float));
  for (int i = 0; i < j->plan->step_count; i++) {
    const df_attention_step *step = &j->plan->steps[i];
    const int32_t *strides = j->inputs[step->input].strides;
    if (step->has_scores) continue;
    j->results_at[i] = reserve(j, step->input && !strides[DF_QUERY_AXIS] ? 1 : rows,
                               step->input && !strides[DF_KEY_AXIS] ? 1 : keys, step->width);
  }
  if (!j->packs) return;
  j->keys_at = reserve(j, j->depth, keys, sizeof(float));
  j->values_at = reserve(j, keys, j->sizes[DF_FEATURE_AXIS], sizeof(float));
  j->spare_at = reserve(j, rows, keys, sizeof(float));
  j->spans_at = reserve(j, 1, j->sizes[DF_QUERY_AXIS] / BLOCK_ROWS, sizeof(df_key_span));
}

static df_status attention_kernel(df_kernel *k) {
  job j = {.plan = k->attrs[0].object};
  const df_tensor *out = k->out[0];
  DF_TRY(read_inputs(&j, k));
  int queries = j.sizes[DF_QUERY_AXIS], features = j.sizes[DF_FEATURE_AXIS];
  if (j.sizes[DF_KEY_AXIS] == 0) {
    df_zero(out->data, df_tensor_bytes(out));
    return DF_OK;
  }
  j.matrices = out->size / (queries * features);
  j.packs = queries >= DF_TILE_ROWS || !has_rows_of_features(&j.inputs[DF_KEY_INPUT]) ||
            !has_rows_of_features(&j.inputs[DF_VALUE_INPUT]);
  j.bound = bound_scores(&j, k);
  plan_scratch(&j);
  int64_t elements = (int64_t)j.matrices * j.sizes[DF_KEY_AXIS] * (j.depth + features);
  int parts = df_parallel_parts(elements / 20 * (queries + DF_TILE_ROWS));
  j.scratch = df_alloc((uint64_t)parts * j.bytes);
  if (!j.scratch) return df_error_code();
  df_parallel_for(parts, attend_part, &j);
  df_free(j.scratch);
  return DF_OK;
}

static void clear_attention(void *object) { df_vec_free(&((df_attention *)object)->members); }

static const df_class attention_class = {.name = "attention", .clear = clear_attention};

df_attention *df_attention_new(void) { return df_object_new(df_attention, &attention_class); }

const df_op df_fused_attention = {.name = "FusedAttention",
                                  .attrs = DF_ATTRS(DF_ATTR_REQUIRED("plan", DF_ATTR_OPAQUE)),
                                  .kernel = attention_kernel};

static df_status leading_rows_infer(df_infer *c) { return df_op_slice.infer(c); }

static df_status leading_rows_kernel(df_kernel *k) {
  return df_kernel_give(k, 0, df_tensor_view(k->in[0], k->specs, 0));
}

static const df_arg any_args[] = {DF_ARG_MIXED("args", "T", DF_NUMBERS), {0}};

const df_op df_leading_rows = {.name = "LeadingRows",
                               .inputs = any_args,
                               .outputs = any_args,
                               .storage = DF_OUTPUTS_OWN,
                               .infer = leading_rows_infer,
                               .kernel = leading_rows_kernel};
