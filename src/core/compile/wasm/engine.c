// The engine of a native build, which can do nothing.
#include "compile/wasm/engine.h"

#ifndef __wasm__
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)
int df_engine_read(df_function function, uint8_t *to, int room) { return 0; }
bool df_engine_install(const char *module, int length, df_function *functions) { return false; }
void df_engine_remove(const df_function *functions, int count) {}
void df_engine_instantiate(const char *module, int length, const df_function *functions) {}
void df_engine_forget(void) {}
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
#endif
