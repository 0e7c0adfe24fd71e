// The host's clock.
#ifndef DF_BASE_CLOCK_H
#define DF_BASE_CLOCK_H

// Milliseconds, as JavaScript's performance.now gives them. A native build has no clock.
#ifdef __wasm__
__attribute__((import_module("env"), import_name("now"))) double df_now(void);
#else
static inline double df_now(void) { return 0; }
#endif

#endif
