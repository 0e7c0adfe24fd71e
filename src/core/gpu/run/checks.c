#include "gpu/run/checks.h"

#include <string.h>

// The outermost frame of a run has this.
typedef struct statuses {
  df_object object;
  df_tensors tensors;
  DF_VEC(const df_gpu_code *) codes;  // of each
} statuses;

static void clear_statuses(void *object) {
  statuses *all = object;
  df_tensors_free(&all->tensors);
  df_vec_free(&all->codes);
}

static const df_class statuses_class = {.name = "statuses", .clear = clear_statuses};

static df_frame *outermost_frame(df_kernel *k) {
  df_frame *frame = df_frame_of(k);
  while (frame->caller) frame = frame->caller;
  return frame;
}

df_tensor *df_status_for(df_kernel *k, const df_gpu_code *code, bool *is_new) {
  df_frame *frame = outermost_frame(k);
  if (!frame->statuses) frame->statuses = df_object_new(statuses, &statuses_class);
  statuses *all = frame->statuses;
  if (!all) return NULL;
  int at = 0;
  while (at < all->codes.count && all->codes.items[at] != code) at++;
  *is_new = at == all->codes.count;
  df_spec spec = df_spec_vector(DF_INT32, code->status_bytes / 4);
  if (*is_new) {
    if (df_vec_push(&all->codes, code) != DF_OK) return NULL;
    if (df_tensors_take(&all->tensors, df_remote_tensor(&spec)) != DF_OK) {
      all->codes.count--;
      return NULL;
    }
  }
  return all->tensors.items[at];
}

df_status df_find_statuses(df_kernel *k, df_tensors *found) {
  const statuses *all = outermost_frame(k)->statuses;
  for (int i = 0; all && i < all->tensors.count; i++)
    DF_TRY(df_vec_push(found, all->tensors.items[i]));
  return DF_OK;
}

static df_status fail_check(df_kernel *k, const df_check *check, const df_failure *failure) {
  const char *text = check->message->bytes, *gap = strchr(text, '{');
  k->failed = check->node;
  if (!gap) return df_fail(check->code, "%s", text);
  int before = (int)(gap - text);
  long long culprit = failure->culprit;
  const char *between = gap + 2, *second = strchr(between, '{');
  if (!second) return df_fail(check->code, "%.*s%lld%s", before, text, culprit, between);
  return df_fail(check->code, "%.*s%lld%.*s%d%s", before, text, culprit, (int)(second - between),
                 between, failure->detail, second + 2);
}

// An input of a later step, if it is a constant or the running region has read it back; else NULL.
static df_tensor *known_input(df_kernel *k, df_value input) {
  bool is_output = input.node == df_running_node(k);
  df_tensor *t = is_output ? k->out[input.index] : (df_tensor *)df_constant_of(input);
  return t && t->residence == DF_IN_MEMORY ? t : NULL;
}

static df_status try_assertion(df_kernel *k, const df_node *assertion) {
  df_tensors inputs = {0}, outputs = {0};
  bool is_known = true;
  for (int i = 0; i < assertion->inputs.count && is_known; i++) {
    df_tensor *input = known_input(k, df_input(assertion, i));
    is_known = input && df_vec_push(&inputs, input) == DF_OK;
  }
  df_status status = DF_OK;
  if (is_known) {
    status = df_evaluate(assertion->op, assertion->attrs, inputs.count, inputs.items, &outputs);
  }
  if (status != DF_OK) k->failed = assertion;
  df_vec_free(&inputs);
  df_vec_free(&outputs);
  return status;
}

// Assertions are made after their region. One that came before `failed` is most likely there to
// explain just that failure, as for a label that is no class.
static df_status try_assertions(df_kernel *k, const df_node *failed) {
  const df_frame *frame = df_frame_of(k);
  const df_step *end = frame->program->steps + frame->program->step_count;
  for (const df_step *step = frame->step; step < end && failed->graph == frame->graph; step++) {
    bool is_earlier = step->node->id < failed->id;
    if (is_earlier && df_is_named(step->node, "Assert")) DF_TRY(try_assertion(k, step->node));
  }
  return DF_OK;
}

// The first failure in the order of the dispatches, since later ones may follow from it.
static df_status read_status(df_kernel *k, const df_gpu_code *code, const df_tensor *status) {
  for (int i = 0; i < code->dispatches.count; i++) {
    const df_dispatch *dispatch = &code->dispatches.items[i];
    const df_failure *failures = status->data;
    failures += dispatch->status_offset / sizeof *failures;
    for (int j = 0; j < dispatch->checks.count; j++) {
      if (!failures[j].has_failed) continue;
      DF_TRY(try_assertions(k, dispatch->checks.items[j].node));
      return fail_check(k, &dispatch->checks.items[j], &failures[j]);
    }
  }
  return DF_OK;
}

// They are all read back together.
df_status df_read_statuses(df_kernel *k) {
  df_frame *frame = outermost_frame(k);
  const statuses *all = frame->statuses;
  if (!all || all->tensors.count == 0 || all->tensors.items[0]->residence != DF_IN_MEMORY)
    return DF_OK;
  for (int i = 0; i < all->tensors.count; i++) {
    DF_TRY(read_status(k, all->codes.items[i], all->tensors.items[i]));
  }
  df_release(all);
  frame->statuses = NULL;
  return DF_OK;
}
