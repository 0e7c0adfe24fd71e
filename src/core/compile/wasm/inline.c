#include "compile/wasm/inline.h"

#include <string.h>

enum { LONGEST = 8192, LONGEST_IF_COMPACT = 48, MOST_LOCALS = 96 };

typedef struct inliner {
  df_code *code;
  const uint8_t *at;
  int locals[MOST_LOCALS];  // for each local of the function, the one of `code` that holds it
  int local_count;
  int depth;  // of blocks; below zero once the function has ended
  bool contract;
} inliner;

static uint32_t read_leb(inliner *in) {
  uint32_t value = 0;
  for (int shift = 0;; shift += 7) {
    uint8_t byte = *in->at++;
    if (shift < 32) value |= (uint32_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

// Maps the function's next local to a scratch local. Earlier inlined functions are done with
// theirs.
static void add_local(inliner *in, uint8_t type) {
  df_code *code = in->code;
  int chosen = -1;
  for (int i = 0; i < code->scratch.count && chosen < 0 && !code->body.failed; i++) {
    if (df_code_local_type(code, code->scratch.items[i]) == type) chosen = code->scratch.items[i];
    for (int j = 0; j < in->local_count; j++) {
      if (in->locals[j] == chosen) chosen = -1;
    }
  }
  if (chosen < 0) {
    chosen = df_code_local(code, type);
    code->body.failed |= df_vec_push(&code->scratch, chosen) != DF_OK;
  }
  in->locals[in->local_count++] = chosen;
}

// A function may count on its locals starting as zero.
static void emit_zero(df_code *code, uint8_t type) {
  static const uint8_t zeros[8] = {0};
  if (type == WASM_V128) {
    df_emit_get(code, df_code_zero(code));
    return;
  }
  // The types count down from i32 as the opcodes of their constants count up.
  uint8_t opcode = WASM_I32_CONST + (WASM_I32 - type);
  df_emit(code, opcode);
  df_text_write(&code->body, zeros,
                opcode == WASM_F64_CONST   ? 8
                : opcode == WASM_F32_CONST ? 4
                                           : 1);
}

static bool declare_locals(inliner *in) {
  for (uint32_t groups = read_leb(in); groups > 0; groups--) {
    uint32_t count = read_leb(in);
    uint8_t type = *in->at++;
    if (type < WASM_V128 || count > (uint32_t)(MOST_LOCALS - in->local_count)) return false;
    for (; count > 0; count--) {
      add_local(in, type);
      emit_zero(in->code, type);
      df_emit_set(in->code, in->locals[in->local_count - 1]);
    }
  }
  return true;
}

static bool skip_vector_sum(inliner *in) {
  if (*in->at != WASM_SIMD) return false;
  in->at++;
  return read_leb(in) == SIMD_F32X4_ADD;
}

// Call after a multiplication. If an addition follows, at once or after a local.get, it consumes
// that and emits a multiply-add.
static bool contract(inliner *in) {
  df_code *code = in->code;
  const uint8_t *start = in->at;
  int addend = *in->at == WASM_GET ? (in->at++, in->locals[read_leb(in)]) : -1;
  if (!skip_vector_sum(in)) {
    in->at = start;
    return false;
  }
  if (addend < 0) {
    // The addend is on the stack under the two factors, and must come after them.
    int held[3];
    for (int i = 0; i < 3; i++) df_emit_set(code, held[i] = df_code_local(code, WASM_V128));
    df_emit_get(code, held[1]);
    df_emit_get(code, held[0]);
    addend = held[2];
  }
  df_emit_get(code, addend);
  df_emit_simd(code, SIMD_F32X4_RELAXED_MADD);
  return true;
}

static void skip_memory_operand(inliner *in) {
  read_leb(in);
  read_leb(in);
}

// Reads past a SIMD instruction. True if it has emitted a replacement, false if it is to be copied.
static bool rewrite_simd(inliner *in) {
  uint32_t opcode = read_leb(in);
  if (opcode == SIMD_CONST) {
    df_emit_get(in->code, df_code_constant(in->code, in->at));
    in->at += 16;
    return true;
  }
  if (opcode <= SIMD_STORE || (opcode >= SIMD_LOAD8_LANE && opcode <= SIMD_LOAD64_ZERO)) {
    skip_memory_operand(in);
  }
  if (opcode == SIMD_SHUFFLE) in->at += 16;
  if ((opcode >= SIMD_FIRST_LANE_ACCESS && opcode <= SIMD_LAST_LANE_ACCESS) ||
      (opcode >= SIMD_LOAD8_LANE && opcode < SIMD_LOAD32_ZERO)) {
    in->at++;
  }
  return in->contract && opcode == SIMD_F32X4_MUL && contract(in);
}

// False for an instruction that is unknown, or that has an index into the core's module: a call, or
// a use of a global such as the C stack pointer.
static bool copy_instruction(inliner *in) {
  const uint8_t *start = in->at;
  uint8_t opcode = *in->at++;
  switch (opcode) {
    case WASM_GET:
    case WASM_SET:
    case WASM_TEE: df_emit_with(in->code, opcode, in->locals[read_leb(in)]); return true;
    case WASM_RETURN: df_emit_with(in->code, WASM_BR, in->depth); return true;
    case WASM_BLOCK:
    case WASM_LOOP:
    case WASM_IF:
      // Any other type is an index into the core's types.
      if (*in->at != WASM_VOID && (*in->at < WASM_V128 || *in->at > WASM_I32)) return false;
      in->at++;
      in->depth++;
      break;
    case WASM_END: in->depth--; break;
    case WASM_BR:
    case WASM_BR_IF:
    case WASM_I32_CONST:
    case WASM_I64_CONST: read_leb(in); break;
    case WASM_BR_TABLE:
      for (int64_t labels = read_leb(in); labels >= 0; labels--) read_leb(in);
      break;
    case WASM_F32_CONST: in->at += 4; break;
    case WASM_F64_CONST: in->at += 8; break;
    case WASM_DROP:
    case WASM_SELECT: break;
    case WASM_MISC:
      // The first eight are the saturating conversions.
      if (read_leb(in) >= 8) return false;
      break;
    case WASM_SIMD:
      if (rewrite_simd(in)) return true;
      break;
    default:
      if (opcode >= WASM_I32_LOAD && opcode <= WASM_LAST_STORE) {
        skip_memory_operand(in);
      } else if (opcode > WASM_ELSE && (opcode < WASM_I32_EQZ || opcode > WASM_LAST_NUMERIC)) {
        return false;
      }
  }
  df_text_write(&in->code->body, start, (size_t)(in->at - start));
  return true;
}

// Emits `function` as a block. Its parameters and its result are of `type`.
static bool inline_bytecode(inliner *in, df_function function, uint8_t type, const int *args) {
  uint8_t binary[LONGEST];
  int room = in->code->compact ? LONGEST_IF_COMPACT : LONGEST;
  int length = df_engine_read(function, binary, room);
  if (length == 0 || length > room) return false;
  in->at = binary;
  for (int i = 0; i < DF_WASM_PARAMS; i++) {
    add_local(in, type);
    df_emit_get(in->code, args[i]);
    df_emit_set(in->code, in->locals[i]);
  }
  bool copied = declare_locals(in);
  df_emit(in->code, WASM_BLOCK, type);
  while (copied && in->depth >= 0) copied = copy_instruction(in);
  in->at = NULL;
  return copied;
}

void df_inline_formula(df_code *code, df_function formula, const int *args) {
  int start = code->body.chars.count;
  if (inline_bytecode(&(inliner){.code = code}, formula, WASM_V128, args)) return;
  code->body.chars.count = start;
  for (int i = 0; i < DF_WASM_PARAMS; i++) df_emit_get(code, args[i]);
  df_emit_with(code, WASM_CALL, df_module_import(code->module, formula, DF_WASM_FORMULA));
}

bool df_inline_with_multiply_add(df_code *code, df_function kernel) {
  return inline_bytecode(&(inliner){.code = code, .contract = true}, kernel, WASM_I32,
                         (int[]){0, 1, 2});
}
