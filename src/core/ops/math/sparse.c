// Arithmetic on sparse tensors, each passed as three inputs: the coordinates of its entries, their
// values, and its dense shape. Entries may come in any order, and repeated ones count as their sum.
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "grad/backprop.h"
#include "kernels/sort.h"
#include "ops/array/indices.h"

enum { INDICES, VALUES, SHAPE, PARTS };

// Checks the sparse tensor that starts at input `first`, and reads its shape as far as it is known.
// The sizes may be more than a dense tensor could have.
static df_status read_sparse(df_infer *c, int first, df_ints *shape) {
  DF_TRY(df_require_rank(c, first + INDICES, 2, 2));
  DF_TRY(df_require_rank(c, first + VALUES, 1, 1));
  DF_TRY(df_require_rank(c, first + SHAPE, 1, 1));
  DF_TRY(df_in_ints(c, first + SHAPE, shape));
  const df_spec *indices = df_in(c, first + INDICES), *values = df_in(c, first + VALUES);
  int32_t count = df_spec_dim(indices, 0), rank = df_spec_dim(indices, 1);
  if (!df_dim_refine(&count, df_spec_dim(values, 0))) {
    return df_invalid("each index needs one value, got %s and %s", df_spec_text(indices),
                      df_spec_text(values));
  }
  if (!df_dim_refine(&rank, shape->count)) {
    return df_invalid("indices of %s do not have the rank of the shape, %d", df_spec_text(indices),
                      shape->count);
  }
  for (int i = 0; i < shape->count; i++) {
    if (shape->items[i] < 0 && shape->items[i] != DF_UNKNOWN_INT) {
      return df_invalid("a size cannot be negative, got %lld", (long long)shape->items[i]);
    }
  }
  return DF_OK;
}

static df_status check_index(int64_t index, int axis, const df_tensor *shape) {
  int64_t size = df_index_at(shape, axis);
  if (index >= 0 && index < size) return DF_OK;
  return df_invalid("index %lld is out of range for axis %d, of size %lld", (long long)index, axis,
                    (long long)size);
}

enum { LEFT = 0, RIGHT = PARTS, THRESHOLD = 2 * PARTS };

static df_status add_infer(df_infer *c) {
  df_ints left, right;
  DF_TRY(read_sparse(c, LEFT, &left));
  DF_TRY(read_sparse(c, RIGHT, &right));
  DF_TRY(df_require_rank(c, THRESHOLD, 0, 0));
  int32_t rank = left.count;
  if (!df_dim_refine(&rank, right.count)) {
    return df_invalid("ranks differ, %d and %d", left.count, right.count);
  }
  if (rank == 0) return df_invalid("needs a rank of at least 1");
  for (int i = 0; i < left.count && i < right.count; i++) {
    int64_t x = left.items[i], y = right.items[i];
    if (x != y && x != DF_UNKNOWN_INT && y != DF_UNKNOWN_INT) {
      return df_invalid("shapes differ along axis %d, %lld and %lld", i, (long long)x,
                        (long long)y);
    }
  }
  df_spec values = df_spec_of_rank(df_in(c, VALUES)->dtype, 1),
          shape = df_spec_vector(DF_INT64, rank);
  DF_TRY(df_out(c, &(df_spec){.dtype = DF_INT64, .rank = 2, .dims = {DF_UNKNOWN, rank}}));
  DF_TRY(df_out(c, &values));
  return df_out(c, &shape);
}

// The working memory of an addition. Entries are numbered through both operands, the left first.
typedef struct addition {
  int32_t count;
  df_keyed *entries;     // keyed by their position in the dense tensor; then room for sorting them
  int32_t *position_of;  // for each entry, which of the distinct positions it has
  df_tensor *sums;       // for each distinct position
} addition;

static df_status key_entries(df_tensor *const *sparse, int32_t first, df_keyed *entries) {
  const int64_t *index = sparse[INDICES]->data, *sizes = sparse[SHAPE]->data;
  for (int32_t i = 0; i < sparse[VALUES]->size; i++) {
    uint64_t key = 0;
    for (int axis = 0; axis < sparse[SHAPE]->size; axis++, index++) {
      DF_TRY(check_index(*index, axis, sparse[SHAPE]));
      if (__builtin_mul_overflow(key, (uint64_t)sizes[axis], &key) ||
          __builtin_add_overflow(key, (uint64_t)*index, &key)) {
        return df_invalid("the shape has more than 2^64 elements");
      }
    }
    entries[first + i] = (df_keyed){key, first + i};
  }
  return DF_OK;
}

// Sorts the entries, and adds up those that have the same position.
static df_status sum_positions(df_kernel *k, addition *a) {
  const df_tensor *left = k->in[LEFT + VALUES], *right = k->in[RIGHT + VALUES];
  DF_TRY(key_entries(k->in + LEFT, 0, a->entries));
  DF_TRY(key_entries(k->in + RIGHT, left->size, a->entries));
  df_sort_keyed(a->entries, a->count, a->entries + a->count);
  int32_t positions = 0;
  for (int32_t i = 0; i < a->count; i++) {
    positions += i == 0 || a->entries[i].key != a->entries[i - 1].key;
    a->position_of[a->entries[i].index] = positions - 1;
  }
  df_spec spec = df_spec_vector(left->spec.dtype, positions);
  a->sums = df_tensor_zeros(&spec);
  if (!a->sums) return df_error_code();
  const df_reducer *adder = df_adder(spec.dtype);
  df_scatter_fold(adder, a->sums->data, left->data,
                  (df_scatter){.to = a->position_of, .count = left->size, .width = 1});
  df_scatter_fold(
      adder, a->sums->data, right->data,
      (df_scatter){.to = a->position_of + left->size, .count = right->size, .width = 1});
  return DF_OK;
}

// Moves to the front one entry for each position that stays, and gives their number. As in
// TensorFlow, the threshold applies only where entries were added together.
static int32_t keep_positions(addition *a, double threshold) {
  int32_t kept = 0;
  for (int32_t start = 0, end = 0; start < a->count; start = end) {
    while (end < a->count && a->entries[end].key == a->entries[start].key) end++;
    int32_t position = a->position_of[a->entries[start].index];
    if (end - start > 1 && !(fabs(df_tensor_number(a->sums, position)) >= threshold)) continue;
    a->entries[kept++] = a->entries[start];
  }
  return kept;
}

static df_status give_sum(df_kernel *k, addition *a) {
  int32_t kept = keep_positions(a, df_tensor_number(k->in[THRESHOLD], 0));
  int32_t rank = k->in[SHAPE]->size, left_count = k->in[LEFT + VALUES]->size;
  df_spec indices = {.dtype = DF_INT64, .rank = 2, .dims = {kept, rank}};
  df_spec values = df_spec_vector(a->sums->spec.dtype, kept);
  DF_TRY(df_kernel_give(k, INDICES, df_tensor_new(&indices)));
  DF_TRY(df_kernel_give(k, VALUES, df_tensor_new(&values)));
  int64_t *to = k->out[INDICES]->data;
  for (int32_t i = 0; i < kept; i++) {
    int32_t entry = a->entries[i].index;
    df_move_element(k->out[VALUES], i, a->sums, a->position_of[entry]);
    const int64_t *from = k->in[entry < left_count ? LEFT : RIGHT]->data;
    if (entry >= left_count) entry -= left_count;
    for (int axis = 0; axis < rank; axis++) *to++ = from[entry * rank + axis];
  }
  return df_kernel_give(k, SHAPE, df_retain(k->in[SHAPE]));
}

static df_status add_kernel(df_kernel *k) {
  uint64_t count = (uint64_t)k->in[LEFT + VALUES]->size + k->in[RIGHT + VALUES]->size;
  if (count > INT32_MAX) return df_fail(DF_RESOURCE_EXHAUSTED, "there are too many entries");
  addition a = {.count = (int32_t)count,
                .entries = df_alloc(count * 3 / 2 * sizeof *a.entries),
                .position_of = df_alloc(count * sizeof *a.position_of)};
  df_status status = a.entries && a.position_of ? sum_positions(k, &a) : df_error_code();
  if (a.sums) status = give_sum(k, &a);
  df_free(a.entries);
  df_free(a.position_of);
  df_release(a.sums);
  return status;
}

static void add_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  if (!upstream[VALUES].node) return;
  df_node *both = df_build(b, "SparseAddGrad", NULL, NULL,
                           DF_VALUES(upstream[VALUES], df_input(node, LEFT), df_input(node, RIGHT),
                                     df_result(node, INDICES)));
  df_backprop_add(bp, df_input(node, LEFT + VALUES), df_result(both, 0));
  df_backprop_add(bp, df_input(node, RIGHT + VALUES), df_result(both, 1));
}

const df_op df_op_sparse_add = {
    .name = "SparseAdd",
    .label = "sparse.add",
    .inputs = DF_ARGS(DF_ARG_FIXED("a_indices", DF_INT64), DF_ARG("a_values", "T", DF_SIGNED),
                      DF_ARG_FIXED("a_shape", DF_INT64), DF_ARG_FIXED("b_indices", DF_INT64),
                      DF_ARG("b_values", "T", DF_SIGNED), DF_ARG_FIXED("b_shape", DF_INT64),
                      DF_ARG("thresh", "Treal", DF_SIGNED)),
    .outputs = DF_ARGS(DF_ARG_FIXED("sum_indices", DF_INT64), DF_ARG("sum_values", "T", DF_SIGNED),
                       DF_ARG_FIXED("sum_shape", DF_INT64)),
    .storage = DF_OUTPUTS_OWN,
    .infer = add_infer,
    .kernel = add_kernel,
    .joint_grad = add_grad,
};

// SparseAddGrad gives each entry of two operands the value of their sum at its position, or zero.
enum { SUM_VALUES, OPERAND_INDICES, SUM_INDICES = OPERAND_INDICES + 2 };

static df_status add_grad_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, SUM_VALUES, 1, 1));
  for (int i = OPERAND_INDICES; i <= SUM_INDICES; i++) DF_TRY(df_require_rank(c, i, 2, 2));
  const df_spec *values = df_in(c, SUM_VALUES), *sum = df_in(c, SUM_INDICES);
  int32_t count = df_spec_dim(sum, 0), rank = df_spec_dim(sum, 1);
  bool fits = df_dim_refine(&count, df_spec_dim(values, 0));
  for (int i = OPERAND_INDICES; i < SUM_INDICES; i++) {
    if (!fits || !df_dim_refine(&rank, df_spec_dim(df_in(c, i), 1))) {
      return df_invalid("indices of %s do not belong to a sum of %s and %s",
                        df_spec_text(df_in(c, i)), df_spec_text(sum), df_spec_text(values));
    }
    df_spec gradient = df_spec_vector(values->dtype, df_spec_dim(df_in(c, i), 0));
    DF_TRY(df_out(c, &gradient));
  }
  return DF_OK;
}

// The row of `sorted` that equals `index`, or -1.
static int32_t find_index(const df_tensor *sorted, const int64_t *index) {
  int32_t low = 0, high = sorted->spec.dims[0], rank = sorted->spec.dims[1];
  while (low < high) {
    int32_t middle = low + (high - low) / 2, axis = 0;
    const int64_t *row = (const int64_t *)sorted->data + (size_t)middle * rank;
    while (axis < rank && row[axis] == index[axis]) axis++;
    if (axis == rank) return middle;
    if (row[axis] < index[axis]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return -1;
}

static df_status add_grad_kernel(df_kernel *k) {
  for (int operand = 0; operand < 2; operand++) {
    const df_tensor *indices = k->in[OPERAND_INDICES + operand];
    df_tensor *out = k->out[operand];
    memset(out->data, 0, df_tensor_bytes(out));
    for (int32_t i = 0; i < out->size; i++) {
      const int64_t *index = (const int64_t *)indices->data + (size_t)i * indices->spec.dims[1];
      int32_t found = find_index(k->in[SUM_INDICES], index);
      if (found >= 0) df_move_element(out, i, k->in[SUM_VALUES], found);
    }
  }
  return DF_OK;
}

// Applied to the numbers 1, 2, ..., the op tells where it took each of its results from.
static void add_grad_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_value values = df_input(node, SUM_VALUES), one = df_int(b, 1);
  df_node *sources =
      df_build(b, "SparseAddGrad", NULL, NULL,
               DF_VALUES(df_add(b, df_iota_like(b, values), one), df_input(node, OPERAND_INDICES),
                         df_input(node, OPERAND_INDICES + 1), df_input(node, SUM_INDICES)));
  for (int i = 0; i < 2; i++) {
    if (!upstream[i].node) continue;
    df_value part = df_apply(b, "UnsortedSegmentSum", upstream[i],
                             df_sub(b, df_result(sources, i), one), df_size(b, values));
    df_backprop_add(bp, values, part);
  }
}

const df_op df_op_sparse_add_grad = {
    .name = "SparseAddGrad",
    .inputs =
        DF_ARGS(DF_ARG("backprop_val_grad", "T", DF_SIGNED), DF_ARG_FIXED("a_indices", DF_INT64),
                DF_ARG_FIXED("b_indices", DF_INT64), DF_ARG_FIXED("sum_indices", DF_INT64)),
    .outputs = DF_ARGS(DF_ARG("a_val_grad", "T", DF_SIGNED), DF_ARG("b_val_grad", "T", DF_SIGNED)),
    .infer = add_grad_infer,
    .kernel = add_grad_kernel,
    .joint_grad = add_grad_grad,
};

enum { DENSE = PARTS };
enum { ADJOINT_A, ADJOINT_B };

static df_status matmul_infer(df_infer *c) {
  df_ints sizes;
  DF_TRY(read_sparse(c, 0, &sizes));
  DF_TRY(df_require_rank(c, DENSE, 2, 2));
  if (sizes.count != 2 && sizes.count != DF_UNKNOWN) {
    return df_invalid("the sparse tensor must have rank 2, got %d", sizes.count);
  }
  const df_spec *dense = df_in(c, DENSE);
  df_spec sparse, product = df_spec_scalar(dense->dtype);
  DF_TRY(df_in_shape(c, SHAPE, dense->dtype, &sparse));
  bool adjoint_a = c->attrs[ADJOINT_A].i, adjoint_b = c->attrs[ADJOINT_B].i;
  int32_t inner = df_spec_dim(&sparse, !adjoint_a);
  if (!df_dim_refine(&inner, df_spec_dim(dense, adjoint_b))) {
    return df_invalid("inner sizes differ, %s%s and %s%s", df_spec_text(&sparse),
                      adjoint_a ? " transposed" : "", df_spec_text(dense),
                      adjoint_b ? " transposed" : "");
  }
  DF_TRY(df_spec_append(&product, df_spec_dim(&sparse, adjoint_a)));
  DF_TRY(df_spec_append(&product, df_spec_dim(dense, !adjoint_b)));
  return df_out(c, &product);
}

// The first coordinate of each entry, then the second of each, in an array for the caller to free.
static int32_t *split_coordinates(const df_tensor *indices, const df_tensor *shape) {
  int32_t count = indices->spec.dims[0];
  int32_t *coordinates = df_alloc((uint64_t)indices->size * sizeof *coordinates);
  for (int32_t i = 0; coordinates && i < count; i++) {
    int64_t row = df_index_at(indices, 2 * i), column = df_index_at(indices, 2 * i + 1);
    if (check_index(row, 0, shape) != DF_OK || check_index(column, 1, shape) != DF_OK) {
      df_free(coordinates);
      return NULL;
    }
    coordinates[i] = (int32_t)row;
    coordinates[count + i] = (int32_t)column;
  }
  return coordinates;
}

static df_status multiply(df_kernel *k, const df_tensor *dense) {
  static df_sparse_multiply *const loops[] = {
      [DF_FLOAT32] = df_sparse_multiply_f32,
      [DF_FLOAT64] = df_sparse_multiply_f64,
      [DF_INT32] = df_sparse_multiply_i32,
      [DF_INT64] = df_sparse_multiply_i64,
  };
  int32_t *first = split_coordinates(k->in[INDICES], k->in[SHAPE]);
  if (!first) return df_error_code();
  int32_t count = k->in[VALUES]->size, *second = first + count;
  bool adjoint = k->attrs[ADJOINT_A].i;
  df_sparse_product product = {.rows = adjoint ? second : first,
                               .columns = adjoint ? first : second,
                               .count = count,
                               .width = dense->spec.dims[1]};
  memset(k->out[0]->data, 0, df_tensor_bytes(k->out[0]));
  loops[dense->spec.dtype](k->out[0]->data, k->in[VALUES]->data, dense->data, product);
  df_free(first);
  return DF_OK;
}

// The loops run along the rows of the dense operand, so a transposed one is copied first.
static df_status matmul_kernel(df_kernel *k) {
  if (!k->attrs[ADJOINT_B].i) return multiply(k, k->in[DENSE]);
  df_window by_rows = df_window_of(k->in[DENSE]), by_columns = by_rows;
  by_columns.axes[0] = by_rows.axes[1];
  by_columns.axes[1] = by_rows.axes[0];
  df_spec spec = {.dtype = k->out[0]->spec.dtype,
                  .rank = 2,
                  .dims = {by_rows.axes[1].size, by_rows.axes[0].size}};
  df_tensor *transposed = df_tensor_new(&spec);
  if (!transposed) return df_error_code();
  df_take_window(transposed, &by_columns);
  df_status status = multiply(k, transposed);
  df_release(transposed);
  return status;
}

static df_value transpose_if(df_builder *b, df_value matrix, bool transposed) {
  return transposed ? df_apply(b, "Transpose", matrix, df_int_vector(b, 1, 0)) : matrix;
}

// For each entry, the row of `matrix` at its coordinate along `axis`.
static df_value rows_for_entries(df_builder *b, df_value matrix, df_value indices, int axis) {
  df_value coordinates = df_apply(b, "GatherV2", indices, df_int(b, axis), df_int(b, 1));
  return df_apply(b, "GatherV2", matrix, coordinates, df_int(b, 0));
}

static df_value matmul_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value indices = df_input(node, INDICES);
  bool adjoint_a = node->attrs[ADJOINT_A].i, adjoint_b = node->attrs[ADJOINT_B].i;
  if (input == DENSE) {
    df_value gradient =
        df_apply_with(b, "SparseTensorDenseMatMul", DF_SET(DF_INT("adjoint_a", !adjoint_a)),
                      indices, df_input(node, VALUES), df_input(node, SHAPE), upstream);
    return transpose_if(b, gradient, adjoint_b);
  }
  df_value dense = transpose_if(b, df_input(node, DENSE), adjoint_b);
  df_value products = df_mul(b, rows_for_entries(b, upstream, indices, adjoint_a),
                             rows_for_entries(b, dense, indices, !adjoint_a));
  return df_sum(b, products, df_int(b, 1), false);
}

const df_op df_op_sparse_dense_matmul = {
    .name = "SparseTensorDenseMatMul",
    .label = "sparse.matmul",
    .kind = DF_OP_PRODUCT,
    .inputs =
        DF_ARGS(DF_ARG("a_indices", "Tindices", DF_INDICES), DF_ARG("a_values", "T", DF_SIGNED),
                DF_ARG_FIXED("a_shape", DF_INT64), DF_ARG("b", "T", DF_SIGNED)),
    .outputs = DF_ARGS(DF_ARG("product", "T", DF_SIGNED)),
    .attrs = DF_ATTRS(DF_ATTR("adjoint_a", DF_ATTR_BOOL, false),
                      DF_ATTR("adjoint_b", DF_ATTR_BOOL, false)),
    .infer = matmul_infer,
    .kernel = matmul_kernel,
    .grad = matmul_grad,
};
