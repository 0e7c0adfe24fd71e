// Exports for filling the marshal area, and for objects in general.
#include "abi/abi.h"
#include "kernels/fft/fft.h"
#include "value/copies.h"
#include "value/host.h"
#include "value/list.h"
#include "value/pack.h"
#include "value/variable.h"

_Thread_local df_marshal_area df_marshalled;

// Storage beyond this is given back after use.
enum { KEPT_CAPACITY = 64 };

static _Thread_local int32_t *words;

void *df_marshal_object(void *object) {
  if (!object || df_vec_push(&df_marshalled.objects, object) == DF_OK) return object;
  df_release(object);
  return NULL;
}

df_tensor *df_marshal_tensor(df_tensor *t) {
  return df_tensors_take(&df_marshalled.tensors, t) == DF_OK ? t : NULL;
}

df_status df_marshal_all(df_tensors *from) { return df_tensors_move(&df_marshalled.tensors, from); }

void df_unmarshal(int kept) {
  df_tensors *tensors = &df_marshalled.tensors;
  while (tensors->count > kept) df_release(tensors->items[--tensors->count]);
}

// Reserving up front keeps liveBytes the same before and after a first call.
static bool reserve_area(void) {
  df_marshal_area *s = &df_marshalled;
  if (s->tensors.capacity > KEPT_CAPACITY) df_vec_free(&s->tensors);
  if (s->values.capacity > KEPT_CAPACITY) df_vec_free(&s->values);
  if (s->nodes.capacity > KEPT_CAPACITY) df_vec_free(&s->nodes);
  if (s->objects.capacity > KEPT_CAPACITY) df_vec_free(&s->objects);
  return df_vec_reserve(&s->tensors, KEPT_CAPACITY) == DF_OK &&
         df_vec_reserve(&s->values, KEPT_CAPACITY) == DF_OK &&
         df_vec_reserve(&s->nodes, KEPT_CAPACITY) == DF_OK &&
         df_vec_reserve(&s->objects, KEPT_CAPACITY) == DF_OK;
}

void df_marshal_clear(void) {
  df_marshal_area *s = &df_marshalled;
  df_tensors_clear(&s->tensors);
  while (s->objects.count > 0) df_release(s->objects.items[--s->objects.count]);
  s->values.count = s->nodes.count = 0;
  int capacities =
      s->tensors.capacity | s->values.capacity | s->nodes.capacity | s->objects.capacity;
  if (capacities != KEPT_CAPACITY) (void)reserve_area();
}

df_marshal_area *DF_EXPORT(marshalArea)(void) { return &df_marshalled; }
void DF_EXPORT(clear)(void) { df_marshal_clear(); }
void DF_EXPORT(unmarshal)(int kept) { df_unmarshal(kept); }

// Room for `count` words, for a key. What was written before is kept, as far as it fits.
int32_t *DF_EXPORT(words)(int count) {
  int32_t *resized = df_realloc(words, (uint64_t)count * sizeof *words);
  if (resized) words = resized;
  return resized;
}

void *DF_EXPORT(retain)(void *object) { return df_retain(object); }
void DF_EXPORT(release)(void *object) { df_release(object); }

df_status DF_EXPORT(errorCode)(void) { return df_error_code(); }
const char *DF_EXPORT(errorMessage)(void) { return df_error_message(); }

// A tensor of the marshalled spec, for JavaScript to fill in.
df_tensor *DF_EXPORT(marshalTensor)(void) {
  return df_marshal_tensor(df_tensor_new(&df_marshalled.spec));
}
df_tensor *DF_EXPORT(marshalExisting)(df_tensor *t) { return df_marshal_tensor(df_retain(t)); }
df_tensor *DF_EXPORT(tagged)(uint32_t tag) { return df_tensor_tagged(tag); }
df_status DF_EXPORT(tag)(df_tensor *t, uint32_t tag) { return df_tensor_tag(t, tag); }

// Moves the newest tensor to the objects.
df_tensor *DF_EXPORT(setAside)(void) {
  return df_marshal_object(df_marshalled.tensors.items[--df_marshalled.tensors.count]);
}

// A list of the marshalled spec, with no element set.
df_tensor *DF_EXPORT(marshalList)(int32_t count, int32_t limit) {
  df_tensor *handle = df_marshal_tensor(df_list_new(&df_marshalled.spec, count));
  if (handle) df_list_of(handle)->limit = limit;
  return handle;
}

// Moves the newest tensor into a list.
df_status DF_EXPORT(setItem)(df_tensor *list, int32_t index) {
  return df_list_set(list, index, df_marshalled.tensors.items[--df_marshalled.tensors.count]);
}

// NULL if the handle is of something else.
df_list *DF_EXPORT(listOf)(const df_tensor *handle) { return df_list_of(handle); }

bool DF_EXPORT(hasItem)(const df_list *list, int32_t index) { return df_list_spec_at(list, index); }

// For the caller to release.
df_tensor *DF_EXPORT(getItem)(const df_list *list, int32_t index) {
  return df_list_get(list, index);
}

// Strings of `length` bytes, for JavaScript to fill in.
df_string *DF_EXPORT(marshalString)(uint32_t length) {
  return df_marshal_object(df_string_alloc(length));
}

df_string *DF_EXPORT(newElement)(df_tensor *t, int index, uint32_t length) {
  return ((df_string **)t->data)[index] = df_string_alloc(length);
}

df_specs *DF_EXPORT(marshalSpecs)(int count) {
  return df_marshal_object(df_specs_new(count, NULL));
}

df_host *DF_EXPORT(marshalHost)(uint32_t id, int order, df_string *name, bool differentiable,
                                bool is_kernel) {
  df_host *host = df_host_new((df_host_key){id, order}, name, differentiable);
  if (host) host->is_kernel = is_kernel;
  return df_marshal_object(host);
}

// A list of the functions whose pointers are at `items`.
df_functions *DF_EXPORT(marshalFunctions)(int count, df_graph *const *items) {
  return df_marshal_object(df_functions_new(count, items));
}

df_status DF_EXPORT(marshalValue)(df_node *node, int index) {
  return df_vec_push(&df_marshalled.values, df_result(node, index));
}

df_status DF_EXPORT(marshalNode)(df_node *node) { return df_vec_push(&df_marshalled.nodes, node); }

// The handle to a new variable of the marshalled spec.
df_tensor *DF_EXPORT(newVariable)(df_tensor *initial) {
  return df_variable_new_fitting(initial, &df_marshalled.spec);
}
// The same for one that is like the variable behind `handle`, and holds `value`.
df_tensor *DF_EXPORT(copyVariable)(const df_tensor *handle, df_tensor *value) {
  df_spec content = df_spec_content(&handle->spec);
  df_tensor *copy = df_variable_new_fitting(value, &content);
  if (copy) df_variable_of(copy)->is_random = df_variable_of(handle)->is_random;
  return copy;
}
df_tensor *DF_EXPORT(marshalVariable)(const df_tensor *handle) {
  df_variable *variable = df_tensor_object(handle, &df_variable_class);
  return variable ? df_marshal_tensor(df_variable_read(variable)) : NULL;
}
df_status DF_EXPORT(checkVariable)(const df_tensor *handle) {
  return df_variable_check(df_variable_of(handle));
}
void DF_EXPORT(markRandom)(const df_tensor *handle) { df_variable_of(handle)->is_random = true; }
uint32_t DF_EXPORT(variableSerial)(const df_tensor *handle) { return df_variable_serial(handle); }

// The indexes and caches are trimmed first, so that the figure depends on what is alive and not on
// the past.
size_t DF_EXPORT(liveBytes)(void) {
  df_graph_trim_serials();
  df_tensor_trim_tags();
  df_fft_forget_plans();
  return df_live_bytes() - df_packed_bytes() - df_copies_bytes();
}

size_t DF_EXPORT(packedBytes)(void) { return df_packed_bytes(); }
size_t DF_EXPORT(liveFunctions)(void) { return *df_graph_class.live; }
size_t DF_EXPORT(liveVariables)(void) { return *df_variable_class.live; }
size_t DF_EXPORT(liveHosts)(void) { return *df_host_class.live; }
void DF_EXPORT(setMemoryLimit)(size_t bytes) {
  df_fft_forget_plans();
  df_set_memory_limit(bytes);
}
bool DF_EXPORT(waiveMemoryLimit)(bool is_waived) { return df_waive_memory_limit(is_waived); }
uint32_t DF_EXPORT(failAllocation)(uint32_t n) { return df_fail_allocation(n); }
