#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

// Open addressing with linear probing; a NULL value marks a free entry.
typedef struct df_map_entry {
  uint64_t key;
  void *value;
} entry;

static uint64_t mix(uint64_t bits) {
  bits *= 0x9e3779b97f4a7c15U;  // 2^64 over the golden ratio
  return bits ^ (bits >> 32);
}

static uint32_t home_of(const df_map *map, uint64_t key) {
  return (uint32_t)mix(mix(key)) & (map->capacity - 1);
}

static entry *find(const df_map *map, uint64_t key) {
  uint32_t at = home_of(map, key);
  while (map->entries[at].value && map->entries[at].key != key) at = (at + 1) & (map->capacity - 1);
  return &map->entries[at];
}

enum { LEAST_CAPACITY = 8 };

static df_status resize(df_map *map, uint32_t capacity) {
  df_map resized = {.count = map->count, .capacity = capacity};
  resized.entries = df_new(entry, resized.capacity);
  if (!resized.entries) return DF_RESOURCE_EXHAUSTED;
  for (uint32_t i = 0; i < map->capacity; i++) {
    if (map->entries[i].value) *find(&resized, map->entries[i].key) = map->entries[i];
  }
  df_free(map->entries);
  *map = resized;
  return DF_OK;
}

void *df_map_get(const df_map *map, uint64_t key) {
  return map->count ? find(map, key)->value : NULL;
}

df_status df_map_put(df_map *map, uint64_t key, void *value) {
  if (!df_map_get(map, key)) {
    if (map->count >= map->capacity / 2) {
      DF_TRY(resize(map, map->capacity ? map->capacity * 2 : LEAST_CAPACITY));
    }
    map->count++;
  }
  *find(map, key) = (entry){key, value};
  return DF_OK;
}

void df_map_remove(df_map *map, uint64_t key) {
  if (!df_map_get(map, key)) return;
  if (--map->count == 0) {
    df_map_free(map);
    return;
  }
  // Shift back each later entry of the run that the gap would cut off from its home.
  uint32_t mask = map->capacity - 1;
  uint32_t gap = (uint32_t)(find(map, key) - map->entries);
  for (uint32_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
    if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
      map->entries[gap] = map->entries[at];
      gap = at;
    }
  }
  map->entries[gap].value = NULL;
}

void df_map_trim(df_map *map) {
  uint32_t capacity = LEAST_CAPACITY;
  while (map->count > capacity / 2) capacity *= 2;
  // With no memory for a smaller table, the large one stays.
  if (capacity < map->capacity) (void)resize(map, capacity);
}

void df_map_free(df_map *map) {
  df_free(map->entries);
  *map = (df_map){0};
}

uint64_t df_hash(const void *bytes, size_t length) {
  const uint8_t *next = bytes;
  uint64_t hash = length;
  for (; length >= 8; length -= 8, next += 8) {
    uint64_t word;
    memcpy(&word, next, 8);
    hash = mix(hash ^ word);
  }
  uint64_t tail = 0;
  while (length > 0) tail = tail << 8 | next[--length];
  return mix(mix(hash) ^ tail);
}
