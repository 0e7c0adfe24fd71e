// The op that runs a region.
#include <string.h>

#include "gpu/run/request.h"

static int flags_of(const df_port *port) {
  if (port->is_needed_in_memory) return DF_OPERAND_IS_READ_BACK;
  return port->is_returned ? DF_OPERAND_IS_READ_BACK | DF_OPERAND_IS_ONLY_RETURNED : 0;
}

static df_status submit(df_kernel *k, const df_region *region) {
  df_operand *operand =
      df_begin_request(k, DF_REQUEST_SUBMIT, region->code, k->input_count + k->output_count);
  if (!operand) return df_error_code();
  for (int i = 0; i < k->input_count; i++) {
    bool is_constant = df_node_kind(region->inputs.items[i].node) == DF_OP_CONSTANT;
    df_buffer_owner(k->in[i])->stays_on_gpu |= is_constant;
    DF_TRY(df_describe_operand(operand++, k->in[i], 0));
  }
  for (int i = 0; i < k->output_count; i++) {
    DF_TRY(df_kernel_give(k, i, df_remote_tensor(&df_running_node(k)->outputs.items[i].spec)));
    int flags = i < region->outputs.count ? flags_of(&region->outputs.items[i])
                                          : DF_OPERAND_IS_STATUS | DF_OPERAND_IS_READ_BACK;
    DF_TRY(df_describe_operand(operand++, k->out[i], flags | DF_OPERAND_IS_OUTPUT));
  }
  return df_ask_driver(k);
}

static df_status fail_check(df_kernel *k, const df_check *check, const df_failure *failure) {
  const char *text = check->message->bytes, *gap = strchr(text, '{');
  k->failed = check->node;
  if (!gap) return df_invalid("%s", text);
  int before = (int)(gap - text);
  long long culprit = failure->culprit, position = failure->position;
  const char *between = gap + 2, *second = strchr(between, '{');
  if (!second) return df_invalid("%.*s%lld%s", before, text, culprit, between);
  bool is_of_range = check->is_of_range;
  return df_fail(is_of_range ? DF_OUT_OF_RANGE : DF_INVALID_ARGUMENT, "%.*s%lld%.*s%lld%s", before,
                 text, is_of_range ? position : culprit, (int)(second - between), between,
                 is_of_range ? culprit : position, second + 2);
}

// The first failure in the order of the dispatches, since later ones may follow from it.
static df_status read_status(df_kernel *k, const df_gpu_code *code) {
  for (int i = 0; i < code->dispatches.count && code->status_bytes > 0; i++) {
    const df_dispatch *dispatch = &code->dispatches.items[i];
    const df_failure *failures = k->out[k->output_count - 1]->data;
    failures += dispatch->status_offset / sizeof *failures;
    for (int j = 0; j < dispatch->checks.count; j++) {
      if (failures[j].has_failed) return fail_check(k, &dispatch->checks.items[j], &failures[j]);
    }
  }
  return DF_OK;
}

enum { STARTING, LOADING, RUNNING };

static df_status region_kernel(df_kernel *k) {
  const df_region *region = k->attrs[0].object;
  df_gpu_code *code = region->code;
  if (k->phase == RUNNING) return read_status(k, code);
  if (k->phase == STARTING && !code->is_loaded) {
    k->phase = LOADING;
    return df_begin_request(k, DF_REQUEST_LOAD, code, 0) ? df_ask_driver(k) : df_error_code();
  }
  code->is_loaded = true;
  k->phase = RUNNING;
  return submit(k, region);
}

const df_op df_gpu_region = {
    .name = "GpuRegion",
    .label = "gpu:0",
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("region", DF_ATTR_OPAQUE)),
    .storage = DF_OUTPUTS_AWAITED,
    .kernel = region_kernel,
};
