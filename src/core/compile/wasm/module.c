#include "compile/wasm/module.h"

#include <string.h>

static void drop_sources(df_module *module) {
  df_text_free(&module->bodies);
  df_vec_free(&module->starts);
  df_map_free(&module->by_hash);
  df_vec_free(&module->imports);
}

uint32_t df_table_serials[DF_MAX_THREADS];
// Whether a worker's table holds functions of a module that has since been freed.
static bool table_is_stale[DF_MAX_THREADS];

static void mark_tables_stale(const df_module *module) {
  for (int thread = 1; thread < DF_MAX_THREADS; thread++) {
    uint32_t serial = module->instantiated_in[thread];
    if (serial == 0 || serial != df_atomic_load(&df_table_serials[thread])) continue;
    df_atomic_store(&table_is_stale[thread], true);
    df_notify_all();
  }
}

static void clear_module(void *object) {
  df_module *module = object;
  drop_sources(module);
  if (module->functions) df_engine_remove(module->functions, module->count);
  mark_tables_stale(module);
  df_free(module->functions);
  df_text_free(&module->binary);
}

static const df_class module_class = {.name = "module", .clear = clear_module};

df_module *df_module_new(void) { return df_object_new(df_module, &module_class); }

int df_module_add(df_module *module, df_code *code) {
  df_text body = df_code_finish(code);
  df_text *bodies = &module->bodies;
  uint64_t hash = df_hash(df_text_chars(&body), (size_t)body.chars.count);
  int known = (int)df_map_get_number(&module->by_hash, hash) - 1;
  if (known >= 0 && !body.failed && !bodies->failed) {
    int start = module->starts.items[known];
    if (bodies->chars.count - start >= body.chars.count &&
        memcmp(bodies->chars.items + start, body.chars.items, (size_t)body.chars.count) == 0) {
      df_text_free(&body);
      return known;
    }
  }
  module->count++;
  bodies->failed |= df_vec_push(&module->starts, bodies->chars.count) != DF_OK ||
                    df_map_put_number(&module->by_hash, hash, module->count) != DF_OK;
  df_write_moving(bodies, &body);
  return module->count - 1;
}

static void write_section(df_text *to, uint8_t id, int count, df_text *entries) {
  df_text section = {0};
  df_write_leb(&section, (uint32_t)count);
  df_write_moving(&section, entries);
  df_text_write(to, &id, 1);
  df_write_leb(to, (uint32_t)section.chars.count);
  df_write_moving(to, &section);
}

int df_module_import(df_module *module, df_function function, df_wasm_signature signature) {
  for (int i = 0; i < module->imports.count; i++) {
    if (module->imports.items[i].function == function) return i;
  }
  module->bodies.failed |= df_vec_push(&module->imports, (df_import){function, signature}) != DF_OK;
  return module->imports.count - 1;
}

enum { IMPORT_SECTION = 2, FUNCTION_SECTION, EXPORT_SECTION = 7, CODE_SECTION = 10 };
enum { FUNCTION_KIND = 0 };

static const char preamble[] =
    "\0asm\1\0\0\0"
    // Types, in the order of df_wasm_signature.
    "\1\x0f\2"
    "\x60\3\x7f\x7f\x7f\1\x7f"
    "\x60\3\x7b\x7b\x7b\1\x7b";

// Of any size. A shared memory must have a maximum.
static const char memory_import[] = "\4core\6memory\2\0\0";
static const char shared_memory_import[] = "\4core\6memory\2\3\0\x80\x80\4";

// An import or an export of a function, whose name is `number` in eight digits.
static void write_function_entry(df_text *to, int number, int index) {
  df_text_print(to, "\10%08d%c", number, FUNCTION_KIND);
  df_write_leb(to, (uint32_t)index);
}

// Each function is imported by its index in the core's table. The table itself is not imported,
// since in V8 a table keeps alive every instance that has imported it.
static void write_imports(df_text *to, const df_module *module) {
  df_text entries = {0};
  if (df_memory_is_shared) {
    df_text_write(&entries, shared_memory_import, sizeof shared_memory_import - 1);
  } else {
    df_text_write(&entries, memory_import, sizeof memory_import - 1);
  }
  for (int i = 0; i < module->imports.count; i++) {
    df_text_print(&entries, "\5table");
    df_import import = module->imports.items[i];
    write_function_entry(&entries, (int)(intptr_t)import.function, import.signature);
  }
  write_section(to, IMPORT_SECTION, 1 + module->imports.count, &entries);
}

df_status df_module_install(df_module *module) {
  if (module->count == 0) return DF_OK;
  df_text binary = {0}, types = {0}, exports = {0};
  df_text_write(&binary, preamble, sizeof preamble - 1);
  write_imports(&binary, module);
  for (int i = 0; i < module->count; i++) {
    df_write_leb(&types, DF_WASM_ROUTINE);
    write_function_entry(&exports, i, module->imports.count + i);
  }
  write_section(&binary, FUNCTION_SECTION, module->count, &types);
  write_section(&binary, EXPORT_SECTION, module->count, &exports);
  write_section(&binary, CODE_SECTION, module->count, &module->bodies);
  drop_sources(module);

  module->bytes = binary.chars.count;
  df_function *functions = binary.failed ? NULL : df_new(df_function, module->count);
  df_status status = functions ? DF_OK : DF_RESOURCE_EXHAUSTED;
  if (functions && df_engine_install(binary.chars.items, binary.chars.count, functions)) {
    module->functions = functions;
  } else if (functions) {
    df_free(functions);
    status = df_fail(DF_FAILED_PRECONDITION, "the WebAssembly engine refused the module");
  }
  if (df_memory_is_shared) {
    module->binary = binary;
  } else {
    df_text_free(&binary);
  }
  return status;
}

void df_module_instantiate(df_module *module) {
  df_engine_instantiate(module->binary.chars.items, module->bytes, module->functions);
  module->instantiated_in[df_thread] = df_table_serials[df_thread];
}

bool df_table_is_stale(void) { return df_atomic_load(&table_is_stale[df_thread]); }

void df_table_reset(void) {
  df_atomic_store(&table_is_stale[df_thread], false);
  df_atomic_add(&df_table_serials[df_thread], 1);
  df_engine_forget();
}
