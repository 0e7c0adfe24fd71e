// Ops that bring values into a graph or pass them on unchanged.
#include "grad/backprop.h"
#include "graph/kernel.h"
#include "ops/control/grads.h"

static df_status const_infer(df_infer *c) {
  if (!c->tensors) c->constant = df_retain(c->attrs[0].tensor);
  return df_out(c, &c->attrs[0].tensor->spec);
}

static df_status const_kernel(df_kernel *k) {
  return df_kernel_give(k, 0, df_retain(k->attrs[0].tensor));
}

const df_op df_op_const = {
    .name = "Const",
    .label = "tensor",
    .kind = DF_OP_CONSTANT,
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("value", DF_ATTR_TENSOR)),
    .storage = DF_OUTPUTS_OWN,
    .infer = const_infer,
    .kernel = const_kernel,
};

static df_status placeholder_infer(df_infer *c) { return df_out(c, &c->attrs[0].specs->items[0]); }

// A placeholder that is given a value never runs.
static df_status placeholder_kernel(df_kernel *k) {
  return df_invalid("needs a value of %s to be fed", df_spec_text(&k->attrs[0].specs->items[0]));
}

const df_op df_op_placeholder = {
    .name = "Placeholder",
    .label = "placeholder",
    .kind = DF_OP_PLACEHOLDER,
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("shape", DF_ATTR_SHAPE)),
    .storage = DF_OUTPUTS_OWN,
    .infer = placeholder_infer,
    .kernel = placeholder_kernel,
};

static df_status forward_infer(df_infer *c) {
  for (int i = 0; i < c->input_count; i++) DF_TRY(df_out(c, df_in(c, i)));
  return DF_OK;
}

static df_status forward_kernel(df_kernel *k) {
  for (int i = 0; i < k->input_count; i++) k->out[i] = df_retain(k->in[i]);
  return DF_OK;
}

const df_op df_op_identity = {
    .name = "Identity",
    .label = "identity",
    .kind = DF_OP_IDENTITY,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_ANY)),
    .storage = DF_OUTPUTS_OWN,
    .moves = 1,
    .infer = forward_infer,
    .kernel = forward_kernel,
    .grad = df_identity_grad,
};

// With a `_gradient`, which is no attribute of TensorFlow's, this marks a custom gradient. The
// inputs are then the results of the user's function, its arguments, and what `_gradient` captures.
// That takes a gradient for each result, and gives one for each argument.
const df_op df_op_identity_n = {
    .name = "IdentityN",
    .label = "customGradient",
    .kind = DF_OP_IDENTITY,
    .inputs = DF_ARGS(DF_ARG_MIXED("input", "T", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("output", "T", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR("_gradient", DF_ATTR_FUNCTION, 0)),
    .storage = DF_OUTPUTS_OWN,
    .infer = forward_infer,
    .kernel = forward_kernel,
    .joint_grad = df_custom_grad,
};

const df_op df_op_stop_gradient = {
    .name = "StopGradient",
    .label = "stopGradient",
    .kind = DF_OP_IDENTITY,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_ANY)),
    .storage = DF_OUTPUTS_OWN,
    .moves = 1,
    .infer = forward_infer,
    .kernel = forward_kernel,
    .grad = df_zero_grad,
};

static void prevented_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  (void)upstream;
  bp->b->status = df_fail(DF_UNIMPLEMENTED,
                          "a loaded function has no gradient (%s); put it inside customGradient, "
                          "or pass its result through stopGradient",
                          df_string_bytes(node->attrs[0].string));
}

// Marks a value of a loaded model whose gradient would be wrong. The message says why.
const df_op df_op_prevent_gradient = {
    .name = "PreventGradient",
    .kind = DF_OP_IDENTITY,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR("message", DF_ATTR_STRING, 0)),
    .storage = DF_OUTPUTS_OWN,
    .moves = 1,
    .infer = forward_infer,
    .kernel = forward_kernel,
    .joint_grad = prevented_grad,
};

const df_op df_op_no_op = {
    .name = "NoOp",
    .infer = forward_infer,
    .kernel = forward_kernel,
};
