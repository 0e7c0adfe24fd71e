#include "base/object.h"

#include "base/vec.h"

static df_mutex deferred_lock;
static DF_VEC(df_object *) deferred;

void *df_object_alloc(const df_class *type, uint64_t bytes, size_t zeroed) {
  df_object *object = df_alloc(bytes);
  if (!object) return NULL;
  if (zeroed > 0) df_zero(object, zeroed);
  object->refs = 1;
  object->type = type;
  if (type->live) df_atomic_add(type->live, 1);
  return object;
}

void df_object_destroy(df_object *object) {
  if (object->type->abandon && object->type->abandon(object)) return;
  if (object->type->clear) object->type->clear(object);
  if (object->type->live) df_atomic_add(object->type->live, -1);
  df_free(object);
}

void df_release_threaded(df_object *object) {
  const df_class *type = object->type;
  if (df_thread == 0 || !type->is_owner_only || !type->is_owner_only(object)) {
    if (df_atomic_add(&object->refs, -1) == 0) df_object_destroy(object);
    return;
  }
  for (uint32_t refs = df_atomic_load(&object->refs); refs > 1;) {
    if (df_compare_exchange(&object->refs, &refs, refs - 1)) return;
  }
  df_lock(&deferred_lock);
  // If this runs out of memory, the object leaks.
  (void)df_vec_push(&deferred, object);
  df_unlock(&deferred_lock);
}

void df_release_deferred(void) {
  if (df_atomic_load(&deferred.count) == 0) return;
  df_lock(&deferred_lock);
  while (deferred.count > 0) df_release(deferred.items[--deferred.count]);
  df_vec_free(&deferred);
  df_unlock(&deferred_lock);
}
