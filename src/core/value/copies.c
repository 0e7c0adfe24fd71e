#include "value/copies.h"

#include "base/alloc.h"

// Beyond this, the results keep only the newest. The inputs also get as much as one call has needed
// of them at once, since the memory has grown by that anyway: so a data set of any size can stay.
enum { BUDGET = 32 << 20 };

typedef struct entry {
  df_tensor *tensor;  // NULL if the place is free
  df_copy_kind kind;
  uint64_t ticket;
  uint64_t used_at;
} entry;

// Nothing is allocated or released under it, since the allocator may ask for a copy to be dropped.
static df_mutex lock;
static entry entries[DF_MOST_COPIES];
static uint64_t ticks;
static uint64_t most_needed;

static size_t bytes_of(const df_tensor *t) { return DF_TENSOR_HEADER + df_tensor_bytes(t); }

static entry *entry_of(df_ticket ticket) {
  entry *e = &entries[(uint64_t)ticket % DF_MOST_COPIES];
  return e->ticket == (uint64_t)ticket ? e : NULL;
}

// Ends the caller's hold of the lock. `e` may be NULL.
static bool drop_and_unlock(entry *e) {
  df_tensor *t = e ? e->tensor : NULL;
  if (e) *e = (entry){0};
  df_unlock(&lock);
  df_release(t);
  return t != NULL;
}

typedef struct survey {
  entry *oldest, *free;
  int count;
  uint64_t bytes, needed_bytes;
} survey;

static survey survey_of(df_copy_kind kind) {
  survey s = {0};
  for (entry *e = entries; e < entries + DF_MOST_COPIES; e++) {
    if (!e->tensor) s.free = e;
    if (!e->tensor || e->kind != kind) continue;
    if (!s.oldest || e->used_at < s.oldest->used_at) s.oldest = e;
    s.count++;
    s.bytes += bytes_of(e->tensor);
    if (!df_is_unshared(e->tensor)) s.needed_bytes += bytes_of(e->tensor);
  }
  return s;
}

static bool give_way(void) {
  df_lock(&lock);
  entry *result = survey_of(DF_COPY_OF_RESULT).oldest;
  return drop_and_unlock(result ? result : survey_of(DF_COPY_OF_INPUT).oldest);
}

static df_evictable cache = {.evict = give_way};

df_ticket df_copy_keep(df_tensor *t, df_copy_kind kind) {
  if (!df_tensor_is_exclusive(t) || df_tensor_bytes(df_tensor_owner(t)) != df_tensor_bytes(t))
    return 0;
  t = df_tensor_owner(t);
  df_add_evictable(&cache);
  for (;;) {
    df_lock(&lock);
    survey s = survey_of(kind);
    bool is_input = kind == DF_COPY_OF_INPUT;
    uint64_t needed = s.needed_bytes + bytes_of(t);
    if (is_input && needed > most_needed) most_needed = needed;
    bool fits = s.bytes + bytes_of(t) <= BUDGET + (is_input ? most_needed : 0);
    if (s.count == 0 || (fits && s.count < DF_MOST_COPIES / 2)) {
      uint64_t ticket = ++ticks * DF_MOST_COPIES + (uint64_t)(s.free - entries);
      *s.free = (entry){df_retain(t), kind, ticket, ticks};
      df_unlock(&lock);
      return (df_ticket)ticket;
    }
    drop_and_unlock(s.oldest);
  }
}

df_tensor *df_copy_find(df_ticket ticket) {
  df_lock(&lock);
  entry *e = entry_of(ticket);
  df_tensor *t = e ? df_retain(e->tensor) : NULL;
  if (e) e->used_at = ++ticks;
  df_unlock(&lock);
  return t;
}

void df_copy_drop(df_ticket ticket) {
  df_lock(&lock);
  drop_and_unlock(entry_of(ticket));
}

size_t df_copies_bytes(void) {
  df_lock(&lock);
  survey results = survey_of(DF_COPY_OF_RESULT), inputs = survey_of(DF_COPY_OF_INPUT);
  df_unlock(&lock);
  return (size_t)(results.bytes - results.needed_bytes + inputs.bytes - inputs.needed_bytes);
}
