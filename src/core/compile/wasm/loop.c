// The routine of a fused loop: the code for each step of its plan, and the loop around them.
#include <stddef.h>

#include "compile/plan/patterns.h"
#include "compile/wasm/elements.h"
#include "compile/wasm/loop_frame.h"
#include "compile/wasm/routines.h"
#include "kernels/loops.h"
#include "ops/named.h"
#include "passes/fusible.h"

enum { FRAME, STEPS_LEFT };  // parameters
enum { MOST_LANES = 4 };

static int slot_field(int slot, size_t field) {
  return (int)(offsetof(df_loop_frame, slots) + (size_t)slot * sizeof(df_loop_slot) + field);
}
#define SLOT(slot, field) slot_field(slot, offsetof(df_loop_slot, field))

static void emit_field(df_code *code, int offset) {
  df_emit(code, WASM_GET, FRAME, WASM_I32_LOAD);
  df_emit_offset(code, offset);
}

static void emit_with_int(df_code *code, uint8_t opcode, int32_t operand) {
  df_emit_int(code, operand);
  df_emit(code, opcode);
}

// Moves the integer on the stack to a new local.
static int keep_int(df_code *code) {
  int local = df_code_local(code, WASM_I32);
  df_emit_set(code, local);
  return local;
}

// Pushes 32 bits of an element: the low ones, or the high ones of 64.
static void emit_bits(df_loop_writer *w, df_value value, int element, bool high) {
  df_emit_get(&w->e.code, df_emit_adjacent(w, df_ref_plus(df_ref_to(w, value), element), 1));
  df_emit(&w->e.code, WASM_SIMD, SIMD_I32X4_EXTRACT, high);
}

static void emit_copy(df_loop_writer *w, df_ref to, df_ref from) {
  if (to.kind == from.kind && to.local == from.local && to.offset == from.offset) return;
  df_emit_transfer(w, to, from, df_count_of(from.value), NULL);
}

// Stores `value` if it is in registers, and gives where it is.
static df_ref in_memory(df_loop_writer *w, df_value value) {
  df_ref ref = df_ref_to(w, value);
  if (df_place_of(w->plan, value)->storage != DF_IN_REGISTERS) return ref;
  df_ref stored = df_ref_to_scratch(w, value);
  emit_copy(w, stored, ref);
  return stored;
}

// Leaves a step to C. If it is `sure_to_fail`, the engine need keep nothing across the call.
static void emit_call(df_loop_writer *w, const df_loop_step *step, bool sure_to_fail) {
  df_code *code = &w->e.code;
  for (int i = 0; i < step->node->inputs.count; i++) in_memory(w, df_input(step->node, i));
  df_emit_get(code, FRAME);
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
  df_ref ref = df_ref_to(w, operand), refs[MOST_LANES];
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

// Emits the group that starts at step `first`, and gives where it ends.
static int emit_group(df_loop_writer *w, int first, int end) {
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
    emit_bits(w, indices, shift.index.index, false);
    int index = keep_int(code);
    df_emit_get(code, index);
    emit_with_int(code, WASM_I32_SHR_S, 31);
    int sign = keep_int(code);
    if (df_spec_of(indices)->dtype == DF_INT64) {
      emit_bits(w, indices, shift.index.index, true);
      df_emit_get(code, sign);
      df_emit(code, WASM_I32_NE, WASM_I32_OR);
    }
    df_emit_get(code, sign);
    emit_with_int(code, WASM_I32_AND, shift.wraps ? shift.limit : 0);
    df_emit_get(code, index);
    df_emit(code, WASM_I32_ADD);
    df_emit_with(code, WASM_TEE, index);
    emit_with_int(code, WASM_I32_GE_U, shift.limit);
    df_emit(code, WASM_I32_OR);
    if (at.kind != DF_REF_MEMORY) continue;
    df_emit_get(code, index);
    emit_with_int(code, WASM_I32_MUL,
                  shift.stride * (int)df_dtype_size(df_spec_of(at.value)->dtype));
    df_emit_get(code, at.local);
    df_emit(code, WASM_I32_ADD);
    at.local = keep_int(code);
  }
  return at;
}

static df_ref element_of(df_loop_writer *w, const df_loop_step *step, df_element element) {
  if (element.input < 0) return df_ref_to_zeros(w, df_result(step->node, 0));
  return df_ref_plus(df_ref_to(w, df_input(step->node, element.input)), element.index);
}

static void emit_move(df_loop_writer *w, const df_loop_step *step) {
  df_value result = df_result(step->node, step->which);
  df_ref to = df_ref_to(w, result), box = {0}, refs[MOST_LANES];
  if (step->shifts.count > 0) {
    box = emit_shifts(w, step, in_memory(w, df_input(step->node, 0)));
    df_emit(&w->e.code, WASM_IF, WASM_VOID);
    emit_call(w, step, true);
    df_emit(&w->e.code, WASM_END);
  }
  for (int at = 0, size = df_count_of(result), count; at < size; at += count) {
    count = df_least(w->e.lane_count, size - at);
    for (int i = 0; i < count; i++) {
      df_element element = step->elements[at + i];
      refs[i] = box.value.node ? df_ref_plus(box, element.index) : element_of(w, step, element);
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

static void emit_write(df_loop_writer *w, const df_loop_step *step) {
  df_value result = df_result(step->node, 0), updates = df_input(step->node, step->which);
  df_ref whole = df_ref_to(w, result), box = emit_shifts(w, step, whole);
  df_emit(&w->e.code, WASM_IF, WASM_VOID);
  if (step->shifts.count > 0) emit_call(w, step, false);
  df_emit(&w->e.code, WASM_ELSE);
  emit_copy(w, whole,
            step->from_zeros ? df_ref_to_zeros(w, result) : df_ref_to(w, df_input(step->node, 0)));
  for (int at = 0, size = df_count_of(updates), run; at < size; at += run) {
    run = df_run_length(step->elements + at, size - at);
    df_emit_transfer(w, df_ref_plus(box, step->elements[at].index),
                     df_ref_plus(df_ref_to(w, updates), at), run, step->combine);
  }
  df_emit(&w->e.code, WASM_END);
}

// Combines `steps` vectors of terms. Lane i of vector j has term `first + i * across + j * along`,
// if that is before `end`. A sum starts from +0, which is also the sum of negative zeros.
static int emit_terms(df_loop_writer *w, const df_loop_step *step, int first, int end, int across,
                      int along, int steps) {
  df_value like = df_result(step->node, 0);
  bool sums = step->combine == &df_op_add_v2;
  int total = sums ? df_code_zero(&w->e.code) : 0;
  for (int j = 0; j < steps; j++, first += along) {
    int term = 0;
    for (int factor = 0; factor < step->factors; factor++) {
      df_ref refs[MOST_LANES];
      int count = 0;
      for (int at = first; count < w->e.lane_count; at += across) {
        if (at >= end && across != 1) break;
        refs[count++] = at < end ? element_of(w, step, step->elements[at * step->factors + factor])
                        : sums   ? df_ref_to_zeros(w, like)
                                 : refs[0];
      }
      int next = df_emit_lanes(w, refs, count);
      term = factor == 0 ? next : df_emit_combined(w, &df_op_mul, like, term, next);
    }
    total = total ? df_emit_combined(w, step->combine, like, total, term) : term;
  }
  return total;
}

// Combines each pair of adjacent lanes: those of `x` in the first half, and of `y` in the second.
static int emit_pairs(df_loop_writer *w, const df_loop_step *step, int x, int y) {
  df_value like = df_result(step->node, 0);
  int lanes = w->e.lane_count, sides[2];
  for (int side = 0; side < 2; side++) {
    df_ref refs[MOST_LANES];
    for (int i = 0; i < lanes; i++) {
      refs[i] =
          (df_ref){like, 2 * i % lanes + side, DF_REF_VECTORS, .local = 2 * i < lanes ? x : y};
    }
    sides[side] = df_emit_lanes(w, refs, lanes);
  }
  return df_emit_combined(w, step->combine, like, sides[0], sides[1]);
}

// Where the terms of a result lie side by side, a vector holds several of those. Otherwise it holds
// one term for each of several results.
static void emit_fold(df_loop_writer *w, const df_loop_step *step) {
  df_value result = df_result(step->node, 0);
  int lanes = w->e.lane_count, depth = step->depth, size = df_count_of(result);
  bool by_rows = depth >= lanes;
  for (int i = 0; i < step->factors && by_rows; i++) {
    by_rows = step->elements[step->factors + i].index == step->elements[i].index + 1;
  }
  for (int at = 0; at < size; at += lanes) {
    int count = df_least(lanes, size - at), totals[MOST_LANES] = {0};
    if (!by_rows)
      totals[0] = emit_terms(w, step, at * depth, (at + count) * depth, depth, 1, depth);
    for (int i = 0; i < lanes && by_rows; i++) {
      int first = (at + i) * depth;
      totals[i] = i >= count ? totals[0]
                             : emit_terms(w, step, first, first + depth, 1, lanes,
                                          df_vectors_for(&w->e, depth));
    }
    for (int left = lanes / 2; left > 0 && by_rows; left /= 2) {
      for (int i = 0; i < left; i++)
        totals[i] = emit_pairs(w, step, totals[2 * i], totals[2 * i + 1]);
    }
    df_ref total = {result, .kind = DF_REF_VECTORS, .local = totals[0]};
    df_emit_put(w, df_ref_plus(df_ref_to(w, result), at), df_emit_adjacent(w, total, count), count);
  }
}

static void emit_list_op(df_loop_writer *w, const df_loop_step *step) {
  df_code *code = &w->e.code;
  const df_node *node = step->node;
  const df_op *op = node->op;
  int slot = df_place_of(w->plan, df_input(node, 0))->slot;
  bool pushes = op == &df_op_tensor_list_push_back, pops = op == &df_op_tensor_list_pop_back;
  bool sets = op == &df_op_tensor_list_set_item, resizes = op == &df_op_tensor_list_resize;
  bool grows = pushes || (sets && node->attrs[0].i);
  emit_field(code, SLOT(slot, count));
  if (op == &df_op_tensor_list_length) {
    df_emit_simd(code, SIMD_I32X4_SPLAT);
    df_emit_set(code, df_ref_to(w, df_result(node, 0)).local);
    return;
  }
  int count = keep_int(code);
  if (pushes || pops) {
    df_emit_get(code, count);
    emit_with_int(code, WASM_I32_SUB, pops);
  } else {
    emit_bits(w, df_input(node, 1), 0, false);
  }
  int index = keep_int(code);

  df_emit_get(code, index);
  df_emit_get(code, count);
  df_emit(code, grows || resizes ? WASM_I32_GT_U : WASM_I32_GE_U);
  if (grows) {
    df_emit_get(code, index);
    emit_field(code, SLOT(slot, capacity));
    df_emit(code, WASM_I32_GE_U, WASM_I32_OR);
  }
  df_emit(code, WASM_IF, WASM_VOID);
  emit_call(w, step, !grows && !resizes);
  df_emit(code, WASM_END);

  if (grows || pops || resizes) {
    df_emit_get(code, FRAME);
    df_emit_get(code, index);
    if (grows) {
      emit_with_int(code, WASM_I32_ADD, 1);
      df_emit_get(code, count);
      df_emit_get(code, index);
      df_emit_get(code, count);
      df_emit(code, WASM_I32_GE_U, WASM_SELECT);
    }
    df_emit(code, WASM_I32_STORE);
    df_emit_offset(code, SLOT(slot, count));
  }
  if (resizes) return;

  df_value item = pushes || sets ? df_input(node, node->inputs.count - 1) : df_result(node, pops);
  df_emit_get(code, index);
  emit_with_int(code, WASM_I32_MUL,
                df_count_of(item) * (int)df_dtype_size(df_spec_of(item)->dtype));
  emit_field(code, SLOT(slot, data));
  df_emit(code, WASM_I32_ADD);
  df_ref cell = {item, .local = keep_int(code)};
  if (!pushes && !sets) {
    emit_copy(w, df_ref_to(w, item), cell);
    return;
  }
  emit_copy(w, cell, df_ref_to(w, item));
  emit_field(code, SLOT(slot, is_set));
  df_emit_get(code, index);
  df_emit(code, WASM_I32_ADD, WASM_I32_CONST, true, WASM_I32_STORE8, 0, 0);
}

// The functions of a branch are a chain of if and else, of which the last has no test.
static void emit_branch(df_loop_writer *w, const df_loop_step *step) {
  df_code *code = &w->e.code;
  const df_node *node = step->node;
  bool is_last = !df_node_function(node, step->which + 1);
  if (step->kind == DF_STEP_ENTER) {
    if (is_last) return;
    emit_bits(w, df_input(node, 0), 0, false);
    if (node->op != &df_op_if) emit_with_int(code, WASM_I32_EQ, step->which);
    df_emit(code, WASM_IF, WASM_VOID);
    return;
  }
  const df_values *results = &df_node_function(node, step->which)->results;
  for (int i = 0; i < results->count; i++) {
    df_value output = df_result(node, i);
    if (df_place_of(w->plan, output)->storage == DF_IN_SLOT) continue;
    emit_copy(w, df_ref_to(w, output), df_ref_to(w, results->items[i]));
  }
  if (!is_last) df_emit(code, WASM_ELSE);
  for (int i = 0; i < step->which && is_last; i++) df_emit(code, WASM_END);
}

static void emit_steps(df_loop_writer *w, int first, int end) {
  for (int i = first; i < end; i++) {
    const df_loop_step *step = &w->plan->steps.items[i];
    switch (step->kind) {
      case DF_STEP_COMPUTE: i = emit_group(w, i, end) - 1; break;
      case DF_STEP_MOVE: emit_move(w, step); break;
      case DF_STEP_WRITE: emit_write(w, step); break;
      case DF_STEP_FOLD: emit_fold(w, step); break;
      case DF_STEP_LIST: emit_list_op(w, step); break;
      case DF_STEP_KERNEL: emit_call(w, step, false); break;
      default: emit_branch(w, step);
    }
  }
}

static df_ref ref_to_new_locals(df_loop_writer *w, df_value value) {
  int count = df_count_of(value);
  int local = df_emitter_declare(&w->e, value, df_vectors_for(&w->e, count), count == 1);
  return (df_ref){value, .kind = count == 1 ? DF_REF_UNIFORM : DF_REF_VECTORS, .local = local};
}

// A result may be the old value of another variable, so those are set aside before any is changed.
static void emit_next_state(df_loop_writer *w, const df_graph *body) {
  df_ref *next = df_new(df_ref, body->results.count);
  w->e.code.body.failed |= !next;
  for (int i = 0; next && i < 2 * body->results.count; i++) {
    int slot = i % body->results.count;
    df_value result = body->results.items[slot];
    const df_place *place = df_place_of(w->plan, result);
    if (w->plan->variables[slot].is_invariant) continue;
    if (place->storage == DF_IN_SLOT && place->slot == slot) continue;
    if (i > slot) {
      emit_copy(w, df_ref_to(w, df_result(df_graph_param(body, slot), 0)), next[slot]);
      continue;
    }
    df_ref now = next[slot] = df_ref_to(w, result);
    if (place->storage == DF_IN_REGISTERS && df_is_placeholder(place->value.node)) {
      next[slot] = ref_to_new_locals(w, result);
    } else if (place->storage == DF_IN_SLOT || place->storage == DF_IN_OTHER) {
      next[slot] = df_ref_to_scratch(w, result);
    }
    emit_copy(w, next[slot], now);
  }
  df_free(next);
}

// Between the tensors of the loop variables, and the registers of those that are kept there.
static void emit_state(df_loop_writer *w, const df_graph *body, bool stores) {
  for (int i = 0; i < body->results.count; i++) {
    df_value state = df_result(df_graph_param(body, i), 0);
    if (df_place_of(w->plan, state)->storage != DF_IN_REGISTERS) continue;
    if (stores && w->plan->variables[i].is_invariant) continue;
    emit_field(&w->e.code, SLOT(i, data));
    df_ref sides[] = {df_ref_to(w, state), {state, .local = keep_int(&w->e.code)}};
    emit_copy(w, sides[stores], sides[!stores]);
  }
}

// The places in a slot all have the local of the first, which is that of the loop variable.
static void declare_places(df_loop_writer *w) {
  df_code *code = &w->e.code;
  emit_field(code, offsetof(df_loop_frame, scratch));
  w->scratch = keep_int(code);
  w->origin = df_code_local(code, WASM_I32);
  for (int i = 0; i < w->plan->places.count; i++) {
    const df_place *place = w->plan->places.items[i];
    if (place->storage == DF_IN_REGISTERS) {
      w->locals[i] = ref_to_new_locals(w, place->value).local;
    } else if (place->storage >= DF_IN_SLOT && i == place->slot) {
      emit_field(code, SLOT(i, data));
      w->locals[i] = keep_int(code);
    } else if (place->storage >= DF_IN_SLOT) {
      w->locals[i] = w->locals[place->slot];
    }
  }
}

static void emit_routine(df_loop_writer *w) {
  df_code *code = &w->e.code;
  const df_loop_plan *plan = w->plan;
  const df_graph *cond = df_node_function(plan->node, 0), *body = df_node_function(plan->node, 1);
  declare_places(w);
  emit_state(w, body, false);
  emit_steps(w, 0, plan->condition_start);
  df_emit(code, WASM_LOOP, WASM_VOID);
  emit_steps(w, plan->condition_start, plan->body_start);
  emit_bits(w, cond->results.items[0], 0, false);
  df_emit(code, WASM_IF, WASM_VOID);
  emit_steps(w, plan->body_start, plan->steps.count);
  emit_next_state(w, body);
  df_emit(code, WASM_GET, STEPS_LEFT, WASM_I32_CONST, 1, WASM_I32_SUB, WASM_TEE, STEPS_LEFT);
  df_emit(code, WASM_BR_IF, 1, WASM_END, WASM_END);
  emit_state(w, body, true);
  df_emit(code, WASM_GET, STEPS_LEFT, WASM_I32_EQZ);
}

int df_emit_loop(df_module *module, const df_fusion *fusion) {
  const df_loop_plan *plan = fusion->loop;
  df_loop_writer w = {df_emitter_open(module, plan->is_wide), plan,
                      .locals = df_new(int, plan->places.count)};
  w.e.code.body.failed = !w.locals;
  if (w.locals) emit_routine(&w);
  df_free(w.locals);
  return df_emitter_finish(&w.e);
}
