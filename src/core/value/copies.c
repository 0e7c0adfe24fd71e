#include "value/copies.h"

#include "base/alloc.h"

// Beyond its budget, a kind keeps only its newest. Few are spent, so that a chain of ops writes to
// memory that is still in the processor's cache. The inputs also get as much as one call has needed
// of them at once, since the memory has grown by that anyway: so a data set of any size can stay.
static const uint32_t budgets[DF_COPY_KINDS] = {
    [DF_COPY_SPENT] = 4 << 20, [DF_COPY_PENDING] = 32 << 20, [DF_COPY_INPUT] = 32 << 20};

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
  entry *oldest = NULL;
  for (df_copy_kind kind = 0; kind < DF_COPY_KINDS && !oldest; kind++)
    oldest = survey_of(kind).oldest;
  return drop_and_unlock(oldest);
}

static df_evictable cache = {.evict = give_way};

// Drops the oldest of a kind if that is over its budget. A place is left for one more.
static bool trim(df_copy_kind kind) {
  df_lock(&lock);
  survey s = survey_of(kind);
  bool is_input = kind == DF_COPY_INPUT;
  if (is_input && s.needed_bytes > most_needed) most_needed = s.needed_bytes;
  bool fits = s.bytes <= budgets[kind] + (is_input ? most_needed : 0) &&
              s.count < DF_MOST_COPIES / DF_COPY_KINDS;
  return drop_and_unlock(fits || s.count == 1 ? NULL : s.oldest);
}

df_ticket df_copy_keep(df_tensor *t, df_copy_kind kind) {
  df_tensor *owner = df_tensor_owner(t);
  if (!df_tensor_is_exclusive(t) || df_tensor_bytes(owner) != df_tensor_bytes(t)) return 0;
  df_add_evictable(&cache);
  df_lock(&lock);
  entry *e = survey_of(kind).free;
  uint64_t ticket = e ? ++ticks * DF_MOST_COPIES + (uint64_t)(e - entries) : 0;
  if (e) *e = (entry){df_retain(owner), kind, ticket, ticks};
  df_unlock(&lock);
  while (trim(kind) || trim(DF_COPY_SPENT)) continue;
  return (df_ticket)ticket;
}

df_tensor *df_copy_find(df_ticket ticket) {
  df_lock(&lock);
  entry *e = entry_of(ticket);
  df_tensor *t = e ? df_retain(e->tensor) : NULL;
  if (e) e->used_at = ++ticks;
  if (e && e->kind == DF_COPY_PENDING) e->kind = DF_COPY_SPENT;
  df_unlock(&lock);
  return t;
}

void df_copy_drop(df_ticket ticket) {
  df_lock(&lock);
  drop_and_unlock(entry_of(ticket));
}

size_t df_copies_bytes(void) {
  size_t bytes = 0;
  df_lock(&lock);
  for (const entry *e = entries; e < entries + DF_MOST_COPIES; e++) {
    if (e->tensor && df_is_unshared(e->tensor)) bytes += bytes_of(e->tensor);
  }
  df_unlock(&lock);
  return bytes;
}
