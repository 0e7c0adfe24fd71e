#include "exec/placement.h"

#include <string.h>

#include "exec/task.h"
#include "value/summary.h"

enum { NONE = -1 };

// A value of the program, with the partitions that produce and consume it. Each partition runs its
// steps unchanged, in a frame of its own that has all the program's slots: the edges from other
// partitions are its feeds, and the edges to others are its results.
typedef struct edge {
  df_value value;
  int slot;
  int producer;       // a partition, or NONE for a feed
  int last_consumer;  // among the other partitions
  df_tensor *tensor;
} edge;

typedef DF_VEC(int) indices;

typedef struct partition {
  const df_step *steps;
  int step_count;
  int device;
  indices needs;  // the partitions that must end first
  indices feeds;  // edges
  indices results;
  df_task *task;
  bool ended;
} partition;

typedef struct placement {
  df_object object;
  DF_VEC(edge) edges;
  DF_VEC(partition) partitions;
  int *in_slot;  // the edge that was last put in each slot
} placement;

static void clear_placement(void *object) {
  placement *p = object;
  for (int i = 0; i < p->edges.count; i++) df_release(p->edges.items[i].tensor);
  for (int i = 0; i < p->partitions.count; i++) {
    partition *s = &p->partitions.items[i];
    df_job_drop((df_job *)s->task);
    df_vec_free(&s->needs);
    df_vec_free(&s->feeds);
    df_vec_free(&s->results);
  }
  df_vec_free(&p->edges);
  df_vec_free(&p->partitions);
  df_free(p->in_slot);
}

static const df_class placement_class = {.name = "placement", .clear = clear_placement};

// The number in "cpu:1".
static int device_of(const df_node *node) {
  const char *name = df_string_bytes(node->device);
  if (strncmp(name, "cpu:", 4) != 0) return DF_HERE;
  int number = 0;
  for (name += 4; *name >= '0' && *name <= '9' && number < 10000; name++) {
    number = 10 * number + *name - '0';
  }
  return number;
}

static df_status note_write(placement *p, df_value value, df_access access, int producer) {
  if (access.slot == DF_NO_SLOT) return DF_OK;
  p->in_slot[access.slot] = p->edges.count;
  return df_vec_push(&p->edges, (edge){value, access.slot, producer, NONE, NULL});
}

// A `consumer` past the last partition is the caller.
static df_status note_read(placement *p, df_access access, int consumer) {
  int index = p->in_slot[access.slot];
  edge *read = &p->edges.items[index];
  if (read->producer == consumer || read->last_consumer == consumer) return DF_OK;
  if (read->producer != NONE && read->last_consumer == NONE) {
    DF_TRY(df_vec_push(&p->partitions.items[read->producer].results, index));
  }
  read->last_consumer = consumer;
  if (consumer == p->partitions.count) return DF_OK;
  partition *s = &p->partitions.items[consumer];
  if (read->producer != NONE) DF_TRY(df_vec_push(&s->needs, read->producer));
  return df_vec_push(&s->feeds, index);
}

// `partition_of` is by node id, and counts from 1.
static df_status add_step(placement *p, const df_step *step, int *partition_of) {
  const df_node *node = step->node;
  int device = device_of(node), at = p->partitions.count - 1;
  if (at < 0 || p->partitions.items[at].device != device) {
    if (device != DF_HERE && df_check_device(device) != DF_OK) {
      int level = 0;
      df_error_append_call(&level, node->graph->name, node->source);
      return df_error_code();
    }
    DF_TRY(df_vec_push(&p->partitions, (partition){.steps = step, .device = device}));
    at++;
  }
  partition *s = &p->partitions.items[at];
  s->step_count++;
  partition_of[node->id] = at + 1;
  for (int i = 0; i < node->control.count; i++) {
    int before = partition_of[node->control.items[i]->id] - 1;
    if (before != NONE && before != at) DF_TRY(df_vec_push(&s->needs, before));
  }
  const df_access *access = step->accesses;
  for (int i = 0; i < node->inputs.count; i++) DF_TRY(note_read(p, *access++, at));
  for (int i = 0; i < node->outputs.count; i++) {
    DF_TRY(note_write(p, df_result(node, i), *access++, at));
  }
  return DF_OK;
}

static df_status split_by_device(placement *p, df_frame *frame) {
  const df_program *program = frame->program;
  p->in_slot = df_new(int, program->slot_count + frame->graph->nodes.count);
  if (!p->in_slot) return df_error_code();
  for (int i = 0; i < program->feeds.count; i++) {
    DF_TRY(note_write(p, program->feeds.items[i], program->feed_writes[i], NONE));
  }
  for (int i = 0; i < p->edges.count; i++) {
    edge *feed = &p->edges.items[i];
    feed->tensor = frame->slots[feed->slot];
    frame->slots[feed->slot] = NULL;
  }
  for (int i = 0; i < program->step_count; i++) {
    DF_TRY(add_step(p, &program->steps[i], p->in_slot + program->slot_count));
  }
  for (int i = 0; i < program->fetches.count; i++) {
    DF_TRY(note_read(p, program->fetch_reads[i], p->partitions.count));
  }
  return DF_OK;
}

static df_status list_edges(const placement *p, const indices *list, df_values *values,
                            df_access *accesses) {
  for (int i = 0; i < list->count; i++) {
    const edge *item = &p->edges.items[list->items[i]];
    accesses[i] = (df_access){.slot = item->slot, .last = true};
    DF_TRY(df_vec_push(values, item->value));
  }
  return DF_OK;
}

static df_status start(const placement *p, partition *s, const df_frame *frame) {
  df_program *program = df_program_slice(frame->program, s->steps, s->step_count);
  if (!program) return df_error_code();
  program->feed_writes = program->accesses = df_new(df_access, s->feeds.count + s->results.count);
  df_status status = program->accesses ? DF_OK : df_error_code();
  if (status == DF_OK) status = list_edges(p, &s->feeds, &program->feeds, program->accesses);
  if (status == DF_OK) {
    program->fetch_reads = program->accesses + s->feeds.count;
    status = list_edges(p, &s->results, &program->fetches, program->accesses + s->feeds.count);
  }
  df_tensors feeds = {0};
  for (int i = 0; i < s->feeds.count && status == DF_OK; i++) {
    status = df_tensors_share(&feeds, &p->edges.items[s->feeds.items[i]].tensor, 1);
  }
  if (status == DF_OK) s->task = df_task_of(df_run_new(frame->graph, program, &feeds), s->device);
  df_tensors_free(&feeds);
  df_release(program);
  return s->task ? DF_OK : df_error_code();
}

static df_status poll_partition(placement *p, partition *s, const df_frame *frame) {
  for (; s->needs.count > 0; s->needs.count--) {
    if (!p->partitions.items[s->needs.items[s->needs.count - 1]].ended) return DF_SUSPENDED;
  }
  if (!s->task) DF_TRY(start(p, s, frame));
  df_tensors results = {0};
  df_status status = df_task_finish(&s->task, &results);
  for (int i = 0; i < results.count; i++) {
    p->edges.items[s->results.items[i]].tensor = results.items[i];
  }
  df_vec_free(&results);
  s->ended = status == DF_OK;
  return status;
}

df_status df_run_placed(df_frame *frame) {
  if (!frame->placement) {
    frame->placement = df_object_new(placement, &placement_class);
    DF_TRY(frame->placement ? split_by_device(frame->placement, frame) : df_error_code());
  }
  placement *p = frame->placement;
  bool waits = false;
  for (int i = 0; i < p->partitions.count; i++) {
    partition *s = &p->partitions.items[i];
    df_status status = s->ended ? DF_OK : poll_partition(p, s, frame);
    if (status != DF_SUSPENDED) DF_TRY(status);
    waits = waits || status == DF_SUSPENDED;
  }
  if (waits) return DF_SUSPENDED;
  const df_program *program = frame->program;
  for (int i = 0; i < program->fetches.count; i++) {
    int slot = program->fetch_reads[i].slot;
    if (frame->slots[slot]) continue;
    frame->slots[slot] = df_retain(p->edges.items[p->in_slot[slot]].tensor);
  }
  frame->step = program->steps + program->step_count;
  return DF_OK;
}
