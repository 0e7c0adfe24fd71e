#include "graph/parallel_kernel.h"

#include "base/parallel.h"
#include "value/outcome.h"

enum { MOST_INPUTS = 3 };

typedef struct job {
  const df_kernel *whole;
  int axis;  // counted from the end; the output has size 1 along all before it
  df_mutex lock;
  df_outcome failure;
} job;

// A tensor that lacks the axis, or is broadcast along it, stays whole. Nothing retains a slice.
static df_tensor *slice(const job *j, df_tensor *t, int part, int parts, df_tensor *room) {
  int axis = t->spec.rank + j->axis, length = axis < 0 ? 1 : t->spec.dims[axis];
  if (length == 1) return t;
  int start = df_part_start(length, 1, part, parts), row = t->size / length;
  *room = *t;
  room->spec.dims[axis] = df_part_start(length, 1, part + 1, parts) - start;
  room->size = room->spec.dims[axis] * row;
  room->data = (char *)t->data + (size_t)(start * row) * df_dtype_size(t->spec.dtype);
  return room;
}

static void run_slice(void *context, int part, int parts) {
  job *j = context;
  df_kernel k = *j->whole;
  df_tensor rooms[MOST_INPUTS + 1], *tensors[MOST_INPUTS + 1];
  for (int i = 0; i <= k.input_count; i++) {
    tensors[i] = slice(j, i < k.input_count ? k.in[i] : k.out[0], part, parts, &rooms[i]);
  }
  k.in = tensors;
  k.out = tensors + k.input_count;
  df_status status = k.op->kernel(&k);
  df_lock(&j->lock);
  df_outcome_note(&j->failure, status);
  df_unlock(&j->lock);
}

df_status df_kernel_in_parallel(df_kernel *k) {
  const df_tensor *out = k->out[0];
  int64_t size = k->in[0]->size > out->size ? k->in[0]->size : out->size;
  int parts = df_parallel_parts(size * k->op->parallel.nanoseconds_for_four / 4);
  int axis = 0, free_axes = out->spec.rank - k->op->parallel.inner_axes;
  while (axis < free_axes && out->spec.dims[axis] == 1) axis++;
  if (parts == 1 || axis >= free_axes || out->size == 0 || k->input_count > MOST_INPUTS ||
      df_dtype_is_boxed(out->spec.dtype)) {
    return k->op->kernel(k);
  }
  job j = {.whole = k, .axis = axis - out->spec.rank};
  df_parallel_for(parts < out->spec.dims[axis] ? parts : out->spec.dims[axis], run_slice, &j);
  return df_outcome_take(&j.failure, &(df_tensors){0});
}
