#include "exec/plan.h"

typedef struct usage {
  int reads_left;
  int slot;
} usage;

typedef struct planner {
  const df_graph *graph;
  df_plan *plan;
  df_map fed;
  df_nodes order;
  int *first_output;  // by node id: where its outputs start in `usages`
  usage *usages;
  DF_VEC(int) free_slots;
  df_place *next_place;
} planner;

static void clear_plan(void *object) {
  df_plan *plan = object;
  df_vec_free(&plan->feeds);
  df_vec_free(&plan->fetches);
  df_vec_free(&plan->targets);
  if (!plan->whole) df_free(plan->steps);
  df_release(plan->whole);
  df_free(plan->places);
  df_release(plan->versions);
  df_free(plan->spare_frame);
}

static const df_class plan_class = {.name = "plan", .clear = clear_plan};

static usage *usage_of(const planner *p, df_value value) {
  return &p->usages[p->first_output[value.node->id] + value.index];
}

static df_status count_reads(planner *p) {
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
  const df_values *fetches = &p->plan->fetches;
  for (int i = 0; i < fetches->count; i++) usage_of(p, fetches->items[i])->reads_left++;
  return df_vec_reserve(&p->free_slots, values + 1);
}

static void place_write(planner *p, df_value value, bool wanted) {
  usage *use = usage_of(p, value);
  df_place place = {.slot = DF_NO_SLOT};
  if (wanted && use->reads_left > 0) {
    use->slot = place.slot = p->free_slots.count > 0 ? p->free_slots.items[--p->free_slots.count]
                                                     : p->plan->slot_count++;
  }
  *p->next_place++ = place;
}

static bool is_built_in(const planner *p, const df_node *node) {
  return p->graph->specialised && df_node_kind(node) == DF_OP_CONSTANT;
}

static void place_read(planner *p, df_value value) {
  if (is_built_in(p, value.node)) {
    *p->next_place++ = (df_place){.constant = df_constant_of(value)};
    return;
  }
  usage *use = usage_of(p, value);
  bool last = --use->reads_left == 0;
  if (last) p->free_slots.items[p->free_slots.count++] = use->slot;
  *p->next_place++ = (df_place){.slot = use->slot, .last = last};
}

static void place_step(planner *p, const df_node *node, bool trusted) {
  df_plan *plan = p->plan;
  plan->steps[plan->step_count++] = (df_step){node, p->next_place, trusted && node->settled};
  for (int i = 0; i < node->inputs.count; i++) place_read(p, df_input(node, i));
  for (int i = 0; i < node->outputs.count; i++) {
    df_value output = df_result(node, i);
    place_write(p, output, !df_map_get(&p->fed, df_value_key(output)));
  }
  if (node->device) plan->is_placed = true;
  int width = node->inputs.count + node->outputs.count;
  if (width > plan->widest) plan->widest = width;
}

// Whether what was inferred while building still holds: a feed may replace a known constant.
static bool is_inference_trusted(const df_plan *plan, int declared_feeds) {
  for (int i = 0; i < declared_feeds && !plan->is_call; i++) {
    if (df_output_of(plan->feeds.items[i])->constant) return false;
  }
  return true;
}

static df_status place_all(planner *p) {
  df_plan *plan = p->plan;
  int64_t places = (int64_t)plan->feeds.count + plan->fetches.count;
  for (int i = 0; i < p->order.count; i++) {
    const df_node *node = p->order.items[i];
    if (df_is_placeholder(node)) {
      return df_invalid("the placeholder %s needs a value of %s to be fed", node->name->bytes,
                        df_spec_text(&node->outputs.items[0].spec));
    }
    places += node->inputs.count + node->outputs.count;
  }
  DF_TRY(count_reads(p));
  plan->steps = df_new(df_step, p->order.count);
  plan->feed_places = p->next_place = plan->places = plan->steps ? df_new(df_place, places) : NULL;
  if (!plan->places) return df_error_code();

  bool trusted = is_inference_trusted(plan, plan->feeds.count - p->graph->captures.count);
  for (int i = 0; i < plan->feeds.count; i++) place_write(p, plan->feeds.items[i], true);
  for (int i = 0; i < p->order.count; i++) place_step(p, p->order.items[i], trusted);
  plan->fetch_places = p->next_place;
  for (int i = 0; i < plan->fetches.count; i++) place_read(p, plan->fetches.items[i]);
  return DF_OK;
}

static df_status add_feed(planner *p, df_value value) {
  if (df_map_get(&p->fed, df_value_key(value))) {
    return df_invalid("%s is fed twice", value.node->name->bytes);
  }
  DF_TRY(df_map_put(&p->fed, df_value_key(value), value.node));
  return df_vec_push(&p->plan->feeds, value);
}

static df_status fill_plan(planner *p, df_demand demand, int feed_count, const df_value *feeds) {
  df_plan *plan = p->plan;
  for (int i = 0; i < feed_count; i++) DF_TRY(add_feed(p, feeds[i]));
  for (int i = plan->is_call ? 0 : p->graph->params.count; i < df_graph_arity(p->graph); i++) {
    DF_TRY(add_feed(p, df_result(df_graph_param(p->graph, i), 0)));
  }
  for (int i = 0; i < demand.value_count; i++)
    DF_TRY(df_vec_push(&plan->fetches, demand.values[i]));
  bool scheduled = p->graph->specialised;
  for (int i = 0; i < demand.node_count; i++) {
    if (is_built_in(p, demand.nodes[i])) continue;
    DF_TRY(df_vec_push(scheduled ? &p->order : &plan->targets, demand.nodes[i]));
  }
  demand.given = &p->fed;
  if (!scheduled) DF_TRY(df_graph_order(p->graph, &demand, &p->order));
  return place_all(p);
}

static df_plan *make_plan(df_graph *graph, bool is_call, df_demand demand, int feed_count,
                          const df_value *feeds) {
  planner p = {.graph = graph, .plan = df_object_new(df_plan, &plan_class)};
  if (!p.plan) return NULL;
  p.plan->is_call = is_call;
  df_status status = fill_plan(&p, demand, feed_count, feeds);
  df_map_free(&p.fed);
  df_vec_free(&p.order);
  df_vec_free(&p.free_slots);
  df_free(p.first_output);
  df_free(p.usages);
  if (status != DF_OK) {
    df_release(p.plan);
    return NULL;
  }
  df_object *old = graph->plan;
  graph->plan = &p.plan->object;
  df_release(old);
  return p.plan;
}

static df_plan *plan_of_function(df_graph *function) {
  df_plan *plan = (df_plan *)function->plan;
  if (plan && plan->is_call) return plan;
  if (!function->finished) {
    df_error_set(DF_FAILED_PRECONDITION, "%s cannot run before its trace has ended",
                 df_string_bytes(function->name));
    return NULL;
  }
  return make_plan(function, true, df_function_demand(function), 0, NULL);
}

df_plan *df_plan_of_function(df_graph *function) {
  static df_mutex lock;
  df_lock(&lock);
  df_plan *plan = plan_of_function(function);
  df_unlock(&lock);
  return plan;
}

df_plan *df_plan_part(df_plan *whole, const df_step *steps, int count) {
  df_plan *part = df_object_new(df_plan, &plan_class);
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

static bool serves(const df_plan *plan, const df_graph *graph, const df_demand *demand,
                   int feed_count, const df_value *feeds) {
  if (!plan || plan->is_call || plan->feeds.count != feed_count + graph->captures.count ||
      plan->fetches.count != demand->value_count || plan->targets.count != demand->node_count) {
    return false;
  }
  for (int i = 0; i < demand->node_count; i++) {
    if (plan->targets.items[i] != demand->nodes[i]) return false;
  }
  for (int i = 0; i < graph->captures.count; i++) {
    if (plan->feeds.items[feed_count + i].node != graph->captures.items[i].param) return false;
  }
  return same_values(plan->feeds.items, feeds, feed_count) &&
         same_values(plan->fetches.items, demand->values, demand->value_count);
}

df_plan *df_plan_of_demand(df_graph *graph, const df_demand *demand, int feed_count,
                           const df_value *feeds) {
  df_plan *plan = (df_plan *)graph->plan;
  return serves(plan, graph, demand, feed_count, feeds)
             ? plan
             : make_plan(graph, false, *demand, feed_count, feeds);
}
