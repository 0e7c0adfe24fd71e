#include "kernels/broadcast.h"

#include "kernels/simd.h"

enum {
  MAX_WIDTH = 8,
  VECTOR_BYTES = 16,
  SHORT_ROW_BYTES = 2 * VECTOR_BYTES,
  TILE_ELEMENTS = 512,
  // A row of whole groups that is this long pays for a call of the loop.
  LONG_ROW = 128,
};

typedef struct job {
  df_flat_loop *loop;
  const df_operand *out;
  int count;
  const df_operand *in;
} job;

// The output's shape, innermost axis first, without axes of size 1, and with neighbours merged
// where each input either has both or repeats along both.
typedef struct layout {
  int rank;
  size_t dims[DF_BROADCAST_MAX_RANK];
  size_t strides[DF_MAX_OPERANDS][DF_BROADCAST_MAX_RANK];  // in bytes; 0 where an input repeats
} layout;

// Walks the rows of one input, in the output's order.
typedef struct cursor {
  const char *row;
  size_t index[DF_BROADCAST_MAX_RANK];
} cursor;

DF_INLINE u8x16 repeat_element(const char *element, size_t width) {
  if (width == 4) {
    int32_t bits;
    memcpy(&bits, element, sizeof bits);
    return (u8x16)i32x4_splat(bits);
  }
  if (width == 8) {
    int64_t bits;
    memcpy(&bits, element, sizeof bits);
    return (u8x16)i64x2_splat(bits);
  }
  return u8x16_splat((uint8_t)*element);
}

// Copies fewer than 32 bytes. A memcpy of unknown size would leave WebAssembly for the engine.
static void copy_short(char *to, const char *from, size_t bytes) {
#pragma GCC unroll 5
  for (size_t piece = 16; piece > 0; piece /= 2) {
    if (!(bytes & piece)) continue;
    memcpy(to, from, piece);
    to += piece;
    from += piece;
  }
}

// Runs the loop on any number of elements.
static void run_flat(const job *j, size_t count, char *out, const df_stream *in) {
  size_t tail = count % DF_LOOP_GROUP;
  size_t body = count - tail;
  if (body > 0) j->loop(body, out, in);
  if (tail == 0) return;

  char padded[DF_MAX_OPERANDS][DF_LOOP_GROUP * MAX_WIDTH];
  df_stream streams[DF_MAX_OPERANDS];
  for (int i = 0; i < j->count; i++) {
    streams[i] = in[i];
    if (in[i].step == 0) continue;
    memset(padded[i], 0, sizeof padded[i]);
    copy_short(padded[i], in[i].data + body * j->in[i].width, tail * j->in[i].width);
    streams[i].data = padded[i];
  }
  char result[DF_LOOP_GROUP * MAX_WIDTH];
  j->loop(DF_LOOP_GROUP, result, streams);
  copy_short(out + body * j->out->width, result, tail * j->out->width);
}

// The stream that starts at `data`. One that does not advance is kept in `repeated`.
DF_INLINE df_stream open_stream(const char *data, size_t width, bool advances, u8x16 *repeated) {
  if (advances) return (df_stream){data, 1};
  *repeated = repeat_element(data, width);
  return (df_stream){(const char *)repeated, 0};
}

static void collapse(const job *j, layout *l) {
  size_t spans[DF_MAX_OPERANDS];
  for (int i = 0; i < j->count; i++) spans[i] = j->in[i].width;
  unsigned previous = ~0U;
  l->rank = 0;
  for (int back = 1; back <= j->out->rank; back++) {
    size_t size = (size_t)j->out->dims[j->out->rank - back];
    if (size == 1) continue;
    unsigned present = 0;
    for (int i = 0; i < j->count; i++) {
      const df_operand *in = &j->in[i];
      if (back <= in->rank && in->dims[in->rank - back] != 1) present |= 1U << i;
    }
    if (present != previous) {
      for (int i = 0; i < j->count; i++) l->strides[i][l->rank] = present >> i & 1 ? spans[i] : 0;
      l->dims[l->rank++] = 1;
      previous = present;
    }
    l->dims[l->rank - 1] *= size;
    for (int i = 0; i < j->count; i++) spans[i] *= present >> i & 1 ? size : 1;
  }
}

// Moves on by `rows`, which must not pass the end of axis 1.
DF_INLINE void skip_rows(cursor *c, const layout *l, int input, size_t rows) {
  for (int axis = 1; axis < l->rank; axis++, rows = 1) {
    c->row += l->strides[input][axis] * rows;
    c->index[axis] += rows;
    if (c->index[axis] < l->dims[axis]) return;
    c->row -= l->strides[input][axis] * l->dims[axis];
    c->index[axis] = 0;
  }
}

static void run_by_rows(const job *j, const layout *l, cursor *cursors) {
  size_t length = l->dims[0];
  u8x16 repeated[DF_MAX_OPERANDS];
  df_stream streams[DF_MAX_OPERANDS];
  for (size_t done = 0; done < j->out->size; done += length) {
    for (int i = 0; i < j->count; i++) {
      streams[i] = open_stream(cursors[i].row, j->in[i].width, l->strides[i][0], &repeated[i]);
      skip_rows(&cursors[i], l, i, 1);
    }
    run_flat(j, length, (char *)j->out->data + done * j->out->width, streams);
  }
}

// Both of these work in whole vectors, and so write up to one vector past the row.

DF_INLINE void fill_row(uint8_t *to, size_t bytes, u8x16 element) {
#pragma GCC unroll 1
  for (size_t at = 0; at < bytes; at += VECTOR_BYTES) u8x16_store(to + at, element);
}

DF_INLINE void copy_row(uint8_t *to, size_t bytes, const char *from, const char *end_of_input) {
  size_t at = 0;
  for (; at < bytes && end_of_input - (from + at) >= VECTOR_BYTES; at += VECTOR_BYTES) {
    memcpy(to + at, from + at, VECTOR_BYTES);
  }
  if (at < bytes) copy_short((char *)to + at, from + at, bytes - at);
}

// Writes out the next `rows` rows of an input.
static void expand_rows(const job *j, const layout *l, int input, cursor *c, size_t rows,
                        uint8_t *to) {
  size_t width = j->in[input].width;
  size_t bytes = l->dims[0] * width;
  size_t stride = l->strides[input][1];
  const char *end = (const char *)j->in[input].data + j->in[input].size * width;
  bool repeats = l->strides[input][0] == 0;
  while (rows > 0) {
    size_t run = l->dims[1] - c->index[1] < rows ? l->dims[1] - c->index[1] : rows;
    const char *from = c->row;
    size_t i = 0;
    // The shortest rows take two stores each, and no loop.
    if (bytes <= SHORT_ROW_BYTES && repeats) {
#pragma GCC unroll 1
      for (; i < run; i++, to += bytes, from += stride) {
        u8x16 element = repeat_element(from, width);
        u8x16_store(to, element);
        u8x16_store(to + VECTOR_BYTES, element);
      }
    } else if (bytes <= SHORT_ROW_BYTES) {
#pragma GCC unroll 1
      for (; i < run && end - from >= SHORT_ROW_BYTES; i++, to += bytes, from += stride)
        memcpy(to, from, SHORT_ROW_BYTES);
    }
    for (; i < run; i++, to += bytes, from += stride) {
      if (repeats) {
        fill_row(to, bytes, repeat_element(from, width));
      } else {
        copy_row(to, bytes, from, end);
      }
    }
    skip_rows(c, l, input, run);
    rows -= run;
  }
}

// Short rows are taken many at a time, with the inputs that broadcast written out in full.
static void run_by_tiles(const job *j, const layout *l, cursor *cursors) {
  uint8_t tiles[DF_MAX_OPERANDS][TILE_ELEMENTS * MAX_WIDTH + SHORT_ROW_BYTES];
  u8x16 repeated[DF_MAX_OPERANDS];
  df_stream streams[DF_MAX_OPERANDS];
  size_t total = j->out->size;
  size_t capacity = TILE_ELEMENTS / l->dims[0] * l->dims[0];
  for (size_t done = 0; done < total; done += capacity) {
    size_t count = total - done < capacity ? total - done : capacity;
    for (int i = 0; i < j->count; i++) {
      const df_operand *in = &j->in[i];
      bool is_one_row = l->strides[i][0] != 0 && in->size == l->dims[0];
      if (in->size == total) {
        streams[i] = (df_stream){(const char *)in->data + done * in->width, 1};
      } else if (in->size == 1) {
        streams[i] = open_stream(in->data, in->width, false, &repeated[i]);
      } else if (done == 0 || !is_one_row) {
        expand_rows(j, l, i, &cursors[i], count / l->dims[0], tiles[i]);
        streams[i] = (df_stream){(const char *)tiles[i], 1};
      }
    }
    run_flat(j, count, (char *)j->out->data + done * j->out->width, streams);
  }
}

static __attribute__((noinline)) void run_strided(const job *j) {
  layout l = {.rank = 0};
  collapse(j, &l);
  cursor cursors[DF_MAX_OPERANDS];
  for (int i = 0; i < j->count; i++) cursors[i] = (cursor){.row = j->in[i].data};
  size_t length = l.dims[0];
  if (length > TILE_ELEMENTS / 2 || (length >= LONG_ROW && length % DF_LOOP_GROUP == 0)) {
    run_by_rows(j, &l, cursors);
  } else if (length > 0) {
    run_by_tiles(j, &l, cursors);
  }
}

void df_broadcast_loop(df_flat_loop *loop, const df_operand *out, int count, const df_operand *in) {
  if (out->size == 0) return;
  job j = {loop, out, count, in};
  u8x16 repeated[DF_MAX_OPERANDS];
  df_stream streams[DF_MAX_OPERANDS];
  for (int i = 0; i < count; i++) {
    if (in[i].size != 1 && in[i].size != out->size) {
      run_strided(&j);
      return;
    }
    streams[i] = open_stream(in[i].data, in[i].width, in[i].size != 1, &repeated[i]);
  }
  run_flat(&j, out->size, out->data, streams);
}
