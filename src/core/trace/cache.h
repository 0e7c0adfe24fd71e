// The signature cache of one traced function. It maps a key to the id of an entry, by which
// JavaScript finds the concrete function. That function owns the entry, and the cache only lists
// it: a trace that is collected, with the object that it was keyed by, leaves the cache by itself.
#ifndef DF_TRACE_CACHE_H
#define DF_TRACE_CACHE_H

#include "graph/graph.h"
#include "trace/key.h"

typedef struct df_entry {
  df_object object;
  uint32_t id;
  df_key key;
  uint64_t hash;
  df_map captured;  // the serials of the variables that the trace captures
  bool committed;

  struct df_cache *cache;  // NULL once it is no longer listed
  struct df_entry *next_alike;
  struct df_entry *older;
  struct df_entry *newer;
} df_entry;

typedef struct df_cache df_cache;

df_cache *df_cache_new(int bound);

// The most specific entry that serves `key`, and among equals the oldest; NULL if none does. It is
// borrowed, and now counts as the most recently used.
df_entry *df_cache_find(df_cache *cache, df_key key);

// How `key` differs from the entry that is nearest to it; see df_key_changes. No rows if the cache
// is empty.
df_tensor *df_cache_changes(const df_cache *cache, df_key key, const df_tensor *names);

// Lists an entry for a trace that is about to be made. With `relax`, its tensors are widened to
// take in those of earlier keys. Until it is committed, it matches only the same variables.
df_entry *df_cache_add(df_cache *cache, df_key key, bool relax);

// The specs of the tensors and variables of an entry's key, in order.
df_specs *df_entry_specs(const df_entry *entry);

// Ends the trace. `function` has a parameter for each of those specs. The entry stays keyed by the
// identity of a variable only if its parameter is `captured`.
df_status df_entry_commit(df_entry *entry, const df_graph *function);

// If the cache is over its bound, unlists the least recently used entry and gives its id; else 0.
uint32_t df_cache_evict(df_cache *cache);

#endif
