#include "compile/wasm/code.h"

#include <string.h>

void df_write_leb(df_text *to, uint32_t value) {
  uint8_t bytes[5];
  size_t length = 0;
  for (; value >= 0x80; value >>= 7) bytes[length++] = (uint8_t)(value | 0x80);
  bytes[length++] = (uint8_t)value;
  df_text_write(to, bytes, length);
}

void df_write_moving(df_text *to, df_text *from) {
  df_text_write(to, from->chars.items, (size_t)from->chars.count);
  to->failed |= from->failed;
  df_text_free(from);
}

void df_emit_with(df_code *code, uint8_t opcode, uint32_t index) {
  df_emit(code, opcode);
  df_write_leb(&code->body, index);
}

void df_emit_int(df_code *code, int32_t value) {
  df_emit(code, WASM_I32_CONST);
  for (; value < -64 || value >= 64; value >>= 7) df_emit(code, (uint8_t)(value | 0x80));
  df_emit(code, value & 0x7f);
}

void df_emit_with_int(df_code *code, uint8_t opcode, int32_t operand) {
  df_emit_int(code, operand);
  df_emit(code, opcode);
}

int df_code_local(df_code *code, uint8_t type) {
  df_text_write(&code->local_types, &type, 1);
  code->body.failed |= code->local_types.failed;
  return DF_WASM_PARAMS + code->local_types.chars.count - 1;
}

int df_emit_keep(df_code *code, uint8_t type) {
  int local = df_code_local(code, type);
  df_emit_set(code, local);
  return local;
}

int df_code_constant(df_code *code, const void *bytes) {
  df_wasm_constant constant;
  for (int i = 0; i < code->constants.count; i++) {
    constant = code->constants.items[i];
    if (memcmp(constant.bytes, bytes, sizeof constant.bytes) == 0) return constant.local;
  }
  memcpy(constant.bytes, bytes, sizeof constant.bytes);
  constant.local = df_code_local(code, WASM_V128);
  code->body.failed |= df_vec_push(&code->constants, constant) != DF_OK;
  return constant.local;
}

df_text df_code_finish(df_code *code) {
  df_code whole = {0};
  df_write_leb(&whole.body, (uint32_t)code->local_types.chars.count);
  for (int i = 0; i < code->local_types.chars.count; i++) {
    df_emit(&whole, 1, code->local_types.chars.items[i]);
  }
  for (int i = 0; i < code->constants.count; i++) {
    const df_wasm_constant *constant = &code->constants.items[i];
    df_emit_simd(&whole, SIMD_CONST);
    df_text_write(&whole.body, constant->bytes, sizeof constant->bytes);
    df_emit_set(&whole, constant->local);
  }
  df_emit(code, WASM_END);
  df_write_moving(&whole.body, &code->body);
  df_text_free(&code->local_types);
  df_vec_free(&code->constants);
  df_vec_free(&code->scratch);

  df_text sized = {0};
  df_write_leb(&sized, (uint32_t)whole.body.chars.count);
  df_write_moving(&sized, &whole.body);
  return sized;
}
