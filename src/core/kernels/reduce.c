// The order in which a reduction goes through an array; reducers.c has the arithmetic.
#include "kernels/reduce.h"

#include "base/alloc.h"
#include "base/parallel.h"
#include "kernels/loops.h"

enum {
  FAN_IN = 32,         // how many values a node of the tree combines
  SLICE_BYTES = 1024,  // how much of a row goes up the tree at once
  LANES = 16,          // rows narrower than this are taken this many at a time
};

typedef struct slice {
  _Alignas(DF_ALIGNMENT) char bytes[SLICE_BYTES];
} slice;

// fold_columns for any number of rows, at most a slice wide. It recurses at most six deep.
static void fold_tree(const df_reducer *r, void *out, const char *in, int rows, int width,
                      int pitch, bool accumulate) {
  // Rows that are far apart compete for the same few lines of the cache.
  int step = pitch * r->size > 256 ? FAN_IN / 4 : FAN_IN;
  if (rows <= step) {
    r->fold_columns(out, in, rows, width, pitch, accumulate);
    return;
  }
  while (step <= (rows - 1) / FAN_IN) step *= FAN_IN;
  slice partial;
  for (int done = 0, count; done < rows; done += count) {
    count = df_least(step, rows - done);
    fold_tree(r, &partial, in + done * pitch * r->size, count, width, pitch, done > 0);
  }
  r->fold_columns(out, &partial, 1, width, 0, accumulate);
}

static void fold_wide(const df_reducer *r, char *out, const char *in, int rows, int width) {
  int step = SLICE_BYTES / r->size;
  for (int j = 0; j < width; j += step) {
    fold_tree(r, out + j * r->size, in + j * r->size, rows, df_least(step, width - j), width,
              false);
  }
}

// Narrow rows would leave vectors unfilled, so LANES of them are read as one wide row.
static void fold_narrow(const df_reducer *r, char *out, const char *in, int rows, int width) {
  slice lanes[LANES * LANES * sizeof(double) / SLICE_BYTES];
  int left = rows % LANES;
  fold_wide(r, (char *)lanes, in, rows / LANES, LANES * width);
  r->fold_columns(lanes, in + (rows - left) * width * r->size, 1, left * width, 0, true);
  r->fold_columns(out, lanes, LANES, width, width, false);
}

void df_reduce_axis(const df_reducer *reducer, void *out, const void *in, df_axis axis) {
  if (axis.inner == 1 && axis.length <= reducer->longest_row && reducer->fold_rows) {
    reducer->fold_rows(out, in, axis.outer, axis.length);
    return;
  }
  bool narrow = axis.inner < LANES && axis.length >= 4 * LANES;
  int row_bytes = axis.inner * reducer->size;
  for (int i = 0; i < axis.outer; i++) {
    (narrow ? fold_narrow : fold_wide)(reducer, (char *)out + i * row_bytes,
                                       (const char *)in + i * axis.length * row_bytes, axis.length,
                                       axis.inner);
  }
}

typedef struct job {
  const df_reducer *reducer;
  char *out;
  const char *in;
  df_axis axis;
} job;

// A part takes whole runs. If there is but one, it takes a stretch of that, and gives a row.
static void reduce_part(void *context, int part, int parts) {
  const job *j = context;
  df_axis axis = j->axis;
  bool is_one = axis.outer == 1;
  int *divided = is_one ? &axis.length : &axis.outer, row_bytes = axis.inner * j->reducer->size;
  int start = df_part_start(*divided, 1, part, parts);
  *divided = df_part_start(*divided, 1, part + 1, parts) - start;
  df_reduce_axis(j->reducer, j->out + (is_one ? part : start) * row_bytes,
                 j->in + start * (is_one ? 1 : axis.length) * row_bytes, axis);
}

static df_status reduce_split(const df_reducer *reducer, void *out, const void *in, df_axis axis) {
  int parts = df_parallel_parts((int64_t)axis.outer * axis.length * axis.inner / 8);
  parts = df_least(parts, axis.outer == 1 ? axis.length / FAN_IN : axis.outer);
  if (parts <= 1) {
    df_reduce_axis(reducer, out, in, axis);
    return DF_OK;
  }
  void *rows = axis.outer == 1 ? df_alloc((uint64_t)parts * axis.inner * reducer->size) : out;
  if (!rows) return df_error_code();
  df_parallel_for(parts, reduce_part, &(job){reducer, rows, in, axis});
  if (rows == out) return DF_OK;
  df_reduce_axis(reducer, out, rows, (df_axis){1, parts, axis.inner});
  df_free(rows);
  return DF_OK;
}

df_axis df_axis_of(const int32_t *dims, int rank, int axis) {
  df_axis view = {1, dims[axis], 1};
  DF_AS_WRITTEN
  for (int i = 0; i < rank; i++) {
    if (i != axis) *(i < axis ? &view.outer : &view.inner) *= dims[i];
  }
  return view;
}

// A shape whose axes are reduced and kept by turns: adjacent axes of one kind are merged, and those
// of size 1 left out. The reduced ones have odd positions.
typedef struct runs {
  int count;
  int32_t sizes[33];
} runs;

static runs runs_of(const int32_t *dims, int rank, uint32_t axes) {
  runs shape = {.count = 1, .sizes = {1}};
  for (int i = 0; i < rank; i++) {
    if (dims[i] == 1) continue;
    if ((int)(axes >> i & 1) == shape.count % 2) shape.sizes[shape.count++] = 1;
    shape.sizes[shape.count - 1] *= dims[i];
  }
  if (shape.count == 1) shape.sizes[shape.count++] = 1;
  return shape;
}

// Reduces one run at a time, the longest first, since it leaves the least for the others.
df_status df_reduce(const df_reducer *reducer, void *out, const void *in, const int32_t *dims,
                    int rank, uint32_t axes) {
  runs shape = runs_of(dims, rank, axes);
  void *held = NULL;
  for (int left = shape.count / 2; left > 0; left--) {
    int longest = 1;
    for (int i = 3; i < shape.count; i += 2) {
      bool pending = shape.sizes[i] != 1;
      if (pending && (shape.sizes[longest] == 1 || shape.sizes[i] > shape.sizes[longest]))
        longest = i;
    }
    df_axis axis = df_axis_of(shape.sizes, shape.count, longest);
    shape.sizes[longest] = 1;
    void *to = left == 1 ? out : df_alloc((uint64_t)(axis.outer * axis.inner) * reducer->size);
    bool failed = (left > 1 && !to) || reduce_split(reducer, to, held ? held : in, axis) != DF_OK;
    df_free(held);
    if (failed && left > 1) df_free(to);
    if (failed) return df_error_code();
    held = to;
  }
  return DF_OK;
}
