// Reading and writing a few rows of a variable, at a cost that does not grow with its size.
#include "ops/state/variable_rows.h"

#include "base/alloc.h"
#include "grad/backprop.h"
#include "ops/array/common.h"
#include "ops/array/indices.h"
#include "ops/named.h"
#include "value/variable.h"

#define HANDLE_AND_INDICES \
  DF_ARG_FIXED("resource", DF_RESOURCE), DF_ARG("indices", "Tindices", DF_INDICES)

// What the rows at the indices are like, after `batch_rank` axes that the two share.
static df_status in_rows(df_infer *c, df_dtype dtype, int64_t batch_rank, df_spec *rows) {
  df_spec content = df_spec_content(df_in(c, 0));
  if (!content.dtype) content = df_spec_of_rank(dtype, DF_UNKNOWN);
  if (content.dtype != dtype) {
    return df_invalid("the variable is %s, not %s", df_spec_text(&content), df_dtype_name(dtype));
  }
  if (batch_rank < 0 || batch_rank >= (content.rank == DF_UNKNOWN ? DF_MAX_RANK : content.rank)) {
    return df_invalid("%s has no axis %lld", df_spec_text(&content), (long long)batch_rank);
  }
  *rows = df_spec_as(df_in(c, 1), dtype);
  if (content.rank == DF_UNKNOWN) *rows = content;
  for (int i = (int)batch_rank + 1; i < content.rank && rows->rank != DF_UNKNOWN; i++) {
    DF_TRY(df_spec_append(rows, content.dims[i]));
  }
  return DF_OK;
}

enum { BATCH_DIMS, DTYPE };

static df_status gather_infer(df_infer *c) {
  df_spec rows;
  DF_TRY(in_rows(c, (df_dtype)c->attrs[DTYPE].i, c->attrs[BATCH_DIMS].i, &rows));
  return df_out(c, &rows);
}

// Applies `op` to the variable's own tensor and two more, of which it takes `made`. Gives NULL on
// failure.
static df_tensor *apply_to_content(const df_op *op, const df_attr *attrs, df_tensor *inputs[3],
                                   df_tensor *made) {
  df_tensors outputs = {0};
  bool done = made && df_evaluate(op, attrs, 3, inputs, &outputs) == DF_OK;
  df_tensor *result = done ? df_retain(outputs.items[0]) : NULL;
  df_tensors_free(&outputs);
  df_release(made);
  return result;
}

static df_status gather_kernel(df_kernel *k) {
  const df_variable *variable = df_readable_variable(k->in[0]);
  if (!variable) return df_error_code();
  df_tensor *axis = df_tensor_scalar(DF_INT32, (double)k->attrs[BATCH_DIMS].i);
  df_tensor *inputs[] = {variable->value, k->in[1], axis};
  return df_kernel_give(k, 0, apply_to_content(&df_op_gather, k->attrs, inputs, axis));
}

static void gather_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  if (node->attrs[BATCH_DIMS].i != 0) {
    df_backprop_refuse(bp, node);
    return;
  }
  df_backprop_add_slices(bp, df_input(node, 0),
                         df_gathered_slices(bp->b, df_input(node, 1), upstream[0]));
}

const df_op df_op_resource_gather = {
    .name = "ResourceGather",
    .label = "gather",
    .kind = DF_OP_READ,
    .inputs = DF_ARGS(HANDLE_AND_INDICES),
    .outputs = DF_ARGS(DF_ARG("output", "dtype", DF_TENSORS)),
    .attrs =
        DF_ATTRS(DF_ATTR("batch_dims", DF_ATTR_INT, 0), DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE)),
    .effects = DF_READS,
    .storage = DF_OUTPUTS_OWN,
    .infer = gather_infer,
    .kernel = gather_kernel,
    .joint_grad = gather_grad,
};

static df_status scatter_infer(df_infer *c) {
  df_spec rows;
  DF_TRY(in_rows(c, df_in(c, 2)->dtype, 0, &rows));
  if (df_spec_compatible(&rows, df_in(c, 2))) return DF_OK;
  return df_invalid("needs rows of %s, got %s", df_spec_text(&rows), df_spec_text(df_in(c, 2)));
}

// The variable lends its own reference, so the op works in place unless a reader shares the tensor.
static df_status scatter_with(df_kernel *k, df_write write) {
  df_variable *variable = df_readable_variable(k->in[0]);
  if (!variable) return df_error_code();
  df_spec spec = k->in[1]->spec;
  DF_TRY(df_spec_append(&spec, 1));
  df_tensor *coordinates = df_tensor_view(k->in[1], &spec, 0);
  df_tensor *inputs[] = {variable->value, coordinates, k->in[2]};
  df_tensor *updated = apply_to_content(k->op->combiner, NULL, inputs, coordinates);
  if (!updated) return df_error_code();
  df_variable_store(variable, updated, write);
  return DF_OK;
}

static df_status scatter_add_kernel(df_kernel *k) { return scatter_with(k, DF_WRITE_ADDS); }

const df_op df_op_resource_scatter_add = {
    .name = "ResourceScatterAdd",
    .label = "scatterAdd",
    .kind = DF_OP_UPDATE,
    .inputs = DF_ARGS(HANDLE_AND_INDICES, DF_ARG("updates", "dtype", DF_SUMMABLE)),
    .effects = DF_WRITES,
    .combiner = &df_op_tensor_scatter_add,
    .infer = scatter_infer,
    .kernel = scatter_add_kernel,
};

static df_status scatter_update_kernel(df_kernel *k) { return scatter_with(k, DF_WRITE_SETS_ROWS); }

const df_op df_op_resource_scatter_update = {
    .name = "ResourceScatterUpdate",
    .label = "scatterUpdate",
    .kind = DF_OP_UPDATE,
    .inputs = DF_ARGS(HANDLE_AND_INDICES, DF_ARG("updates", "dtype", DF_TENSORS)),
    .effects = DF_WRITES,
    .combiner = &df_op_tensor_scatter_update,
    .infer = scatter_infer,
    .kernel = scatter_update_kernel,
};

static df_status checked_coordinates_kernel(df_kernel *k) {
  const df_tensor *coordinates = k->in[1];
  int last = coordinates->spec.rank - 1;
  int32_t *rows = df_locate(coordinates, df_size_between(coordinates, 0, last), &k->in[0]->spec, 0,
                            coordinates->spec.dims[last], false);
  df_status status = rows ? DF_OK : df_error_code();
  df_free(rows);
  return status;
}

const df_op df_checked_coordinates = {.name = "CheckedCoordinates",
                                      .kernel = checked_coordinates_kernel};

static df_status assign_scatter_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[0], &df_variable_class);
  if (!variable) return df_error_code();
  df_tensor *inputs[] = {k->in[1], k->in[2], k->in[3]};
  // If the variable still holds what was read, its own reference is enough.
  if (k->in[1] == variable->value) {
    df_release(k->in[1]);
    k->in[1] = NULL;
  }
  DF_TRY(
      df_kernel_give(k, 0, apply_to_content(k->op->combiner, NULL, inputs, df_retain(k->in[2]))));
  df_variable_store(variable, df_retain(k->out[0]), DF_WRITE_SETS_ALL);
  return DF_OK;
}

#define ASSIGN_SCATTER(name_, combiner_)                                                        \
  {                                                                                             \
    .name = (name_), .effects = DF_WRITES, .storage = DF_OUTPUTS_OWN, .combiner = &(combiner_), \
    .kernel = assign_scatter_kernel,                                                            \
  }

const df_op *df_assigning_scatter(const df_op *scatter) {
  static const df_op ops[] = {
      ASSIGN_SCATTER("AssignScatterUpdate", df_op_tensor_scatter_update),
      ASSIGN_SCATTER("AssignScatterAdd", df_op_tensor_scatter_add),
      ASSIGN_SCATTER("AssignScatterMax", df_op_tensor_scatter_max),
      ASSIGN_SCATTER("AssignScatterMin", df_op_tensor_scatter_min),
  };
  for (size_t i = 0; i < sizeof ops / sizeof *ops; i++) {
    if (ops[i].combiner == scatter) return &ops[i];
  }
  return NULL;
}
