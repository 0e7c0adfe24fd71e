#include "value/list.h"

static void clear_list(void *object) { df_tensors_free(&((df_list *)object)->items); }

const df_class df_list_class = {.name = "list", .clear = clear_list};

df_status df_list_resize(df_list *list, int32_t count) {
  df_tensors *items = &list->items;
  DF_TRY(df_vec_reserve(items, count - items->count));
  while (items->count > count) df_release(items->items[--items->count]);
  while (items->count < count) items->items[items->count++] = NULL;
  return DF_OK;
}

df_tensor *df_list_new(const df_spec *spec, int32_t count) {
  df_list *list = df_object_new(df_list, &df_list_class);
  if (!list) return NULL;
  list->limit = -1;
  list->depth = 1;
  df_tensor *handle = df_list_resize(list, count) == DF_OK ? df_tensor_handle(spec, list) : NULL;
  df_release(list);
  return handle;
}

df_tensor *df_list_blank_like(const df_spec *spec, const df_list *model) {
  df_tensor *handle = df_list_new(spec, model->items.count);
  if (handle) df_list_of(handle)->limit = model->limit;
  return handle;
}

df_list *df_list_edit(df_tensor **handle) {
  df_list *list = df_list_of(*handle);
  if (!list || (df_tensor_is_exclusive(*handle) && df_is_unshared(list))) return list;
  df_tensor *fresh = df_list_blank_like(&(*handle)->spec, list);
  if (!fresh) return NULL;
  df_list *copy = df_list_of(fresh);
  copy->depth = list->depth;
  for (int i = 0; i < list->items.count; i++) {
    copy->items.items[i] = df_retain(list->items.items[i]);
  }
  df_release(*handle);
  *handle = fresh;
  return copy;
}

static df_status admit(const df_tensor *handle, df_list *list, const df_tensor *item) {
  df_spec wanted = df_spec_content(&handle->spec);
  if (wanted.dtype && !df_spec_fits(&item->spec, &wanted)) {
    return df_invalid("an element must be %s, got %s", df_spec_text(&wanted),
                      df_spec_text(&item->spec));
  }
  if (item->spec.dtype != DF_VARIANT) return DF_OK;
  const df_list *inner = df_list_of(item);
  if (!inner) return df_error_code();
  if (inner->depth == DF_MAX_LIST_DEPTH) {
    return df_fail(DF_RESOURCE_EXHAUSTED, "lists nest at most %d deep", DF_MAX_LIST_DEPTH);
  }
  if (inner->depth >= list->depth) list->depth = inner->depth + 1;
  return DF_OK;
}

df_status df_list_set(df_tensor *handle, int32_t index, df_tensor *item) {
  if (!item) return df_error_code();
  df_list *list = df_list_of(handle);
  df_status status = admit(handle, list, item);
  if (status != DF_OK) {
    df_release(item);
    return status;
  }
  df_release(list->items.items[index]);
  list->items.items[index] = item;
  return DF_OK;
}

df_tensor *df_list_zero_element(const df_spec *spec) {
  return spec->dtype == DF_VARIANT ? df_list_new(spec, 0) : df_tensor_zeros(spec);
}

// NOLINTBEGIN(misc-no-recursion): no deeper than DF_MAX_LIST_DEPTH

df_tensor *df_list_zeros_like(const df_tensor *handle) {
  const df_list *list = df_list_of(handle);
  df_tensor *zeros = list ? df_list_blank_like(&handle->spec, list) : NULL;
  // Where the handle gives the shape, an element that is not set is as good as zeros.
  if (!zeros || df_spec_is_defined(&handle->spec)) return zeros;
  for (int i = 0; i < list->items.count; i++) {
    const df_tensor *item = list->items.items[i];
    if (!item) continue;
    bool nested = item->spec.dtype == DF_VARIANT;
    df_tensor *zero = nested ? df_list_zeros_like(item) : df_tensor_zeros(&item->spec);
    if (df_list_set(zeros, i, zero) != DF_OK) {
      df_release(zeros);
      return NULL;
    }
  }
  return zeros;
}

// NOLINTEND(misc-no-recursion)
