#include "compile/wasm/loop_steps.h"

#include "compile/plan/patterns.h"
#include "kernels/loops.h"
#include "ops/named.h"
#include "passes/fusible.h"

void df_emit_frame_field(df_code *code, int offset) {
  df_emit(code, WASM_GET, DF_FRAME_PARAM, WASM_I32_LOAD);
  df_emit_offset(code, offset);
}

// Stores `value` if it is in registers, and gives where it is.
static df_ref in_memory(df_loop_writer *w, df_value value) {
  df_ref ref = df_ref_to(w, value);
  if (df_place_of(w->plan, value)->storage != DF_IN_REGISTERS) return ref;
  df_ref stored = df_ref_to_scratch(w, value);
  df_emit_copy(w, stored, ref);
  return stored;
}

void df_emit_step_call(df_loop_writer *w, const df_loop_step *step, bool sure_to_fail) {
  df_code *code = &w->e.code;
  for (int i = 0; i < step->node->inputs.count; i++) in_memory(w, df_input(step->node, i));
  df_emit_get(code, DF_FRAME_PARAM);
  df_emit_int(code, (int32_t)(step - w->plan->steps.items));
  df_emit_int(code, 0);
  df_emit_with(code, WASM_CALL,
               df_module_import(code->module, (df_function)df_run_loop_step, DF_WASM_ROUTINE));
  if (!sure_to_fail) df_emit(code, WASM_IF, WASM_VOID);
  df_emit(code, WASM_I32_CONST, DF_LOOP_FAILED, WASM_RETURN);
  if (!sure_to_fail) df_emit(code, WASM_END);
}

// Fusible nodes of one size, which go through their elements together.
typedef struct group {
  int first, end;  // indices of steps
} group;

static void bind_operand(df_loop_writer *w, const group *g, const df_node *node, df_value operand,
                         int first, int count) {
  df_emitter *e = &w->e;
  const df_spec *from = df_spec_of(operand), *to = &node->outputs.items[0].spec;
  const df_place *place = df_place_of(w->plan, operand);
  if (df_single_constant(operand)) return;
  if (place->made >= g->first && !place->whole && df_fusible_operands(place->value.node)) {
    df_emitter_bind(e, operand, df_emitter_local(e, place->value, 0), df_count_of(operand) == 1);
    return;
  }
  df_ref ref = df_ref_to(w, operand), refs[DF_MOST_LANES];
  if (df_count_of(operand) == 1) {
    int cursor = w->cursor;
    w->cursor = 0;
    df_emitter_bind(e, operand, df_emit_lanes(w, &ref, 1), true);
    w->cursor = cursor;
    return;
  }
  int local = df_emitter_declare(e, operand, df_vectors_for(e, count), false);
  for (int at = 0; at < count; at += e->lane_count) {
    int lanes = df_least(e->lane_count, count - at);
    for (int i = 0; i < lanes; i++) {
      refs[i] = df_ref_plus(ref, df_broadcast_index(from, to, first + at + i));
    }
    df_emit_get(&e->code, df_emit_lanes(w, refs, lanes));
    df_emit_set(&e->code, local++);
  }
}

static void compute_chunk(df_loop_writer *w, const void *context, int first, int count) {
  const group *g = context;
  for (int i = g->first; i < g->end; i++) {
    const df_node *node = w->plan->steps.items[i].node;
    df_value result = df_result(node, 0);
    for (int j = df_fusible_operands(node); j-- > 0;) {
      bind_operand(w, g, node, df_input(node, j), first, count);
    }
    df_emit_node(&w->e, node, count);
    if (df_place_of(w->plan, result)->last_use < g->end) continue;
    for (int at = 0, lanes = w->e.lane_count; at < count; at += lanes) {
      df_emit_put(w, df_ref_plus(df_ref_to(w, result), first + at),
                  df_emitter_local(&w->e, result, at / lanes), df_least(lanes, count - at));
    }
  }
}

int df_emit_compute_steps(df_loop_writer *w, int first, int end) {
  const df_loop_step *steps = w->plan->steps.items;
  int size = df_count_of(df_result(steps[first].node, 0));
  group g = {first, first + 1};
  while (g.end < end && steps[g.end].kind == DF_STEP_COMPUTE &&
         df_count_of(df_result(steps[g.end].node, 0)) == size) {
    g.end++;
  }
  df_emit_in_chunks(w, size, compute_chunk, &g);
  return g.end;
}

// Moves `at` by the shifts of a step, and pushes whether any of them is out of range.
static df_ref emit_shifts(df_loop_writer *w, const df_loop_step *step, df_ref at) {
  df_code *code = &w->e.code;
  df_emit_int(code, 0);
  for (int i = 0; i < step->shifts.count; i++) {
    df_shift shift = step->shifts.items[i];
    df_value indices = df_input(step->node, shift.index.input);
    df_emit_bits(w, indices, shift.index.index, false);
    int index = df_emit_keep(code, WASM_I32);
    df_emit_get(code, index);
    df_emit_with_int(code, WASM_I32_SHR_S, 31);
    int sign = df_emit_keep(code, WASM_I32);
    if (df_spec_of(indices)->dtype == DF_INT64) {
      df_emit_bits(w, indices, shift.index.index, true);
      df_emit_get(code, sign);
      df_emit(code, WASM_I32_NE, WASM_I32_OR);
    }
    df_emit_get(code, sign);
    df_emit_with_int(code, WASM_I32_AND, shift.wraps ? shift.limit : 0);
    df_emit_get(code, index);
    df_emit(code, WASM_I32_ADD);
    df_emit_with(code, WASM_TEE, index);
    df_emit_with_int(code, WASM_I32_GE_U, shift.limit);
    df_emit(code, WASM_I32_OR);
    if (at.kind != DF_REF_MEMORY) continue;
    df_emit_get(code, index);
    df_emit_with_int(code, WASM_I32_MUL, shift.stride * df_width_of(at.value));
    df_emit_get(code, at.local);
    df_emit(code, WASM_I32_ADD);
    at.local = df_emit_keep(code, WASM_I32);
  }
  return at;
}

void df_emit_move_step(df_loop_writer *w, const df_loop_step *step) {
  df_value result = df_result(step->node, step->which);
  df_ref to = df_ref_to(w, result), box = {0}, refs[DF_MOST_LANES] = {0};
  if (step->shifts.count > 0) {
    box = emit_shifts(w, step, in_memory(w, df_input(step->node, 0)));
    df_emit(&w->e.code, WASM_IF, WASM_VOID);
    df_emit_step_call(w, step, true);
    df_emit(&w->e.code, WASM_END);
  }
  for (int at = 0, size = df_count_of(result), count; at < size; at += count) {
    count = df_least(w->e.lane_count, size - at);
    for (int i = 0; i < count; i++) {
      df_element element = step->elements[at + i];
      refs[i] = box.value.node ? df_ref_plus(box, element.index)
                               : df_ref_to_element(w, step->node, element);
    }
    int run = df_run_length(step->elements + at, size - at);
    if (to.kind == DF_REF_MEMORY && run >= DF_LEAST_RUN) {
      count = run < size - at ? run - run % w->e.lane_count : run;
      df_emit_transfer(w, df_ref_plus(to, at), refs[0], count, NULL);
    } else {
      df_emit_put(w, df_ref_plus(to, at), df_emit_lanes(w, refs, count), count);
    }
  }
}

void df_emit_write_step(df_loop_writer *w, const df_loop_step *step) {
  df_value result = df_result(step->node, 0), updates = df_input(step->node, step->which);
  df_ref whole = df_ref_to(w, result), box = emit_shifts(w, step, whole);
  df_emit(&w->e.code, WASM_IF, WASM_VOID);
  if (step->shifts.count > 0) df_emit_step_call(w, step, false);
  df_emit(&w->e.code, WASM_ELSE);
  df_emit_copy(
      w, whole,
      step->from_zeros ? df_ref_to_zeros(w, result) : df_ref_to(w, df_input(step->node, 0)));
  for (int at = 0, size = df_count_of(updates), run; at < size; at += run) {
    run = df_run_length(step->elements + at, size - at);
    df_emit_transfer(w, df_ref_plus(box, step->elements[at].index),
                     df_ref_plus(df_ref_to(w, updates), at), run, step->combine);
  }
  df_emit(&w->e.code, WASM_END);
}

void df_emit_list_step(df_loop_writer *w, const df_loop_step *step) {
  df_code *code = &w->e.code;
  const df_node *node = step->node;
  const df_op *op = node->op;
  int slot = df_place_of(w->plan, df_input(node, 0))->slot;
  bool pushes = op == &df_op_tensor_list_push_back, pops = op == &df_op_tensor_list_pop_back;
  bool sets = op == &df_op_tensor_list_set_item, resizes = op == &df_op_tensor_list_resize;
  bool grows = pushes || (sets && node->attrs[0].i);
  df_emit_frame_field(code, DF_SLOT_FIELD(slot, count));
  if (op == &df_op_tensor_list_length) {
    df_emit_simd(code, SIMD_I32X4_SPLAT);
    df_emit_set(code, df_ref_to(w, df_result(node, 0)).local);
    return;
  }
  int count = df_emit_keep(code, WASM_I32);
  if (pushes || pops) {
    df_emit_get(code, count);
    df_emit_with_int(code, WASM_I32_SUB, pops);
  } else {
    df_emit_bits(w, df_input(node, 1), 0, false);
  }
  int index = df_emit_keep(code, WASM_I32);

  df_emit_get(code, index);
  df_emit_get(code, count);
  df_emit(code, grows || resizes ? WASM_I32_GT_U : WASM_I32_GE_U);
  if (grows) {
    df_emit_get(code, index);
    df_emit_frame_field(code, DF_SLOT_FIELD(slot, capacity));
    df_emit(code, WASM_I32_GE_U, WASM_I32_OR);
  }
  df_emit(code, WASM_IF, WASM_VOID);
  df_emit_step_call(w, step, !grows && !resizes);
  df_emit(code, WASM_END);

  if (grows || pops || resizes) {
    df_emit_get(code, DF_FRAME_PARAM);
    df_emit_get(code, index);
    if (grows) {
      df_emit_with_int(code, WASM_I32_ADD, 1);
      df_emit_get(code, count);
      df_emit_get(code, index);
      df_emit_get(code, count);
      df_emit(code, WASM_I32_GE_U, WASM_SELECT);
    }
    df_emit(code, WASM_I32_STORE);
    df_emit_offset(code, DF_SLOT_FIELD(slot, count));
  }
  if (resizes) return;

  df_value item = pushes || sets ? df_input(node, node->inputs.count - 1) : df_result(node, pops);
  df_emit_get(code, index);
  df_emit_with_int(code, WASM_I32_MUL, df_count_of(item) * df_width_of(item));
  df_emit_frame_field(code, DF_SLOT_FIELD(slot, data));
  df_emit(code, WASM_I32_ADD);
  df_ref cell = {item, .local = df_emit_keep(code, WASM_I32)};
  if (!pushes && !sets) {
    df_emit_copy(w, df_ref_to(w, item), cell);
    return;
  }
  df_emit_copy(w, cell, df_ref_to(w, item));
  df_emit_frame_field(code, DF_SLOT_FIELD(slot, is_set));
  df_emit_get(code, index);
  df_emit(code, WASM_I32_ADD, WASM_I32_CONST, true, WASM_I32_STORE8, 0, 0);
}
