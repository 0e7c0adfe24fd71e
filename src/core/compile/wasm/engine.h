// What the compiler asks of the WebAssembly engine, through JavaScript. None of these calls comes
// back into the core. A native build has no engine, and refuses every module.
#ifndef DF_COMPILE_WASM_ENGINE_H
#define DF_COMPILE_WASM_ENGINE_H

#include <stdbool.h>
#include <stdint.h>

// A function pointer is an index into the core's table, whatever the function's type.
typedef void (*df_function)(void);

#ifdef __wasm__
#define DF_ENGINE(name) __attribute__((import_module("engine"), import_name(#name)))
#else
#define DF_ENGINE(name)
#endif

// Gives the length of the bytecode of one of the core's own functions (its locals, then its
// instructions), and copies it to `to` if it fits.
DF_ENGINE(read) int df_engine_read(df_function function, uint8_t *to, int room);

// Instantiates a module over the core's memory, and gives a pointer to each function that it
// exports. False if the engine refuses.
DF_ENGINE(install) bool df_engine_install(const char *module, int length, df_function *functions);

// Gives up all the functions of one module.
DF_ENGINE(remove) void df_engine_remove(const df_function *functions, int count);

// For a worker: instantiates an installed module, so that `functions` are valid here too.
DF_ENGINE(instantiate)
void df_engine_instantiate(const char *module, int length, const df_function *functions);

// For a worker: gives up all the modules that it has instantiated.
DF_ENGINE(forget) void df_engine_forget(void);

#endif
