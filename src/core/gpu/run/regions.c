// The op that runs a region.
#include "gpu/run/checks.h"

static int flags_of(const df_port *port) {
  if (port->is_needed_in_memory) return DF_OPERAND_IS_READ_BACK;
  return port->is_returned ? DF_OPERAND_IS_READ_BACK | DF_OPERAND_IS_ONLY_RETURNED : 0;
}

static df_status describe_ports(df_kernel *k, const df_region *region, df_operand *operand) {
  for (int i = 0; i < k->input_count; i++) {
    bool is_constant = df_node_kind(region->inputs.items[i].node) == DF_OP_CONSTANT;
    df_buffer_owner(k->in[i])->stays_on_gpu |= is_constant;
    DF_TRY(df_describe_operand(operand++, k->in[i], 0));
  }
  for (int i = 0; i < k->output_count; i++) {
    DF_TRY(df_kernel_give(k, i, df_remote_tensor(&df_running_node(k)->outputs.items[i].spec)));
    int flags = flags_of(&region->outputs.items[i]) | DF_OPERAND_IS_OUTPUT;
    DF_TRY(df_describe_operand(operand++, k->out[i], flags));
  }
  return DF_OK;
}

static bool waits(const df_region *region) {
  for (int i = 0; i < region->outputs.count; i++) {
    if (flags_of(&region->outputs.items[i])) return true;
  }
  return !region->may_defer_checks;
}

static df_status submit(df_kernel *k, const df_region *region, df_tensors *statuses) {
  const df_gpu_code *code = region->code;
  bool is_new = false;
  df_tensor *own = code->status_bytes > 0 ? df_status_for(k, code, &is_new) : NULL;
  if (code->status_bytes > 0 && !own) return df_error_code();
  if (waits(region)) DF_TRY(df_find_statuses(k, statuses));
  df_operand *operands =
      df_begin_request(k, DF_REQUEST_SUBMIT, code, code->port_count + statuses->count);
  if (!operands) return df_error_code();
  DF_TRY(describe_ports(k, region, operands));
  int flags = is_new ? DF_OPERAND_IS_OUTPUT | DF_OPERAND_IS_NEW_STATUS : 0;
  if (own) DF_TRY(df_describe_operand(&operands[code->port_count - 1], own, flags));
  for (int i = 0; i < statuses->count; i++) {
    DF_TRY(df_describe_operand(&operands[code->port_count + i], statuses->items[i],
                               DF_OPERAND_IS_READ_BACK));
  }
  return df_ask_driver(k);
}

enum { STARTING, LOADING, RUNNING };

static df_status region_kernel(df_kernel *k) {
  const df_region *region = k->attrs[0].object;
  df_gpu_code *code = region->code;
  if (k->phase == RUNNING) return df_read_statuses(k);
  if (k->phase == STARTING && !code->is_loaded) {
    k->phase = LOADING;
    return df_begin_request(k, DF_REQUEST_LOAD, code, 0) ? df_ask_driver(k) : df_error_code();
  }
  code->is_loaded = true;
  k->phase = RUNNING;
  df_tensors statuses = {0};
  df_status status = submit(k, region, &statuses);
  df_vec_free(&statuses);
  return status;
}

const df_op df_gpu_region = {
    .name = "GpuRegion",
    .label = "gpu:0",
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("region", DF_ATTR_OPAQUE)),
    .storage = DF_OUTPUTS_AWAITED,
    .kernel = region_kernel,
};
