#include "base/alloc.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "base/threads.h"

#ifdef DF_SANITIZED
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

// Precedes each block.
typedef struct header {
  _Alignas(DF_ALIGNMENT) size_t bytes;
  struct header *next;  // in its bin
} header;

// No block may reach 2 GiB, so any byte offset into one fits an int32_t.
static const uint64_t largest_block = INT32_MAX - 4096;
static const uint64_t address_space = (uint64_t)1 << 32;

static df_mutex lock;
static size_t live_bytes;
static size_t memory_limit = SIZE_MAX;
static bool is_limit_waived;
static uint32_t failure_countdown;
static df_evictable *caches;

// A few freed blocks of each small size are cached in bins, since every call allocates the same
// sizes. Under the sanitizer none are, so that it sees each one freed.
enum { BINS = 32 };
#ifdef DF_SANITIZED
enum { MOST_IN_BIN = 0 };
#else
enum { MOST_IN_BIN = 4 };
#endif

static struct {
  header *first;
  int count;
} bins[BINS];

static size_t units_of(size_t bytes) { return (bytes + DF_ALIGNMENT - 1) / DF_ALIGNMENT; }

static inline header *take_from_bin(size_t units) {
  header *block = units < BINS ? bins[units].first : NULL;
  if (!block) return NULL;
  bins[units].first = block->next;
  bins[units].count--;
  return block;
}

static header *take_block(size_t units) {
  header *block = take_from_bin(units);
  return block ? block : aligned_alloc(DF_ALIGNMENT, sizeof(header) + units * DF_ALIGNMENT);
}

static void give_block(header *block) {
  size_t units = units_of(block->bytes);
  if (units >= BINS || bins[units].count == MOST_IN_BIN) {
    free(block);
    return;
  }
  block->next = bins[units].first;
  bins[units].first = block;
  bins[units].count++;
}

#define ADVICE "dispose() of functions and variables that are no longer needed"

static bool may_allocate(uint64_t bytes) {
  if (failure_countdown > 0 && --failure_countdown == 0) {
    df_error_set(DF_RESOURCE_EXHAUSTED, "out of memory (a failure that a test asked for)");
    return false;
  }
  if (bytes > largest_block) {
    df_error_set(DF_RESOURCE_EXHAUSTED, "cannot allocate %llu bytes: one block holds under 2 GiB",
                 (unsigned long long)bytes);
    return false;
  }
  // Past the end of the address space, raising the limit would not help.
  if (!is_limit_waived && live_bytes + bytes > memory_limit && live_bytes + bytes < address_space) {
    df_error_set(DF_RESOURCE_EXHAUSTED,
                 "cannot allocate %llu bytes: %zu are in use and memoryLimit is %zu. Raise it, "
                 "or " ADVICE,
                 (unsigned long long)bytes, live_bytes, memory_limit);
    return false;
  }
  return true;
}

static uint64_t heap_bytes(void) {
#ifdef __wasm__
  return (uint64_t)__builtin_wasm_memory_size(0) << 16;
#else
  return live_bytes;
#endif
}

static void explain_exhaustion(uint64_t bytes) {
  const char *cause = live_bytes + bytes >= address_space ? "WebAssembly's memory ends at 4 GiB"
                      : heap_bytes() + bytes >= address_space
                          ? "WebAssembly's memory ends at 4 GiB and has no gap that large left"
                          : "the JavaScript engine refused to grow WebAssembly's memory";
  df_error_set(DF_RESOURCE_EXHAUSTED,
               "out of memory: cannot allocate %llu bytes with %zu in use, because %s. Use smaller "
               "tensors, or " ADVICE,
               (unsigned long long)bytes, live_bytes, cause);
}

static inline void *hand_out(header *block, size_t bytes) {
  block->bytes = bytes;
  live_bytes += bytes;
  // Otherwise a SIMD access past the end would land in the padding, unseen.
  ASAN_POISON_MEMORY_REGION((char *)(block + 1) + bytes, units_of(bytes) * DF_ALIGNMENT - bytes);
  return block + 1;
}

static void *allocate(uint64_t bytes) {
  if (!may_allocate(bytes)) return NULL;
  header *block = take_block(units_of((size_t)bytes));
  if (!block) {
    explain_exhaustion(bytes);
    return NULL;
  }
  return hand_out(block, (size_t)bytes);
}

void *df_alloc_spare(uint64_t bytes) {
  if (!df_threaded) return allocate(bytes);
  df_wait_for_lock(&lock);
  void *block = allocate(bytes);
  df_publish_growth();
  df_unlock(&lock);
  return block;
}

void df_add_evictable(df_evictable *cache) {
  df_lock(&lock);
  df_evictable **end = &caches;
  while (*end && *end != cache) end = &(*end)->next;
  df_atomic_store(end, cache);
  df_unlock(&lock);
}

static bool evict(void) {
  df_evictable *cache = df_atomic_load(&caches);
  while (cache && !cache->evict()) cache = df_atomic_load(&cache->next);
  return cache;
}

void *df_alloc(uint64_t bytes) {
  // Nearly all that a small call allocates comes this way.
  if (!df_threaded && failure_countdown == 0 && bytes < BINS * DF_ALIGNMENT &&
      live_bytes + bytes <= memory_limit) {
    header *binned = take_from_bin(units_of((size_t)bytes));
    if (binned) return hand_out(binned, (size_t)bytes);
  }
  void *block = df_alloc_spare(bytes);
  while (!block && bytes <= largest_block && evict()) block = df_alloc_spare(bytes);
  return block;
}

void df_zero(void *block, size_t bytes) {
  enum { PART = 16, LONG = 512 };
  if (bytes < PART || bytes >= LONG) {
    if (bytes > 0) memset(block, 0, bytes);
    return;
  }
  char *last = (char *)block + bytes - PART;
  for (char *at = block; at < last; at += PART) {
    memset(at, 0, PART);
    __asm__("" : "+r"(at));  // or the compiler would make one memset of the loop
  }
  memset(last, 0, PART);
}

void *df_alloc_zeroed(uint64_t bytes) {
  void *block = df_alloc(bytes);
  if (block) df_zero(block, (size_t)bytes);
  return block;
}

void *df_realloc(void *block, uint64_t bytes) {
  void *moved = df_alloc(bytes);
  if (moved && block) {
    size_t held = ((header *)block - 1)->bytes;
    memcpy(moved, block, held < bytes ? held : (size_t)bytes);
    df_free(block);
  }
  return moved;
}

void df_free(void *block) {
  if (!block) return;
  header *start = (header *)block - 1;
  df_lock(&lock);
  live_bytes -= start->bytes;
  give_block(start);
  df_unlock(&lock);
}

size_t df_live_bytes(void) { return live_bytes; }

void df_set_memory_limit(size_t bytes) {
  memory_limit = bytes;
  while (live_bytes > bytes && evict()) continue;
}

bool df_waive_memory_limit(bool is_waived) {
  bool before = is_limit_waived;
  is_limit_waived = is_waived;
  if (!is_waived) df_set_memory_limit(memory_limit);
  return before;
}

uint32_t df_fail_allocation(uint32_t n) {
  uint32_t left = failure_countdown;
  failure_countdown = n;
  return left;
}
