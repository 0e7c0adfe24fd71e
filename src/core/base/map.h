// A hash map from 64-bit keys to pointers. A zeroed map is empty; it does not own its values.
#ifndef DF_BASE_MAP_H
#define DF_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct df_map {
  struct df_map_entry *entries;
  uint32_t count;
  uint32_t capacity;
} df_map;

static inline uint64_t df_pointer_key(const void *pointer) { return (uintptr_t)pointer; }

// NULL if the key is absent.
void *df_map_get(const df_map *map, uint64_t key);
// `value` is not NULL. Replacing the value of a key never fails.
df_status df_map_put(df_map *map, uint64_t key, void *value);
// For a map whose values are numbers other than zero. An absent key gives zero.
static inline uintptr_t df_map_get_number(const df_map *map, uint64_t key) {
  return (uintptr_t)df_map_get(map, key);
}
static inline df_status df_map_put_number(df_map *map, uint64_t key, uintptr_t number) {
  return df_map_put(map, key, (void *)number);  // NOLINT(performance-no-int-to-ptr)
}
void df_map_remove(df_map *map, uint64_t key);
// Gives back the room that removed entries took.
void df_map_trim(df_map *map);
void df_map_free(df_map *map);

// A fast hash for tables in memory. It is no part of any format.
uint64_t df_hash(const void *bytes, size_t length);

#endif
