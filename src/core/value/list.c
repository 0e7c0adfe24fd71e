#include "value/list.h"

#include <string.h>

static df_tensor **items_of(const df_list *list) { return (df_tensor **)list->cells; }

static void truncate_to(df_list *list, int32_t count) {
  while (!list->is_set && list->count > count) df_release(items_of(list)[--list->count]);
  list->count = count;
}

static void clear_list(void *list) {
  truncate_to(list, 0);
  df_free(((df_list *)list)->cells);
}

const df_class df_list_class = {.name = "list", .clear = clear_list};

// Gives `list` new cells, into which it copies those of `from`. The caller frees the old ones.
static df_status copy_cells(df_list *list, df_list from, int32_t capacity, bool is_flat) {
  char *cells = df_alloc((uint64_t)capacity * (uint64_t)(from.cell_bytes + is_flat));
  if (!cells) return df_error_code();
  list->cells = cells;
  list->cell_bytes = from.cell_bytes;
  list->capacity = capacity;
  list->count = from.count;
  list->is_set = is_flat ? (bool *)df_list_cell(list, capacity) : NULL;
  if (from.count == 0) return DF_OK;
  memcpy(cells, from.cells, (size_t)from.count * (size_t)from.cell_bytes);
  if (is_flat) memcpy(list->is_set, from.is_set, (size_t)from.count);
  return DF_OK;
}

df_status df_list_resize(df_list *list, int32_t count) {
  if (count > list->capacity) {
    enum { LEAST_GROWTH = 4, MOST_GROWTH_BYTES = 64 << 20 };
    int64_t growth = MOST_GROWTH_BYTES / list->cell_bytes;
    if (growth > list->count) growth = list->count + LEAST_GROWTH;
    int64_t roomy = list->count + growth;
    char *old = list->cells;
    DF_TRY(copy_cells(list, *list, roomy > count ? (int32_t)roomy : count, list->is_set));
    df_free(old);
  }
  if (count > list->count) {
    size_t added = (size_t)(count - list->count);
    df_zero(df_list_cell(list, list->count), added * (size_t)list->cell_bytes);
    if (list->is_set) df_zero(list->is_set + list->count, added);
  }
  truncate_to(list, count);
  return DF_OK;
}

// Gives `list` as many cells of another kind, none of them set. The caller frees the old ones.
static df_status blank_cells(df_list *list, int32_t cell_bytes, bool is_flat) {
  int32_t count = list->count;
  DF_TRY(copy_cells(list, (df_list){.cell_bytes = cell_bytes}, count, is_flat));
  return df_list_resize(list, count);
}

void df_list_flatten(df_list *list, const df_spec *element) {
  // A long list may be meant to stay mostly blank.
  enum { MOST_BYTES = 256 << 20 };
  if (!list->is_blank || !df_dtype_in(element->dtype, DF_PLAIN)) return;
  int64_t bytes = df_spec_size(element) * (int64_t)df_dtype_size(element->dtype);
  if (bytes == 0 || bytes > DF_MOST_FLAT_BYTES || bytes * list->count > MOST_BYTES) return;
  char *old = list->cells;
  if (blank_cells(list, (int32_t)bytes, true) != DF_OK) return;
  df_free(old);
  list->element = *element;
  list->is_blank = false;
}

// Makes a tensor of each element of a flat list. After a failure, some are missing.
static df_status unflatten(df_list *list) {
  df_list flat = *list;
  DF_TRY(blank_cells(list, sizeof(df_tensor *), false));
  bool made = true;
  for (int32_t i = 0; i < flat.count && made; i++) {
    if (flat.is_set[i]) made = (items_of(list)[i] = df_list_get(&flat, i)) != NULL;
  }
  df_free(flat.cells);
  return made ? DF_OK : df_error_code();
}

const df_spec *df_list_spec_at(const df_list *list, int32_t index) {
  if (list->is_set) return list->is_set[index] ? &list->element : NULL;
  return items_of(list)[index] ? &items_of(list)[index]->spec : NULL;
}

const void *df_list_data_at(const df_list *list, int32_t index) {
  if (!df_list_spec_at(list, index)) return NULL;
  return list->is_set ? df_list_cell(list, index) : items_of(list)[index]->data;
}

df_tensor *df_list_get(const df_list *list, int32_t index) {
  return list->is_set ? df_tensor_from(&list->element, df_list_cell(list, index))
                      : df_retain(items_of(list)[index]);
}

df_tensor *df_list_new(const df_spec *spec, int32_t count) {
  df_list *list = df_object_new(df_list, &df_list_class);
  if (!list) return NULL;
  list->limit = -1;
  list->depth = 1;
  list->is_blank = true;
  list->cell_bytes = sizeof(df_tensor *);
  df_tensor *handle = df_list_resize(list, count) == DF_OK ? df_tensor_handle(spec, list) : NULL;
  df_release(list);
  return handle;
}

df_tensor *df_list_blank_like(const df_spec *spec, const df_list *model) {
  df_tensor *handle = df_list_new(spec, model->count);
  if (handle) df_list_of(handle)->limit = model->limit;
  return handle;
}

df_list *df_list_edit(df_tensor **handle) {
  df_list *list = df_list_of(*handle);
  if (!list || (df_tensor_is_exclusive(*handle) && df_is_unshared(list))) return list;
  df_tensor *fresh = df_list_new(&(*handle)->spec, 0);
  if (!fresh) return NULL;
  df_list *copy = df_list_of(fresh);
  if (copy_cells(copy, *list, list->count, list->is_set) != DF_OK) {
    df_release(fresh);
    return NULL;
  }
  copy->limit = list->limit;
  copy->depth = list->depth;
  copy->is_blank = list->is_blank;
  copy->element = list->element;
  for (int i = 0; i < list->count && !list->is_set; i++) df_retain(items_of(list)[i]);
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

static df_status store(df_tensor *handle, int32_t index, const df_tensor *item) {
  df_list *list = df_list_of(handle);
  DF_TRY(admit(handle, list, item));
  bool can_copy = item->residence == DF_IN_MEMORY && !item->stays_on_gpu;
  if (can_copy) df_list_flatten(list, &item->spec);
  list->is_blank = false;
  if (can_copy && df_list_is_flat(list, &item->spec)) {
    memcpy(df_list_cell(list, index), item->data, (size_t)list->cell_bytes);
    list->is_set[index] = true;
    return DF_OK;
  }
  if (list->is_set) DF_TRY(unflatten(list));
  df_release(items_of(list)[index]);
  items_of(list)[index] = df_retain(item);
  return DF_OK;
}

df_status df_list_set(df_tensor *handle, int32_t index, df_tensor *item) {
  df_status status = item ? store(handle, index, item) : df_error_code();
  df_release(item);
  return status;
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
  for (int i = 0; i < list->count; i++) {
    const df_spec *spec = df_list_spec_at(list, i);
    if (!spec) continue;
    bool nested = spec->dtype == DF_VARIANT;
    df_tensor *zero = nested ? df_list_zeros_like(items_of(list)[i]) : df_tensor_zeros(spec);
    if (df_list_set(zeros, i, zero) != DF_OK) {
      df_release(zeros);
      return NULL;
    }
  }
  return zeros;
}

// NOLINTEND(misc-no-recursion)
