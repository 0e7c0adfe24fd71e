#include "gpu/run/turn.h"

#include "gpu/run/variables.h"
#include "gpu/run/versions.h"

typedef struct use {
  df_tensor *handle;
  df_tensor *shadow;  // or NULL
  bool is_written;
} use;

struct df_turn {
  df_object object;
  DF_VEC(use) uses;
  df_map places;  // a variable -> one more than its index in `uses`
  bool writes;
  df_turn_state state;
};

// Adds the share of `u` to the counts of its variable, or with a `sign` of -1 takes it away. Nobody
// else can reach a shadow, so that needs none.
static void count(const df_turn *turn, const use *u, int sign) {
  if (u->shadow) return;
  df_variable *variable = df_variable_of(u->handle);
  if (turn->state == DF_TURN_PENDING && u->is_written) variable->reservations += sign;
  if (turn->state == DF_TURN_ACTIVE) variable->loans += sign;
}

void df_turn_set_state(df_turn *turn, df_turn_state state) {
  if (state == turn->state) return;
  // Workers may be using a variable, so its loan must not lapse in between.
  df_turn before = *turn;
  turn->state = state;
  for (int i = 0; i < turn->uses.count; i++) {
    count(turn, &turn->uses.items[i], 1);
    count(&before, &turn->uses.items[i], -1);
  }
}

static void clear_turn(void *object) {
  df_turn *turn = object;
  df_turn_set_state(turn, DF_TURN_IDLE);
  for (int i = 0; i < turn->uses.count; i++) {
    df_release(turn->uses.items[i].handle);
    df_release(turn->uses.items[i].shadow);
  }
  df_vec_free(&turn->uses);
  df_map_free(&turn->places);
}

static const df_class turn_class = {.name = "turn", .clear = clear_turn};

static use *use_of(const df_turn *turn, const df_tensor *handle) {
  uintptr_t place = df_map_get_number(&turn->places, df_pointer_key(df_variable_of(handle)));
  return place ? &turn->uses.items[place - 1] : NULL;
}

typedef struct collector {
  df_turn *turn;
  bool is_written;
  df_status status;
} collector;

static void collect(df_tensor **handle, void *context) {
  collector *c = context;
  df_turn *turn = c->turn;
  if (c->status != DF_OK || use_of(turn, *handle)) return;
  const df_variable *variable = df_variable_of(*handle);
  // The random state never leaves the CPU, and a step must not keep others from drawing.
  use added = {.handle = *handle, .is_written = c->is_written && !variable->is_random};
  c->status = df_vec_push(&turn->uses, added);
  if (c->status != DF_OK) return;
  df_retain(added.handle);
  turn->writes |= added.is_written;
  c->status =
      df_map_put_number(&turn->places, df_pointer_key(variable), (uintptr_t)turn->uses.count);
}

static df_turn *collected(const collector *c) {
  if (c->status == DF_OK) return c->turn;
  df_release(c->turn);
  return NULL;
}

df_turn *df_turn_of_version(const df_run *run) {
  collector c = {.turn = df_object_new(df_turn, &turn_class)};
  if (!c.turn) return NULL;
  df_frame *frame = run->top;
  for (int i = 0; i < frame->graph->params.count; i++) {
    int slot = frame->program->feed_writes[i].slot;
    if (slot == DF_NO_SLOT || !df_variable_of(frame->slots[slot])) continue;
    c.is_written = df_may_write(frame->graph, i);
    collect(&frame->slots[slot], &c);
  }
  return collected(&c);
}

df_turn *df_turn_of_run(const df_run *run, bool writes) {
  collector c = {.turn = df_object_new(df_turn, &turn_class), .is_written = writes};
  if (!c.turn) return NULL;
  df_visit_variables(run, collect, &c);
  return collected(&c);
}

df_access_kind df_turn_access(const df_turn *turn, const df_tensor *handle) {
  const use *u = handle ? use_of(turn, handle) : turn->uses.items;
  if (!u) return DF_UNUSED;
  return (handle ? u->is_written : turn->writes) ? DF_WRITTEN : DF_ONLY_READ;
}

bool df_turns_conflict(const df_turn *a, const df_turn *b) {
  for (int i = 0; (a->writes || b->writes) && i < a->uses.count; i++) {
    const use *own = &a->uses.items[i], *other = use_of(b, own->handle);
    if (other && (own->is_written || other->is_written)) return true;
  }
  return false;
}

df_tensor *df_shadow_of(const df_tensor *handle) {
  const df_variable *variable = df_variable_of(handle);
  df_spec content = df_spec_content(&handle->spec);
  df_tensor *shadow = df_variable_new_fitting(variable->value, &content);
  if (shadow) df_variable_of(shadow)->is_random = variable->is_random;
  return shadow;
}

typedef struct redirection {
  const df_variable *from;
  df_tensor *to;
} redirection;

static void redirect(df_tensor **handle, void *context) {
  const redirection *r = context;
  if (df_variable_of(*handle) != r->from) return;
  df_release(*handle);
  *handle = df_retain(r->to);
}

void df_turn_use_shadow(df_turn *turn, const df_run *run, const df_tensor *handle,
                        df_tensor *shadow) {
  use *u = use_of(turn, handle);
  if (!u || u->shadow) return;
  count(turn, u, -1);
  u->shadow = df_retain(shadow);
  df_visit_variables(run, redirect, &(redirection){df_variable_of(handle), shadow});
}

static void drop_shadow(df_turn *turn, const df_run *run, use *u) {
  if (!u || !u->shadow) return;
  df_visit_variables(run, redirect, &(redirection){df_variable_of(u->shadow), u->handle});
  df_release(u->shadow);
  u->shadow = NULL;
  count(turn, u, 1);
}

void df_turn_drop_shadow(df_turn *turn, const df_run *run, const df_tensor *handle) {
  if (handle) drop_shadow(turn, run, use_of(turn, handle));
  for (int i = 0; !handle && i < turn->uses.count; i++)
    drop_shadow(turn, run, &turn->uses.items[i]);
}
