// The ops that move elements between the diagonals of matrices and vectors. `k` is one diagonal,
// counted up from the main one, or the lowest and the highest of a band. The vectors of a band are
// the rows of a matrix, highest first, and `align` says at which end the shorter ones are padded.
#include <string.h>

#include "kernels/copy.h"
#include "ops/array/common.h"

typedef struct band {
  int64_t lowest, highest;  // or DF_UNKNOWN_INT
} band;

static bool is_known(band k) { return k.lowest != DF_UNKNOWN_INT && k.highest != DF_UNKNOWN_INT; }
static int64_t positive_part(int64_t x) { return x > 0 ? x : 0; }

// The length of the longest diagonal of a band, in matrices of these sizes.
static int64_t longest(band k, int64_t rows, int64_t columns) {
  if (rows == DF_UNKNOWN || columns == DF_UNKNOWN) return DF_UNKNOWN;
  rows -= positive_part(-k.highest);
  columns -= positive_part(k.lowest);
  return rows < columns ? rows : columns;
}

static df_status read_band(df_infer *c, int input, band *k) {
  df_ints ints;
  DF_TRY(df_require_rank(c, input, 0, 1));
  DF_TRY(df_in_ints(c, input, &ints));
  *k = (band){DF_UNKNOWN_INT, DF_UNKNOWN_INT};
  if (ints.count == 0 || ints.count > 2) return df_invalid("k must be one diagonal or two");
  if (!ints.complete) return DF_OK;
  *k = (band){ints.items[0], ints.items[ints.count - 1]};
  return k->lowest <= k->highest ? DF_OK : df_invalid("k must give the lower diagonal first");
}

// The spec of the vectors that hold a band of `matrices`.
static df_status vectors_of(const df_spec *matrices, band k, df_spec *vectors) {
  *vectors = df_spec_of_rank(matrices->dtype, DF_UNKNOWN);
  if (!is_known(k) || matrices->rank == DF_UNKNOWN) return DF_OK;
  int32_t rows = df_spec_dim(matrices, -2), columns = df_spec_dim(matrices, -1);
  bool too_low = k.lowest < 0 && rows != DF_UNKNOWN && -k.lowest >= rows;
  if (too_low || (k.highest > 0 && columns != DF_UNKNOWN && k.highest >= columns)) {
    return df_invalid("%s has no diagonal %lld", df_spec_text(matrices),
                      (long long)(too_low ? k.lowest : k.highest));
  }
  *vectors = *matrices;
  vectors->rank -= 2;
  if (k.lowest < k.highest) DF_TRY(df_spec_append(vectors, k.highest - k.lowest + 1));
  return df_spec_append(vectors, longest(k, rows, columns));
}

// Copies a band from `matrices` to `vectors` or the other way, whichever is the kernel's output.
static df_status copy_band(df_kernel *k, int band_input, df_tensor *matrices, df_tensor *vectors) {
  const df_tensor *given = k->in[band_input];
  int64_t lowest = df_tensor_int(given, 0), highest = df_tensor_int(given, given->size - 1);
  int32_t rows = df_spec_dim(&matrices->spec, -2), columns = df_spec_dim(&matrices->spec, -1);
  int32_t room = df_spec_dim(&vectors->spec, -1);
  ptrdiff_t width = (ptrdiff_t)df_dtype_size(matrices->spec.dtype);
  for (int64_t d = highest; d >= lowest && matrices->size > 0 && vectors->size > 0; d--) {
    int32_t length = (int32_t)longest((band){d, d}, rows, columns);
    if (length <= 0) continue;
    // Bit 0 of the choice is set if those above the main diagonal start at the left; bit 1, below.
    bool starts_left = k->attrs[0].i & (d > 0 ? 1 : 2);
    int64_t corner = positive_part(-d) * columns + positive_part(d);
    int64_t start = (highest - d) * room + (starts_left ? 0 : room - length);
    char *diagonal = (char *)matrices->data + corner * width;
    char *vector = (char *)vectors->data + start * width;
    int32_t count = matrices->size / (rows * columns);
    ptrdiff_t next_matrix = rows * columns * width, next_vectors = vectors->size / count * width;
    ptrdiff_t step = (columns + 1) * width;
    if (k->out[0] == vectors) {
      df_copy_plane(vector, diagonal, (df_copy_loop){count, next_vectors, next_matrix},
                    (df_copy_loop){length, width, step}, (size_t)width);
    } else {
      df_copy_plane(diagonal, vector, (df_copy_loop){count, next_matrix, next_vectors},
                    (df_copy_loop){length, step, width}, (size_t)width);
    }
  }
  return DF_OK;
}

// The last input is the padding.
static void pad_output(df_kernel *k) {
  df_tensor *out = k->out[0];
  if (out->size == 0) return;
  df_copy_repeated(out->data, k->in[k->input_count - 1]->data, out->size,
                   df_dtype_size(out->spec.dtype));
}

// The op once more, on zeros and with a padding of one, tells where the padding went.
static df_value padding_grad(df_builder *b, const df_node *node, df_value upstream) {
  df_value inputs[5];
  int count = node->inputs.count;
  for (int i = 1; i < count - 1; i++) inputs[i] = df_input(node, i);
  inputs[0] = df_zeros_like(b, df_input(node, 0));
  inputs[count - 1] = df_scalar_like(b, upstream, 1);
  df_value mask = df_result(df_build(b, node->op->name, node, NULL, count, inputs), 0);
  return df_sum_all(b, df_mul(b, upstream, mask));
}

static df_value band_of(df_builder *b, const df_node *node, df_value x, df_value k) {
  return df_apply_like(b, "MatrixDiagPartV3", node, x, k, df_scalar_like(b, x, 0));
}

#define ELEMENTS(name) DF_ARG(name, "T", DF_PLAIN)
#define BAND DF_ARG_FIXED("k", DF_INT32)
// The first word is for the diagonals above the main one. The order is for copy_band.
static const df_attr_def ALIGN[] = {
    {.name = "align",
     .kind = DF_ATTR_CHOICE,
     .choices = "RIGHT_RIGHT|LEFT_RIGHT|RIGHT_LEFT|LEFT_LEFT",
     .fallback = 2},
    {0},
};

// A size of -1 is the least that holds the band. If both are, the matrices are square.
static df_status diag_infer(df_infer *c) {
  df_spec out = *df_in(c, 0);
  band k;
  int64_t rows, columns;
  DF_TRY(read_band(c, 1, &k));
  DF_TRY(df_in_int(c, 2, &rows));
  DF_TRY(df_in_int(c, 3, &columns));
  DF_TRY(df_require_rank(c, 4, 0, 0));
  int axes = is_known(k) && k.lowest < k.highest ? 2 : 1;
  DF_TRY(df_require_rank(c, 0, axes, DF_MAX_RANK));
  if (!is_known(k) || out.rank == DF_UNKNOWN) {
    out.rank = DF_UNKNOWN;
    return df_out(c, &out);
  }
  int32_t length = df_spec_dim(&out, -1);
  if (length == DF_UNKNOWN || rows == DF_UNKNOWN_INT || columns == DF_UNKNOWN_INT) {
    if (rows < 0) rows = DF_UNKNOWN;
    if (columns < 0) columns = DF_UNKNOWN;
  } else {
    int64_t least_rows = length + positive_part(-k.highest);
    int64_t least_columns = length + positive_part(k.lowest);
    if (rows == -1 && columns == -1) {
      rows = columns = least_rows > least_columns ? least_rows : least_columns;
    }
    if (rows == -1) rows = least_rows;
    if (columns == -1) columns = least_columns;
    if (rows < 0 || columns < 0 || longest(k, rows, columns) != length) {
      return df_invalid("%s does not fit those diagonals of %lld by %lld matrices",
                        df_spec_text(&out), (long long)rows, (long long)columns);
    }
  }
  int32_t count = df_spec_dim(&out, -axes);
  if (axes == 2 && count != DF_UNKNOWN && count != k.highest - k.lowest + 1) {
    return df_invalid("%s must have a row for each diagonal in k", df_spec_text(&out));
  }
  out.rank -= axes;
  DF_TRY(df_spec_append(&out, rows));
  DF_TRY(df_spec_append(&out, columns));
  return df_out(c, &out);
}

static df_status diag_kernel(df_kernel *k) {
  pad_output(k);
  return copy_band(k, 1, k->out[0], k->in[0]);
}

static df_value diag_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input > 0) return padding_grad(b, node, upstream);
  return band_of(b, node, upstream, df_input(node, 1));
}

const df_op df_op_matrix_diag = {
    .name = "MatrixDiagV3",
    .label = "linalg.diag",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(ELEMENTS("diagonal"), BAND, DF_ARG_FIXED("num_rows", DF_INT32),
                      DF_ARG_FIXED("num_cols", DF_INT32), ELEMENTS("padding_value")),
    .outputs = DF_ARGS(ELEMENTS("output")),
    .attrs = ALIGN,
    .moves = 1 | 1 << 4,
    .infer = diag_infer,
    .kernel = diag_kernel,
    .grad = diag_grad,
};

static df_status infer_vectors(df_infer *c, int band_input, df_spec *vectors) {
  band k;
  DF_TRY(df_require_rank(c, 0, 2, DF_MAX_RANK));
  DF_TRY(read_band(c, band_input, &k));
  return vectors_of(df_in(c, 0), k, vectors);
}

static df_status diag_part_infer(df_infer *c) {
  df_spec vectors;
  DF_TRY(df_require_rank(c, 2, 0, 0));
  DF_TRY(infer_vectors(c, 1, &vectors));
  return df_out(c, &vectors);
}

static df_status diag_part_kernel(df_kernel *k) {
  pad_output(k);
  return copy_band(k, 1, k->in[0], k->out[0]);
}

static df_value diag_part_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input > 0) return padding_grad(b, node, upstream);
  return df_apply_like(b, "MatrixSetDiagV3", node, df_zeros_like(b, df_input(node, 0)), upstream,
                       df_input(node, 1));
}

const df_op df_op_matrix_diag_part = {
    .name = "MatrixDiagPartV3",
    .label = "linalg.diagPart",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(ELEMENTS("input"), BAND, ELEMENTS("padding_value")),
    .outputs = DF_ARGS(ELEMENTS("diagonal")),
    .attrs = ALIGN,
    .moves = 1 | 1 << 2,
    .infer = diag_part_infer,
    .kernel = diag_part_kernel,
    .grad = diag_part_grad,
};

static df_status set_diag_infer(df_infer *c) {
  df_spec vectors;
  DF_TRY(infer_vectors(c, 2, &vectors));
  if (df_spec_compatible(&vectors, df_in(c, 1))) return df_out(c, df_in(c, 0));
  return df_invalid("those diagonals of %s are %s, got %s", df_spec_text(df_in(c, 0)),
                    df_spec_text(&vectors), df_spec_text(df_in(c, 1)));
}

static df_status set_diag_kernel(df_kernel *k) {
  memcpy(k->out[0]->data, k->in[0]->data, df_tensor_bytes(k->out[0]));
  return copy_band(k, 2, k->out[0], k->in[1]);
}

static df_value set_diag_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value k = df_input(node, 2);
  if (input > 0) return band_of(b, node, upstream, k);
  return df_apply_like(b, node->op->name, node, upstream, df_zeros_like(b, df_input(node, 1)), k);
}

const df_op df_op_matrix_set_diag = {
    .name = "MatrixSetDiagV3",
    .label = "linalg.setDiag",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(ELEMENTS("input"), ELEMENTS("diagonal"), BAND),
    .outputs = DF_ARGS(ELEMENTS("output")),
    .attrs = ALIGN,
    .moves = 1 | 1 << 1,
    .infer = set_diag_infer,
    .kernel = set_diag_kernel,
    .grad = set_diag_grad,
};
