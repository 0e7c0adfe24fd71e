#include "gpu/run/versions.h"

#include <string.h>

#include "gpu/wgsl/code.h"
#include "passes/passes.h"
#include "value/variable.h"

enum { MOST_VERSIONS = 16 };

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

static df_tensor *key_of(const df_gpu_device *device, const df_tensors *feeds, bool is_on_gpu) {
  df_spec spec = df_spec_vector(DF_INT32, KEY_HEAD + feeds->count);
  df_tensor *key = df_tensor_zeros(&spec);
  if (!key) return NULL;
  int32_t *words = key->data;
  words[0] = device->serial;
  words[1] = is_on_gpu;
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

// Makes `version` the first of the list. It was at `at`, or is new if that is past the end.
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

// A version for the error that has just been recorded.
static df_graph *refused_version(const df_graph *function, const df_tensors *feeds) {
  df_string *refusal = df_string_from(df_error_message());
  df_graph *version = refusal ? df_graph_new(function->name) : NULL;
  df_gpu_notes *notes = version ? df_add_notes(version) : NULL;
  df_builder b = df_builder_open(version);
  if (notes) {
    df_graph_hide(version);
    notes->refusal = df_retain(refusal);
    for (int i = 0; i < feeds->count; i++) df_parameter(&b, &feeds->items[i]->spec, NULL);
  }
  bool is_made = notes && b.status == DF_OK;
  df_builder_close(&b);
  df_release(refusal);
  if (!is_made) df_release(version);
  return is_made ? version : NULL;
}

static df_graph *new_version(const df_gpu_device *device, const df_graph *function, df_tensor *key,
                             const df_tensors *feeds) {
  const int32_t *words = key->data;
  df_map written = {0};
  df_gpu_scope scope = {device->limits, DF_ROLE_CALLED, words[1], words + KEY_HEAD, &written};
  df_graph *version = df_compile_for_gpu(function, feeds->items, &scope);
  if (!version && df_error_code() != DF_RESOURCE_EXHAUSTED)
    version = refused_version(function, feeds);
  if (version) {
    df_notes_of(version)->key = df_retain(key);
    df_notes_of(version)->written = written;
  } else {
    df_map_free(&written);
  }
  return version;
}

df_graph *df_gpu_version(const df_gpu_device *device, df_graph *function, const df_tensors *feeds,
                         bool is_on_gpu) {
  df_program *program = df_program_of_function(function);
  df_tensor *key = program ? key_of(device, feeds, is_on_gpu) : NULL;
  if (!key) return NULL;
  const df_functions *versions = program->gpu_versions;
  int count = versions ? versions->count : 0, at = 0;
  while (at < count && !matches(versions->items[at], key, feeds)) at++;
  df_graph *version =
      at < count ? df_retain(versions->items[at]) : new_version(device, function, key, feeds);
  bool is_kept = version && ((at == 0 && count > 0) || put_first(program, version, at) == DF_OK);
  df_release(version);
  df_release(key);
  return is_kept ? version : NULL;
}

static bool has_node(const df_values *values, const df_node *node) {
  for (int i = 0; i < values->count; i++) {
    if (values->items[i].node == node) return true;
  }
  return false;
}

bool df_is_only_uploaded(const df_graph *version, int parameter) {
  const df_node *param = version->params.items[parameter];
  for (int i = 0; i < version->targets.count; i++) {
    const df_node *step = version->targets.items[i];
    if (!df_region_of(step) && has_node(&step->inputs, param)) return false;
  }
  return !df_notes_of(version)->refusal && !has_node(&version->results, param);
}

bool df_may_write(const df_graph *version, int parameter) {
  const df_gpu_notes *notes = df_notes_of(version);
  int32_t number = ((const int32_t *)notes->key->data)[KEY_HEAD + parameter];
  return df_map_get(&notes->written, (uint64_t)number) || df_map_get(&notes->written, 0);
}

df_run *df_start_version(df_graph *version, df_graph *function, df_tensors *feeds) {
  df_notes_of(version)->has_been_called = true;
  if (df_notes_of(version)->refusal) {
    return df_run_interpreted(function, df_program_of_function(function), feeds);
  }
  df_run *run = df_run_new(version, df_program_of_function(version), feeds);
  // The nodes of the version point at those of the function.
  if (run) run->top->traced = df_retain(function);
  return run;
}
