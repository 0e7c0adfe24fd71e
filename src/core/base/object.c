#include "base/object.h"

#include <string.h>

#include "base/alloc.h"

void *df_object_alloc(const df_class *type, uint64_t bytes, size_t zeroed) {
  df_object *object = df_alloc(bytes);
  if (!object) return NULL;
  memset(object, 0, zeroed);
  object->refs = 1;
  object->type = type;
  if (type->live) ++*type->live;
  return object;
}

void df_object_destroy(df_object *object) {
  if (object->type->abandon && object->type->abandon(object)) return;
  if (object->type->clear) object->type->clear(object);
  if (object->type->live) --*object->type->live;
  df_free(object);
}
