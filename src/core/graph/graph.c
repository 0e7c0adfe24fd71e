#include "graph/graph.h"

#include <string.h>

#include "base/text.h"
#include "graph/recursion.h"

static size_t live_graphs;
static _Thread_local uint32_t last_serial;
static _Thread_local df_map graphs_by_serial;

static void free_node(df_node *node) {
  df_attrs_release(node->op->attrs, node->attrs);
  for (int i = 0; i < node->outputs.count; i++) df_release(node->outputs.items[i].constant);
  df_release(node->name);
  df_release(node->source);
  df_release(node->device);
  df_vec_free(&node->inputs);
  df_vec_free(&node->control);
  df_vec_free(&node->outputs);
  df_free(node);
}

static _Thread_local bool draining;

void df_graphs_recover(void) { draining = false; }

// Frees the nodes of a graph. They may hold the last reference to a function, whose nodes may hold
// the last to another, in a chain too long for the C stack; so those are queued, not recursed into.
static void free_nodes(df_graph *graph) {
  static _Thread_local df_graph *queue;
  for (int i = 0; i < graph->nodes.count; i++) {
    df_node *node = graph->nodes.items[i];
    df_graph *callee;
    for (int at = 0; (callee = df_node_function(node, at)); at++) {
      if (callee->next_to_free) continue;
      // The last one in the queue points to itself.
      callee->next_to_free = queue ? queue : callee;
      queue = df_retain(callee);
    }
    free_node(node);
  }
  df_vec_free(&graph->nodes);
  if (draining) return;
  draining = true;
  while (queue) {
    df_graph *callee = queue;
    queue = callee->next_to_free == callee ? NULL : callee->next_to_free;
    callee->next_to_free = NULL;
    df_release(callee);
  }
  draining = false;
}

void df_graph_empty(df_graph *graph) {
  df_graph_edited(graph);
  free_nodes(graph);
}

static void clear_graph(void *object) {
  df_graph *graph = object;
  live_graphs += graph->specialised;
  df_map_remove(&graphs_by_serial, graph->serial);
  df_graph_empty(graph);
  df_release(graph->declared_results);
  for (int i = 0; i < graph->captures.count; i++) df_release(graph->captures.items[i].tensor);
  df_release(graph->name);
  df_vec_free(&graph->params);
  df_vec_free(&graph->captures);
  df_vec_free(&graph->results);
  df_vec_free(&graph->targets);
  df_map_free(&graph->names);
  df_map_free(&graph->captured);
}

static bool abandon_graph(void *object) { return df_group_abandon(((df_graph *)object)->group); }

static bool always(const void *object) { return object; }

const df_class df_graph_class = {.name = "function",
                                 .clear = clear_graph,
                                 .live = &live_graphs,
                                 .abandon = abandon_graph,
                                 .is_owner_only = always};

df_graph *df_graph_new(df_string *name) {
  df_graph *graph = df_object_new(df_graph, &df_graph_class);
  if (!graph) return NULL;
  graph->serial = ++last_serial;
  graph->name = df_retain(name);
  if (df_map_put(&graphs_by_serial, graph->serial, graph) == DF_OK) return graph;
  df_release(graph);
  return NULL;
}

void df_graph_hide(df_graph *graph) {
  graph->specialised = true;
  live_graphs--;
}

void df_graph_trim_serials(void) { df_map_trim(&graphs_by_serial); }

bool df_graph_is_alive(uint32_t serial) { return df_map_get(&graphs_by_serial, serial) != NULL; }

void df_graph_edited(df_graph *graph) {
  df_release(graph->program);
  df_release(graph->derived);
  graph->program = graph->derived = NULL;
}

const df_output *df_output_of(df_value value) {
  static const df_output nothing = {.spec = {.dtype = DF_FLOAT32, .rank = DF_UNKNOWN}};
  return value.node ? &value.node->outputs.items[value.index] : &nothing;
}

const df_tensor *df_constant_of(df_value value) {
  const df_output *output = df_output_of(value);
  return output->partial ? NULL : output->constant;
}

// Counts a request for `name`, and gives the number of earlier ones. Two names with one hash only
// make a name look taken.
static df_status claim_name(df_graph *graph, const char *name, uintptr_t *earlier) {
  uint64_t key = df_hash(name, strlen(name));
  *earlier = df_map_get_number(&graph->names, key);
  return df_map_put_number(&graph->names, key, *earlier + 1);
}

static df_string *unique_name(df_graph *graph, const char *wanted) {
  for (;;) {
    uintptr_t earlier;
    if (claim_name(graph, wanted, &earlier) != DF_OK) return NULL;
    if (earlier == 0) return df_string_from(wanted);
    df_text text = {0};
    df_text_print(&text, "%s_%zu", wanted, (size_t)earlier);
    df_string *name = df_text_finish(&text);
    df_status status = name ? claim_name(graph, name->bytes, &earlier) : DF_RESOURCE_EXHAUSTED;
    if (status == DF_OK && earlier == 0) return name;
    df_release(name);
    if (status != DF_OK) return NULL;
  }
}

df_node *df_graph_add_node(df_graph *graph, const df_op *op, const df_attr *attrs,
                           const char *name) {
  if (df_vec_reserve(&graph->nodes, 1) != DF_OK) return NULL;
  size_t attr_bytes = (size_t)df_attrs_count(op->attrs) * sizeof(df_attr);
  df_node *node = df_alloc_zeroed(sizeof(df_node) + attr_bytes);
  if (!node) return NULL;
  node->op = op;
  node->graph = graph;
  node->id = graph->nodes.count;
  memcpy(node->attrs, attrs, attr_bytes);
  df_attrs_retain(op->attrs, attrs);
  node->name = unique_name(graph, name && *name ? name : op->name);
  if (!node->name) {
    free_node(node);
    return NULL;
  }
  return graph->nodes.items[graph->nodes.count++] = node;
}

bool df_graph_reserve_name(df_graph *graph, const char *name) {
  uintptr_t earlier;
  return claim_name(graph, name, &earlier) == DF_OK && earlier == 0;
}

void df_node_rename(df_node *node, df_string *name) {
  df_string *old = node->name;
  node->name = df_retain(name);
  df_release(old);
}

void df_graph_drop_last_node(df_graph *graph) {
  free_node(graph->nodes.items[--graph->nodes.count]);
}

static void clear_functions(void *object) {
  df_functions *functions = object;
  for (int i = 0; i < functions->count; i++) df_release(functions->items[i]);
}

static bool abandon_functions(void *object) {
  return df_group_abandon(((df_functions *)object)->group);
}

const df_class df_functions_class = {.name = "list of functions",
                                     .clear = clear_functions,
                                     .abandon = abandon_functions,
                                     .is_owner_only = always};

df_functions *df_functions_new(int count, df_graph *const *items) {
  uint64_t bytes = sizeof(df_functions) + (uint64_t)count * sizeof(df_graph *);
  df_functions *functions = df_object_alloc(&df_functions_class, bytes, 0);
  if (!functions) return NULL;
  functions->group = NULL;
  functions->count = count;
  for (int i = 0; i < count; i++) functions->items[i] = df_retain(items[i]);
  return functions;
}

df_graph *df_node_function(const df_node *node, int index) {
  const df_attr_def *defs = node->op->attrs;
  for (int i = 0; defs && defs[i].name; i++) {
    df_attr attr = node->attrs[i];
    if (defs[i].kind == DF_ATTR_FUNCTION && attr.function && index-- == 0) return attr.function;
    if (defs[i].kind == DF_ATTR_FUNCTIONS && attr.functions) {
      if (index < attr.functions->count) return attr.functions->items[index];
      index -= attr.functions->count;
    }
  }
  return NULL;
}

df_effects df_node_effects(const df_node *node) {
  df_effects effects = node->op->effects;
  const df_graph *callee;
  for (int i = 0; (callee = df_node_function(node, i)); i++) {
    // Nothing can be ruled out for a function that is still being built.
    df_effects more = callee->finished ? callee->effects : DF_WRITES;
    if (more > effects) effects = more;
  }
  return effects;
}

static df_status reach_callees(const df_graph *graph, df_map *seen, df_graphs *reached) {
  for (int i = 0; i < graph->nodes.count; i++) {
    df_graph *callee;
    for (int at = 0; (callee = df_node_function(graph->nodes.items[i], at)); at++) {
      if (df_map_get(seen, df_pointer_key(callee))) continue;
      DF_TRY(df_map_put(seen, df_pointer_key(callee), callee));
      DF_TRY(df_vec_push(reached, callee));
    }
  }
  return DF_OK;
}

df_status df_graph_reach(const df_graph *graph, df_graphs *reached) {
  df_map seen = {0};
  int next = reached->count;
  df_status status = reach_callees(graph, &seen, reached);
  while (status == DF_OK && next < reached->count) {
    status = reach_callees(reached->items[next++], &seen, reached);
  }
  df_map_free(&seen);
  return status;
}
