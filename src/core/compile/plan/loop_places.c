#include "compile/plan/loop_places.h"

#include "compile/plan/patterns.h"
#include "graph/control.h"
#include "passes/fusible.h"

enum { MOST_SCRATCH_BYTES = 1 << 20 };

static df_place *whole_of(df_place *place) { return place->whole ? place->whole : place; }

bool df_fits_scratch(df_value value) {
  return df_plain_size(value) > 0 && df_plain_size(value) <= DF_MOST_IN_SCRATCH;
}

void df_note_width(df_loop_planner *p, df_value value) {
  p->plan->is_wide |= df_width_of(value) == 8 && df_plain_size(value);
}

bool df_share_place(df_loop_planner *p, df_value value, df_place *place) {
  return place && df_map_put(&p->plan->place_of, df_value_key(value), place) == DF_OK;
}

bool df_add_place(df_loop_planner *p, df_value value, df_storage storage, int slot) {
  df_loop_plan *plan = p->plan;
  df_place *place = df_vec_reserve(&plan->places, 1) == DF_OK ? df_new(df_place, 1) : NULL;
  if (!place) return false;
  *place = (df_place){.storage = storage,
                      .id = plan->places.count,
                      .value = value,
                      .slot = slot,
                      .version = p->current.of[slot],
                      .offset = plan->scratch_bytes,
                      .made = plan->steps.count};
  plan->places.items[plan->places.count++] = place;
  if (storage != DF_IN_CONSTANT && df_fits_scratch(value)) {
    plan->scratch_bytes +=
        (df_count_of(value) * df_width_of(value) + DF_ALIGNMENT - 1) & -DF_ALIGNMENT;
  }
  if (storage != DF_IN_CONSTANT) df_note_width(p, value);
  return df_share_place(p, value, place) && plan->scratch_bytes <= MOST_SCRATCH_BYTES;
}

bool df_add_fresh_place(df_loop_planner *p, df_value value, bool may_be_in_registers) {
  bool in_registers = may_be_in_registers && df_plain_size(value) <= DF_MOST_IN_REGISTERS;
  return df_fits_scratch(value) &&
         df_add_place(p, value, in_registers ? DF_IN_REGISTERS : DF_IN_SCRATCH, 0);
}

df_place *df_use_place(df_loop_planner *p, df_value value) {
  df_place *place = df_place_of(p->plan, value);
  df_place *whole = whole_of(place);
  whole->last_use = p->plan->steps.count;
  if (whole->storage != DF_IN_SLOT) return place;
  p->plan->variables[whole->slot].last_use = whole->last_use;
  if (whole->version == p->current.of[whole->slot]) return place;
  p->read_overwritten = true;
  return NULL;
}

bool df_place_over_input(df_loop_planner *p, const df_node *node) {
  const df_place *place = df_place_of(p->plan, df_input(node, 0));
  if (place->storage != DF_IN_SLOT || p->plan->variables[place->slot].is_invariant) return false;
  if (p->prefers_copies && df_fits_scratch(place->value)) return false;
  for (int i = 1; i < node->inputs.count; i++) {
    // The outputs of a branch can be different places in one slot.
    const df_place *other = whole_of(df_place_of(p->plan, df_input(node, i)));
    if (other->storage == DF_IN_SLOT && other->slot == place->slot) return false;
  }
  p->current.of[place->slot] = (int16_t)(p->plan->steps.count + 1);
  return df_add_place(p, df_result(node, 0), DF_IN_SLOT, place->slot);
}

bool df_place_within_input(df_loop_planner *p, const df_loop_step *step, df_value result) {
  df_element first = step->elements[0];
  int count = df_count_of(result);
  if (count <= DF_MOST_IN_REGISTERS || step->shifts.count > 0 || first.input < 0 ||
      df_run_length(step->elements, count) < count) {
    return false;
  }
  df_place *from = df_place_of(p->plan, df_input(step->node, first.input));
  // A part is always smaller than its whole, so no step computes the one along with the other.
  if (count == df_count_of(from->value)) return df_share_place(p, result, from);
  df_place *whole = whole_of(from);
  if (whole->storage == DF_IN_REGISTERS || whole->storage == DF_IN_CONSTANT ||
      !df_fits_scratch(whole->value) || !df_add_place(p, result, DF_IN_OTHER, 0)) {
    return false;
  }
  df_place *part = df_place_of(p->plan, result);
  part->whole = whole;
  part->first = from->first + first.index;
  return true;
}

bool df_place_state(df_loop_planner *p, const df_graph *cond, const df_graph *body) {
  for (int i = 0; i < body->results.count; i++) {
    df_value param = df_result(df_graph_param(body, i), 0);
    bool is_invariant = p->plan->variables[i].is_invariant = df_is_loop_invariant(body, i);
    int64_t size = df_plain_size(param);
    bool in_registers = size > 0 && size <= (is_invariant ? 1 : DF_MOST_IN_REGISTERS);
    if (!df_add_place(p, param, in_registers ? DF_IN_REGISTERS : DF_IN_SLOT, i) ||
        !df_share_place(p, df_result(df_graph_param(cond, i), 0), df_place_of(p->plan, param))) {
      return false;
    }
  }
  return true;
}

bool df_place_next_state(df_loop_planner *p, const df_graph *body, int slot) {
  df_value param = df_result(df_graph_param(body, slot), 0), result = body->results.items[slot];
  df_place *next = df_place_of(p->plan, result);
  const df_loop_variable *variable = &p->plan->variables[slot];
  bool stays = next->storage == DF_IN_SLOT && next->slot == slot;
  if (df_spec_of(param)->dtype == DF_VARIANT) {
    return stays && (variable->content || p->current.of[slot] == 0);
  }
  if (!df_spec_equal(df_spec_of(param), df_spec_of(result))) return false;
  // A large value is computed straight into its slot, if nothing needs what was there.
  if (next->storage == DF_IN_SCRATCH && df_count_of(result) > DF_MOST_IN_REGISTERS &&
      df_fusible_operands(next->value.node) && variable->last_use <= next->made &&
      next->made >= p->plan->body_start &&
      p->plan->steps.items[next->made].kind == DF_STEP_COMPUTE) {
    next->storage = DF_IN_SLOT;
    next->slot = slot;
  }
  return variable->is_invariant || df_fits_scratch(param) || (stays && df_plain_size(param));
}
