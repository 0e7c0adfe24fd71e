#include "kernels/sort.h"

#include "kernels/loops.h"

enum { SHORT_RUN = 12, LONG_RUN = 128, FEW_RUNS = 8, KEY_BLOCK = 256 };

static void insertion_sort(df_keyed *items, int count) {
  for (int i = 1; i < count; i++) {
    df_keyed item = items[i];
    int at = i;
    for (; at > 0 && item.key < items[at - 1].key; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

// Sorts by each byte in which the keys differ, the lowest first. Gives false, with nothing done, if
// the items are in so few rising runs that merging is quicker.
static bool radix_sort(df_keyed *items, int count, df_keyed *scratch) {
  uint64_t differing = 0;
  int runs = 1;
  DF_AS_WRITTEN
  for (int i = 1; i < count; i++) {
    differing |= items[i].key ^ items[0].key;
    runs += items[i].key < items[i - 1].key;
  }
  if (runs <= FEW_RUNS) return runs == 1;
  df_keyed *from = items, *to = scratch;
  DF_AS_WRITTEN
  for (int shift = 0; shift < 64; shift += 8) {
    if ((uint8_t)(differing >> shift) == 0) continue;
    int starts[UINT8_MAX + 2] = {0};
    DF_AS_WRITTEN
    for (int i = 0; i < count; i++) starts[(uint8_t)(from[i].key >> shift) + 1]++;
    DF_AS_WRITTEN
    for (int digit = 0; digit < UINT8_MAX; digit++) starts[digit + 1] += starts[digit];
    DF_AS_WRITTEN
    for (int i = 0; i < count; i++) to[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
    df_keyed *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items) memcpy(items, from, sizeof *items * count);
  return true;
}

// `scratch` has room for half of the items. Parts of up to `room` items may be sorted by radix.
// NOLINTNEXTLINE(misc-no-recursion): each call halves `count`
static void merge_sort(df_keyed *items, int count, df_keyed *scratch, int room) {
  if (count <= SHORT_RUN) {
    insertion_sort(items, count);
    return;
  }
  if (count >= LONG_RUN && count <= room) {
    if (radix_sort(items, count, scratch)) return;
    room = 0;
  }
  int half = count / 2;
  merge_sort(items, half, scratch, room);
  merge_sort(items + half, count - half, scratch, room);
  if (items[half - 1].key <= items[half].key) return;

  memcpy(scratch, items, sizeof *items * half);
  const df_keyed *left = scratch, *right = items + half, *end = items + count;
  // Which side comes next cannot be predicted, so it is chosen without a branch.
  while (left < scratch + half && right < end) {
    bool from_right = right->key < left->key;
    *items++ = *(from_right ? right : left);
    right += from_right;
    left += !from_right;
  }
  while (left < scratch + half) *items++ = *left++;
}

void df_sort_keyed(df_keyed *items, int count, df_keyed *scratch) {
  merge_sort(items, count, scratch, count / 2);
}

// The bits of a float order its magnitudes. Adding zero turns -0 into +0.
static inline uint64_t key_of_f32(float x) {
  float unsigned_zero = x + 0.0f;
  int32_t bits;
  memcpy(&bits, &unsigned_zero, sizeof bits);
  return isnan(x) ? 0 : (uint32_t)(bits ^ (~(bits >> 31) & INT32_MAX));
}

static inline uint64_t key_of_f64(double x) {
  double unsigned_zero = x + 0.0;
  int64_t bits;
  memcpy(&bits, &unsigned_zero, sizeof bits);
  return isnan(x) ? 0 : (uint64_t)(bits ^ (~(bits >> 63) & INT64_MAX));
}

static inline uint64_t key_of_i32(int32_t x) { return (uint32_t)(x ^ INT32_MAX); }
static inline uint64_t key_of_i64(int64_t x) { return (uint64_t)(x ^ INT64_MAX); }

#define DEFINE_KEYS(name, T, key_of)                                            \
  void name(uint64_t *keys, const void *elements, int count) {                  \
    DF_VECTORISED                                                               \
    for (int i = 0; i < count; i++) keys[i] = key_of(((const T *)elements)[i]); \
  }

DEFINE_KEYS(df_descending_f32, float, key_of_f32)
DEFINE_KEYS(df_descending_f64, double, key_of_f64)
DEFINE_KEYS(df_descending_i32, int32_t, key_of_i32)
DEFINE_KEYS(df_descending_i64, int64_t, key_of_i64)
DEFINE_KEYS(df_descending_u8, uint8_t, key_of_i32)

static int candidates_of(const df_top_k *t) { return t->k > t->length / 2 ? t->length : 2 * t->k; }

uint64_t df_top_k_room(const df_top_k *t) { return (uint64_t)candidates_of(t) * 3 / 2; }

// Candidates gather until there are 2k, and are then cut back to the best k. The last of those is
// the bar for later ones, so most elements of a long row cost one comparison.
void df_top_k_select(const df_top_k *t, const void *row, df_keyed *room) {
  int capacity = candidates_of(t), count = 0;
  bool has_bar = false;
  uint64_t bar = 0, keys[KEY_BLOCK];
  for (int start = 0, block; start < t->length; start += block) {
    block = df_least(KEY_BLOCK, t->length - start);
    t->keys(keys, (const char *)row + (size_t)start * t->element_size, block);
    for (int i = 0; i < block; i++) {
      if (keys[i] >= bar && has_bar) continue;
      room[count++] = (df_keyed){keys[i], start + i};
      if (count < capacity) continue;
      df_sort_keyed(room, count, room + capacity);
      count = t->k;
      bar = room[count - 1].key;
      has_bar = true;
    }
  }
  if (count > t->k || !has_bar) df_sort_keyed(room, count, room + capacity);
}
