// The one allocator of the core. It counts live bytes, enforces the memory limit, and lets a test
// fail any allocation. On failure a function records DF_RESOURCE_EXHAUSTED and returns NULL.
#ifndef DF_BASE_ALLOC_H
#define DF_BASE_ALLOC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Every block is aligned for SIMD.
enum { DF_ALIGNMENT = 16 };

// Sizes are 64-bit, so that a product of 32-bit counts is refused here and never wraps.
void *df_alloc(uint64_t bytes);
void *df_alloc_zeroed(uint64_t bytes);
// On failure `block` is still valid. NULL is an empty block.
void *df_realloc(void *block, uint64_t bytes);
void df_free(void *block);

// Memory that is held only to save time. Before an allocation fails, each cache is asked to give
// some up, until none can.
typedef struct df_evictable {
  // False if it had nothing to give. It may be called on any thread that allocates.
  bool (*evict)(void);
  struct df_evictable *next;
} df_evictable;

// `cache` is static. Adding it again does nothing.
void df_add_evictable(df_evictable *cache);
// As df_alloc, for a cache: it evicts nothing.
void *df_alloc_spare(uint64_t bytes);

// As memset to zero, which is a call out of WebAssembly, and so slow for a few bytes.
void df_zero(void *block, size_t bytes);

// A zeroed array of `count` values of `type`.
#define df_new(type, count) ((type *)df_alloc_zeroed((uint64_t)(count) * sizeof(type)))

size_t df_live_bytes(void);
// Evicts what is beyond the new limit.
void df_set_memory_limit(size_t bytes);
// Lifts the limit, or puts it back. Gives whether it was lifted before.
bool df_waive_memory_limit(bool is_waived);

// Makes the n-th allocation from now fail, once; 0 cancels. Returns what was left of the last
// count.
uint32_t df_fail_allocation(uint32_t n);

#endif
