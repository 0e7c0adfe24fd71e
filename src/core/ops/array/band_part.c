// The op that keeps a band around the diagonal of each matrix.
#include <string.h>

#include "ops/array/common.h"

static df_status band_part_infer(df_infer *c) {
  const df_spec *x = df_in(c, 0);
  DF_TRY(df_require_rank(c, 0, 2, DF_MAX_RANK));
  for (int side = 0; side < 2; side++) {
    int64_t diagonals;
    DF_TRY(df_in_int(c, 1 + side, &diagonals));
    int32_t size = df_spec_dim(x, side - 2);
    if (size != DF_UNKNOWN && diagonals > size) {
      return df_invalid("%s does not have %lld %s diagonals; -1 keeps all", df_spec_text(x),
                        (long long)diagonals, side ? "upper" : "lower");
    }
  }
  return df_out(c, x);
}

static df_status band_part_kernel(df_kernel *k) {
  df_tensor *out = k->out[0];
  if (out != k->in[0]) memcpy(out->data, k->in[0]->data, df_tensor_bytes(out));
  int32_t rows = df_spec_dim(&out->spec, -2);
  int32_t columns = df_spec_dim(&out->spec, -1);
  int64_t lower = df_tensor_int(k->in[1], 0);
  int64_t upper = df_tensor_int(k->in[2], 0);
  size_t width = df_dtype_size(out->spec.dtype);
  for (int32_t at = 0, row = 0; at < out->size; at += columns, row = (row + 1) % rows) {
    char *line = (char *)out->data + (size_t)at * width;
    int64_t first = lower < 0 ? 0 : row - lower;
    int64_t end = upper < 0 ? columns : row + upper + 1;
    if (first > 0) memset(line, 0, (size_t)(first < columns ? first : columns) * width);
    if (end < columns) memset(line + (size_t)end * width, 0, (size_t)(columns - end) * width);
  }
  return DF_OK;
}

static df_value band_part_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_apply(b, "MatrixBandPart", upstream, df_input(node, 1), df_input(node, 2));
}

const df_op df_op_matrix_band_part = {
    .name = "MatrixBandPart",
    .label = "bandPart",
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_PLAIN), DF_ARG("num_lower", "Tindex", DF_INDICES),
                      DF_ARG("num_upper", "Tindex", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("band", "T", DF_PLAIN)),
    .storage = DF_OUTPUTS_IN_PLACE,
    .infer = band_part_infer,
    .kernel = band_part_kernel,
    .grad = band_part_grad,
};
