// Copies of items that are `width` bytes each, whatever they hold. Steps are in bytes and may be
// zero or negative. What is read and what is written never overlap, and need no alignment.
#ifndef DF_KERNELS_COPY_H
#define DF_KERNELS_COPY_H

#include <stddef.h>
#include <stdint.h>

// One loop of a copy: how often it runs, and how far each side moves each time.
typedef struct df_copy_loop {
  int32_t count;
  ptrdiff_t to;
  ptrdiff_t from;
} df_copy_loop;

// Two nested loops around the copy of one item.
void df_copy_plane(char *to, const char *from, df_copy_loop outer, df_copy_loop inner,
                   size_t width);

// The same where `outer` reads adjacent items and `inner` writes adjacent ones, in an order that
// keeps both sides in the cache.
void df_copy_transposed(char *to, const char *from, df_copy_loop outer, df_copy_loop inner,
                        size_t width);

// Writes `count` copies of `item`, side by side.
void df_copy_repeated(char *to, const char *item, int32_t count, size_t width);

// Writes the items of `from` at `indices`, side by side.
void df_copy_indexed(char *to, const char *from, const int32_t *indices, int32_t count,
                     size_t width);

// The same for several tables, each with its own output.
void df_copy_indexed_each(char *to, const char *from, df_copy_loop tables, const int32_t *indices,
                          int32_t count, size_t width);

// Writes `item` at each of `indices`.
void df_copy_to_each(char *to, const char *item, const int32_t *indices, int32_t count,
                     size_t width);

// Copies indices until one is not from 0 to below `limit`, and gives how many it has copied.
int32_t df_copy_in_range(int32_t *to, const int32_t *from, int32_t count, int32_t limit);

#endif
