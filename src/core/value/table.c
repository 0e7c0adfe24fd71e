// Open addressing with linear probing, at most half full.
#include "value/table.h"

#include <string.h>

#include "base/map.h"

// The hash is kept so that a probe seldom has to fetch a key that is not the one.
typedef struct df_table_slot {
  uint32_t hash;
  int32_t entry;  // the key's position plus 1; 0 in a free slot
} slot;

static void empty_table(void *object) {
  df_table *table = object;
  df_release(table->keys);
  df_release(table->values);
  df_free(table->slots);
  table->keys = table->values = NULL;
  table->slots = NULL;
  table->size = 0;
}

const df_class df_table_class = {.name = "lookup table", .clear = empty_table};

df_table *df_table_new(df_dtype key_dtype, df_dtype value_dtype) {
  df_table *table = df_object_new(df_table, &df_table_class);
  if (!table) return NULL;
  table->key_dtype = key_dtype;
  table->value_dtype = value_dtype;
  table->width = 1;
  return table;
}

static const df_string *string_at(const df_tensor *t, int32_t i) {
  return ((df_string *const *)t->data)[i];
}

static uint32_t hash_key(const df_tensor *keys, int32_t i) {
  if (keys->spec.dtype == DF_STRING) {
    const df_string *key = string_at(keys, i);
    return (uint32_t)df_hash(df_string_bytes(key), (size_t)df_string_length(key));
  }
  int64_t key = df_tensor_int(keys, i);
  return (uint32_t)df_hash(&key, sizeof key);
}

static bool same_key(const df_tensor *a, int32_t i, const df_tensor *b, int32_t j) {
  return a->spec.dtype == DF_STRING ? df_string_equal(string_at(a, i), string_at(b, j))
                                    : df_tensor_int(a, i) == df_tensor_int(b, j);
}

// The slot that holds the key, or the free one where it belongs.
static slot *probe(const df_table *table, const df_tensor *keys, int32_t i, uint32_t hash) {
  for (uint32_t at = hash;; at++) {
    slot *s = &table->slots[at & table->mask];
    if (!s->entry || (s->hash == hash && same_key(table->keys, s->entry - 1, keys, i))) return s;
  }
}

df_status df_table_fill(df_table *table, df_tensor *keys, df_tensor *values,
                        df_on_repeat *on_repeat, void *context) {
  uint64_t capacity = 1;
  while (capacity < 2 * (uint64_t)keys->size) capacity *= 2;
  table->slots = df_new(slot, capacity);
  if (!table->slots) return df_error_code();
  table->mask = (uint32_t)(capacity - 1);
  table->keys = df_retain(keys);
  table->values = df_retain(values);

  df_status status = DF_OK;
  for (int32_t i = 0; i < keys->size && status == DF_OK; i++) {
    uint32_t hash = hash_key(keys, i);
    slot *s = probe(table, keys, i, hash);
    if (s->entry) {
      status = on_repeat(table, s->entry - 1, i, context);
    } else {
      *s = (slot){hash, i + 1};
      table->size++;
    }
  }
  if (status != DF_OK) empty_table(table);
  return status;
}

bool df_table_same_value(const df_table *table, int32_t first, int32_t second) {
  const df_tensor *values = table->values;
  if (table->value_dtype == DF_STRING) return same_key(values, first, values, second);
  size_t width = df_dtype_size(table->value_dtype);
  const char *data = values->data;
  return memcmp(data + (size_t)first * width, data + (size_t)second * width, width) == 0;
}

int32_t df_table_find(const df_table *table, const df_tensor *keys, int32_t i) {
  return probe(table, keys, i, hash_key(keys, i))->entry - 1;
}

// Overwrites row `i` of `to` with row `j` of `from`.
static void copy_row(df_tensor *to, int32_t i, const df_tensor *from, int32_t j, int32_t width) {
  size_t bytes = df_dtype_size(to->spec.dtype) * (size_t)width;
  for (int32_t n = 0; n < width && to->spec.dtype == DF_STRING; n++) {
    df_retain(string_at(from, j * width + n));
    df_release(((df_string **)to->data)[i * width + n]);
  }
  memmove((char *)to->data + (size_t)i * bytes, (const char *)from->data + (size_t)j * bytes,
          bytes);
}

static df_tensor *new_rows(df_dtype dtype, int64_t count, int32_t width) {
  df_spec spec = df_spec_scalar(dtype);
  bool fits = df_spec_append(&spec, count) == DF_OK && df_spec_append(&spec, width) == DF_OK;
  return fits ? df_tensor_new(&spec) : NULL;
}

df_status df_table_reserve(df_table *table, int64_t count) {
  if (table->keys && count <= table->keys->size) return DF_OK;
  int64_t room = 1;
  while (room < count) room *= 2;
  df_table grown = *table;
  grown.keys = new_rows(table->key_dtype, room, 1);
  grown.values = grown.keys ? new_rows(table->value_dtype, room, table->width) : NULL;
  grown.slots = grown.values ? df_new(slot, 2 * room) : NULL;
  grown.mask = (uint32_t)(2 * room - 1);
  grown.size = 0;
  if (!grown.slots) {
    empty_table(&grown);
    return df_error_code();
  }
  for (int32_t i = 0; table->keys && i < table->size; i++) {
    df_table_put(&grown, table->keys, table->values, i);
  }
  empty_table(table);
  // Not the whole struct, since other threads may be counting references.
  table->keys = grown.keys;
  table->values = grown.values;
  table->slots = grown.slots;
  table->mask = grown.mask;
  table->size = grown.size;
  return DF_OK;
}

void df_table_put(df_table *table, const df_tensor *keys, const df_tensor *values, int32_t i) {
  uint32_t hash = hash_key(keys, i);
  slot *s = probe(table, keys, i, hash);
  if (!s->entry) {
    copy_row(table->keys, table->size, keys, i, 1);
    *s = (slot){hash, ++table->size};
  }
  copy_row(table->values, s->entry - 1, values, i, table->width);
}

// Frees a slot, and moves back those after it that a probe would no longer reach.
static void free_slot(df_table *table, uint32_t hole) {
  uint32_t mask = table->mask;
  for (uint32_t at = (hole + 1) & mask; table->slots[at].entry; at = (at + 1) & mask) {
    if (((at - table->slots[at].hash) & mask) < ((at - hole) & mask)) continue;
    table->slots[hole] = table->slots[at];
    hole = at;
  }
  table->slots[hole].entry = 0;
}

void df_table_remove(df_table *table, const df_tensor *keys, int32_t i) {
  slot *s = probe(table, keys, i, hash_key(keys, i));
  if (!s->entry) return;
  int32_t position = s->entry - 1, last = --table->size;
  probe(table, table->keys, last, hash_key(table->keys, last))->entry = position + 1;
  copy_row(table->keys, position, table->keys, last, 1);
  copy_row(table->values, position, table->values, last, table->width);
  free_slot(table, (uint32_t)(s - table->slots));
}

void df_table_remove_all(df_table *table) {
  memset(table->slots, 0, ((size_t)table->mask + 1) * sizeof(slot));
  table->size = 0;
}
