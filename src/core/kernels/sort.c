#include "kernels/sort.h"

#include "kernels/loops.h"

enum { SHORT_RUN = 12, KEY_BLOCK = 256 };

static void insertion_sort(df_keyed *items, int count) {
  for (int i = 1; i < count; i++) {
    df_keyed item = items[i];
    int at = i;
    for (; at > 0 && item.key < items[at - 1].key; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves `count`
void df_sort_keyed(df_keyed *items, int count, df_keyed *scratch) {
  if (count <= SHORT_RUN) {
    insertion_sort(items, count);
    return;
  }
  int half = count / 2;
  df_sort_keyed(items, half, scratch);
  df_sort_keyed(items + half, count - half, scratch);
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

static inline uint64_t key_of_integer(int64_t x) { return (uint64_t)(x ^ INT64_MAX); }

#define DEFINE_KEYS(name, T, key_of)                                            \
  void name(uint64_t *keys, const void *elements, int count) {                  \
    DF_VECTORISED                                                               \
    for (int i = 0; i < count; i++) keys[i] = key_of(((const T *)elements)[i]); \
  }

DEFINE_KEYS(df_descending_f32, float, key_of_f32)
DEFINE_KEYS(df_descending_f64, double, key_of_f64)
DEFINE_KEYS(df_descending_i32, int32_t, key_of_integer)
DEFINE_KEYS(df_descending_i64, int64_t, key_of_integer)
DEFINE_KEYS(df_descending_u8, uint8_t, key_of_integer)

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
