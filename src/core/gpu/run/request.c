#include "gpu/run/request.h"

#include "gpu/run/checks.h"
#include "value/list.h"
#include "value/variable.h"

// Tags below this are JavaScript's.
static const uint32_t first_tag = 1U << 31;

static df_host driver = {.key = {.id = UINT32_MAX}};

bool df_awaits_driver(const df_run *run) {
  const df_kernel *request = df_run_request(run);
  return request && request->host == &driver;
}

df_status df_ensure_tag(df_tensor *t) {
  static uint32_t last;
  if (t->tag) return DF_OK;
  do last = (last + 1) | first_tag;
  while (df_tensor_tagged(last));
  return df_tensor_tag(t, last);
}

df_status df_ask_driver(df_kernel *k) { return df_kernel_ask_host(k, &driver); }

df_tensor *df_remote_tensor(const df_spec *spec) {
  df_tensor *t = df_tensor_new(spec);
  if (t) t->residence = DF_ON_GPU;
  return t;
}

df_operand *df_begin_request(df_kernel *k, df_request_kind kind, const df_gpu_code *code,
                             int count) {
  df_spec spec = df_spec_vector(DF_INT32, 2 + count * (int)(sizeof(df_operand) / 4));
  df_tensor *request = df_tensor_new(&spec);
  if (df_tensors_take(&k->transfer, request) != DF_OK) return NULL;
  uint32_t *words = request->data;
  words[0] = kind;
  words[1] = (uint32_t)(uintptr_t)code;
  return (df_operand *)(words + 2);
}

df_status df_describe_operand(df_operand *operand, df_tensor *t, int flags) {
  t = df_buffer_owner(t);
  if (t->residence == DF_LOST_WITH_GPU) return df_fail_remote(t);
  DF_TRY(df_ensure_tag(t));
  *operand = (df_operand){t->tag, (uint32_t)(uintptr_t)t->data, (int32_t)df_tensor_bytes(t),
                          (int32_t)df_buffer_bytes(&t->spec),
                          flags | (t->spec.dtype == DF_BOOL ? DF_OPERAND_IS_BOOL : 0)};
  return DF_OK;
}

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
  DF_TRY(df_read_statuses(k));
  for (int i = 0; i < k->input_count; i++) DF_TRY(df_find_remote(k->in[i], remote));
  if (remote->count > 0 || k->input_count == 0) DF_TRY(df_find_statuses(k, remote));
  if (remote->count == 0) return DF_OK;
  df_operand *operands = df_begin_request(k, DF_REQUEST_FETCH, NULL, remote->count);
  if (!operands) return df_error_code();
  for (int i = 0; i < remote->count; i++) {
    DF_TRY(df_describe_operand(&operands[i], remote->items[i], DF_OPERAND_IS_READ_BACK));
  }
  return df_ask_driver(k);
}

df_status df_fetch_inputs(df_kernel *k) {
  df_tensors remote = {0};
  df_status status = fetch(k, &remote);
  df_vec_free(&remote);
  return status;
}

const df_op df_gpu_fetch = {
    .name = "GpuFetch", .label = "gpu:0", .storage = DF_OUTPUTS_AWAITED, .kernel = df_fetch_inputs};
