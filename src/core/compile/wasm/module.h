// Modules of emitted routines, which the engine instantiates over the core's memory.
#ifndef DF_COMPILE_WASM_MODULE_H
#define DF_COMPILE_WASM_MODULE_H

#include "base/map.h"
#include "compile/wasm/code.h"
#include "compile/wasm/engine.h"

// A function of the core that routines call.
typedef struct df_import {
  df_function function;
  df_wasm_signature signature;
} df_import;

// Equal routines are stored once. Releasing the module frees their code.
typedef struct df_module {
  df_object object;
  df_text bodies;
  DF_VEC(int) starts;  // of each in `bodies`
  df_map by_hash;
  DF_VEC(df_import) imports;
  df_function *functions;  // once it is installed
  int count;
  int bytes;
  // Each worker has a table of its own, and instantiates the module when it first needs it.
  df_text binary;
  uint32_t instantiated_in[DF_MAX_THREADS];  // by worker: the serial of its table at the time
} df_module;

df_module *df_module_new(void);
// Ends `code`, empties it, and gives its index in `functions`.
int df_module_add(df_module *module, df_code *code);
// The index by which routines call a function of the core.
int df_module_import(df_module *module, df_function function, df_wasm_signature signature);
// Has the engine compile the module, after which nothing can be added.
df_status df_module_install(df_module *module);

// For a worker: puts the functions of an installed module in its own table.
void df_module_instantiate(df_module *module);

// For each worker, how often its table has been reset.
extern uint32_t df_table_serials[DF_MAX_THREADS];
// For a worker: whether its table keeps alive the code of a module that has been freed.
bool df_table_is_stale(void);
// For a worker: drops all the modules from its table. It instantiates again those that it needs.
void df_table_reset(void);

// A function of an installed module, ready to be called on this thread.
static inline df_function df_module_function(df_module *module, int index) {
  if (df_thread && module->instantiated_in[df_thread] != df_table_serials[df_thread]) {
    df_module_instantiate(module);
  }
  return module->functions[index];
}

#endif
