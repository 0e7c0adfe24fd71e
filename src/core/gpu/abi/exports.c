// The functions that src/js/webgpu/ calls, on the terms of abi/abi.h.
#include "abi/abi.h"
#include "gpu/abi/describe.h"
#include "gpu/run/request.h"
#include "gpu/run/turn.h"
#include "gpu/run/variables.h"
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

static df_gpu_device device;

// Versions that were compiled for an earlier device are not used again.
void DF_EXPORT(useDevice)(int32_t bindings, int32_t buffer_bytes) {
  device.limits = (df_gpu_limits){bindings, buffer_bytes};
  device.serial++;
  df_on_untag = on_untag;
  df_on_unload = on_unload;
}

static bool names_gpu(const df_node *node) { return df_names_gpu(node->device); }

static bool writes_variable(const df_node *node) {
  return df_node_kind(node) == DF_OP_ASSIGN || df_node_kind(node) == DF_OP_UPDATE;
}

static bool is_loop(const df_node *node) { return df_node_kind(node) == DF_OP_LOOP; }

static bool may_be_task(const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  return node->device || kind == DF_OP_DATASET || kind == DF_OP_DISTRIBUTE;
}

static bool may_call_back(const df_node *node) {
  return df_node_kind(node) == DF_OP_HOST || df_node_kind(node) == DF_OP_DATASET;
}

// Whether a function reaches such a node, or -1 on failure.
static int reaches(const df_graph *function, bool (*matches)(const df_node *)) {
  bool found = false;
  return df_reaches(function, matches, &found) == DF_OK ? found : -1;
}

int DF_EXPORT(hasGpuNode)(const df_graph *function) { return reaches(function, names_gpu); }
int DF_EXPORT(hasLoop)(const df_graph *function) { return reaches(function, is_loop); }
int DF_EXPORT(hasTasks)(const df_graph *function) { return reaches(function, may_be_task); }
int DF_EXPORT(mayCallBack)(const df_graph *function) { return reaches(function, may_call_back); }
int DF_EXPORT(writesVariables)(const df_graph *function) {
  return reaches(function, writes_variable);
}

// For a call on the tensors of `area`, to which it adds the captures. Only their specs are read.
df_graph *DF_EXPORT(versionFor)(df_graph *function, df_marshal_area *area, bool is_on_gpu) {
  for (int i = 0; i < function->captures.count; i++) {
    df_tensor *captured = function->captures.items[i].tensor;
    if (!captured) {
      df_error_set(DF_FAILED_PRECONDITION,
                   "%s captured a symbolic tensor, so it can be called only inside its trace",
                   df_string_bytes(function->name));
    }
    if (df_tensors_take(&area->tensors, df_retain(captured)) != DF_OK) return NULL;
  }
  return df_gpu_version(&device, function, &area->tensors, is_on_gpu);
}

const df_string *DF_EXPORT(refusalOf)(const df_graph *version) {
  return df_notes_of(version)->refusal;
}

bool DF_EXPORT(isNew)(const df_graph *version) { return !df_notes_of(version)->has_been_called; }

bool DF_EXPORT(isOnlyUploaded)(const df_graph *version, int parameter) {
  return df_is_only_uploaded(version, parameter);
}

df_run *DF_EXPORT(startCall)(df_graph *version, df_graph *function, df_marshal_area *area) {
  return df_start_version(version, function, &area->tensors);
}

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

static void list_variable(df_tensor **handle, void *context) {
  df_text *json = context;
  int tag = (int)df_variable_of(*handle)->value->tag;
  df_text_print(json, "%s%d", json->chars.count > 1 ? "," : "", tag);
}

// For each variable that a run may yet use, the tag of its value or else 0, as a list in JSON.
df_string *DF_EXPORT(describeVariables)(const df_run *run) {
  df_text json = {0};
  df_text_print(&json, "[");
  df_visit_variables(run, list_variable, &json);
  df_text_print(&json, "]");
  return df_text_finish(&json);
}

// These are described in gpu/run/turn.h.

df_turn *DF_EXPORT(turnOfVersion)(const df_run *run) { return df_turn_of_version(run); }
df_turn *DF_EXPORT(turnOfRun)(const df_run *run, bool writes) {
  return df_turn_of_run(run, writes);
}
bool DF_EXPORT(turnsConflict)(const df_turn *a, const df_turn *b) {
  return df_turns_conflict(a, b);
}
void DF_EXPORT(setTurnState)(df_turn *turn, df_turn_state state) { df_turn_set_state(turn, state); }
df_tensor *DF_EXPORT(shadowOf)(const df_tensor *handle) { return df_shadow_of(handle); }

df_access_kind DF_EXPORT(accessOf)(const df_turn *turn, const df_tensor *handle) {
  return df_turn_access(turn, handle);
}

void DF_EXPORT(useShadow)(df_turn *turn, const df_run *run, const df_tensor *handle,
                          df_tensor *shadow) {
  df_turn_use_shadow(turn, run, handle, shadow);
}

void DF_EXPORT(dropShadow)(df_turn *turn, const df_run *run, const df_tensor *handle) {
  df_turn_drop_shadow(turn, run, handle);
}

void DF_EXPORT(lend)(const df_tensor *handle, int loans) { df_variable_of(handle)->loans += loans; }

const df_spec *DF_EXPORT(specOf)(df_node *node, int index) {
  return df_spec_of(df_result(node, index));
}

const char *DF_EXPORT(reasonFor)(const df_node *step) {
  return step->graph->specialised && df_notes_of(step->graph) ? df_reason_for(step) : NULL;
}

bool DF_EXPORT(awaitsDriver)(const df_run *run) { return df_awaits_driver(run); }

uint32_t DF_EXPORT(tagOf)(const df_tensor *t) { return t->tag; }
void *DF_EXPORT(dataOf)(const df_tensor *t) { return t->data; }

// For a new tensor whose elements the driver uploads from elsewhere. Gives its tag, or 0.
uint32_t DF_EXPORT(markRemote)(df_tensor *t) {
  if (df_ensure_tag(t) != DF_OK) return 0;
  t->residence = DF_ON_GPU;
  return t->tag;
}

// The rest take the tag of a tensor, which may have gone.

static df_tensor *remote_tensor(uint32_t tag) {
  df_tensor *t = df_tensor_tagged(tag);
  return t && t->residence == DF_ON_GPU ? t : NULL;
}

bool DF_EXPORT(isRemote)(uint32_t tag) { return remote_tensor(tag); }

// Whether its buffer should outlast the call.
bool DF_EXPORT(isLasting)(uint32_t tag) {
  const df_tensor *t = df_tensor_tagged(tag);
  return t && (t->stays_on_gpu || t->residence == DF_ON_GPU);
}

// Where the driver is to put the elements that it has read back, or NULL. They are then in memory.
void *DF_EXPORT(receive)(uint32_t tag) {
  df_tensor *t = remote_tensor(tag);
  if (t) t->residence = DF_IN_MEMORY;
  return t ? t->data : NULL;
}

// For when its buffer has gone with its device.
void DF_EXPORT(markLost)(uint32_t tag) {
  df_tensor *t = remote_tensor(tag);
  if (t) t->residence = DF_LOST_WITH_GPU;
}
