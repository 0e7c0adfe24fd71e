// The kernels of linear algebra stay inside their blocks at every size, and survive a failed
// allocation. Each result is put back together with plain loops.
#include <math.h>

#include "check.h"
#include "graph/kernel.h"
#include "kernels/linalg/workspace.h"
#include "samples.h"

// On each side of a tile, a leaf, a panel and a block, and one whose columns are padded.
static const int SIZES[] = {1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 65, 128};
static const int SIDES[] = {0, 1, 2, 7, 18, 34, 67};

// Symmetric, and with `shift` large enough positive definite.
static df_tensor *matrix(df_dtype dtype, int rows, int columns, double shift) {
  df_tensor *t = df_tensor_new(&(df_spec){.dtype = dtype, .rank = 2, .dims = {rows, columns}});
  for (int at = 0; at < t->size; at++) {
    int i = at / columns, j = at % columns;
    double value = sin(1 + (i + 1) * (j + 1) * 1.7 + i * i + j * j) + (i == j ? shift : 0);
    if (dtype == DF_FLOAT32) {
      ((float *)t->data)[at] = (float)value;
    } else {
      ((double *)t->data)[at] = value;
    }
  }
  return t;
}

static double at(const df_tensor *t, bool transposed, int i, int j) {
  return df_tensor_number(t, transposed ? j * t->spec.dims[1] + i : i * t->spec.dims[1] + j);
}

// Checks that x diag(d) y, or the same with yᵀ, is `expected`. `d` may be NULL.
static void check_product(const df_tensor *expected, const df_tensor *x, const df_tensor *d,
                          const df_tensor *y, bool transpose_y) {
  int rows = expected->spec.dims[0], columns = expected->spec.dims[1];
  for (int i = 0; i < rows * columns; i++) {
    double sum = 0;
    for (int p = 0; p < x->spec.dims[1]; p++) {
      sum += at(x, false, i / columns, p) * (d ? df_tensor_number(d, p) : 1) *
             at(y, transpose_y, p, i % columns);
    }
    CHECK_MSG(fabs(sum - df_tensor_number(expected, i)) < 1e-10, "%dx%d: element %d is off by %g",
              rows, columns, i, sum - df_tensor_number(expected, i));
  }
}

// Applies an op with its default attributes, to as many of the inputs as it takes.
static df_status evaluate(const char *name, df_tensor *a, df_tensor *b, df_tensors *out) {
  const df_op *op = df_op_find(name);
  df_tensor *ridge = df_tensor_scalar(DF_FLOAT64, 0), *inputs[] = {a, b, ridge};
  int count = 0;
  while (op->inputs[count].name) count++;
  df_tensors_clear(out);
  df_status status = ridge ? df_evaluate(op, NULL, count, inputs, out) : df_error_code();
  df_release(ridge);
  return status;
}

TEST(square_factorisations_are_right_at_the_edges_of_blocks) {
  df_tensors out = {0};
  FOR_EACH(n, SIZES) {
    df_tensor *definite = matrix(DF_FLOAT64, n, n, n + 1), *a = matrix(DF_FLOAT64, n, n, 0);
    df_tensor *b = matrix(DF_FLOAT64, n, n % 7, 0);
    CHECK_OK(evaluate("Cholesky", definite, NULL, &out));
    check_product(definite, out.items[0], NULL, out.items[0], true);
    CHECK_OK(evaluate("MatrixSolve", a, b, &out));
    check_product(b, a, NULL, out.items[0], false);
    CHECK_OK(evaluate("SelfAdjointEigV2", a, NULL, &out));
    check_product(a, out.items[1], out.items[0], out.items[1], true);
    df_release(definite), df_release(a), df_release(b);
  }
  df_tensors_free(&out);
}

TEST(rectangular_factorisations_are_right_for_every_shape) {
  df_tensors out = {0};
  FOR_EACH(m, SIDES) FOR_EACH(n, SIDES) {
    df_tensor *a = matrix(DF_FLOAT64, m, n, 0), *b = matrix(DF_FLOAT64, m, 3, 0);
    CHECK_OK(evaluate("Qr", a, NULL, &out));
    check_product(a, out.items[0], NULL, out.items[1], false);
    CHECK_OK(evaluate("Svd", a, NULL, &out));
    check_product(a, out.items[1], out.items[0], out.items[2], true);
    CHECK_OK(evaluate("MatrixSolveLs", a, b, &out));
    if (m <= n) check_product(b, a, NULL, out.items[0], false);
    df_release(a), df_release(b);
  }
  df_tensors_free(&out);
}

TEST(linear_algebra_survives_each_failed_allocation) {
  static const char *const NAMES[] = {"Cholesky",
                                      "Lu",
                                      "MatrixDeterminant",
                                      "MatrixInverse",
                                      "MatrixSolve",
                                      "MatrixTriangularSolve",
                                      "MatrixSolveLs",
                                      "Qr",
                                      "SelfAdjointEigV2",
                                      "Svd",
                                      "LogMatrixDeterminant"};
  df_tensor *a = matrix(DF_FLOAT32, 10, 10, 11), *b = matrix(DF_FLOAT32, 10, 2, 0);
  df_tensors out = {0};
  for (int i = 0; i < COUNT_OF(NAMES); i++) {
    for (uint32_t n = 1;; n++) {
      df_fail_allocation(n);
      df_status status = evaluate(NAMES[i], a, b, &out);
      bool failed = df_fail_allocation(0) == 0;
      CHECK_MSG(status == (failed ? DF_RESOURCE_EXHAUSTED : DF_OK), "%s, allocation %u: %s",
                NAMES[i], n, df_status_name(status));
      if (!failed) break;
    }
  }
  df_tensors_free(&out);
  df_release(a), df_release(b);
}

TEST(a_workspace_reuses_a_block_only_if_it_is_large_enough) {
  df_workspace w = df_workspace_open(1);
  df_take(&w, 1, 1);
  df_workspace_rewind(&w);
  df_matrix large = df_take(&w, 100, 100);
  CHECK(!w.failed && *df_at(large, 99, 99) == 0);
  df_workspace_rewind(&w);
  CHECK(df_take(&w, 2, 2).data == large.data);
  df_workspace_close(&w);
}
