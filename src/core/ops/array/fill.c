// Ops that make a tensor of one value.
#include <string.h>

#include "kernels/copy.h"
#include "ops/array/common.h"
#include "value/list.h"

static df_status fill_with(df_tensor *t, const df_tensor *value) {
  df_copy_repeated(t->data, value->data, t->size, df_dtype_size(t->spec.dtype));
  df_tensor_retain_elements(t);
  return DF_OK;
}

static df_status fill_infer(df_infer *c) {
  df_spec out;
  DF_TRY(df_require_rank(c, 1, 0, 0));
  DF_TRY(df_in_shape(c, 0, df_in(c, 1)->dtype, &out));
  return df_out(c, &out);
}

static df_status fill_kernel(df_kernel *k) { return fill_with(k->out[0], k->in[1]); }

static df_value fill_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)node, (void)input;
  return df_sum_all(b, upstream);
}

const df_op df_op_fill = {
    .name = "Fill",
    .label = "fill",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(DF_ARG("dims", "index_type", DF_INDICES), DF_ARG("value", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1 << 1,
    .infer = fill_infer,
    .kernel = fill_kernel,
    .grad = fill_grad,
};

static df_status zeros_like_kernel(df_kernel *k) {
  if (k->in[0]->spec.dtype == DF_VARIANT) {
    df_release(k->out[0]);
    return df_kernel_give(k, 0, df_list_zeros_like(k->in[0]));
  }
  memset(k->out[0]->data, 0, df_tensor_bytes(k->out[0]));
  return DF_OK;
}

const df_op df_op_zeros_like = {
    .name = "ZerosLike",
    .ignores_elements = true,
    .label = "zerosLike",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_TENSORS | DF_ONLY(DF_VARIANT))),
    .outputs = DF_ARGS(DF_ARG("y", "T", DF_TENSORS | DF_ONLY(DF_VARIANT))),
    .storage = DF_OUTPUTS_IN_PLACE,
    .infer = df_infer_same_as_input,
    .kernel = zeros_like_kernel,
    .grad = df_zero_grad,
};

static df_status ones_like_kernel(df_kernel *k) {
  df_tensor *one = df_tensor_scalar(k->out[0]->spec.dtype, 1);
  df_status status = one ? fill_with(k->out[0], one) : df_error_code();
  df_release(one);
  return status;
}

const df_op df_op_ones_like = {
    .name = "OnesLike",
    .ignores_elements = true,
    .label = "onesLike",
    .kind = DF_OP_ELEMENTWISE,
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_PLAIN)),
    .outputs = DF_ARGS(DF_ARG("y", "T", DF_PLAIN)),
    .storage = DF_OUTPUTS_IN_PLACE,
    .infer = df_infer_same_as_input,
    .kernel = ones_like_kernel,
    .grad = df_zero_grad,
};
