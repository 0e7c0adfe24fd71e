#include "kernels/copy.h"

#include "kernels/loops.h"

enum {
  VECTOR = 16,
  // A memcpy of unknown length leaves WebAssembly, which pays only from this many bytes on.
  LONG_COPY = 512,
  // A transposed tile, in items. It writes few rows at once, since rows that are a power of two
  // apart compete for one set of the cache.
  TILE_ROWS = 16,
  TILE_COLUMNS = 256,
};

// Copies `part` to `2 * part` bytes as two pieces that may overlap each other.
DF_INLINE void copy_ends(char *to, const char *from, size_t bytes, size_t part) {
  memcpy(to, from, part);
  memcpy(to + bytes - part, from + bytes - part, part);
}

// One load and one store, if `width` is a constant that a register holds.
DF_INLINE void copy_item(char *to, const char *from, size_t width) {
  if (width >= LONG_COPY) {
    memcpy(to, from, width);
  } else if (width >= VECTOR) {
    size_t last = width - VECTOR;
    DF_AS_WRITTEN
    for (size_t at = 0; at < last; at += VECTOR) memcpy(to + at, from + at, VECTOR);
    memcpy(to + last, from + last, VECTOR);
  } else if (width == 8 || width == 4) {
    memcpy(to, from, width == 8 ? 8 : 4);
  } else if (width > 8) {
    copy_ends(to, from, width, 8);
  } else if (width > 4) {
    copy_ends(to, from, width, 4);
  } else if (width > 1) {
    copy_ends(to, from, width, 2);
  } else if (width == 1) {
    *to = *from;
  }
}

// Calls an inline function whose last parameter is a width, with a constant for the common ones.
#define WITH_WIDTH(width, function, ...)     \
  switch (width) {                           \
    case 1: function(__VA_ARGS__, 1); break; \
    case 4: function(__VA_ARGS__, 4); break; \
    case 8: function(__VA_ARGS__, 8); break; \
    default: function(__VA_ARGS__, (width)); \
  }

DF_INLINE void copy_items(char *to, const char *from, df_copy_loop outer, df_copy_loop inner,
                          size_t width) {
  for (int32_t i = 0; i < outer.count; i++) {
    ptrdiff_t write = i * outer.to;
    ptrdiff_t read = i * outer.from;
    int32_t j = 0;
    DF_AS_WRITTEN
    for (; __builtin_constant_p(width) && j + 4 <= inner.count; j += 4) {
      DF_EACH(n, 4) {
        copy_item(to + write, from + read, width);
        write += inner.to, read += inner.from;
      }
    }
    DF_AS_WRITTEN
    for (; j < inner.count; j++, write += inner.to, read += inner.from) {
      copy_item(to + write, from + read, width);
    }
  }
}

DF_INLINE void repeat_item(char *to, const char *item, int32_t count, size_t width) {
  size_t bytes = (size_t)count * width;
  size_t done = 0;
  if (bytes >= VECTOR && (width == 1 || width == 4 || width == 8)) {
    int32_t half = 0;
    int64_t whole = 0;
    if (width == 4) memcpy(&half, item, 4);
    if (width == 8) memcpy(&whole, item, 8);
    u8x16 pattern = width == 1   ? u8x16_splat((uint8_t)*item)
                    : width == 4 ? (u8x16)i32x4_splat(half)
                                 : (u8x16)i64x2_splat(whole);
    DF_AS_WRITTEN
    for (; done + VECTOR < bytes; done += VECTOR) memcpy(to + done, &pattern, VECTOR);
    memcpy(to + bytes - VECTOR, &pattern, VECTOR);
  } else {
    for (; done < bytes; done += width) copy_item(to + done, item, width);
  }
}

void df_copy_repeated(char *to, const char *item, int32_t count, size_t width) {
  df_copy_plane(to, item, (df_copy_loop){.count = 1}, (df_copy_loop){count, (ptrdiff_t)width, 0},
                width);
}

// Writes the `count` four-byte items that end with the one at `from`, last first. There are at
// least four.
static void copy_reversed(char *to, const char *from, int32_t count) {
  for (int32_t next = 0; next < count; next += 4) {
    int32_t i = df_least(next, count - 4);
    i32x4 items;
    memcpy(&items, from - (i + 3) * 4, VECTOR);
    items = DF_SHUFFLE(items, items, 3, 2, 1, 0);
    memcpy(to + i * 4, &items, VECTOR);
  }
}

void df_copy_plane(char *to, const char *from, df_copy_loop outer, df_copy_loop inner,
                   size_t width) {
  bool in_a_row = inner.to == (ptrdiff_t)width && inner.count >= 4;
  if (in_a_row && inner.from == 0) {
    for (int32_t i = 0; i < outer.count; i++) {
      repeat_item(to + i * outer.to, from + i * outer.from, inner.count, width);
    }
  } else if (in_a_row && width == 4 && inner.from == -4) {
    for (int32_t i = 0; i < outer.count; i++) {
      copy_reversed(to + i * outer.to, from + i * outer.from, inner.count);
    }
  } else {
    WITH_WIDTH(width, copy_items, to, from, outer, inner)
  }
}

// Transposes four-byte items in blocks of 4x4. Both counts are multiples of four.
static void transpose_blocks(char *to, const char *from, df_copy_loop outer, df_copy_loop inner) {
  for (int32_t j = 0; j < inner.count; j += 4) {
    for (int32_t i = 0; i < outer.count; i += 4) {
      f32x4 rows[4];
      DF_EACH(n, 4) memcpy(&rows[n], from + (j + n) * inner.from + i * 4, VECTOR);
      f32x4_transpose(rows);
      DF_EACH(n, 4) memcpy(to + (i + n) * outer.to + j * 4, &rows[n], VECTOR);
    }
  }
}

// The same for the two or three channels of an image, which `outer` reads side by side. Each load
// runs on into the next pixel, so there must be one more.
static void split_channels(char *to, const char *from, df_copy_loop outer, df_copy_loop inner) {
  for (int32_t j = 0; j < inner.count; j += 4) {
    f32x4 rows[4];
    DF_EACH(n, 4) memcpy(&rows[n], from + (j + n) * inner.from, VECTOR);
    f32x4_transpose(rows);
    DF_EACH(n, 3) if (n < outer.count) memcpy(to + n * outer.to + j * 4, &rows[n], VECTOR);
  }
}

// The reverse, in which each store runs on into the next pixel.
static void join_channels(char *to, const char *from, df_copy_loop outer, df_copy_loop inner) {
  for (int32_t i = 0; i < outer.count; i += 4) {
    f32x4 rows[4];
    DF_EACH(n, 4)
    memcpy(&rows[n], from + df_least(n, inner.count - 1) * inner.from + i * 4, VECTOR);
    f32x4_transpose(rows);
    DF_EACH(n, 4) memcpy(to + (i + n) * outer.to, &rows[n], VECTOR);
  }
}

// The part of `loop` that starts at turn `start` and has at most `most` turns.
static df_copy_loop part_of(df_copy_loop loop, int32_t start, int32_t most) {
  loop.count = df_least(loop.count - start, most);
  return loop;
}

static void transpose_tile(char *to, const char *from, df_copy_loop outer, df_copy_loop inner,
                           size_t width) {
  if (width == 4 && outer.count / 2 == 1 && inner.count > 4) {
    int32_t done = (inner.count - 1) & ~3;
    split_channels(to, from, outer, part_of(inner, 0, done));
    df_copy_plane(to + done * inner.to, from + done * inner.from, outer, part_of(inner, done, 4),
                  width);
    return;
  }
  if (width == 4 && inner.count / 2 == 1 && outer.to == inner.count * 4 && outer.count > 4) {
    int32_t done = (outer.count - 1) & ~3;
    join_channels(to, from, part_of(outer, 0, done), inner);
    df_copy_plane(to + done * outer.to, from + done * outer.from, part_of(outer, done, 4), inner,
                  width);
    return;
  }
  if (width != 4 || outer.count < 4 || inner.count < 4) {
    // Adjacent items are read together, unless there are too few to be worth a loop.
    bool swap = outer.count > inner.count || outer.count >= 8;
    df_copy_plane(to, from, swap ? inner : outer, swap ? outer : inner, width);
    return;
  }
  df_copy_loop rows = part_of(outer, 0, outer.count & ~3);
  df_copy_loop columns = part_of(inner, 0, inner.count & ~3);
  transpose_blocks(to, from, rows, columns);
  if (columns.count < inner.count) {
    df_copy_plane(to + columns.count * inner.to, from + columns.count * inner.from,
                  part_of(inner, columns.count, 4), rows, width);
  }
  if (rows.count < outer.count) {
    df_copy_plane(to + rows.count * outer.to, from + rows.count * outer.from,
                  part_of(outer, rows.count, 4), inner, width);
  }
}

void df_copy_transposed(char *to, const char *from, df_copy_loop outer, df_copy_loop inner,
                        size_t width) {
  int32_t most_rows = width != 4 ? TILE_ROWS / 2 : TILE_ROWS;
  // A tile with few columns has room for more rows.
  if (inner.count <= TILE_ROWS / 2) most_rows = TILE_COLUMNS;
  for (int32_t j = 0; j < inner.count;) {
    df_copy_loop columns = part_of(inner, j, TILE_COLUMNS);
    for (int32_t i = 0; i < outer.count;) {
      df_copy_loop rows = part_of(outer, i, most_rows);
      transpose_tile(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from, rows,
                     columns, width);
      i += rows.count;
    }
    j += columns.count;
  }
}

DF_INLINE void take_items(char *to, const char *from, df_copy_loop tables, const int32_t *indices,
                          int32_t count, size_t width) {
  for (int32_t table = 0; table < tables.count; table++, to += tables.to, from += tables.from) {
    DF_AS_WRITTEN
    for (int32_t i = 0; i < count; i++)
      copy_item(to + i * width, from + (size_t)indices[i] * width, width);
  }
}

void df_copy_indexed_each(char *to, const char *from, df_copy_loop tables, const int32_t *indices,
                          int32_t count, size_t width) {
  WITH_WIDTH(width, take_items, to, from, tables, indices, count)
}

void df_copy_indexed(char *to, const char *from, const int32_t *indices, int32_t count,
                     size_t width) {
  df_copy_indexed_each(to, from, (df_copy_loop){.count = 1}, indices, count, width);
}

DF_INLINE void put_items(char *to, const char *item, const int32_t *indices, int32_t count,
                         size_t width) {
  DF_AS_WRITTEN
  for (int32_t i = 0; i < count; i++) copy_item(to + (size_t)indices[i] * width, item, width);
}

void df_copy_to_each(char *to, const char *item, const int32_t *indices, int32_t count,
                     size_t width){WITH_WIDTH(width, put_items, to, item, indices, count)}

int32_t df_copy_in_range(int32_t *to, const int32_t *from, int32_t count, int32_t limit) {
  int32_t i = 0;
  DF_AS_WRITTEN
  for (; i < count && (uint32_t)from[i] < (uint32_t)limit; i++) to[i] = from[i];
  return i;
}
