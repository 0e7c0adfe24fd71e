#include "ops/linalg/algebra.h"

df_value df_product(df_builder *b, df_value x, df_value y) {
  return df_matmul(b, x, false, y, false);
}

df_value df_transposed_product(df_builder *b, df_value x, df_value y) {
  return df_matmul(b, x, true, y, false);
}

df_value df_product_transposed(df_builder *b, df_value x, df_value y) {
  return df_matmul(b, x, false, y, true);
}

df_value df_transpose(df_builder *b, df_value x) {
  int rank = df_spec_of(x)->rank;
  if (rank >= 2) {
    int64_t order[DF_MAX_RANK];
    for (int i = 0; i < rank; i++) order[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    return df_apply(b, "Transpose", x, df_int_array(b, rank, order));
  }
  df_value zero = df_int(b, 0), rows = df_sub(b, df_rank(b, x), df_int(b, 2));
  df_value batch = df_apply(b, "Range", zero, rows, df_int(b, 1));
  df_value order = df_apply(b, "ConcatV2", batch, df_add(b, rows, df_int_vector(b, 1, 0)), zero);
  return df_apply(b, "Transpose", x, order);
}

df_value df_minus_transpose(df_builder *b, df_value x) { return df_sub(b, x, df_transpose(b, x)); }

df_value df_triangle(df_builder *b, df_value x, bool lower) {
  return df_apply(b, "MatrixBandPart", x, df_int(b, lower ? -1 : 0), df_int(b, lower ? 0 : -1));
}

df_value df_triangular_solve(df_builder *b, df_value a, bool lower, bool adjoint, df_value y) {
  return df_apply_with(b, "MatrixTriangularSolve",
                       DF_SET(DF_INT("lower", lower), DF_INT("adjoint", adjoint)), a, y);
}

df_value df_diagonal_of(df_builder *b, df_value x) {
  return df_apply(b, "MatrixDiagPartV3", x, df_int(b, 0), df_scalar_like(b, x, 0));
}

df_value df_with_diagonal(df_builder *b, df_value x, df_value diagonal) {
  return df_apply(b, "MatrixSetDiagV3", x, diagonal, df_int(b, 0));
}

df_value df_expand(df_builder *b, df_value x, int axis) {
  return df_apply(b, "ExpandDims", x, df_int(b, axis));
}

bool df_is_longest(df_value x, int axis) {
  int32_t other = df_spec_dim(df_spec_of(x), -3 - axis);
  return other != DF_UNKNOWN && df_spec_dim(df_spec_of(x), axis) >= other;
}

void df_refuse_full_matrices(df_builder *b, const df_node *node) {
  df_builder_ok(b, df_fail(DF_UNIMPLEMENTED,
                           "%s: full matrices have no gradient unless they are known to be the "
                           "reduced ones, got %s; leave out fullMatrices",
                           node->op->label, df_spec_text(df_spec_of(df_input(node, 0)))));
}
