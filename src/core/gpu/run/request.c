// The kernels of the ops in gpu/plan/region.h.
#include "gpu/run/request.h"

#include <string.h>

#include "ops/named.h"
#include "value/list.h"
#include "value/variable.h"

// Tags below this are JavaScript's.
static const uint32_t first_tag = 1U << 31;

static df_host driver = {.key = {.id = UINT32_MAX}};

bool df_awaits_driver(const df_run *run) {
  const df_kernel *request = df_run_request(run);
  return request && request->host == &driver;
}

static df_status ensure_tag(df_tensor *t) {
  static uint32_t last;
  if (t->tag) return DF_OK;
  do last = (last + 1) | first_tag;
  while (df_tensor_tagged(last));
  return df_tensor_tag(t, last);
}

// Suspends the kernel, once the caller has described `count` operands. NULL on failure.
static df_operand *begin_request(df_kernel *k, df_request_kind kind, const df_gpu_code *code,
                                 int count) {
  df_spec spec = df_spec_vector(DF_INT32, 2 + count * (int)(sizeof(df_operand) / 4));
  df_tensor *request = df_tensor_new(&spec);
  if (df_tensors_take(&k->transfer, request) != DF_OK) return NULL;
  uint32_t *words = request->data;
  words[0] = kind;
  words[1] = (uint32_t)(uintptr_t)code;
  return (df_operand *)(words + 2);
}

static df_status fail_lost(const df_tensor *t) {
  return df_fail(DF_DATA_LOSS,
                 "the value of a %s variable was lost with the GPU; assign or restore it",
                 df_spec_text(&t->spec));
}

static df_status describe(df_operand *operand, df_tensor *t, int flags) {
  // All of a tensor under another shape has that tensor's buffer.
  df_tensor *base = t->base;
  if (base && base->size == t->size && base->spec.dtype == t->spec.dtype) t = base;
  if (t->residence == DF_LOST_WITH_GPU) return fail_lost(t);
  DF_TRY(ensure_tag(t));
  *operand = (df_operand){t->tag, (uint32_t)(uintptr_t)t->data, (int32_t)df_tensor_bytes(t),
                          (int32_t)df_buffer_bytes(&t->spec),
                          flags | (t->spec.dtype == DF_BOOL ? DF_OPERAND_IS_BOOL : 0)};
  return DF_OK;
}

static int flags_of(const df_port *port) {
  return (port->is_lasting ? DF_OPERAND_IS_LASTING : 0) |
         (port->is_read_back ? DF_OPERAND_IS_READ_BACK : 0);
}

static df_status submit(df_kernel *k, const df_node *node, const df_region *region) {
  df_operand *operand =
      begin_request(k, DF_REQUEST_SUBMIT, region->code, k->input_count + k->output_count);
  if (!operand) return df_error_code();
  for (int i = 0; i < k->input_count; i++) {
    DF_TRY(describe(operand++, k->in[i], flags_of(&region->inputs.items[i])));
  }
  for (int i = 0; i < k->output_count; i++) {
    DF_TRY(df_kernel_give(k, i, df_tensor_new(&node->outputs.items[i].spec)));
    k->out[i]->residence = DF_ON_GPU;
    int flags = i < region->outputs.count ? flags_of(&region->outputs.items[i])
                                          : DF_OPERAND_IS_STATUS | DF_OPERAND_IS_READ_BACK;
    DF_TRY(describe(operand++, k->out[i], flags | DF_OPERAND_IS_OUTPUT));
  }
  return df_kernel_ask_host(k, &driver);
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
    return begin_request(k, DF_REQUEST_LOAD, code, 0) ? df_kernel_ask_host(k, &driver)
                                                      : df_error_code();
  }
  code->is_loaded = true;
  k->phase = RUNNING;
  return submit(k, region->step, region);
}

const df_op df_gpu_region = {
    .name = "GpuRegion",
    .label = "gpu:0",
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("region", DF_ATTR_OPAQUE)),
    .storage = DF_OUTPUTS_AWAITED,
    .kernel = region_kernel,
};

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DF_MAX_LIST_DEPTH
df_status df_find_remote(df_tensor *t, df_tensors *remote) {
  const df_variable *variable = df_variable_of(t);
  if (variable) t = variable->value;
  if (t->residence != DF_IN_MEMORY) return df_vec_push(remote, t);
  const df_list *list = t->spec.dtype == DF_VARIANT ? *(df_list **)t->data : NULL;
  if (!list || list->object.type != &df_list_class || list->is_set) return DF_OK;
  for (int32_t i = 0; i < list->count; i++) {
    df_tensor *item = *(df_tensor **)df_list_cell(list, i);
    if (item) DF_TRY(df_find_remote(item, remote));
  }
  return DF_OK;
}

static df_status fetch(df_kernel *k, df_tensors *remote) {
  for (int i = 0; i < k->input_count; i++) DF_TRY(df_find_remote(k->in[i], remote));
  if (remote->count == 0) return DF_OK;
  df_operand *operands = begin_request(k, DF_REQUEST_FETCH, NULL, remote->count);
  if (!operands) return df_error_code();
  for (int i = 0; i < remote->count; i++) {
    DF_TRY(describe(&operands[i], remote->items[i], DF_OPERAND_IS_READ_BACK));
  }
  return df_kernel_ask_host(k, &driver);
}

// It is entered again after the driver has answered, and then finds nothing to fetch, unless a
// variable has been assigned meanwhile.
static df_status fetch_kernel(df_kernel *k) {
  df_tensors remote = {0};
  df_status status = fetch(k, &remote);
  df_vec_free(&remote);
  return status;
}

const df_op df_gpu_fetch = {
    .name = "GpuFetch", .label = "gpu:0", .storage = DF_OUTPUTS_AWAITED, .kernel = fetch_kernel};

static df_status read_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[0], &df_variable_class);
  if (!variable) return df_error_code();
  if (variable->value->residence == DF_LOST_WITH_GPU) return fail_lost(variable->value);
  return df_kernel_give(k, 0, df_retain(variable->value));
}

static df_status read_infer(df_infer *c) { return df_op_read_variable.infer(c); }

const df_op df_gpu_read = {
    .name = "ReadVariableOp",
    .label = "read",
    .kind = DF_OP_READ,
    .inputs = DF_ARGS(DF_ARG_FIXED("resource", DF_RESOURCE)),
    .outputs = DF_ARGS(DF_ARG("value", "dtype", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("dtype", DF_ATTR_DTYPE)),
    .effects = DF_READS,
    .storage = DF_OUTPUTS_OWN,
    .infer = read_infer,
    .kernel = read_kernel,
};

void *df_receive(uint32_t tag) {
  df_tensor *t = df_tensor_tagged(tag);
  if (!t || t->residence != DF_ON_GPU) return NULL;
  t->residence = DF_IN_MEMORY;
  return t->data;
}
