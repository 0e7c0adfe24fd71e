// Stable sorting. Elements of any type are sorted through integer keys, so there is one routine.
// Every pointer is borrowed.
#ifndef DF_KERNELS_SORT_H
#define DF_KERNELS_SORT_H

#include <stdint.h>

typedef struct df_keyed {
  uint64_t key;
  int32_t index;
} df_keyed;

// Sorts by rising key, in linear time if the items are already in order or are two runs that are.
// `scratch` has room for half of them.
void df_sort_keyed(df_keyed *items, int count, df_keyed *scratch);

// Writes a key for each of `count` elements. Larger elements get smaller keys; NaN is the largest
// float, and the two zeros are equal.
typedef void df_descending_keys(uint64_t *keys, const void *elements, int count);
df_descending_keys df_descending_f32, df_descending_f64, df_descending_i32, df_descending_i64,
    df_descending_u8;

// Finding the `k` largest of `length` elements, with 0 < k <= length, in O(length log k).
typedef struct df_top_k {
  df_descending_keys *keys;
  int element_size;
  int length, k;
} df_top_k;

// The number of items of working memory that df_top_k_select needs.
uint64_t df_top_k_room(const df_top_k *t);
// Leaves the largest elements of `row` at the start of `room`, in order; the first of equals first.
void df_top_k_select(const df_top_k *t, const void *row, df_keyed *room);

#endif
