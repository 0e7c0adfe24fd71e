#include "base/vec.h"

#include <string.h>

df_status df_vec_grow(void *items, int *capacity, int64_t needed, size_t item_size) {
  int64_t doubled = *capacity < 2 ? 4 : (int64_t)*capacity * 2;
  int64_t grown = needed > doubled ? needed : doubled;
  void *block;
  memcpy(&block, items, sizeof block);
  // The allocator refuses 2 GiB, so a capacity that it grants fits an int.
  block = df_realloc(block, (uint64_t)grown * item_size);
  if (!block) return DF_RESOURCE_EXHAUSTED;
  memcpy(items, &block, sizeof block);
  *capacity = (int)grown;
  return DF_OK;
}
