// Reading and assigning variables.
#include "graph/kernel.h"
#include "ops/named.h"
#include "value/variable.h"

#define HANDLE DF_ARG_FIXED("resource", DF_RESOURCE)

static df_status read_infer(df_infer *c) {
  df_spec content = df_spec_content(df_in(c, 0));
  df_dtype dtype = (df_dtype)c->attrs[0].i;
  if (content.dtype == DF_NO_DTYPE) content = df_spec_of_rank(dtype, DF_UNKNOWN);
  if (content.dtype != dtype) {
    return df_invalid("the variable is %s, not %s", df_spec_text(&content), df_dtype_name(dtype));
  }
  return df_out(c, &content);
}

static df_status read_kernel(df_kernel *k) {
  const df_variable *variable = df_readable_variable(k->in[0]);
  return df_kernel_give(k, 0, variable ? df_retain(variable->value) : NULL);
}

const df_op df_op_read_variable = {
    .name = "ReadVariableOp",
    .label = "read",
    .kind = DF_OP_READ,
    .inputs = DF_ARGS(HANDLE),
    .outputs = DF_ARGS(DF_ARG("value", "dtype", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE)),
    .effects = DF_READS,
    .storage = DF_OUTPUTS_OWN,
    .infer = read_infer,
    .kernel = read_kernel,
    .grad = df_identity_grad,
};

static df_status check_assignable(const df_spec *content, const df_spec *value) {
  if (content->dtype == DF_NO_DTYPE || df_spec_compatible(content, value)) return DF_OK;
  return df_invalid("the variable is %s and the value is %s%s", df_spec_text(content),
                    df_spec_text(value), content->dtype == value->dtype ? "" : "; cast it");
}

static df_status assign_infer(df_infer *c) {
  df_spec content = df_spec_content(df_in(c, 0));
  return check_assignable(&content, df_in(c, 1));
}

static df_status assign_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[0], &df_variable_class);
  if (!variable) return df_error_code();
  df_spec content = df_spec_content(&k->in[0]->spec);
  DF_TRY(check_assignable(&content, &k->in[1]->spec));
  DF_TRY(df_variable_check_free(variable));
  df_variable_store(variable, df_retain(k->in[1]), DF_WRITE_SETS_ALL);
  return DF_OK;
}

const df_op df_op_assign_variable = {
    .name = "AssignVariableOp",
    .label = "assign",
    .kind = DF_OP_ASSIGN,
    .inputs = DF_ARGS(HANDLE, DF_ARG("value", "dtype", DF_TENSORS)),
    .effects = DF_WRITES,
    .infer = assign_infer,
    .kernel = assign_kernel,
};

// The variable lends its own reference, so the op works in place unless a reader shares the tensor.
static df_status update_with(df_kernel *k, const df_op *op) {
  df_variable *variable = df_readable_variable(k->in[0]);
  if (!variable) return df_error_code();
  DF_TRY(check_assignable(&variable->value->spec, &k->in[1]->spec));
  df_tensor *updated = NULL;
  df_kernel update = {.op = op,
                      .in = (df_tensor *[]){variable->value, k->in[1]},
                      .input_count = 2,
                      .out = &updated,
                      .output_count = 1};
  df_status status = df_kernel_launch(&update, &variable->value->spec);
  if (status == DF_OK) {
    df_variable_store(variable, updated, DF_WRITE_ADDS);
  } else {
    df_release(updated);
  }
  return status;
}

static df_status update_kernel(df_kernel *k) { return update_with(k, k->op->combiner); }

const df_op df_op_assign_add_variable = {
    .name = "AssignAddVariableOp",
    .label = "assignAdd",
    .kind = DF_OP_UPDATE,
    .inputs = DF_ARGS(HANDLE, DF_ARG("value", "dtype", DF_SUMMABLE)),
    .effects = DF_WRITES,
    .combiner = &df_op_add_v2,
    .infer = assign_infer,
    .kernel = update_kernel,
};

const df_op df_op_assign_sub_variable = {
    .name = "AssignSubVariableOp",
    .label = "assignSub",
    .kind = DF_OP_UPDATE,
    .inputs = DF_ARGS(HANDLE, DF_ARG("value", "dtype", DF_SUMMABLE)),
    .effects = DF_WRITES,
    .combiner = &df_op_sub,
    .infer = assign_infer,
    .kernel = update_kernel,
};

static df_status read_and_add_infer(df_infer *c) {
  DF_TRY(assign_infer(c));
  return df_out(c, df_in(c, 1));
}

static df_status read_and_add_kernel(df_kernel *k) {
  DF_TRY(read_kernel(k));
  return update_with(k, &df_op_add_v2);
}

// An atomic fetch-and-add, so that no two runs take the same value from a counter. TensorFlow has
// no such op, and it is saved as a read and an AssignAddVariableOp.
const df_op df_op_read_and_add_variable = {
    .name = "_ReadAndAddVariable",
    .inputs = DF_ARGS(HANDLE, DF_ARG("value", "dtype", DF_ONLY(DF_INT64))),
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_ONLY(DF_INT64))),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_OWN,
    .infer = read_and_add_infer,
    .kernel = read_and_add_kernel,
    .grad = df_zero_grad,
};
