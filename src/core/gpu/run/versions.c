#include "gpu/run/versions.h"

#include <string.h>

#include "gpu/wgsl/code.h"
#include "passes/passes.h"
#include "value/variable.h"

enum { MOST_VERSIONS = 16 };

static bool places_on_gpu(const df_graph *function) {
  for (int i = 0; i < function->nodes.count; i++) {
    if (df_names_gpu(function->nodes.items[i]->device)) return true;
  }
  return false;
}

df_status df_has_gpu_node(const df_graph *function, bool *found) {
  df_graphs reached = {0};
  df_status status = df_graph_reach(function, &reached);
  *found = places_on_gpu(function);
  for (int i = 0; i < reached.count; i++) *found |= places_on_gpu(reached.items[i]);
  df_vec_free(&reached);
  return status;
}

df_graph *df_compile_for_gpu(const df_graph *function, df_tensor *const *feeds,
                             const df_gpu_scope *scope) {
  // The copy would hold the function's own group, and so never be freed.
  if (function->group) {
    df_error_set(DF_UNIMPLEMENTED, "it is recursive");
    return NULL;
  }
  df_graph *compiled = df_specialise(function, feeds, true);
  if (compiled && df_plan_for_gpu(compiled, scope) == DF_OK &&
      df_emit_wgsl(compiled, &scope->limits) == DF_OK) {
    return compiled;
  }
  df_release(compiled);
  return NULL;
}

// All that a version depends on but the specs: the device, `is_on_gpu`, and for each feed its
// number as in df_gpu_scope.
enum { KEY_HEAD = 2 };

static df_tensor *key_of(const df_gpu_call *call, const df_tensors *feeds) {
  df_spec spec = df_spec_vector(DF_INT32, KEY_HEAD + feeds->count);
  df_tensor *key = df_tensor_zeros(&spec);
  if (!key) return NULL;
  int32_t *words = key->data;
  words[0] = call->device;
  words[1] = call->is_on_gpu;
  df_map firsts = {0};
  df_status status = DF_OK;
  for (int i = 0; i < feeds->count && status == DF_OK; i++) {
    const df_variable *variable = df_variable_of(feeds->items[i]);
    if (!variable) continue;
    uintptr_t first = df_map_get_number(&firsts, df_pointer_key(variable));
    words[KEY_HEAD + i] = first ? (int32_t)first : i + 1;
    if (!first) status = df_map_put_number(&firsts, df_pointer_key(variable), (uintptr_t)i + 1);
  }
  df_map_free(&firsts);
  if (status == DF_OK) return key;
  df_release(key);
  return NULL;
}

static bool matches(const df_graph *version, const df_tensor *key, const df_tensors *feeds) {
  if (memcmp(df_notes_of(version)->key->data, key->data, df_tensor_bytes(key)) != 0) return false;
  for (int i = 0; i < feeds->count; i++) {
    const df_spec *spec = &version->params.items[i]->outputs.items[0].spec;
    if (!df_spec_equal(spec, &feeds->items[i]->spec)) return false;
  }
  return true;
}

// Makes `version` the first of the list. It takes the place `at`, or else is new.
static df_status put_first(df_program *program, df_graph *version, int at) {
  df_functions *old = program->gpu_versions;
  df_graph *items[MOST_VERSIONS] = {version};
  int count = 1;
  for (int i = 0; old && i < old->count && count < MOST_VERSIONS; i++) {
    if (i != at) items[count++] = old->items[i];
  }
  df_functions *versions = df_functions_new(count, items);
  if (!versions) return df_error_code();
  program->gpu_versions = versions;
  df_release(old);
  return DF_OK;
}

// Borrowed.
static df_graph *version_for(df_gpu_call *call, const df_graph *function, df_program *program,
                             df_tensor *key, const df_tensors *feeds) {
  const df_functions *versions = program->gpu_versions;
  for (int i = 0; versions && i < versions->count; i++) {
    df_graph *version = versions->items[i];
    if (!matches(version, key, feeds)) continue;
    return i == 0 || put_first(program, version, i) == DF_OK ? version : NULL;
  }
  df_gpu_scope scope = {call->limits, DF_ROLE_CALLED, call->is_on_gpu,
                        (const int32_t *)key->data + KEY_HEAD};
  df_graph *version = df_compile_for_gpu(function, feeds->items, &scope);
  if (!version) return NULL;
  df_notes_of(version)->key = df_retain(key);
  call->has_compiled = put_first(program, version, -1) == DF_OK;
  df_release(version);
  return call->has_compiled ? version : NULL;
}

df_run *df_start_on_gpu(df_gpu_call *call, df_graph *function, df_tensors *feeds) {
  call->has_compiled = false;
  df_program *program = df_program_of_function(function);
  df_tensor *key = program ? key_of(call, feeds) : NULL;
  if (!key) return NULL;
  df_graph *version = version_for(call, function, program, key, feeds);
  df_release(key);
  call->compiled = version;
  if (!version) {
    bool can_go_on = df_error_code() != DF_RESOURCE_EXHAUSTED;
    return can_go_on ? df_run_interpreted(function, program, feeds) : NULL;
  }
  df_run *run = df_run_new(version, df_program_of_function(version), feeds);
  // The nodes of the version point at those of the function.
  if (run) run->top->traced = df_retain(function);
  return run;
}
