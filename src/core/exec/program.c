#include "exec/program.h"

typedef struct usage {
  int reads_left;
  int slot;
} usage;

typedef struct assembler {
  const df_graph *graph;
  df_program *program;
  df_map fed;
  df_nodes order;
  int *first_output;  // by node id: where its outputs start in `usages`
  usage *usages;
  DF_VEC(int) free_slots;
  df_access *next_access;
} assembler;

static void clear_program(void *object) {
  df_program *program = object;
  df_vec_free(&program->feeds);
  df_vec_free(&program->fetches);
  df_vec_free(&program->targets);
  if (!program->whole) df_free(program->steps);
  df_release(program->whole);
  df_free(program->accesses);
  df_release(program->versions);
  df_release(program->gpu_versions);
  df_free(program->spare_frame);
}

static const df_class program_class = {.name = "program", .clear = clear_program};

static usage *usage_of(const assembler *p, df_value value) {
  return &p->usages[p->first_output[value.node->id] + value.index];
}

static df_status count_reads(assembler *p) {
  const df_nodes *nodes = &p->graph->nodes;
  p->first_output = df_new(int, nodes->count);
  if (!p->first_output) return DF_RESOURCE_EXHAUSTED;
  int values = 0;
  for (int i = 0; i < nodes->count; i++) {
    p->first_output[i] = values;
    values += nodes->items[i]->outputs.count;
  }
  p->usages = df_new(usage, values);
  if (!p->usages) return DF_RESOURCE_EXHAUSTED;
  for (int i = 0; i < p->order.count; i++) {
    const df_node *node = p->order.items[i];
    for (int j = 0; j < node->inputs.count; j++) usage_of(p, df_input(node, j))->reads_left++;
  }
  const df_values *fetches = &p->program->fetches;
  for (int i = 0; i < fetches->count; i++) usage_of(p, fetches->items[i])->reads_left++;
  return df_vec_reserve(&p->free_slots, values + 1);
}

static void add_write(assembler *p, df_value value, bool wanted) {
  usage *use = usage_of(p, value);
  df_access access = {.slot = DF_NO_SLOT};
  if (wanted && use->reads_left > 0) {
    use->slot = access.slot = p->free_slots.count > 0 ? p->free_slots.items[--p->free_slots.count]
                                                      : p->program->slot_count++;
  }
  *p->next_access++ = access;
}

static bool is_embedded(const assembler *p, const df_node *node) {
  return p->graph->specialised && df_node_kind(node) == DF_OP_CONSTANT;
}

static void add_read(assembler *p, df_value value) {
  if (is_embedded(p, value.node)) {
    *p->next_access++ = (df_access){.constant = df_constant_of(value)};
    return;
  }
  usage *use = usage_of(p, value);
  bool last = --use->reads_left == 0;
  if (last) p->free_slots.items[p->free_slots.count++] = use->slot;
  *p->next_access++ = (df_access){.slot = use->slot, .last = last};
}

static void add_step(assembler *p, const df_node *node, bool trusted) {
  df_program *program = p->program;
  program->steps[program->step_count++] = (df_step){node, p->next_access, trusted && node->settled};
  for (int i = 0; i < node->inputs.count; i++) add_read(p, df_input(node, i));
  for (int i = 0; i < node->outputs.count; i++) {
    df_value output = df_result(node, i);
    add_write(p, output, !df_map_get(&p->fed, df_value_key(output)));
  }
  if (node->device) program->is_placed = true;
  if (df_names_gpu(node->device)) program->needs_gpu = true;
  int width = node->inputs.count + node->outputs.count;
  if (width > program->widest) program->widest = width;
}

// Whether what was inferred while building still holds: a feed may replace a known constant.
static bool is_inference_trusted(const df_program *program, int declared_feeds) {
  for (int i = 0; i < declared_feeds && !program->is_call; i++) {
    if (df_output_of(program->feeds.items[i])->constant) return false;
  }
  return true;
}

static df_status add_steps(assembler *p) {
  df_program *program = p->program;
  int64_t accesses = (int64_t)program->feeds.count + program->fetches.count;
  for (int i = 0; i < p->order.count; i++) {
    const df_node *node = p->order.items[i];
    if (df_is_placeholder(node)) {
      return df_invalid("the placeholder %s needs a value of %s to be fed", node->name->bytes,
                        df_spec_text(&node->outputs.items[0].spec));
    }
    accesses += node->inputs.count + node->outputs.count;
  }
  DF_TRY(count_reads(p));
  program->steps = df_new(df_step, p->order.count);
  program->feed_writes = p->next_access = program->accesses =
      program->steps ? df_new(df_access, accesses) : NULL;
  if (!program->accesses) return df_error_code();

  bool trusted = is_inference_trusted(program, program->feeds.count - p->graph->captures.count);
  for (int i = 0; i < program->feeds.count; i++) add_write(p, program->feeds.items[i], true);
  for (int i = 0; i < p->order.count; i++) add_step(p, p->order.items[i], trusted);
  program->fetch_reads = p->next_access;
  for (int i = 0; i < program->fetches.count; i++) add_read(p, program->fetches.items[i]);
  return DF_OK;
}

static df_status add_feed(assembler *p, df_value value) {
  if (df_map_get(&p->fed, df_value_key(value))) {
    return df_invalid("%s is fed twice", value.node->name->bytes);
  }
  DF_TRY(df_map_put(&p->fed, df_value_key(value), value.node));
  return df_vec_push(&p->program->feeds, value);
}

static df_status fill_program(assembler *p, df_demand demand, int feed_count,
                              const df_value *feeds) {
  df_program *program = p->program;
  for (int i = 0; i < feed_count; i++) DF_TRY(add_feed(p, feeds[i]));
  for (int i = program->is_call ? 0 : p->graph->params.count; i < df_graph_arity(p->graph); i++) {
    DF_TRY(add_feed(p, df_result(df_graph_param(p->graph, i), 0)));
  }
  for (int i = 0; i < demand.value_count; i++)
    DF_TRY(df_vec_push(&program->fetches, demand.values[i]));
  bool scheduled = p->graph->specialised;
  for (int i = 0; i < demand.node_count; i++) {
    if (is_embedded(p, demand.nodes[i])) continue;
    DF_TRY(df_vec_push(scheduled ? &p->order : &program->targets, demand.nodes[i]));
  }
  demand.given = &p->fed;
  if (!scheduled) DF_TRY(df_graph_order(p->graph, &demand, &p->order));
  return add_steps(p);
}

static df_program *make_program(df_graph *graph, bool is_call, df_demand demand, int feed_count,
                                const df_value *feeds) {
  assembler p = {.graph = graph, .program = df_object_new(df_program, &program_class)};
  if (!p.program) return NULL;
  p.program->is_call = is_call;
  df_status status = fill_program(&p, demand, feed_count, feeds);
  df_map_free(&p.fed);
  df_vec_free(&p.order);
  df_vec_free(&p.free_slots);
  df_free(p.first_output);
  df_free(p.usages);
  if (status != DF_OK) {
    df_release(p.program);
    return NULL;
  }
  df_object *old = graph->program;
  graph->program = &p.program->object;
  df_release(old);
  return p.program;
}

static df_program *program_of_function(df_graph *function) {
  df_program *program = (df_program *)function->program;
  if (program && program->is_call) return program;
  if (!function->finished) {
    df_error_set(DF_FAILED_PRECONDITION, "%s cannot run before its trace has ended",
                 df_string_bytes(function->name));
    return NULL;
  }
  return make_program(function, true, df_function_demand(function), 0, NULL);
}

df_program *df_program_of_function(df_graph *function) {
  static df_mutex lock;
  df_lock(&lock);
  df_program *program = program_of_function(function);
  df_unlock(&lock);
  return program;
}

df_program *df_program_slice(df_program *whole, const df_step *steps, int count) {
  df_program *part = df_object_new(df_program, &program_class);
  if (!part) return NULL;
  part->whole = df_retain(whole);
  part->steps = (df_step *)steps;
  part->step_count = count;
  part->slot_count = whole->slot_count;
  part->widest = whole->widest;
  return part;
}

static bool same_values(const df_value *a, const df_value *b, int count) {
  for (int i = 0; i < count; i++) {
    if (!df_same_value(a[i], b[i])) return false;
  }
  return true;
}

static bool serves(const df_program *program, const df_graph *graph, const df_demand *demand,
                   int feed_count, const df_value *feeds) {
  if (!program || program->is_call || program->feeds.count != feed_count + graph->captures.count ||
      program->fetches.count != demand->value_count ||
      program->targets.count != demand->node_count) {
    return false;
  }
  for (int i = 0; i < demand->node_count; i++) {
    if (program->targets.items[i] != demand->nodes[i]) return false;
  }
  for (int i = 0; i < graph->captures.count; i++) {
    if (program->feeds.items[feed_count + i].node != graph->captures.items[i].param) return false;
  }
  return same_values(program->feeds.items, feeds, feed_count) &&
         same_values(program->fetches.items, demand->values, demand->value_count);
}

df_program *df_program_of_demand(df_graph *graph, const df_demand *demand, int feed_count,
                                 const df_value *feeds) {
  df_program *program = (df_program *)graph->program;
  return serves(program, graph, demand, feed_count, feeds)
             ? program
             : make_program(graph, false, *demand, feed_count, feeds);
}
