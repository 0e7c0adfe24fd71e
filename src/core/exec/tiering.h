// Tiering: when a function is compiled. Its program keeps a version for each of the last sets
// of specs that it was called with, and one is compiled when interpreting it has cost about as much
// as compiling will. So shapes that never repeat are not compiled, except for a long loop or long
// attention, where one call repays it.
#ifndef DF_EXEC_TIERING_H
#define DF_EXEC_TIERING_H

#include "exec/program.h"

typedef enum df_compile_mode {
  DF_COMPILE_NEVER,
  DF_COMPILE_AUTO,
  DF_COMPILE_ALWAYS
} df_compile_mode;

extern df_compile_mode df_current_compile_mode;
// While compiled steps are being profiled, every call is hot, and a watcher sees compiled code.
extern bool df_is_profiling_steps;
// Guards the versions of all programs, and their spare frames.
extern df_mutex df_tiers_lock;

typedef struct df_version {
  df_graph *compiled;  // or NULL
  bool is_requested;   // a worker has asked the owner thread to compile it
  bool refused;        // it could not be compiled
  int64_t calls;
  int64_t work;   // spent on interpreting it, in the units of a run's budget
  int64_t bytes;  // that the compiled function holds
  df_spec specs[];
} df_version;

// The size of the arena that a compiled function keeps for its next call: a large one is freed.
static inline int32_t df_spare_bytes(const df_graph *compiled) {
  return compiled->arena_bytes <= 4 << 20 ? compiled->arena_bytes : 0;
}

// A record of one compilation, for listeners. It owns both graphs.
typedef struct df_compilation {
  double start, end;
  df_graph *function;
  df_graph *compiled;
  int32_t code_bytes;
} df_compilation;
typedef DF_VEC(df_compilation) df_compilations;

void df_compilations_clear(df_compilations *list);

// The version for a call on `feeds`, which lasts as long as `program`; or NULL. If this call makes
// it hot, it is compiled and noted in `log`. Nothing that goes wrong here is an error. A worker
// cannot compile, and asks the owner thread to. The caller holds df_tiers_lock.
df_version *df_version_for(df_graph *function, df_program *program, df_tensor *const *feeds,
                           df_compilations *log);

#endif
