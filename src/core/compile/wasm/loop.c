// The routine of a fused loop: its state, its branches, and the loop around its steps.
#include "compile/wasm/loop_steps.h"
#include "compile/wasm/routines.h"
#include "ops/named.h"

// The functions of a branch are a chain of if and else, of which the last has no test.
static void emit_branch(df_loop_writer *w, const df_loop_step *step) {
  df_code *code = &w->e.code;
  const df_node *node = step->node;
  bool is_last = !df_node_function(node, step->which + 1);
  if (step->kind == DF_STEP_ENTER) {
    if (is_last) return;
    df_emit_bits(w, df_input(node, 0), 0, false);
    if (node->op != &df_op_if) df_emit_with_int(code, WASM_I32_EQ, step->which);
    df_emit(code, WASM_IF, WASM_VOID);
    return;
  }
  const df_values *results = &df_node_function(node, step->which)->results;
  for (int i = 0; i < results->count; i++) {
    df_value output = df_result(node, i);
    if (df_place_of(w->plan, output)->storage == DF_IN_SLOT) continue;
    df_emit_copy(w, df_ref_to(w, output), df_ref_to(w, results->items[i]));
  }
  if (!is_last) df_emit(code, WASM_ELSE);
  for (int i = 0; i < step->which && is_last; i++) df_emit(code, WASM_END);
}

static void emit_steps(df_loop_writer *w, int first, int end) {
  for (int i = first; i < end; i++) {
    const df_loop_step *step = &w->plan->steps.items[i];
    switch (step->kind) {
      case DF_STEP_COMPUTE: i = df_emit_compute_steps(w, i, end) - 1; break;
      case DF_STEP_MOVE: df_emit_move_step(w, step); break;
      case DF_STEP_WRITE: df_emit_write_step(w, step); break;
      case DF_STEP_FOLD: df_emit_fold_step(w, step); break;
      case DF_STEP_LIST: df_emit_list_step(w, step); break;
      case DF_STEP_KERNEL: df_emit_step_call(w, step, false); break;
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
      df_emit_copy(w, df_ref_to(w, df_result(df_graph_param(body, slot), 0)), next[slot]);
      continue;
    }
    df_ref now = next[slot] = df_ref_to(w, result);
    if (place->storage == DF_IN_REGISTERS && df_is_placeholder(place->value.node)) {
      next[slot] = ref_to_new_locals(w, result);
    } else if (place->storage == DF_IN_SLOT || place->storage == DF_IN_OTHER) {
      next[slot] = df_ref_to_scratch(w, result);
    }
    df_emit_copy(w, next[slot], now);
  }
  df_free(next);
}

// Between the tensors of the loop variables, and the registers of those that are kept there.
static void emit_state(df_loop_writer *w, const df_graph *body, bool stores) {
  for (int i = 0; i < body->results.count; i++) {
    df_value state = df_result(df_graph_param(body, i), 0);
    if (df_place_of(w->plan, state)->storage != DF_IN_REGISTERS) continue;
    if (stores && w->plan->variables[i].is_invariant) continue;
    df_emit_frame_field(&w->e.code, DF_SLOT_FIELD(i, data));
    df_ref sides[] = {df_ref_to(w, state), {state, .local = df_emit_keep(&w->e.code, WASM_I32)}};
    df_emit_copy(w, sides[stores], sides[!stores]);
  }
}

// The places in a slot all have the local of the first, which is that of the loop variable.
static void declare_places(df_loop_writer *w) {
  df_code *code = &w->e.code;
  df_emit_frame_field(code, offsetof(df_loop_frame, scratch));
  w->scratch = df_emit_keep(code, WASM_I32);
  w->origin = df_code_local(code, WASM_I32);
  for (int i = 0; i < w->plan->places.count; i++) {
    const df_place *place = w->plan->places.items[i];
    if (place->storage == DF_IN_REGISTERS) {
      w->locals[i] = ref_to_new_locals(w, place->value).local;
    } else if (place->storage >= DF_IN_SLOT && i == place->slot) {
      df_emit_frame_field(code, DF_SLOT_FIELD(i, data));
      w->locals[i] = df_emit_keep(code, WASM_I32);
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
  df_emit_bits(w, cond->results.items[0], 0, false);
  df_emit(code, WASM_IF, WASM_VOID);
  emit_steps(w, plan->body_start, plan->steps.count);
  emit_next_state(w, body);
  df_emit(code, WASM_GET, DF_ITERATIONS_PARAM, WASM_I32_CONST, 1, WASM_I32_SUB, WASM_TEE,
          DF_ITERATIONS_PARAM);
  df_emit(code, WASM_BR_IF, 1, WASM_END, WASM_END);
  emit_state(w, body, true);
  df_emit(code, WASM_GET, DF_ITERATIONS_PARAM, WASM_I32_EQZ);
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
