// Softmax and its logarithm, along the last axis.
#include "kernels/softmax.h"

#include "graph/expr.h"
#include "graph/kernel.h"

static df_status softmax_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  return df_infer_same_as_input(c);
}

static df_status normalize_rows(df_kernel *k, bool logarithm) {
  df_tensor *out = k->out[0];
  if (out->size == 0) return DF_OK;
  int width = df_spec_dim(&out->spec, -1);
  if (out->spec.dtype == DF_FLOAT32) {
    df_softmax_f32(out->data, k->in[0]->data, out->size / width, width, logarithm);
  } else {
    df_softmax_f64(out->data, k->in[0]->data, out->size / width, width, logarithm);
  }
  return DF_OK;
}

static df_value row_sums(df_builder *b, df_value x) { return df_sum(b, x, df_int(b, -1), true); }

static df_status softmax_kernel(df_kernel *k) { return normalize_rows(k, false); }

static df_value softmax_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value y = df_result(node, 0);
  return df_mul(b, df_sub(b, upstream, row_sums(b, df_mul(b, upstream, y))), y);
}

const df_op df_op_softmax = {
    .name = "Softmax",
    .label = "softmax",
    .kind = DF_OP_ROWWISE,
    .inputs = DF_ARGS(DF_ARG("logits", "T", DF_FLOATS)),
    .outputs = DF_ARGS(DF_ARG("softmax", "T", DF_FLOATS)),
    .storage = DF_OUTPUTS_IN_PLACE,
    .parallel = {5, 1},
    .infer = softmax_infer,
    .kernel = softmax_kernel,
    .grad = softmax_grad,
};

static df_status log_softmax_kernel(df_kernel *k) { return normalize_rows(k, true); }

static df_value log_softmax_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value shares = df_apply(b, "Exp", df_result(node, 0));
  return df_sub(b, upstream, df_mul(b, row_sums(b, upstream), shares));
}

const df_op df_op_log_softmax = {
    .name = "LogSoftmax",
    .label = "logSoftmax",
    .kind = DF_OP_ROWWISE,
    .inputs = DF_ARGS(DF_ARG("logits", "T", DF_FLOATS)),
    .outputs = DF_ARGS(DF_ARG("logsoftmax", "T", DF_FLOATS)),
    .storage = DF_OUTPUTS_IN_PLACE,
    .parallel = {5, 1},
    .infer = softmax_infer,
    .kernel = log_softmax_kernel,
    .grad = log_softmax_grad,
};
