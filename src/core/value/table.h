// Lookup tables: the object behind a table's handle. A table is an index of its keys, beside a
// tensor of those and one of the values. A static table retains the tensors that it was filled
// from, and never changes after. A mutable one owns its tensors, which have room to grow.
#ifndef DF_VALUE_TABLE_H
#define DF_VALUE_TABLE_H

#include "value/tensor.h"

enum { DF_TABLE_KEYS = DF_INDICES | DF_ONLY(DF_STRING) };

typedef struct df_table {
  df_object object;
  df_dtype key_dtype;
  df_dtype value_dtype;
  df_tensor *keys;  // NULL until it is filled
  df_tensor *values;
  bool is_mutable;
  bool holds_vectors;
  int32_t width;  // the elements of one value
  df_mutex lock;  // guards a mutable table
  int32_t size;   // the number of different keys
  uint32_t mask;
  struct df_table_slot *slots;
} df_table;

extern const df_class df_table_class;

df_table *df_table_new(df_dtype key_dtype, df_dtype value_dtype);

// Decides about a key that was met at position `first` and again at `second`: the first stands,
// unless this fails.
typedef df_status df_on_repeat(const df_table *table, int32_t first, int32_t second, void *context);

// Fills an empty table from as many keys as values, of its dtypes. On failure it stays empty.
df_status df_table_fill(df_table *table, df_tensor *keys, df_tensor *values,
                        df_on_repeat *on_repeat, void *context);

// Whether two positions of a table that has its keys hold the same value, bit for bit.
bool df_table_same_value(const df_table *table, int32_t first, int32_t second);

// The position in a filled table of element `i` of `keys`, or -1.
int32_t df_table_find(const df_table *table, const df_tensor *keys, int32_t i);

// The rest is for a mutable table, whose entries are at the positions below `size`.

// Makes room for `count` entries in all. On failure the table is unchanged.
df_status df_table_reserve(df_table *table, int64_t count);
// Gives element `i` of `keys` row `i` of `values`. There must be room for one more entry.
void df_table_put(df_table *table, const df_tensor *keys, const df_tensor *values, int32_t i);
// Removes element `i` of `keys`, if it is there. The last entry takes its position.
void df_table_remove(df_table *table, const df_tensor *keys, int32_t i);
void df_table_remove_all(df_table *table);

#endif
