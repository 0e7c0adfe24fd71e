// Writes the bytecode of one function. Like df_text, a writer remembers a failed allocation, which
// is checked once, when its module is installed.
#ifndef DF_COMPILE_WASM_CODE_H
#define DF_COMPILE_WASM_CODE_H

#include "base/text.h"
#include "compile/wasm/opcodes.h"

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

// The routine that is being written. A routine is any function that the compiler emits.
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
// An instruction whose last operand is a constant.
void df_emit_with_int(df_code *code, uint8_t opcode, int32_t operand);
static inline void df_emit_simd(df_code *code, int opcode) {
  df_emit_with(code, WASM_SIMD, opcode);
}
// What follows the opcode of a load or a store.
static inline void df_emit_offset(df_code *code, int offset) { df_emit_with(code, 0, offset); }

int df_code_local(df_code *code, uint8_t type);
// Moves the value on the stack to a new local, and gives that.
int df_emit_keep(df_code *code, uint8_t type);
static inline uint8_t df_code_local_type(const df_code *code, int local) {
  return (uint8_t)code->local_types.chars.items[local - DF_WASM_PARAMS];
}
// A local that is set to a vector on entry. Engines would rebuild a v128.const at each use.
int df_code_constant(df_code *code, const void *bytes);
static inline int df_code_zero(df_code *code) { return df_code_constant(code, (char[16]){0}); }

// Empties `code`, and gives it as an entry of a code section.
df_text df_code_finish(df_code *code);

void df_write_leb(df_text *to, uint32_t value);
// Appends `from` to `to`, and frees it.
void df_write_moving(df_text *to, df_text *from);

#endif
