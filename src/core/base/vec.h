// Growable arrays of any element type. A zeroed vector is empty; it owns its storage, not what its
// items point to.
#ifndef DF_BASE_VEC_H
#define DF_BASE_VEC_H

#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/status.h"

#define DF_VEC(type) \
  struct {           \
    type *items;     \
    int count;       \
    int capacity;    \
  }

// `items` is the address of the vector's item pointer.
df_status df_vec_grow(void *items, int *capacity, int64_t needed, size_t item_size);

// These evaluate `vec` more than once, and give a df_status.
#define df_vec_reserve(vec, extra)                                                     \
  ((int64_t)(vec)->count + (extra) <= (vec)->capacity                                  \
       ? DF_OK                                                                         \
       : df_vec_grow(&(vec)->items, &(vec)->capacity, (int64_t)(vec)->count + (extra), \
                     sizeof(*(vec)->items)))

#define df_vec_push(vec, ...)                                                              \
  (df_vec_reserve(vec, 1) == DF_OK ? ((vec)->items[(vec)->count++] = (__VA_ARGS__), DF_OK) \
                                   : DF_RESOURCE_EXHAUSTED)

#define df_vec_free(vec) \
  (df_free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

#endif
