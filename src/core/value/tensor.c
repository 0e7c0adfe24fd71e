#include "value/tensor.h"

#include <math.h>
#include <string.h>

#include "base/map.h"

static _Thread_local df_map tagged;
void (*df_on_untag)(uint32_t tag);

static void clear_tensor(void *object) {
  df_tensor *t = object;
  if (t->tag) df_map_remove(&tagged, t->tag);
  if (t->tag && df_on_untag) df_on_untag(t->tag);
  if (df_atomic_load(&t->packs)) df_tensor_drop_packs(t);
  if (t->base) {
    df_release(t->base);
  } else if (df_dtype_is_boxed(t->spec.dtype)) {
    for (int32_t i = 0; i < t->size; i++) df_release(((void **)t->data)[i]);
  }
}

static bool is_tagged(const void *object) { return ((const df_tensor *)object)->tag; }

const df_class df_tensor_class = {
    .name = "tensor", .clear = clear_tensor, .is_owner_only = is_tagged};

static df_tensor *allocate(const df_spec *spec, bool with_elements) {
  bool handle = df_dtype_in(spec->dtype, DF_HANDLES);
  int64_t size = handle ? 1 : df_spec_size(spec);
  if (size == DF_UNKNOWN) {
    df_error_set(DF_INVALID_ARGUMENT, "a tensor needs known sizes, not %s", df_spec_text(spec));
    return NULL;
  }
  if ((size == 0 || size > INT32_MAX) && df_spec_check_size(spec) != DF_OK) return NULL;
  uint64_t bytes = with_elements ? (uint64_t)size * df_dtype_size(spec->dtype) : 0;
  df_tensor *t = df_object_alloc(&df_tensor_class, DF_TENSOR_HEADER + bytes, 0);
  if (!t) {
    df_error_prepend("%s: ", df_spec_text(spec));
    return NULL;
  }
  df_spec_copy(&t->spec, spec);
  t->size = (int32_t)size;
  t->tag = 0;
  t->data = (char *)t + DF_TENSOR_HEADER;
  t->base = NULL;
  t->packs = NULL;
  t->uses = 0;
  t->is_transient = false;
  t->residence = DF_IN_MEMORY;
  t->stays_on_gpu = false;
  if (df_dtype_is_boxed(spec->dtype)) memset(t->data, 0, (size_t)bytes);
  return t;
}

df_tensor *df_tensor_new(const df_spec *spec) { return allocate(spec, true); }

df_tensor *df_tensor_zeros(const df_spec *spec) {
  df_tensor *t = df_tensor_new(spec);
  if (t) memset(t->data, 0, df_tensor_bytes(t));
  return t;
}

df_tensor *df_tensor_from(const df_spec *spec, const void *data) {
  df_tensor *t = df_tensor_new(spec);
  if (!t || t->size == 0) return t;
  memcpy(t->data, data, df_tensor_bytes(t));
  df_tensor_retain_elements(t);
  return t;
}

df_tensor *df_tensor_scalar(df_dtype dtype, double value) {
  df_tensor *t = df_tensor_new(&(df_spec){.dtype = dtype});
  if (!t) return NULL;
  if (dtype == DF_FLOAT32) {
    *(float *)t->data = (float)value;
  } else if (dtype == DF_FLOAT64) {
    *(double *)t->data = value;
  } else if (dtype == DF_COMPLEX64) {
    memcpy(t->data, (float[]){(float)value, 0}, 2 * sizeof(float));
  } else {
    df_tensor_set_int(t, 0, (int64_t)value);
  }
  return t;
}

df_tensor *df_tensor_ints(df_dtype dtype, int count, const int64_t *values) {
  df_spec spec = df_spec_vector(dtype, count);
  df_tensor *t = df_tensor_new(&spec);
  for (int i = 0; t && i < count; i++) df_tensor_set_int(t, i, values[i]);
  return t;
}

df_tensor *df_tensor_view(const df_tensor *of, const df_spec *spec, int32_t offset) {
  df_tensor *t = allocate(spec, false);
  if (!t) return NULL;
  t->data = (char *)of->data + (size_t)offset * df_dtype_size(spec->dtype);
  t->base = df_retain(df_tensor_owner(of));
  return t;
}

df_tensor *df_tensor_handle(const df_spec *spec, void *object) {
  return df_tensor_from(spec, &object);
}

df_tensor *df_handle_taking(df_dtype dtype, void *object) {
  df_spec spec = df_spec_of_rank(dtype, DF_UNKNOWN);
  df_tensor *handle = object ? df_tensor_handle(&spec, object) : NULL;
  df_release(object);
  return handle;
}

void *df_tensor_object(const df_tensor *handle, const df_class *type) {
  df_object *object = df_dtype_in(handle->spec.dtype, DF_HANDLES) ? *(void **)handle->data : NULL;
  if (df_is(object, type)) return object;
  df_error_set(DF_INVALID_ARGUMENT, "expected a %s, got %s", type->name,
               object ? object->type->name : df_spec_text(&handle->spec));
  return NULL;
}

int64_t df_tensor_int(const df_tensor *t, int32_t i) {
  switch (t->spec.dtype) {
    case DF_INT32: return ((const int32_t *)t->data)[i];
    case DF_INT64: return ((const int64_t *)t->data)[i];
    default: return ((const uint8_t *)t->data)[i];
  }
}

double df_tensor_number(const df_tensor *t, int32_t i) {
  switch (t->spec.dtype) {
    case DF_FLOAT32: return ((const float *)t->data)[i];
    case DF_FLOAT64: return ((const double *)t->data)[i];
    case DF_COMPLEX64: {
      const float *parts = df_tensor_parts(t, i);
      return sqrt((double)parts[0] * parts[0] + (double)parts[1] * parts[1]);
    }
    default: return (double)df_tensor_int(t, i);
  }
}

void df_tensor_set_int(df_tensor *t, int32_t i, int64_t value) {
  switch (t->spec.dtype) {
    case DF_INT32: ((int32_t *)t->data)[i] = (int32_t)value; break;
    case DF_INT64: ((int64_t *)t->data)[i] = value; break;
    case DF_UINT8: ((uint8_t *)t->data)[i] = (uint8_t)value; break;
    case DF_BOOL: ((uint8_t *)t->data)[i] = value != 0; break;
    default: break;
  }
}

void df_tensor_retain_elements(df_tensor *t) {
  if (!df_dtype_is_boxed(t->spec.dtype)) return;
  for (int32_t i = 0; i < t->size; i++) df_retain(((void **)t->data)[i]);
}

df_status df_tensor_tag(df_tensor *t, uint32_t tag) {
  DF_TRY(df_map_put(&tagged, tag, t));
  t->tag = tag;
  return DF_OK;
}

void df_tensor_trim_tags(void) { df_map_trim(&tagged); }

df_tensor *df_tensor_tagged(uint32_t tag) { return df_map_get(&tagged, tag); }

df_status df_tensors_take(df_tensors *list, df_tensor *t) {
  if (!t) return df_error_code();
  df_status status = df_vec_push(list, t);
  if (status != DF_OK) df_release(t);
  return status;
}

df_status df_tensors_move(df_tensors *to, df_tensors *from) {
  DF_TRY(df_vec_reserve(to, from->count));
  for (int i = 0; i < from->count; i++) to->items[to->count++] = from->items[i];
  from->count = 0;
  return DF_OK;
}

df_status df_tensors_share(df_tensors *to, df_tensor *const *tensors, int count) {
  DF_TRY(df_vec_reserve(to, count));
  for (int i = 0; i < count; i++) to->items[to->count++] = df_retain(tensors[i]);
  return DF_OK;
}

void df_tensors_clear(df_tensors *list) {
  while (list->count > 0) df_release(list->items[--list->count]);
}

void df_tensors_free(df_tensors *list) {
  if (!list->items) return;
  df_tensors_clear(list);
  df_vec_free(list);
}
