#include "compile/wasm/emitter.h"

#include <string.h>

#include "compile/wasm/inline.h"
#include "kernels/loops.h"
#include "ops/elementwise/formula.h"
#include "ops/named.h"
#include "passes/fusible.h"

// In a module beyond this size, the engine would spend more on compiling than inlining saves.
enum { MOST_INLINED_BYTES = 512 * 1024 };

df_emitter df_emitter_open(df_module *module, bool is_wide) {
  df_code code = {.module = module, .compact = module->bodies.chars.count > MOST_INLINED_BYTES};
  return (df_emitter){.code = code, .lane_count = is_wide ? 2 : 4};
}

int df_emitter_finish(df_emitter *e) {
  df_map_free(&e->locals);
  return df_module_add(e->code.module, &e->code);
}

void df_emitter_bind(df_emitter *e, df_value value, int first, bool uniform) {
  e->code.body.failed |=
      df_map_put_number(&e->locals, df_value_key(value), 2 * first + uniform) != DF_OK;
}

int df_emitter_declare(df_emitter *e, df_value value, int vectors, bool uniform) {
  int first = df_code_local(&e->code, WASM_V128);
  while (--vectors > 0) df_code_local(&e->code, WASM_V128);
  df_emitter_bind(e, value, first, uniform);
  return first;
}

// A local that has `element` in each lane.
static int splat_constant(df_emitter *e, const void *element, size_t width) {
  char lanes[16];
  for (size_t at = 0; at < sizeof lanes; at += width) memcpy(lanes + at, element, width);
  return df_code_constant(&e->code, lanes);
}

int df_emitter_local(df_emitter *e, df_value value, int vector) {
  const df_tensor *known = df_single_constant(value);
  if (!known) {
    int entry = (int)df_map_get_number(&e->locals, df_value_key(value));
    return entry / 2 + (entry % 2 ? 0 : vector);
  }
  if (df_width_of(value) > 1) return splat_constant(e, known->data, df_tensor_bytes(known));
  int32_t widened = (int32_t)df_tensor_int(known, 0) * (known->spec.dtype == DF_BOOL ? -1 : 1);
  return splat_constant(e, &widened, sizeof widened);
}

// Shuffles the vector on the stack: `parts` picks four pieces of `width` bytes, repeated to fill
// it.
static void emit_shuffle(df_code *code, int width, const uint8_t parts[4]) {
  df_emit_get(code, df_code_zero(code));
  df_emit_simd(code, SIMD_SHUFFLE);
  for (int i = 0; i < 16; i++) df_emit(code, (uint8_t)(parts[i / width % 4] * width + i % width));
}

// Widens the uint8 or bool elements of the vector on the stack to lanes of 32 bits.
static void emit_widening(df_code *code, df_value value) {
  if (df_width_of(value) > 1) return;
  df_emit_simd(code, SIMD_EXTEND_U8);
  df_emit_simd(code, SIMD_EXTEND_U16);
  if (df_spec_of(value)->dtype == DF_BOOL) df_emit_simd(code, SIMD_I32X4_NEG);
}

// Loads or stores the first `bytes` of the vector in `local`. Less than a whole one goes in pieces
// of 8, 4, 2 and 1 bytes, so that nothing is touched beyond it.
static void emit_access(df_code *code, bool store, int local, int pointer, int offset, int bytes) {
  for (int log = 4, done = 0; log >= 0; log--) {
    if (!(bytes >> log & 1)) continue;
    df_emit_get(code, pointer);
    if (store || log < 4) df_emit_get(code, store || done > 0 ? local : df_code_zero(code));
    df_emit_simd(code, log == 4 ? (store ? SIMD_STORE : SIMD_LOAD)
                                : (store ? SIMD_STORE8_LANE : SIMD_LOAD8_LANE) + log);
    df_emit_offset(code, offset + done);
    if (log < 4) df_emit(code, (uint8_t)(done >> log));
    if (!store) df_emit_set(code, local);
    done += 1 << log;
  }
}

void df_emit_load_vector(df_emitter *e, df_value like, int local, int pointer, int offset,
                         int count) {
  emit_access(&e->code, false, local, pointer, offset, count * df_width_of(like));
  if (df_width_of(like) > 1) return;
  df_emit_get(&e->code, local);
  emit_widening(&e->code, like);
  df_emit_set(&e->code, local);
}

void df_emit_store_vector(df_emitter *e, df_value like, int local, int pointer, int offset,
                          int count) {
  df_code *code = &e->code;
  if (df_width_of(like) == 1) {
    df_emit_get(code, local);
    if (df_spec_of(like)->dtype == DF_BOOL) df_emit_simd(code, SIMD_I32X4_NEG);
    emit_shuffle(code, 1, (uint8_t[]){0, 4, 8, 12});
    local = df_emit_keep(code, WASM_V128);
  }
  emit_access(code, true, local, pointer, offset, count * df_width_of(like));
}

int df_emit_load_splat(df_emitter *e, df_value like, int pointer, int offset) {
  int local = df_code_local(&e->code, WASM_V128);
  df_emit_get(&e->code, pointer);
  df_emit_simd(&e->code, SIMD_LOAD8_SPLAT + __builtin_ctz((unsigned)df_width_of(like)));
  df_emit_offset(&e->code, offset);
  emit_widening(&e->code, like);
  df_emit_set(&e->code, local);
  return local;
}

void df_emit_load(df_emitter *e, df_value value, int pointer, int count) {
  for (int at = 0; at < count; at += e->lane_count) {
    df_emit_load_vector(e, value, df_emitter_local(e, value, at / e->lane_count), pointer,
                        at * df_width_of(value), df_least(e->lane_count, count - at));
  }
}

void df_emit_store(df_emitter *e, df_value value, int pointer, int count) {
  for (int at = 0; at < count; at += e->lane_count) {
    df_emit_store_vector(e, value, df_emitter_local(e, value, at / e->lane_count), pointer,
                         at * df_width_of(value), df_least(e->lane_count, count - at));
  }
}

void df_emit_splat(df_emitter *e, df_value value, int pointer) {
  df_emitter_bind(e, value, df_emit_load_splat(e, value, pointer, 0), true);
}

int df_emit_pointer(df_emitter *e, int index) {
  int local = df_code_local(&e->code, WASM_I32);
  df_emit_get(&e->code, 0);
  df_emit(&e->code, WASM_I32_LOAD);
  df_emit_offset(&e->code, 4 * index);
  df_emit_set(&e->code, local);
  return local;
}

// Leaves one vector of an elementwise node on the stack.
static void emit_formula(df_emitter *e, const df_node *node, int vector) {
  df_code *code = &e->code;
  int count = node->inputs.count;
  df_dtype result = node->outputs.items[0].spec.dtype;
  df_value last = df_input(node, count - 1);
  bool wide = df_width_of(last) == 8 || df_dtype_size(result) == 8;
  int args[DF_MAX_OPERANDS];
  for (int i = 0; i < DF_MAX_OPERANDS; i++) {
    df_value operand = df_input(node, i < count ? i : 0);
    args[i] = df_emitter_local(e, operand, vector);
    if (!wide || df_spec_of(operand)->dtype != DF_BOOL) continue;
    df_emit_get(code, args[i]);
    emit_shuffle(code, 4, (uint8_t[]){0, 0, 1, 1});
    args[i] = df_emit_keep(code, WASM_V128);
  }
  const df_elementwise *op = df_elementwise_on(node->op, node->attrs, df_spec_of(last));
  if (op->attr_is_operand) {
    float narrow = (float)node->attrs[0].f;
    args[count] = wide ? splat_constant(e, &(double){narrow}, 8) : splat_constant(e, &narrow, 4);
  }
  const df_variant *variant = df_variant_for(op, df_spec_of(last)->dtype, result);
  df_inline_formula(code, (df_function)variant->formula, args);
  if (wide && result == DF_BOOL) emit_shuffle(code, 4, (uint8_t[]){0, 2, 0, 2});
}

void df_emit_node(df_emitter *e, const df_node *node, int count) {
  df_value result = df_result(node, 0);
  int vectors = df_vectors_for(e, count);
  int first = df_emitter_declare(e, result, vectors, df_spec_size(df_spec_of(result)) == 1);
  for (int vector = 0; vector < vectors; vector++) {
    if (node->op->elementwise) {
      emit_formula(e, node, vector);
    } else {
      df_emit_get(&e->code, df_emitter_local(e, df_input(node, 0), vector));
    }
    df_emit_set(&e->code, first + vector);
  }
}

void df_emit_combination(df_code *code, const df_op *combine, df_dtype dtype, int x, int y) {
  if (!df_dtype_in(dtype, DF_FLOATS)) {
    df_formula *formula = df_variant_for(combine->elementwise, dtype, dtype)->formula;
    df_inline_formula(code, (df_function)formula, (int[]){x, y, y});
    return;
  }
  // Unlike the elementwise ops, a reduction tells -0 from 0.
  int opcode = combine == &df_op_maximum   ? SIMD_F32X4_MAX
               : combine == &df_op_minimum ? SIMD_F32X4_MIN
               : combine == &df_op_mul     ? SIMD_F32X4_MUL
                                           : SIMD_F32X4_ADD;
  df_emit_get(code, x);
  df_emit_get(code, y);
  df_emit_simd(code, opcode + (dtype == DF_FLOAT64 ? SIMD_F64X2_MAX - SIMD_F32X4_MAX : 0));
}
