// Reference-counted objects: tensors, strings, graphs, variables and the like. Each starts with a
// df_object. Unless a header says otherwise, a function that returns an object gives the caller one
// reference, and a function that takes one only borrows it.
#ifndef DF_BASE_OBJECT_H
#define DF_BASE_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/threads.h"

typedef struct df_class {
  const char *name;
  // Releases what the object holds; may be NULL. It also sees objects that were left half built.
  void (*clear)(void *object);
  // If set, counts the objects of this class that are alive.
  size_t *live;
  // If set, is called first when the count falls to zero. True means that it has taken over the
  // object, which is then not freed here.
  bool (*abandon)(void *object);
  // If set, tells whether only the owner thread may free the object.
  bool (*is_owner_only)(const void *object);
} df_class;

typedef struct df_object {
  uint32_t refs;
  const df_class *type;
} df_object;

// An object of `bytes` bytes, of which the first `zeroed` are cleared.
void *df_object_alloc(const df_class *type, uint64_t bytes, size_t zeroed);
#define df_object_new(type, class) ((type *)df_object_alloc((class), sizeof(type), sizeof(type)))

void df_object_destroy(df_object *object);
void df_release_threaded(df_object *object);
// For the owner thread: gives up the references that workers have left to it.
void df_release_deferred(void);

// Both accept NULL.
static inline void *df_retain(const void *object) {
  df_object *counted = (df_object *)object;
  if (counted) (void)(df_threaded ? df_atomic_add(&counted->refs, 1) : ++counted->refs);
  return (void *)object;
}

static inline void df_release(const void *object) {
  df_object *counted = (df_object *)object;
  if (!counted) return;
  if (df_threaded) {
    df_release_threaded(counted);
  } else if (--counted->refs == 0) {
    df_object_destroy(counted);
  }
}

static inline bool df_is(const void *object, const df_class *type) {
  return object && ((const df_object *)object)->type == type;
}

// Whether the caller's reference is the only one, so that nobody would see a change.
static inline bool df_is_unshared(const void *object) {
  return df_atomic_load(&((const df_object *)object)->refs) == 1;
}

#endif
