// What the compiler asks of the WebAssembly engine, through JavaScript. None of these calls throws,
// or comes back into the core. A native build has no engine, and refuses every module.
#ifndef DF_COMPILE_ENGINE_H
#define DF_COMPILE_ENGINE_H

#include <stdbool.h>
#include <stdint.h>

// A function pointer is an index into the core's table, whatever the function's type.
typedef void (*df_function)(void);

#ifdef __wasm__
#define DF_FROM_ENGINE(name, fallback) __attribute__((import_module("engine"), import_name(name)));
#define DF_ENGINE
#else
#define DF_FROM_ENGINE(name, fallback) \
  { fallback; }
#define DF_ENGINE static inline
#endif

// Gives the length of the binary form of one of the core's own functions (its locals, then its
// instructions), and copies it to `to` if it fits.
DF_ENGINE int df_engine_read(df_function function, uint8_t *to, int room)
    DF_FROM_ENGINE("read", return ((void)function, (void)to, (void)room, 0))

    // Instantiates a module over the core's memory and table, and gives a pointer to each function
    // that it exports. False if the engine refuses.
    DF_ENGINE bool df_engine_install(const char *module, int length, df_function *functions)
        DF_FROM_ENGINE("install", return ((void)module, (void)length, (void)functions, false))

    // For a worker: instantiates an installed module, so that `functions` are valid here too.
    DF_ENGINE void df_engine_adopt(const char *module, int length, const df_function *functions)
        DF_FROM_ENGINE("adopt", ((void)module, (void)length, (void)functions))

    // Milliseconds, by the host's clock.
    DF_ENGINE double df_engine_now(void) DF_FROM_ENGINE("now", return 0)

    // Gives up all the functions of one module.
    DF_ENGINE void df_engine_remove(const df_function *functions, int count)
        DF_FROM_ENGINE("remove", ((void)functions, (void)count))

#endif
