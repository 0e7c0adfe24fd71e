// A While on tiny values, as a loop whose state stays in locals.
#include "compile/emitter.h"
#include "compile/routines.h"
#include "passes/lanewise.h"

enum { STEPS_LEFT = 1 };  // a parameter

static df_value param_of(const df_graph *function, int index) {
  return df_result(df_graph_param(function, index), 0);
}

static int size_of(df_value value) { return (int)df_spec_size(df_spec_of(value)); }

// Constants of several elements are read from their tensors, which the function keeps.
static void load_constant(df_emitter *e, df_value value) {
  const df_tensor *known = df_constant_of(value);
  if (!known || known->size == 1) return;
  int pointer = df_code_local(&e->code, WASM_I32);
  df_emit_int(&e->code, (int32_t)(intptr_t)known->data);
  df_emit_set(&e->code, pointer);
  df_emitter_declare(e, value, df_vectors_for(e, known->size), false);
  df_emit_load(e, value, pointer, known->size);
}

static void emit_nodes(df_emitter *e, const df_nodes *nodes, int from, int to) {
  for (int i = from; i < to; i++) {
    const df_node *node = nodes->items[i];
    for (int j = df_lanewise_operands(node); j-- > 0;) load_constant(e, df_input(node, j));
    df_emit_node(e, node, size_of(df_result(node, 0)));
  }
}

// All the results are pushed before any is set, since one may be another's old value.
static void emit_next_state(df_emitter *e, const df_graph *body) {
  for (int i = 0; i < body->results.count; i++) {
    df_value result = body->results.items[i];
    load_constant(e, result);
    for (int v = 0; v < df_vectors_for(e, size_of(result)); v++) {
      df_emit_get(&e->code, df_emitter_local(e, result, v));
    }
  }
  for (int i = body->results.count; i-- > 0;) {
    df_value param = param_of(body, i);
    for (int v = df_vectors_for(e, size_of(param)); v-- > 0;) {
      df_emit_set(&e->code, df_emitter_local(e, param, v));
    }
  }
}

static bool keeps_its_shapes(const df_node *node, const df_graph *body) {
  for (int i = 0; i < node->inputs.count; i++) {
    if (!df_spec_equal(df_spec_of(body->results.items[i]), df_spec_of(param_of(body, i)))) {
      return false;
    }
  }
  return node->inputs.count <= DF_MOST_FUSED;
}

bool df_emit_while(df_fusion *fusion, const df_node *node) {
  const df_graph *cond = df_node_function(node, 0), *body = df_node_function(node, 1);
  df_value going = cond->results.items[0];
  df_nodes *nodes = &fusion->members;
  if (!cond->specialised || !keeps_its_shapes(node, body)) return false;
  if (!df_spec_equal(df_spec_of(going), &(df_spec){.dtype = DF_BOOL})) return false;
  if (!df_is_tiny_function(cond, DF_MOST_FUSED, nodes)) return false;
  int tests = nodes->count;
  if (!df_is_tiny_function(body, DF_MOST_FUSED, nodes)) return false;

  df_emitter e = df_emitter_open(fusion->module);
  df_code *code = &e.code;
  df_emitter_admit_nodes(&e, nodes);
  for (int i = 0; i < node->inputs.count; i++) df_emitter_admit(&e, param_of(body, i));
  for (int i = 0; i < node->inputs.count; i++) {
    df_value param = param_of(body, i);
    int size = size_of(param), pointer = df_emit_pointer(&e, i);
    if (size == 1) {
      df_emit_splat(&e, param, pointer);
    } else {
      df_emitter_declare(&e, param, df_vectors_for(&e, size), false);
      df_emit_load(&e, param, pointer, size);
    }
    df_emitter_bind(&e, param_of(cond, i), df_emitter_local(&e, param, 0), size == 1);
  }
  df_emit(code, WASM_LOOP, WASM_VOID);
  emit_nodes(&e, nodes, 0, tests);
  df_emit_get(code, df_emitter_local(&e, going, 0));
  df_emit(code, WASM_SIMD, SIMD_I32X4_EXTRACT, 0, WASM_IF, WASM_VOID);
  emit_nodes(&e, nodes, tests, nodes->count);
  emit_next_state(&e, body);
  df_emit(code, WASM_GET, STEPS_LEFT, WASM_I32_CONST, 1, WASM_I32_SUB, WASM_TEE, STEPS_LEFT);
  df_emit(code, WASM_BR_IF, 1, WASM_END, WASM_END);
  for (int i = 0; i < node->inputs.count; i++) {
    df_emit_store(&e, param_of(body, i), df_emit_pointer(&e, i), size_of(param_of(body, i)));
  }
  df_emit(code, WASM_GET, STEPS_LEFT, WASM_I32_EQZ);
  fusion->routine = df_emitter_finish(&e, fusion->module);
  return true;
}
