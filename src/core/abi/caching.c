// Exports for signature caches. A key is given as its first word and the word after its last.
#include "abi/abi.h"
#include "trace/cache.h"
#include "trace/explain.h"

df_cache *DF_EXPORT(newCache)(int bound) { return df_cache_new(bound); }

uint32_t DF_EXPORT(cacheFind)(df_cache *cache, df_token *begin, const df_token *end) {
  const df_entry *entry = df_cache_find(cache, (df_key){begin, end});
  return entry ? entry->id : 0;
}

df_tensor *DF_EXPORT(cacheChanges)(const df_cache *cache, df_token *begin, const df_token *end,
                                   const df_tensor *names) {
  return df_marshal_object(df_cache_changes(cache, (df_key){begin, end}, names));
}

df_entry *DF_EXPORT(cacheAdd)(df_cache *cache, df_token *begin, const df_token *end, bool relax) {
  return df_cache_add(cache, (df_key){begin, end}, relax);
}

uint32_t DF_EXPORT(cacheEvict)(df_cache *cache) { return df_cache_evict(cache); }

df_specs *DF_EXPORT(entrySpecs)(const df_entry *entry) {
  return df_marshal_object(df_entry_specs(entry));
}

df_tensor *DF_EXPORT(entryTexts)(const df_entry *entry) {
  return df_marshal_object(df_key_texts(entry->key));
}

df_status DF_EXPORT(entryCommit)(df_entry *entry, const df_graph *function) {
  return df_entry_commit(entry, function);
}
