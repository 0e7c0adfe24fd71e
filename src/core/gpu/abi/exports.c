// The functions that src/js/webgpu/ calls, on the terms of abi/abi.h.
#include "abi/abi.h"
#include "gpu/abi/describe.h"
#include "gpu/run/request.h"
#include "gpu/run/versions.h"

#ifdef __wasm__
#define FROM_DRIVER(name) __attribute__((import_module("driver"), import_name(#name)))
#else
#define FROM_DRIVER(name)
#endif

FROM_DRIVER(forgetTensor) void df_driver_forget_tensor(uint32_t tag);
FROM_DRIVER(forgetCode) void df_driver_forget_code(const df_gpu_code *code);

static void on_untag(uint32_t tag) { df_driver_forget_tensor(tag); }
static void on_unload(const df_gpu_code *code) { df_driver_forget_code(code); }

static df_gpu_call call;

// Versions that were compiled for an earlier device are not used again.
void DF_EXPORT(useDevice)(int32_t bindings, int32_t buffer_bytes) {
  call.limits = (df_gpu_limits){bindings, buffer_bytes};
  call.device++;
  df_on_untag = on_untag;
  df_on_unload = on_unload;
}

// -1 on failure.
int DF_EXPORT(hasGpuNode)(const df_graph *function) {
  bool found;
  return df_has_gpu_node(function, &found) == DF_OK ? found : -1;
}

bool DF_EXPORT(writesState)(const df_graph *function) { return function->effects == DF_WRITES; }

// The arguments are the tensors of `area`.
df_run *DF_EXPORT(startCall)(df_graph *function, df_marshal_area *area, bool is_on_gpu) {
  for (int i = 0; i < function->captures.count; i++) {
    df_tensor *captured = function->captures.items[i].tensor;
    if (!captured) {
      df_error_set(DF_FAILED_PRECONDITION,
                   "%s captured a symbolic tensor, so it can be called only inside its trace",
                   df_string_bytes(function->name));
    }
    if (df_tensors_take(&area->tensors, df_retain(captured)) != DF_OK) return NULL;
  }
  call.is_on_gpu = is_on_gpu;
  return df_start_on_gpu(&call, function, &area->tensors);
}

// What the last call runs; NULL if that is the function itself.
const df_graph *DF_EXPORT(lastVersion)(void) { return call.compiled; }
bool DF_EXPORT(hasCompiled)(void) { return call.has_compiled; }

// These give a string for the caller to release.

df_string *DF_EXPORT(describePlan)(const df_graph *version) {
  df_text json = {0};
  df_describe_plan(&json, version);
  return df_text_finish(&json);
}

df_string *DF_EXPORT(describeCode)(const df_gpu_code *code) {
  df_text json = {0};
  df_describe_code(&json, code);
  return df_text_finish(&json);
}

// The tags of what a run that has not begun would find on the GPU alone, as a list in JSON.
df_string *DF_EXPORT(describeRemoteFeeds)(const df_run *run) {
  df_tensors remote = {0};
  df_text json = {0};
  const df_frame *frame = run->resumed ? NULL : run->top;
  for (int i = 0; frame && i < frame->program->slot_count && !json.failed; i++) {
    json.failed = frame->slots[i] && df_find_remote(frame->slots[i], &remote) != DF_OK;
  }
  df_text_print(&json, "[");
  for (int i = 0; i < remote.count; i++) {
    df_text_print(&json, "%s%d", i > 0 ? "," : "", (int)remote.items[i]->tag);
  }
  df_text_print(&json, "]");
  df_vec_free(&remote);
  return df_text_finish(&json);
}

const df_spec *DF_EXPORT(specOf)(df_node *node, int index) {
  return df_spec_of(df_result(node, index));
}

const char *DF_EXPORT(reasonFor)(const df_node *step) {
  return step->graph->specialised && df_notes_of(step->graph) ? df_reason_for(step) : NULL;
}

bool DF_EXPORT(awaitsDriver)(const df_run *run) { return df_awaits_driver(run); }

void *DF_EXPORT(receive)(uint32_t tag) { return df_receive(tag); }

// For a tensor whose buffer has gone with its device.
void DF_EXPORT(markLost)(uint32_t tag) {
  df_tensor *t = df_tensor_tagged(tag);
  if (t && t->residence == DF_ON_GPU) t->residence = DF_LOST_WITH_GPU;
}
