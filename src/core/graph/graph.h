// Graphs and their nodes. A function is a graph with parameters and results. A graph owns its
// nodes, and a node its attributes, so a graph keeps alive the functions that it calls. Every other
// pointer to a node (in a df_value, an edge or a list of nodes) is borrowed from its graph.
//
// Graphs can be edited, so the order of `nodes` is that of creation, not of execution.
#ifndef DF_GRAPH_GRAPH_H
#define DF_GRAPH_GRAPH_H

#include "base/map.h"
#include "graph/op.h"

enum {
  DF_MAX_OUTPUTS = 65535,
  // Stands for an element that is not known, in the constant of an output that is `partial`.
  DF_UNKNOWN_ELEMENT = INT32_MIN,
};

typedef struct df_graph df_graph;
typedef DF_VEC(df_node *) df_nodes;
typedef DF_VEC(df_value) df_values;
typedef DF_VEC(df_graph *) df_graphs;

// What is known of an output before it is computed. At run time its tensor always fits this.
typedef struct df_output {
  df_spec spec;
  df_tensor *constant;  // or NULL
  bool partial;
  int32_t arena_offset;  // of its elements, in a compiled function; 0 if it is on the heap
} df_output;

struct df_node {
  const df_op *op;
  df_graph *graph;
  int id;  // its index in the graph
  df_string *name;
  df_string *source;  // the user's line
  const char *label;  // if set, what errors call the node in the place of its op's label
  df_string *device;
  df_values inputs;
  df_nodes control;  // nodes that must have run first
  DF_VEC(df_output) outputs;
  df_effects effects;
  bool relays;  // it is an Identity that subscribe.h has put after its input
  // Its shapes are static: the shape rule had all that it needs, and is not applied at run time.
  bool settled;
  // For a parameter: the function also closes over the tensor or variable that is passed for it.
  bool captured;
  // For error messages, in a specialised function: the traced node that this is a copy of, and if
  // that was inlined, a marker node whose own `origin` is the call. In a loop that may be fused,
  // the chain goes on with the loop or the branch that runs the function.
  const df_node *origin, *caller;
  df_attr attrs[];
};

// Something from outside that a function uses. It is passed as a parameter after the declared ones.
typedef struct df_capture {
  df_node *param;
  df_tensor *tensor;      // a tensor or a handle, which the graph owns; or else
  df_value outer;         // a value of another graph, which is valid only while that graph is:
  uint32_t outer_serial;  // see df_graph_is_alive
} df_capture;

struct df_graph {
  df_object object;
  uint32_t serial;
  df_string *name;
  df_nodes nodes;
  df_nodes params;
  DF_VEC(df_capture) captures;
  df_values results;
  df_nodes targets;  // nodes that a call runs for their effects
  df_effects effects;
  bool finished;  // a function can be called only then, but can be named by a node before
  // How the executor runs this function, made at the first call and dropped by an edit.
  df_object *program;
  df_object *derived;  // see grad/memo.h and gpu/plan/plan.h; an edit drops this too
  // It is the compiler's copy of a function for fixed shapes. Once compiled, `targets` is its
  // schedule: every node that runs, in order.
  bool specialised;
  // Its gradient computes its intermediate values again, and does not save them.
  bool recomputes;
  // It is such a gradient, whose nodes must not be merged with those that they repeat.
  bool is_recomputation;
  bool is_never_compiled;  // it stands for an eager op, so compiling it would not pay
  int32_t arena_bytes;
  // For recursion.h.
  df_specs *declared_results;
  struct df_group *group;

  df_map names;     // hash of a node's name -> how often it has been asked for
  df_map captured;  // what was captured -> its parameter
  df_graph *next_to_free;
};

extern const df_class df_graph_class;

df_graph *df_graph_new(df_string *name);
// Marks a new graph as `specialised`, and leaves it out of the count of live functions.
void df_graph_hide(df_graph *graph);
// Whether the graph that had this serial still exists.
bool df_graph_is_alive(uint32_t serial);
// Gives back the memory that the index of serials held for freed graphs.
void df_graph_trim_serials(void);
// Call after changing nodes that may have run.
void df_graph_edited(df_graph *graph);
// Frees the nodes of a graph that will never be used again.
void df_graph_empty(df_graph *graph);
// Call after an interruption, which may have come while graphs were being freed.
void df_graphs_recover(void);

// The number of tensors that a call passes: the declared parameters, then the captures.
static inline int df_graph_arity(const df_graph *graph) {
  return graph->params.count + graph->captures.count;
}

static inline df_node *df_graph_param(const df_graph *graph, int index) {
  int declared = graph->params.count;
  return index < declared ? graph->params.items[index]
                          : graph->captures.items[index - declared].param;
}

// These accept NULL, which is of no op.
static inline bool df_node_is(const df_node *node, const df_op *op) {
  return node && node->op == op;
}
static inline df_op_kind df_node_kind(const df_node *node) {
  return node ? node->op->kind : DF_OP_OTHER;
}
static inline bool df_is_placeholder(const df_node *node) {
  return df_node_kind(node) == DF_OP_PLACEHOLDER;
}

// Whether a node's `device` is "gpu:0", and not "cpu:0", "cpu:1" and so on, or NULL.
static inline bool df_names_gpu(const df_string *device) {
  return device && device->bytes[0] == 'g';
}

static inline df_value df_input(const df_node *node, int index) {
  return node->inputs.items[index];
}

// DF_NO_VALUE if `node` is NULL.
static inline df_value df_result(const df_node *node, int index) {
  return (df_value){(df_node *)node, node ? index : 0};
}

static inline bool df_same_value(df_value a, df_value b) {
  return a.node == b.node && a.index == b.index;
}

// A key for a df_map that differs from that of any other value or object.
static inline uint64_t df_value_key(df_value value) {
  return df_pointer_key(value.node) | (uint64_t)value.index << 48;
}

// For DF_NO_VALUE this is a float32 of which nothing is known, so that code can go on after an
// error.
const df_output *df_output_of(df_value value);
static inline const df_spec *df_spec_of(df_value value) { return &df_output_of(value)->spec; }
// The elements of a value, borrowed; NULL unless all are known.
const df_tensor *df_constant_of(df_value value);

// Adds a node with no inputs or outputs, for the builder to complete. Its name is `name`, or else
// the op's, with a number if that is taken.
df_node *df_graph_add_node(df_graph *graph, const df_op *op, const df_attr *attrs,
                           const char *name);
// Keeps `name` from being given to a new node, for df_node_rename. False if it is taken.
bool df_graph_reserve_name(df_graph *graph, const char *name);
// `name` must be one that no other node of the graph has or can get.
void df_node_rename(df_node *node, df_string *name);
// Removes the newest node, which nothing refers to.
void df_graph_drop_last_node(df_graph *graph);

// A counted list of functions, for attributes.
typedef struct df_functions {
  df_object object;
  struct df_group *group;  // see recursion.h
  int count;
  df_graph *items[];
} df_functions;
extern const df_class df_functions_class;
df_functions *df_functions_new(int count, df_graph *const *items);

// The function at `index` among all that the attributes of `node` name, borrowed; NULL past the
// end.
df_graph *df_node_function(const df_node *node, int index);
// The effects of the op of `node` and of the functions that it names.
df_effects df_node_effects(const df_node *node);
// Appends, borrowed, each function that `graph` reaches through any number of calls, once.
df_status df_graph_reach(const df_graph *graph, df_graphs *reached);

#endif
