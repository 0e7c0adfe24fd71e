#include "compile/transplant.h"

#include <string.h>

enum { LONGEST = 8192, LONGEST_IF_COMPACT = 48, MOST_LOCALS = 96 };

typedef struct graft {
  df_code *code;
  const uint8_t *at;
  int locals[MOST_LOCALS];  // what each of the function's own is called in `code`
  int local_count;
  int depth;  // of blocks; below zero once the function has ended
  bool contract;
} graft;

static uint32_t read_leb(graft *g) {
  uint32_t value = 0;
  for (int shift = 0;; shift += 7) {
    uint8_t byte = *g->at++;
    if (shift < 32) value |= (uint32_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

// Gives the function's next local a scratch local that none of its others has.
static void add_local(graft *g, uint8_t type) {
  df_code *code = g->code;
  int chosen = -1;
  for (int i = 0; i < code->scratch.count && chosen < 0 && !code->body.failed; i++) {
    if (df_code_local_type(code, code->scratch.items[i]) == type) chosen = code->scratch.items[i];
    for (int j = 0; j < g->local_count; j++) {
      if (g->locals[j] == chosen) chosen = -1;
    }
  }
  if (chosen < 0) {
    chosen = df_code_local(code, type);
    code->body.failed |= df_vec_push(&code->scratch, chosen) != DF_OK;
  }
  g->locals[g->local_count++] = chosen;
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

static bool declare_locals(graft *g) {
  for (uint32_t groups = read_leb(g); groups > 0; groups--) {
    uint32_t count = read_leb(g);
    uint8_t type = *g->at++;
    if (type < WASM_V128 || count > (uint32_t)(MOST_LOCALS - g->local_count)) return false;
    for (; count > 0; count--) {
      add_local(g, type);
      emit_zero(g->code, type);
      df_emit_set(g->code, g->locals[g->local_count - 1]);
    }
  }
  return true;
}

static bool skip_vector_sum(graft *g) {
  if (*g->at != WASM_SIMD) return false;
  g->at++;
  return read_leb(g) == SIMD_F32X4_ADD;
}

// After a multiplication: takes in the addition, if it is next or next but for a local's value.
static bool contract(graft *g) {
  df_code *code = g->code;
  const uint8_t *start = g->at;
  int addend = *g->at == WASM_GET ? (g->at++, g->locals[read_leb(g)]) : -1;
  if (!skip_vector_sum(g)) {
    g->at = start;
    return false;
  }
  if (addend < 0) {
    // It lies under the two factors, and must come after them.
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

static void skip_memory_operand(graft *g) {
  read_leb(g);
  read_leb(g);
}

// Passes over a SIMD instruction. True if something has been emitted in its place.
static bool rewrite_simd(graft *g) {
  uint32_t opcode = read_leb(g);
  if (opcode == SIMD_CONST) {
    df_emit_get(g->code, df_code_constant(g->code, g->at));
    g->at += 16;
    return true;
  }
  if (opcode <= SIMD_STORE || (opcode >= SIMD_LOAD8_LANE && opcode <= SIMD_LOAD64_ZERO)) {
    skip_memory_operand(g);
  }
  if (opcode == SIMD_SHUFFLE) g->at += 16;
  if ((opcode >= SIMD_FIRST_LANE_ACCESS && opcode <= SIMD_LAST_LANE_ACCESS) ||
      (opcode >= SIMD_LOAD8_LANE && opcode < SIMD_LOAD32_ZERO)) {
    g->at++;
  }
  return g->contract && opcode == SIMD_F32X4_MUL && contract(g);
}

// False for an instruction that means something else in another module, or is not known.
static bool copy_instruction(graft *g) {
  const uint8_t *start = g->at;
  uint8_t opcode = *g->at++;
  switch (opcode) {
    case WASM_GET:
    case WASM_SET:
    case WASM_TEE: df_emit_with(g->code, opcode, g->locals[read_leb(g)]); return true;
    case WASM_RETURN: df_emit_with(g->code, WASM_BR, g->depth); return true;
    case WASM_BLOCK:
    case WASM_LOOP:
    case WASM_IF:
      // Any other type is an index into the core's types.
      if (*g->at != WASM_VOID && (*g->at < WASM_V128 || *g->at > WASM_I32)) return false;
      g->at++;
      g->depth++;
      break;
    case WASM_END: g->depth--; break;
    case WASM_BR:
    case WASM_BR_IF:
    case WASM_I32_CONST:
    case WASM_I64_CONST: read_leb(g); break;
    case WASM_BR_TABLE:
      for (int64_t labels = read_leb(g); labels >= 0; labels--) read_leb(g);
      break;
    case WASM_F32_CONST: g->at += 4; break;
    case WASM_F64_CONST: g->at += 8; break;
    case WASM_DROP:
    case WASM_SELECT: break;
    case WASM_MISC:
      // The first eight are the saturating conversions.
      if (read_leb(g) >= 8) return false;
      break;
    case WASM_SIMD:
      if (rewrite_simd(g)) return true;
      break;
    default:
      if (opcode >= WASM_I32_LOAD && opcode <= WASM_LAST_STORE) {
        skip_memory_operand(g);
      } else if (opcode > WASM_IF + 1 && (opcode < WASM_I32_EQZ || opcode > WASM_LAST_NUMERIC)) {
        return false;
      }
  }
  df_text_write(&g->code->body, start, (size_t)(g->at - start));
  return true;
}

// Emits `function` as a block. Its parameters and its result are of `type`.
static bool transplant(graft *g, df_function function, uint8_t type, const int *args) {
  uint8_t binary[LONGEST];
  int room = g->code->compact ? LONGEST_IF_COMPACT : LONGEST;
  int length = df_engine_read(function, binary, room);
  if (length == 0 || length > room) return false;
  g->at = binary;
  for (int i = 0; i < DF_WASM_PARAMS; i++) {
    add_local(g, type);
    df_emit_get(g->code, args[i]);
    df_emit_set(g->code, g->locals[i]);
  }
  bool copied = declare_locals(g);
  df_emit(g->code, WASM_BLOCK, type);
  while (copied && g->depth >= 0) copied = copy_instruction(g);
  g->at = NULL;
  return copied;
}

void df_transplant_formula(df_code *code, df_function formula, const int *args) {
  int start = code->body.chars.count;
  if (transplant(&(graft){.code = code}, formula, WASM_V128, args)) return;
  code->body.chars.count = start;
  for (int i = 0; i < DF_WASM_PARAMS; i++) df_emit_get(code, args[i]);
  df_emit_with(code, WASM_CALL, df_module_import(code->module, formula));
}

bool df_transplant_contracted(df_code *code, df_function routine) {
  return transplant(&(graft){.code = code, .contract = true}, routine, WASM_I32, (int[]){0, 1, 2});
}
