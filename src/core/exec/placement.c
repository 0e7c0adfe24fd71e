#include "exec/placement.h"

#include <string.h>

#include "exec/task.h"
#include "value/summary.h"

enum { NOBODY = -1 };

// A value of the plan. A stretch has a frame of its own with the plan's slots, so its steps serve
// as they are: it is fed what it finds in slots, and gives what it leaves in them for others.
typedef struct parcel {
  df_value value;
  int slot;
  int maker;        // a stretch, or NOBODY for a feed
  int last_reader;  // among the other stretches
  df_tensor *tensor;
} parcel;

typedef DF_VEC(int) indices;

typedef struct stretch {
  const df_step *steps;
  int step_count;
  int device;
  indices needs;  // stretches
  indices feeds;  // parcels
  indices results;
  df_task *task;
  bool ended;
} stretch;

typedef struct placement {
  df_object object;
  DF_VEC(parcel) parcels;
  DF_VEC(stretch) stretches;
  int *in_slot;  // the parcel that was last put in each slot
} placement;

static void clear_placement(void *object) {
  placement *p = object;
  for (int i = 0; i < p->parcels.count; i++) df_release(p->parcels.items[i].tensor);
  for (int i = 0; i < p->stretches.count; i++) {
    stretch *s = &p->stretches.items[i];
    df_job_drop((df_job *)s->task);
    df_vec_free(&s->needs);
    df_vec_free(&s->feeds);
    df_vec_free(&s->results);
  }
  df_vec_free(&p->parcels);
  df_vec_free(&p->stretches);
  df_free(p->in_slot);
}

static const df_class placement_class = {.name = "placement", .clear = clear_placement};

// The number in "cpu:1". A device of another kind, which a loaded model may name, is ignored.
static int device_of(const df_node *node) {
  const char *name = df_string_bytes(node->device);
  if (strncmp(name, "cpu:", 4) != 0) return DF_HERE;
  int number = 0;
  for (name += 4; *name >= '0' && *name <= '9' && number < 10000; name++) {
    number = 10 * number + *name - '0';
  }
  return number;
}

static df_status note_write(placement *p, df_value value, df_place place, int maker) {
  if (place.slot == DF_NO_SLOT) return DF_OK;
  p->in_slot[place.slot] = p->parcels.count;
  return df_vec_push(&p->parcels, (parcel){value, place.slot, maker, NOBODY, NULL});
}

// A `reader` past the last stretch is the caller.
static df_status note_read(placement *p, df_place place, int reader) {
  int index = p->in_slot[place.slot];
  parcel *read = &p->parcels.items[index];
  if (read->maker == reader || read->last_reader == reader) return DF_OK;
  if (read->maker != NOBODY && read->last_reader == NOBODY) {
    DF_TRY(df_vec_push(&p->stretches.items[read->maker].results, index));
  }
  read->last_reader = reader;
  if (reader == p->stretches.count) return DF_OK;
  stretch *s = &p->stretches.items[reader];
  if (read->maker != NOBODY) DF_TRY(df_vec_push(&s->needs, read->maker));
  return df_vec_push(&s->feeds, index);
}

// `stretch_of` is by node id, and counts from 1.
static df_status add_step(placement *p, const df_step *step, int *stretch_of) {
  const df_node *node = step->node;
  int device = device_of(node), at = p->stretches.count - 1;
  if (at < 0 || p->stretches.items[at].device != device) {
    if (device != DF_HERE && df_check_device(device) != DF_OK) {
      int level = 0;
      df_error_append_call(&level, node->graph->name, node->source);
      return df_error_code();
    }
    DF_TRY(df_vec_push(&p->stretches, (stretch){.steps = step, .device = device}));
    at++;
  }
  stretch *s = &p->stretches.items[at];
  s->step_count++;
  stretch_of[node->id] = at + 1;
  for (int i = 0; i < node->control.count; i++) {
    int before = stretch_of[node->control.items[i]->id] - 1;
    if (before != NOBODY && before != at) DF_TRY(df_vec_push(&s->needs, before));
  }
  const df_place *place = step->places;
  for (int i = 0; i < node->inputs.count; i++) DF_TRY(note_read(p, *place++, at));
  for (int i = 0; i < node->outputs.count; i++) {
    DF_TRY(note_write(p, df_result(node, i), *place++, at));
  }
  return DF_OK;
}

static df_status divide(placement *p, df_frame *frame) {
  const df_plan *plan = frame->plan;
  p->in_slot = df_new(int, plan->slot_count + frame->graph->nodes.count);
  if (!p->in_slot) return df_error_code();
  for (int i = 0; i < plan->feeds.count; i++) {
    DF_TRY(note_write(p, plan->feeds.items[i], plan->feed_places[i], NOBODY));
  }
  for (int i = 0; i < p->parcels.count; i++) {
    parcel *feed = &p->parcels.items[i];
    feed->tensor = frame->slots[feed->slot];
    frame->slots[feed->slot] = NULL;
  }
  for (int i = 0; i < plan->step_count; i++) {
    DF_TRY(add_step(p, &plan->steps[i], p->in_slot + plan->slot_count));
  }
  for (int i = 0; i < plan->fetches.count; i++) {
    DF_TRY(note_read(p, plan->fetch_places[i], p->stretches.count));
  }
  return DF_OK;
}

static df_status list_parcels(const placement *p, const indices *list, df_values *values,
                              df_place *places) {
  for (int i = 0; i < list->count; i++) {
    const parcel *item = &p->parcels.items[list->items[i]];
    places[i] = (df_place){.slot = item->slot, .last = true};
    DF_TRY(df_vec_push(values, item->value));
  }
  return DF_OK;
}

static df_status start(const placement *p, stretch *s, const df_frame *frame) {
  df_plan *plan = df_plan_part(frame->plan, s->steps, s->step_count);
  if (!plan) return df_error_code();
  plan->feed_places = plan->places = df_new(df_place, s->feeds.count + s->results.count);
  df_status status = plan->places ? DF_OK : df_error_code();
  if (status == DF_OK) status = list_parcels(p, &s->feeds, &plan->feeds, plan->places);
  if (status == DF_OK) {
    plan->fetch_places = plan->places + s->feeds.count;
    status = list_parcels(p, &s->results, &plan->fetches, plan->places + s->feeds.count);
  }
  df_tensors feeds = {0};
  for (int i = 0; i < s->feeds.count && status == DF_OK; i++) {
    status = df_tensors_share(&feeds, &p->parcels.items[s->feeds.items[i]].tensor, 1);
  }
  if (status == DF_OK) s->task = df_task_of(df_run_new(frame->graph, plan, &feeds), s->device);
  df_tensors_free(&feeds);
  df_release(plan);
  return s->task ? DF_OK : df_error_code();
}

static df_status tend(placement *p, stretch *s, const df_frame *frame) {
  for (; s->needs.count > 0; s->needs.count--) {
    if (!p->stretches.items[s->needs.items[s->needs.count - 1]].ended) return DF_SUSPENDED;
  }
  if (!s->task) DF_TRY(start(p, s, frame));
  df_tensors results = {0};
  df_status status = df_task_finish(&s->task, &results);
  for (int i = 0; i < results.count; i++) {
    p->parcels.items[s->results.items[i]].tensor = results.items[i];
  }
  df_vec_free(&results);
  s->ended = status == DF_OK;
  return status;
}

df_status df_run_placed(df_frame *frame) {
  if (!frame->placement) {
    frame->placement = df_object_new(placement, &placement_class);
    DF_TRY(frame->placement ? divide(frame->placement, frame) : df_error_code());
  }
  placement *p = frame->placement;
  bool waits = false;
  for (int i = 0; i < p->stretches.count; i++) {
    stretch *s = &p->stretches.items[i];
    df_status status = s->ended ? DF_OK : tend(p, s, frame);
    if (status != DF_SUSPENDED) DF_TRY(status);
    waits = waits || status == DF_SUSPENDED;
  }
  if (waits) return DF_SUSPENDED;
  const df_plan *plan = frame->plan;
  for (int i = 0; i < plan->fetches.count; i++) {
    int slot = plan->fetch_places[i].slot;
    if (frame->slots[slot]) continue;
    frame->slots[slot] = df_retain(p->parcels.items[p->in_slot[slot]].tensor);
  }
  frame->step = plan->steps + plan->step_count;
  return DF_OK;
}
