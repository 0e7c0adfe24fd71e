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
} header;

// No block may reach 2 GiB, so any byte offset into one fits an int32_t.
static const uint64_t largest_block = INT32_MAX - 4096;

static df_mutex lock;
static size_t live_bytes;
static size_t memory_limit = SIZE_MAX;
static uint32_t failure_countdown;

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
  if (live_bytes + bytes > memory_limit) {
    df_error_set(DF_RESOURCE_EXHAUSTED,
                 "cannot allocate %llu bytes: %zu are in use and memoryLimit is %zu. Raise it, or "
                 "dispose() of functions and variables that are no longer needed",
                 (unsigned long long)bytes, live_bytes, memory_limit);
    return false;
  }
  return true;
}

static void *allocate(uint64_t bytes) {
  if (!may_allocate(bytes)) return NULL;
  size_t padded = ((size_t)bytes + DF_ALIGNMENT - 1) & ~(size_t)(DF_ALIGNMENT - 1);
  header *block = aligned_alloc(DF_ALIGNMENT, sizeof(header) + padded);
  if (!block) {
    df_error_set(
        DF_RESOURCE_EXHAUSTED,
        "out of memory: cannot allocate %llu bytes with %zu in use. Use smaller tensors, or "
        "dispose() of functions and variables that are no longer needed",
        (unsigned long long)bytes, live_bytes);
    return NULL;
  }
  block->bytes = (size_t)bytes;
  live_bytes += block->bytes;
  // Or a vector that overran the block would land, unseen, in its padding.
  ASAN_POISON_MEMORY_REGION((char *)(block + 1) + bytes, padded - bytes);
  return block + 1;
}

void *df_alloc(uint64_t bytes) {
  if (!df_threaded) return allocate(bytes);
  df_wait_for_lock(&lock);
  void *block = allocate(bytes);
  df_publish_growth();
  df_unlock(&lock);
  return block;
}

void *df_alloc_zeroed(uint64_t bytes) {
  void *block = df_alloc(bytes);
  if (block) memset(block, 0, (size_t)bytes);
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
  free(start);
  df_unlock(&lock);
}

size_t df_live_bytes(void) { return live_bytes; }

void df_set_memory_limit(size_t bytes) { memory_limit = bytes; }

uint32_t df_fail_allocation(uint32_t n) {
  uint32_t left = failure_countdown;
  failure_countdown = n;
  return left;
}
