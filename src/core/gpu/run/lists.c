// Between a tensor and the list of its rows, by copies on the GPU. Where the rows are in memory, or
// are not as expected, the CPU's op does it, and gives any error.
#include "gpu/run/request.h"
#include "ops/named.h"
#include "value/list.h"

enum { STARTING, COPYING };

static df_status run_on_cpu(df_kernel *k) {
  DF_TRY(df_fetch_inputs(k));
  DF_TRY(df_evaluate(k->op->variant, k->attrs, k->input_count, k->in, &k->transfer));
  k->out[0] = k->transfer.items[--k->transfer.count];
  return DF_OK;
}

static df_spec row_of(const df_spec *whole) {
  df_spec row = {.dtype = whole->dtype, .rank = whole->rank - 1};
  for (int axis = 0; axis < row.rank; axis++) row.dims[axis] = whole->dims[axis + 1];
  return row;
}

static df_tensor *item_of(const df_list *list, int32_t index) {
  return *(df_tensor **)df_list_cell(list, index);
}

static df_status unstack_kernel(df_kernel *k) {
  if (k->phase == COPYING) return DF_OK;
  df_tensor *whole = k->in[0];
  const df_node *node = df_running_node(k);
  if (whole->residence == DF_IN_MEMORY || !node->settled) return run_on_cpu(k);
  k->phase = COPYING;
  int32_t count = whole->spec.dims[0];
  df_spec row = row_of(&whole->spec);
  DF_TRY(df_kernel_give(k, 0, df_list_new(&node->outputs.items[0].spec, count)));
  df_operand *operands = df_begin_request(k, DF_REQUEST_SPLIT, NULL, 1 + count);
  if (!operands) return df_error_code();
  DF_TRY(df_describe_operand(operands, whole, 0));
  for (int32_t i = 0; i < count; i++) {
    DF_TRY(df_list_set(k->out[0], i, df_remote_tensor(&row)));
    df_tensor *item = item_of(df_list_of(k->out[0]), i);
    DF_TRY(df_describe_operand(&operands[1 + i], item, DF_OPERAND_IS_OUTPUT));
  }
  return df_ask_driver(k);
}

// Whether the list has just the rows of `whole`, of which some are on the GPU alone.
static bool has_remote_rows(const df_list *list, const df_spec *whole) {
  df_spec row = row_of(whole);
  bool is_remote = false;
  if (!list || list->is_set || list->count != whole->dims[0]) return false;
  for (int32_t i = 0; i < list->count; i++) {
    const df_tensor *item = item_of(list, i);
    if (!item || !df_spec_equal(&item->spec, &row)) return false;
    is_remote |= item->residence != DF_IN_MEMORY;
  }
  return is_remote;
}

static df_status stack_kernel(df_kernel *k) {
  if (k->phase == COPYING) return DF_OK;
  const df_list *list = df_list_of(k->in[0]);
  const df_spec *whole = &df_running_node(k)->outputs.items[0].spec;
  if (!has_remote_rows(list, whole)) return run_on_cpu(k);
  k->phase = COPYING;
  DF_TRY(df_kernel_give(k, 0, df_remote_tensor(whole)));
  df_operand *operands = df_begin_request(k, DF_REQUEST_JOIN, NULL, list->count + 1);
  if (!operands) return df_error_code();
  for (int32_t i = 0; i < list->count; i++) {
    DF_TRY(df_describe_operand(&operands[i], item_of(list, i), 0));
  }
  DF_TRY(df_describe_operand(&operands[list->count], k->out[0], DF_OPERAND_IS_OUTPUT));
  return df_ask_driver(k);
}

const df_op df_gpu_unstack = {
    .name = "TensorListFromTensor",
    .label = "tensorArray.unstack",
    .kind = DF_OP_LIST,
    .storage = DF_OUTPUTS_AWAITED,
    .variant = &df_op_tensor_list_from_tensor,
    .kernel = unstack_kernel,
};

const df_op df_gpu_stack = {
    .name = "TensorListStack",
    .label = "tensorArray.stack",
    .kind = DF_OP_LIST,
    .storage = DF_OUTPUTS_AWAITED,
    .variant = &df_op_tensor_list_stack,
    .kernel = stack_kernel,
};
