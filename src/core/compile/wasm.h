// Writes WebAssembly: functions, and modules of them over the core's memory. Like
// df_text, a writer remembers a failed allocation, and is checked once, when its module is
// installed.
#ifndef DF_COMPILE_WASM_H
#define DF_COMPILE_WASM_H

#include "base/map.h"
#include "base/text.h"
#include "compile/engine.h"

enum {
  WASM_BLOCK = 0x02,
  WASM_LOOP,
  WASM_IF,
  WASM_END = 0x0b,
  WASM_BR,
  WASM_BR_IF,
  WASM_BR_TABLE,
  WASM_RETURN,
  WASM_CALL,
  WASM_DROP = 0x1a,
  WASM_SELECT,
  WASM_GET = 0x20,
  WASM_SET,
  WASM_TEE,
  WASM_I32_LOAD = 0x28,
  WASM_LAST_STORE = 0x3e,
  WASM_I32_CONST = 0x41,
  WASM_I64_CONST,
  WASM_F32_CONST,
  WASM_F64_CONST,
  WASM_I32_EQZ,
  WASM_I32_LT_S = 0x48,
  WASM_I32_GE_S = 0x4e,
  WASM_I32_ADD = 0x6a,
  WASM_I32_SUB,
  WASM_I32_MUL,
  WASM_I32_DIV_U = 0x6e,
  WASM_I32_REM_U = 0x70,
  WASM_LAST_NUMERIC = 0xc4,
  WASM_MISC = 0xfc,
  WASM_SIMD,
};

// After WASM_SIMD. Where there is one for each width, those of 2, 4 and 8 bytes follow.
enum {
  SIMD_LOAD = 0,
  SIMD_LOAD8_SPLAT = 7,
  SIMD_STORE = 11,
  SIMD_CONST,
  SIMD_SHUFFLE,
  SIMD_FIRST_LANE_ACCESS = 21,
  SIMD_I32X4_EXTRACT = 27,
  SIMD_LAST_LANE_ACCESS = 34,
  SIMD_LOAD8_LANE = 84,
  SIMD_STORE8_LANE = 88,
  SIMD_LOAD32_ZERO = 92,
  SIMD_LOAD64_ZERO,
  SIMD_EXTEND_U8 = 137,
  SIMD_I32X4_NEG = 161,
  SIMD_EXTEND_U16 = 169,
  SIMD_F32X4_ADD = 228,
  SIMD_F32X4_MUL = 230,
  SIMD_F32X4_MIN = 232,
  SIMD_F32X4_MAX,
  SIMD_F64X2_MIN = 244,
  SIMD_F64X2_MAX,
  SIMD_F32X4_RELAXED_MADD = 261,
};

enum { WASM_VOID = 0x40, WASM_V128 = 0x7b, WASM_I32 = 0x7f };

// The types that a function can have.
typedef enum df_wasm_signature {
  DF_WASM_ROUTINE,  // three i32 to one
  DF_WASM_FORMULA,  // three v128 to one
} df_wasm_signature;
enum { DF_WASM_PARAMS = 3 };

typedef struct df_wasm_constant {
  uint8_t bytes[16];
  int local;
} df_wasm_constant;

// The routine that is being written.
typedef struct df_code {
  struct df_module *module;  // borrowed; where it will go
  df_text body;
  df_text local_types;  // after the parameters
  DF_VEC(df_wasm_constant) constants;
  DF_VEC(int) scratch;  // locals that each inlined function may use
  bool compact;         // call long functions instead of inlining them
} df_code;

#define df_emit(code, ...) \
  df_text_write(&(code)->body, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
// An instruction with an index or a depth.
void df_emit_with(df_code *code, uint8_t opcode, uint32_t index);
static inline void df_emit_get(df_code *code, int local) { df_emit_with(code, WASM_GET, local); }
static inline void df_emit_set(df_code *code, int local) { df_emit_with(code, WASM_SET, local); }
void df_emit_int(df_code *code, int32_t value);
static inline void df_emit_simd(df_code *code, int opcode) {
  df_emit_with(code, WASM_SIMD, opcode);
}
// What follows the opcode of a load or a store.
static inline void df_emit_offset(df_code *code, int offset) { df_emit_with(code, 0, offset); }

int df_code_local(df_code *code, uint8_t type);
static inline uint8_t df_code_local_type(const df_code *code, int local) {
  return (uint8_t)code->local_types.chars.items[local - DF_WASM_PARAMS];
}
// A local that is set to a vector on entry. Engines build a constant anew wherever it is written.
int df_code_constant(df_code *code, const void *bytes);
static inline int df_code_zero(df_code *code) { return df_code_constant(code, (char[16]){0}); }

// Routines, each kept once however often it is added. Releasing the module frees their code.
typedef struct df_module {
  df_object object;
  df_text bodies;
  DF_VEC(int) starts;  // of each in `bodies`
  df_map by_hash;
  DF_VEC(df_function) imports;  // formulas of the core that the routines call
  df_function *functions;       // once it is installed
  int count;
  int bytes;
  // Each worker has a table of its own, and instantiates the module when it first needs it.
  df_text binary;
  uint32_t adopted_in[DF_MAX_THREADS];  // the serial that its table had then
} df_module;

df_module *df_module_new(void);
// Ends `code`, empties it, and gives its index in `functions`.
int df_module_add(df_module *module, df_code *code);
// The index by which routines call a formula of the core.
int df_module_import(df_module *module, df_function formula);
df_status df_module_install(df_module *module);

void df_module_adopt(df_module *module);

// For each worker, how often its table has been reset.
extern uint32_t df_table_serials[DF_MAX_THREADS];
// For a worker: whether its table keeps alive the code of a module that has been freed.
bool df_table_is_stale(void);
// For a worker: drops all the modules that it has adopted. It adopts again those that it needs.
void df_table_reset(void);

// A function of an installed module, ready to be called on this thread.
static inline df_function df_module_function(df_module *module, int index) {
  if (df_thread && module->adopted_in[df_thread] != df_table_serials[df_thread])
    df_module_adopt(module);
  return module->functions[index];
}

#endif
