#include "ops/distribute/mirror.h"

#include <string.h>

#include "ops/distribute/replicas.h"

df_tensor *df_mirror_copy(df_mirror *mirror, int rank) {
  if (!mirror->before) mirror->before = df_variable_read(mirror->variable);
  if (!mirror->before) return NULL;
  if (!mirror->copies[rank]) mirror->copies[rank] = df_variable_new(mirror->before);
  return df_retain(mirror->copies[rank]);
}

void df_mirror_clear(df_mirror *mirror) {
  df_release(mirror->before);
  for (int rank = 0; rank < DF_MAX_THREADS; rank++) df_release(mirror->copies[rank]);
}

// Adds `after - before` to element `i` of `t`.
static void add_difference(df_tensor *t, const df_tensor *before, const df_tensor *after, int i) {
  if (t->spec.dtype == DF_COMPLEX64) {
    for (int part = 0; part < 2; part++) {
      df_tensor_parts(t, i)[part] +=
          df_tensor_parts(after, i)[part] - df_tensor_parts(before, i)[part];
    }
    return;
  }
  if (!df_dtype_in(t->spec.dtype, DF_FLOATS)) {
    uint64_t change = (uint64_t)df_tensor_int(after, i) - (uint64_t)df_tensor_int(before, i);
    df_tensor_set_int(t, i, (int64_t)((uint64_t)df_tensor_int(t, i) + change));
    return;
  }
  double sum = df_tensor_number(t, i) + (df_tensor_number(after, i) - df_tensor_number(before, i));
  if (t->spec.dtype == DF_FLOAT32) {
    ((float *)t->data)[i] = (float)sum;
  } else {
    ((double *)t->data)[i] = sum;
  }
}

// A three-way merge: `current` with the change from `before` to `after`, which `write` made.
static df_tensor *merge(const df_tensor *current, const df_tensor *before, const df_tensor *after,
                        df_write write) {
  df_tensor *merged = df_tensor_new(&current->spec);
  if (!merged) return NULL;
  memcpy(merged->data, current->data, df_tensor_bytes(current));
  size_t width = df_dtype_size(merged->spec.dtype);
  for (int i = 0; i < merged->size; i++) {
    char *element = (char *)merged->data + i * width;
    const char *old = (char *)before->data + i * width, *new = (char *)after->data + i *width;
    if (memcmp(new, old, width) == 0) continue;
    if (write == DF_WRITE_ADDS && memcmp(element, old, width) != 0) {
      add_difference(merged, before, after, i);
    } else {
      memcpy(element, new, width);
    }
  }
  df_tensor_retain_elements(merged);
  return merged;
}

static df_status store(const df_mirror *mirror, const df_tensor *after, df_write write) {
  df_variable *variable = mirror->variable;
  df_lock(&variable->lock);
  // The mirror's reference has kept anyone from writing to `before` in place.
  bool replaces = variable->value == mirror->before || write == DF_WRITE_SETS_ALL ||
                  !df_spec_equal(&variable->value->spec, &after->spec);
  df_tensor *value = NULL;
  if ((replaces ? df_variable_check_free(variable) : df_variable_check(variable)) == DF_OK) {
    value = replaces ? df_retain(after) : merge(variable->value, mirror->before, after, write);
  }
  if (value) df_variable_store(variable, value, write);
  df_unlock(&variable->lock);
  return value ? DF_OK : df_error_code();
}

df_status df_mirror_commit(const df_mirror *mirror, int count) {
  df_tensor *values[DF_MAX_THREADS] = {mirror->before}, *after = NULL;
  df_write write = DF_WRITE_ADDS;
  bool differ = false;
  for (int rank = 0; rank < count; rank++) {
    const df_variable *copy = mirror->copies[rank] ? df_variable_of(mirror->copies[rank]) : NULL;
    const df_tensor *t = values[rank] = copy ? copy->value : mirror->before;
    if (copy && copy->strongest_write > write) write = copy->strongest_write;
    differ = differ || (t != values[0] && df_dtype_in(t->spec.dtype, DF_INEXACT) &&
                        memcmp(t->data, values[0]->data, df_tensor_bytes(t)) != 0);
  }
  df_status status =
      df_combine(differ ? DF_REPLICA_MEAN : DF_REPLICA_SUM, values, differ ? count : 1, &after);
  if (status == DF_OK && after != mirror->before) status = store(mirror, after, write);
  df_release(after);
  return status;
}
