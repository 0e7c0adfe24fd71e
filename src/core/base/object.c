#include "base/object.h"

#include "base/vec.h"

static df_mutex homebound_lock;
static DF_VEC(df_object *) homebound;

void *df_object_alloc(const df_class *type, uint64_t bytes, size_t zeroed) {
  df_object *object = df_alloc(bytes);
  if (!object) return NULL;
  df_zero(object, zeroed);
  object->refs = 1;
  object->type = type;
  if (type->live) df_increase(type->live, 1);
  return object;
}

void df_object_destroy(df_object *object) {
  if (object->type->abandon && object->type->abandon(object)) return;
  if (object->type->clear) object->type->clear(object);
  if (object->type->live) df_increase(object->type->live, -1);
  df_free(object);
}

void df_release_threaded(df_object *object) {
  const df_class *type = object->type;
  if (df_thread == 0 || !type->is_homebound || !type->is_homebound(object)) {
    if (df_increase(&object->refs, -1) == 0) df_object_destroy(object);
    return;
  }
  for (uint32_t refs = df_load(&object->refs); refs > 1;) {
    if (df_replace(&object->refs, &refs, refs - 1)) return;
  }
  df_lock(&homebound_lock);
  // With no memory to note it in, the object stays for good.
  (void)df_vec_push(&homebound, object);
  df_unlock(&homebound_lock);
}

void df_release_homebound(void) {
  if (df_load(&homebound.count) == 0) return;
  df_lock(&homebound_lock);
  while (homebound.count > 0) df_release(homebound.items[--homebound.count]);
  df_vec_free(&homebound);
  df_unlock(&homebound_lock);
}
