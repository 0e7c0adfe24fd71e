#include "value/pack.h"

#include <string.h>

#include "base/alloc.h"

enum { USES_BEFORE_PACKING = 2 };

// Weights beyond this are packed on the fly, so that a large model does not take twice its size.
enum { MOST_BYTES = 256 << 20 };

// The views of one tensor may be the weights of a stack of layers. Many more are the rows of a data
// set, whose packs would seldom be read, and take long to search.
enum { MOST_FOR_A_TENSOR = 64 };

struct df_pack {
  df_object object;  // its owner holds a reference, and so does each kernel that reads it
  df_layout layout;
  const void *elements;
  size_t bytes;
  df_tensor *owner;
  df_pack *sibling;         // the owner's next
  df_pack *older, **newer;  // among all: the next, and what points to this one
  _Alignas(DF_ALIGNMENT) char data[];
};

// Guards both kinds of list.
static df_mutex lock;
static df_pack *newest;
static size_t packed_bytes;

static void clear_pack(void *object) { df_atomic_add(&packed_bytes, -((df_pack *)object)->bytes); }

static const df_class pack_class = {.name = "pack", .clear = clear_pack};

// The caller holds the lock. Clearing `packs` comes last: another thread that sees it may free
// `owner`.
static void drop_packs(df_tensor *owner) {
  df_pack *pack = owner->packs;
  for (df_pack *p = pack; p; p = p->sibling) {
    *p->newer = p->older;
    if (p->older) p->older->newer = p->newer;
  }
  df_atomic_store(&owner->uses, 0);
  df_atomic_store(&owner->packs, NULL);
  for (df_pack *next; pack; pack = next) {
    next = pack->sibling;
    df_release(pack);
  }
}

void df_tensor_drop_packs(df_tensor *owner) {
  df_lock(&lock);
  drop_packs(owner);
  df_unlock(&lock);
}

static bool drop_newest(void) {
  df_lock(&lock);
  bool any = newest;
  if (any) drop_packs(newest->owner);
  df_unlock(&lock);
  return any;
}

static df_evictable cache = {.evict = drop_newest};

// The caller holds the lock.
static df_pack *find(const df_tensor *owner, const void *elements, const df_layout *layout) {
  df_pack *p = owner->packs;
  while (p && (p->elements != elements || p->layout.fill != layout->fill ||
               memcmp(p->layout.sizes, layout->sizes, sizeof layout->sizes) != 0)) {
    p = p->sibling;
  }
  return df_retain(p);
}

// The caller holds the lock.
static bool has_room(const df_tensor *owner) {
  int count = 0;
  for (const df_pack *p = owner->packs; p; p = p->sibling) count++;
  return count < MOST_FOR_A_TENSOR;
}

static df_pack *new_pack(const void *elements, const df_layout *layout, uint64_t bytes) {
  bytes += sizeof(df_pack);
  df_pack *pack = df_packed_bytes() + bytes <= MOST_BYTES ? df_alloc_spare(bytes) : NULL;
  if (!pack) return NULL;
  *pack = (df_pack){{1, &pack_class}, *layout, .elements = elements, .bytes = (size_t)bytes};
  df_atomic_add(&packed_bytes, pack->bytes);
  layout->fill(layout, elements, pack->data);
  return pack;
}

df_pack *df_pack_of(const df_tensor *t, const df_layout *layout, uint64_t bytes) {
  df_tensor *owner = df_tensor_owner(t);
  if (owner->is_transient) return NULL;
  df_lock(&lock);
  df_pack *pack = find(owner, t->data, layout);
  bool is_reused = owner->uses == USES_BEFORE_PACKING;
  if (!is_reused) df_atomic_add(&owner->uses, 1);
  bool is_due = !pack && is_reused && has_room(owner);
  df_unlock(&lock);
  if (!is_due) return pack;

  df_pack *made = new_pack(t->data, layout, bytes);
  if (!made) return NULL;
  df_add_evictable(&cache);
  df_lock(&lock);
  // Another thread may have made the same meanwhile.
  pack = find(owner, t->data, layout);
  if (!pack) {
    pack = df_retain(made);
    pack->owner = owner;
    pack->sibling = owner->packs;
    pack->older = newest;
    pack->newer = &newest;
    if (newest) newest->newer = &pack->older;
    newest = pack;
    df_atomic_store(&owner->packs, df_retain(pack));
  }
  df_unlock(&lock);
  df_release(made);
  return pack;
}

const void *df_pack_data(const df_pack *pack) { return pack ? pack->data : NULL; }

size_t df_packed_bytes(void) { return df_atomic_load(&packed_bytes); }
