#include "trace/cache.h"

#include <limits.h>
#include <string.h>

#include "trace/explain.h"
#include "value/variable.h"

struct df_cache {
  df_object object;
  int bound;
  int count;
  df_map oldest_alike;  // by hash
  df_entry *newest;     // by use
  df_entry *oldest;
};

static _Thread_local uint32_t last_id;

// Entries hold their cache, so by now it lists none.
static const df_class cache_class = {.name = "cache"};

df_cache *df_cache_new(int bound) {
  df_cache *cache = df_object_new(df_cache, &cache_class);
  if (cache) cache->bound = bound;
  return cache;
}

static void unlink_use(df_cache *cache, df_entry *entry) {
  *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
  *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
}

static void link_use(df_cache *cache, df_entry *entry) {
  entry->older = cache->newest;
  entry->newer = NULL;
  *(entry->older ? &entry->older->newer : &cache->oldest) = entry;
  cache->newest = entry;
}

static void unlist(df_entry *entry) {
  df_cache *cache = entry->cache;
  if (!cache) return;
  df_entry *before = df_map_get(&cache->oldest_alike, entry->hash);
  if (before != entry) {
    while (before->next_alike != entry) before = before->next_alike;
    before->next_alike = entry->next_alike;
  } else if (entry->next_alike) {
    (void)df_map_put(&cache->oldest_alike, entry->hash, entry->next_alike);
  } else {
    df_map_remove(&cache->oldest_alike, entry->hash);
  }
  unlink_use(cache, entry);
  cache->count--;
  entry->cache = NULL;
  df_release(cache);
}

static void clear_entry(void *object) {
  df_entry *entry = object;
  unlist(entry);
  df_free(entry->key.begin);
  df_map_free(&entry->captured);
}

static const df_class entry_class = {.name = "cache entry", .clear = clear_entry};

// A trace that treats a variable argument and a captured variable as distinct cannot serve a call
// in which they alias.
static bool confuses_variables(const df_entry *entry, df_key key) {
  const df_token *own = entry->key.begin;
  for (const df_token *t = key.begin; t < key.end; t = df_token_next(t), own = df_token_next(own)) {
    if (t->kind == DF_TOKEN_VARIABLE && own->payload[DF_VARIABLE_SERIAL] == 0 &&
        df_map_get(&entry->captured, (uint32_t)t->payload[DF_VARIABLE_SERIAL])) {
      return true;
    }
  }
  return false;
}

static bool serves(const df_entry *entry, df_key key) {
  return df_key_fits(key, entry->key) &&
         !(entry->captured.count > 0 && confuses_variables(entry, key));
}

static bool is_bettered(const df_entry *entry, const df_entry *rivals, df_key key) {
  for (const df_entry *rival = rivals; rival; rival = rival->next_alike) {
    if (rival != entry && serves(rival, key) && df_key_fits(rival->key, entry->key) &&
        !df_key_fits(entry->key, rival->key)) {
      return true;
    }
  }
  return false;
}

static bool is_exactly(const df_entry *entry, df_key key) {
  size_t bytes = df_key_bytes(key);
  if (df_key_bytes(entry->key) != bytes) return false;
  // The library's memcmp goes byte by byte.
  const int32_t *a = (const int32_t *)entry->key.begin, *b = (const int32_t *)key.begin;
  int32_t differences = 0;
  for (size_t i = 0; i < bytes / sizeof *a; i++) differences |= a[i] ^ b[i];
  return differences == 0;
}

df_entry *df_cache_find(df_cache *cache, df_key key) {
  if (cache->newest && is_exactly(cache->newest, key)) return cache->newest;
  df_entry *alike = df_map_get(&cache->oldest_alike, df_key_hash(key));
  for (df_entry *entry = alike; entry; entry = entry->next_alike) {
    if (!serves(entry, key) || is_bettered(entry, alike, key)) continue;
    unlink_use(cache, entry);
    link_use(cache, entry);
    return entry;
  }
  return NULL;
}

df_tensor *df_cache_changes(const df_cache *cache, df_key key, const df_tensor *names) {
  df_key nearest = key;
  int least = INT_MAX;
  for (const df_entry *entry = cache->newest; entry && least > 1; entry = entry->older) {
    int distance = df_key_distance(entry->key, key);
    if (distance >= least) continue;
    least = distance;
    nearest = entry->key;
  }
  return df_key_changes(nearest, key, names);
}

static df_status list(df_cache *cache, df_entry *entry, bool relax) {
  df_entry *last = NULL;
  for (df_entry *e = df_map_get(&cache->oldest_alike, entry->hash); e; e = e->next_alike) {
    if (relax) df_key_relax(entry->key, e->key);
    last = e;
  }
  if (last) {
    last->next_alike = entry;
  } else {
    DF_TRY(df_map_put(&cache->oldest_alike, entry->hash, entry));
  }
  link_use(cache, entry);
  cache->count++;
  entry->cache = df_retain(cache);
  return DF_OK;
}

df_entry *df_cache_add(df_cache *cache, df_key key, bool relax) {
  df_entry *entry = df_object_new(df_entry, &entry_class);
  char *words = entry ? df_alloc(df_key_bytes(key)) : NULL;
  if (words) {
    memcpy(words, key.begin, df_key_bytes(key));
    entry->id = ++last_id;
    entry->key = (df_key){(df_token *)words, (df_token *)(words + df_key_bytes(key))};
    entry->hash = df_key_hash(key);
    if (list(cache, entry, relax) == DF_OK) return entry;
  }
  df_release(entry);
  return NULL;
}

// The first token from `token` on that is a parameter, or NULL.
static df_token *parameter_from(const df_entry *entry, df_token *token) {
  while (token < entry->key.end && !df_token_has_spec(token)) token = df_token_next(token);
  return token < entry->key.end ? token : NULL;
}

#define FOR_EACH_PARAMETER(token, entry)                                      \
  for (df_token * (token) = parameter_from(entry, (entry)->key.begin); token; \
       (token) = parameter_from(entry, df_token_next(token)))

df_specs *df_entry_specs(const df_entry *entry) {
  int count = 0;
  FOR_EACH_PARAMETER(token, entry) count++;
  df_specs *specs = df_specs_new(count, NULL);
  if (!specs) return NULL;
  df_spec *next = specs->items;
  FOR_EACH_PARAMETER(token, entry) *next++ = df_token_spec(token);
  return specs;
}

df_status df_entry_commit(df_entry *entry, const df_graph *function) {
  for (int i = 0; i < function->captures.count; i++) {
    const df_tensor *captured = function->captures.items[i].tensor;
    uint32_t serial = captured ? df_variable_serial(captured) : 0;
    if (serial) DF_TRY(df_map_put(&entry->captured, serial, entry));
  }
  df_node **param = function->params.items;
  FOR_EACH_PARAMETER(token, entry) {
    bool pinned = (*param++)->captured;
    if (token->kind == DF_TOKEN_VARIABLE && !pinned) token->payload[DF_VARIABLE_SERIAL] = 0;
  }
  entry->committed = true;
  return DF_OK;
}

uint32_t df_cache_evict(df_cache *cache) {
  if (cache->count <= cache->bound) return 0;
  // Traces that are still being made take no room yet.
  int committed = 0;
  df_entry *victim = NULL;
  for (df_entry *entry = cache->newest; entry; entry = entry->older) {
    if (entry->committed && ++committed > cache->bound) victim = entry;
  }
  if (!victim) return 0;
  unlist(victim);
  return victim->id;
}
