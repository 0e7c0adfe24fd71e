// The routine of a fused loop: a While on tiny values, whose state stays in locals.
#include "compile/wasm/emitter.h"
#include "compile/wasm/routines.h"
#include "ops/named.h"
#include "passes/fusible.h"

enum { STEPS_LEFT = 1 };  // a parameter

static int size_of(df_value value) { return (int)df_spec_size(df_spec_of(value)); }

// Constants of several elements are read from their tensors, which the function keeps.
static void load_constant(df_emitter *e, df_value value) {
  const df_tensor *known = df_constant_of(value);
  if (!known || known->size <= 1 || known->size > DF_TINY) return;
  // An int64 constant in a fusion that is not wide holds only axes or sizes, which no code reads.
  if (df_dtype_size(known->spec.dtype) * (size_t)e->lane_count > 16) return;
  int pointer = df_code_local(&e->code, WASM_I32);
  df_emit_int(&e->code, (int32_t)(intptr_t)known->data);
  df_emit_set(&e->code, pointer);
  df_emitter_declare(e, value, df_vectors_for(e, known->size), false);
  df_emit_load(e, value, pointer, known->size);
}

// Copies one element of `from` into a lane of the vector on the stack; into all if `lane` is -1.
static void emit_move(df_emitter *e, df_value from, int element, int lane) {
  int width = df_dtype_size(df_spec_of(from)->dtype) == 8 ? 8 : 4;
  df_emit_get(&e->code, df_emitter_local(e, from, element / e->lane_count));
  df_emit_simd(&e->code, SIMD_SHUFFLE);
  for (int i = 0; i < 16; i++) {
    bool taken = lane < 0 || i / width == lane;
    df_emit(&e->code, (uint8_t)(taken ? 16 + element % e->lane_count * width + i % width : i));
  }
}

// `labels` says which element goes where; see df_find_moves.
static void emit_moves(df_emitter *e, const df_node *node, int output, const df_tensor *labels) {
  int size = labels->size, vectors = df_vectors_for(e, size);
  int first = df_emitter_declare(e, df_result(node, output), vectors, size == 1);
  for (int i = 0; i < size; i++) {
    int label = (int)df_tensor_int(labels, i) - 1, lane = i % e->lane_count;
    df_emit_get(&e->code, lane == 0 ? df_code_zero(&e->code) : first + i / e->lane_count);
    if (label >= 0)
      emit_move(e, df_input(node, label / DF_TINY), label % DF_TINY, size == 1 ? -1 : lane);
    df_emit_set(&e->code, first + i / e->lane_count);
  }
}

static void emit_reduction(df_emitter *e, const df_node *node, const df_op *combine) {
  df_value from = df_input(node, 0);
  df_dtype dtype = df_spec_of(from)->dtype;
  int total = df_emitter_declare(e, df_result(node, 0), 1, true);
  int next = df_code_local(&e->code, WASM_V128);
  for (int i = 0; i < size_of(from); i++) {
    df_emit_get(&e->code, total);
    emit_move(e, from, i, -1);
    df_emit_set(&e->code, i == 0 ? total : next);
    if (i == 0 && combine != &df_op_add_v2) continue;
    // A sum starts from +0, which is also the sum of negative zeros.
    df_emit_combination(&e->code, combine, dtype, total, i == 0 ? df_code_zero(&e->code) : next);
    df_emit_set(&e->code, total);
  }
}

static void emit_nodes(df_emitter *e, const df_nodes *nodes, int from, int to) {
  for (int i = from; i < to; i++) {
    const df_node *node = nodes->items[i];
    df_tensors labels = {0};
    for (int j = 0; j < node->inputs.count; j++) load_constant(e, df_input(node, j));
    if (df_find_moves(node, &labels)) {
      for (int j = 0; j < labels.count; j++) emit_moves(e, node, j, labels.items[j]);
    } else if (df_tiny_reduction(node)) {
      emit_reduction(e, node, df_tiny_reduction(node));
    } else if (node->op->elementwise) {
      df_emit_node(e, node, size_of(df_result(node, 0)));
    } else {
      e->code.body.failed = true;  // df_find_moves has run out of memory
    }
    df_tensors_free(&labels);
  }
}

// All the results are pushed before any is set, since one may be another's old value.
static void emit_next_state(df_emitter *e, const df_fusion *fusion) {
  for (int i = 0; i < fusion->outputs.count; i++) {
    df_value next = fusion->outputs.items[i].value;
    load_constant(e, next);
    for (int v = 0; v < df_vectors_for(e, size_of(next)); v++) {
      df_emit_get(&e->code, df_emitter_local(e, next, v));
    }
  }
  for (int i = fusion->inputs.count; i-- > 0;) {
    df_value state = fusion->inputs.items[i].value;
    for (int v = df_vectors_for(e, size_of(state)); v-- > 0;) {
      df_emit_set(&e->code, df_emitter_local(e, state, v));
    }
  }
}

// The parameters of the condition share their locals with those of the body.
static void load_state(df_emitter *e, const df_fusion *fusion, const df_graph *cond) {
  for (int i = 0; i < fusion->inputs.count; i++) {
    df_value state = fusion->inputs.items[i].value;
    int size = size_of(state), pointer = df_emit_pointer(e, i);
    if (size == 1) {
      df_emit_splat(e, state, pointer);
    } else {
      df_emitter_declare(e, state, df_vectors_for(e, size), false);
      df_emit_load(e, state, pointer, size);
    }
    df_value tested = df_result(df_graph_param(cond, i), 0);
    df_emitter_bind(e, tested, df_emitter_local(e, state, 0), size == 1);
  }
}

int df_emit_loop(df_module *module, const df_fusion *fusion) {
  const df_graph *cond = df_node_function(fusion->consumer, 0);
  df_emitter e = df_emitter_open(module, fusion->is_wide);
  df_code *code = &e.code;
  load_state(&e, fusion, cond);
  df_emit(code, WASM_LOOP, WASM_VOID);
  emit_nodes(&e, &fusion->members, 0, fusion->condition_count);
  df_emit_get(code, df_emitter_local(&e, cond->results.items[0], 0));
  df_emit(code, WASM_SIMD, SIMD_I32X4_EXTRACT, 0, WASM_IF, WASM_VOID);
  emit_nodes(&e, &fusion->members, fusion->condition_count, fusion->members.count);
  emit_next_state(&e, fusion);
  df_emit(code, WASM_GET, STEPS_LEFT, WASM_I32_CONST, 1, WASM_I32_SUB, WASM_TEE, STEPS_LEFT);
  df_emit(code, WASM_BR_IF, 1, WASM_END, WASM_END);
  for (int i = 0; i < fusion->inputs.count; i++) {
    df_value state = fusion->inputs.items[i].value;
    df_emit_store(&e, state, df_emit_pointer(&e, i), size_of(state));
  }
  df_emit(code, WASM_GET, STEPS_LEFT, WASM_I32_EQZ);
  return df_emitter_finish(&e);
}
