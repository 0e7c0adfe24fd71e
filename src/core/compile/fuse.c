// Lanewise nodes gather in groups of one size. A group stays open, and is put off, until a node
// outside it needs one of its values. An open group never depends on another, so any two can be
// merged, and closing one cannot make a cycle.
#include "compile/fuse.h"

#include <string.h>

#include "compile/routines.h"
#include "graph/order.h"
#include "ops/named.h"
#include "passes/lanewise.h"

typedef struct state {
  int uses;
  bool scheduled;
  bool absorbed;    // a fused node has taken its place since it was scheduled
  df_node *leader;  // the first node of its open group
  df_node *next;    // in that group
  df_node *last;    // for a leader
  int members;      // for a leader
  df_node *fused;   // the node that stands for it,
  int output;       // from this output on
} state;

typedef struct fuser {
  df_graph *graph;
  df_module *module;
  state *states;  // by node id, for the nodes that are not fused ones
  int count;
  df_nodes schedule;
} fuser;

// What a variable holds at the moment of an update. It never runs: the fused node that makes the
// update reads the variable itself, under its lock.
static const df_op current_value = {.name = "CurrentValue"};

static bool is_current_value(df_value value) { return value.node->op == &current_value; }

static state *state_of(const fuser *f, const df_node *node) { return &f->states[node->id]; }

static df_node *leader_of(const fuser *f, df_value value) {
  return value.node->id < f->count ? state_of(f, value.node)->leader : NULL;
}

static df_status close_group(fuser *f, df_node *leader, df_node *sink);

// Sees to it that `value` has been made, and points it at the node that makes it.
static df_status materialise(fuser *f, df_value *value) {
  if (value->node->id >= f->count) return DF_OK;
  state *s = state_of(f, value->node);
  if (s->leader) DF_TRY(close_group(f, s->leader, NULL));
  if (s->fused) {
    *value = df_result(s->fused, s->output + value->index);
  } else if (!s->scheduled && !df_is_placeholder(value->node)) {
    s->scheduled = true;
    return df_vec_push(&f->schedule, value->node);
  }
  return DF_OK;
}

static df_status schedule(fuser *f, df_node *node) {
  for (int i = 0; i < node->inputs.count; i++) DF_TRY(materialise(f, &node->inputs.items[i]));
  if (node->id < f->count) state_of(f, node)->scheduled = true;
  return df_vec_push(&f->schedule, node);
}

// A node that errors will blame on `like`. Its outputs have the specs of `values` after the inputs.
static df_node *add_fused(fuser *f, const df_op *op, df_fusion *fusion, const df_node *like,
                          const df_values *values, int input_count) {
  df_node *node = df_graph_add_node(f->graph, op, &(df_attr){.object = fusion}, NULL);
  if (!node) return NULL;
  node->origin = like->origin;
  node->caller = like->caller;
  node->effects = op->effects;
  node->settled = true;
  df_status status = DF_OK;
  for (int i = 0; i < values->count && status == DF_OK; i++) {
    df_value value = values->items[i];
    status = i < input_count ? df_vec_push(&node->inputs, value)
                             : df_vec_push(&node->outputs, (df_output){.spec = *df_spec_of(value)});
  }
  return status == DF_OK && schedule(f, node) == DF_OK ? node : NULL;
}

static df_status add_once(df_values *values, df_value value) {
  for (int i = 0; i < values->count; i++) {
    if (df_same_value(values->items[i], value)) return DF_OK;
  }
  return df_vec_push(values, value);
}

// Lists the members and what they take from outside, and leaves them only their uses from outside.
static df_status gather(fuser *f, df_node *leader, df_nodes *members, df_values *inputs) {
  for (df_node *node = leader; node; node = state_of(f, node)->next) {
    DF_TRY(df_vec_push(members, node));
    for (int i = 0; i < df_lanewise_operands(node); i++) {
      df_value operand = df_input(node, i);
      if (leader_of(f, operand)) {
        state_of(f, operand.node)->uses--;
      } else if (!df_single_constant(operand) && !is_current_value(operand)) {
        DF_TRY(add_once(inputs, operand));
      }
    }
  }
  for (int i = 0; i < members->count; i++) state_of(f, members->items[i])->leader = NULL;
  return DF_OK;
}

static bool stores_whole_value(const df_node *node) {
  df_spec content = df_spec_content(df_spec_of(df_input(node, 0)));
  return df_spec_equal(&content, df_spec_of(df_input(node, 1)));
}

static bool is_assignment(const df_node *node) {
  return df_node_kind(node) == DF_OP_ASSIGN && stores_whole_value(node);
}

static int uses_by(const df_nodes *members, df_value value) {
  int uses = 0;
  for (int i = 0; i < members->count; i++) {
    const df_values *inputs = &members->items[i]->inputs;
    for (int j = 0; j < inputs->count; j++) uses += df_same_value(inputs->items[j], value);
  }
  return uses;
}

// Finds an input that is a large product or convolution which only the members need, and can be
// made in the first output. Moves it to the front, and gives its node; or NULL.
static df_node *find_product(const fuser *f, const df_nodes *members, df_value *values,
                             int inputs) {
  enum { LARGE = 8192 };
  const df_spec *spec = df_spec_of(values[inputs]);
  for (int i = 0; i < inputs && spec->dtype == DF_FLOAT32 && df_spec_size(spec) >= LARGE; i++) {
    df_value value = values[i];
    df_node *node = value.node;
    if (node->op->takes_epilogue && node->settled && df_spec_equal(df_spec_of(value), spec) &&
        uses_by(members, value) == state_of(f, node)->uses) {
      values[i] = values[0];
      values[0] = value;
      return node;
    }
  }
  return NULL;
}

// Makes `product` the first member, and puts its two inputs in the place of the first value.
static df_status absorb(const fuser *f, df_node *product, df_nodes *members, df_values *values) {
  DF_TRY(df_vec_reserve(members, 1));
  DF_TRY(df_vec_reserve(values, 1));
  memmove(members->items + 1, members->items, sizeof *members->items * (size_t)members->count++);
  memmove(values->items + 1, values->items, sizeof *values->items * (size_t)values->count++);
  members->items[0] = product;
  for (int i = 0; i < 2; i++) values->items[i] = df_input(product, i);
  state_of(f, product)->absorbed = true;
  return DF_OK;
}

static df_status fuse_group(fuser *f, df_node *leader, df_node *sink, df_fusion *fusion,
                            df_values *values) {
  df_nodes *members = &fusion->members;
  DF_TRY(gather(f, leader, members, values));
  bool assigns = sink && is_assignment(sink);
  if (assigns) {
    df_value first = df_input(df_input(sink, 1).node, 0);
    fusion->accumulates = is_current_value(first);
    DF_TRY(df_vec_push(values, fusion->accumulates ? first : df_input(sink, 0)));
  }
  int inputs = values->count;
  if (sink) DF_TRY(df_vec_push(values, df_input(sink, assigns)));
  for (int i = 0; i < members->count; i++) {
    if (state_of(f, members->items[i])->uses > 0) {
      DF_TRY(add_once(values, df_result(members->items[i], 0)));
    }
  }
  df_node *product = assigns ? NULL : find_product(f, members, values->items, inputs);
  df_emit_map(fusion, values, inputs);
  if (assigns) values->items[inputs - 1] = df_input(sink, 0);

  bool is_private = sink && !assigns && state_of(f, df_input(sink, 0).node)->uses == 1;
  int32_t scratch = is_private ? df_fusion_reduce(fusion, sink) : 0;
  if (scratch) values->items[inputs] = df_result(sink, 0);
  const df_op *op = assigns ? &df_fused_assign : scratch ? &df_fused_reduce : &df_fused;
  if (product && !scratch) {
    DF_TRY(absorb(f, product, members, values));
    inputs++;
    op = &df_fused_product;
  }
  df_node *node = add_fused(f, op, fusion, members->items[0], values, inputs);
  if (!node) return df_error_code();
  for (int i = inputs; i < values->count; i++) {
    state *s = state_of(f, values->items[i].node);
    s->fused = node;
    s->output = i - inputs;
  }
  if (!assigns && !scratch) return DF_OK;
  state_of(f, sink)->scheduled = true;
  DF_TRY(df_vec_push(members, sink));
  if (assigns) return DF_OK;
  df_output extra = {.spec = df_spec_vector(node->outputs.items[0].spec.dtype, scratch)};
  return df_vec_push(&node->outputs, extra);
}

// `sink` is NULL, or the node that needs the group now: it is taken in if it can be.
static df_status close_group(fuser *f, df_node *leader, df_node *sink) {
  df_fusion *fusion = df_fusion_new(f->module);
  if (!fusion) return df_error_code();
  df_values values = {0};
  df_status status = fuse_group(f, leader, sink, fusion, &values);
  df_vec_free(&values);
  df_release(fusion);
  return status;
}

// Appends the group of `later` to that of `leader`.
static void merge(const fuser *f, df_node *leader, df_node *later) {
  state *group = state_of(f, leader);
  state_of(f, group->last)->next = later;
  group->last = state_of(f, later)->last;
  group->members += state_of(f, later)->members;
  for (df_node *node = later; node; node = state_of(f, node)->next) {
    state_of(f, node)->leader = leader;
  }
}

static df_status join(fuser *f, df_node *node, int operands) {
  int64_t size = df_spec_size(&node->outputs.items[0].spec);
  df_node *leader = NULL;
  for (int i = 0; i < operands; i++) {
    df_value *operand = &node->inputs.items[i];
    df_node *other = leader_of(f, *operand);
    if (df_single_constant(*operand) || is_current_value(*operand)) continue;
    if (other && other == leader) continue;
    int members = leader ? state_of(f, leader)->members : 0;
    if (!other || df_spec_size(df_spec_of(*operand)) != size ||
        members + state_of(f, other)->members >= DF_MOST_FUSED) {
      DF_TRY(materialise(f, operand));
    } else if (leader) {
      merge(f, leader, other);
    } else {
      leader = other;
    }
  }
  state *s = state_of(f, node);
  s->leader = s->last = node;
  s->members = 1;
  if (leader) merge(f, leader, node);
  return DF_OK;
}

static df_status fuse_loop(fuser *f, df_node *node) {
  df_fusion *fusion = df_fusion_new(f->module);
  if (!fusion) return df_error_code();
  df_status status = DF_OK;
  if (df_emit_while(fusion, node)) {
    df_values values = {0};
    int count = node->inputs.count;
    for (int i = 0; i < 2 * count && status == DF_OK; i++) {
      status = df_vec_push(&values, i < count ? df_input(node, i) : df_result(node, i - count));
    }
    state *s = state_of(f, node);
    if (status == DF_OK) s->fused = add_fused(f, &df_fused_loop, fusion, node, &values, count);
    s->scheduled = true;
    status = s->fused ? df_vec_push(&fusion->members, node) : df_error_code();
    df_vec_free(&values);
  }
  df_release(fusion);
  return status;
}

static df_status visit(fuser *f, df_node *node) {
  int operands = df_lanewise_operands(node);
  if (operands > 0) return join(f, node, operands);
  // A constant is scheduled when a node needs it as a tensor.
  if (df_is_placeholder(node) || df_node_kind(node) == DF_OP_CONSTANT || node->op == &current_value)
    return DF_OK;
  if (df_node_kind(node) == DF_OP_LOOP) {
    DF_TRY(fuse_loop(f, node));
  } else if (node->inputs.count == 2) {
    df_node *leader = leader_of(f, df_input(node, is_assignment(node)));
    if (leader) DF_TRY(close_group(f, leader, node));
  }
  return state_of(f, node)->scheduled ? DF_OK : schedule(f, node);
}

static df_status fuse_all(fuser *f, df_nodes *order) {
  df_values *results = &f->graph->results;
  df_demand demand = df_function_demand(f->graph);
  DF_TRY(df_graph_order(f->graph, &demand, order));
  for (int i = 0; i < order->count; i++) {
    const df_node *node = order->items[i];
    for (int j = 0; j < node->inputs.count; j++) state_of(f, df_input(node, j).node)->uses++;
  }
  for (int i = 0; i < results->count; i++) state_of(f, results->items[i].node)->uses++;
  for (int i = 0; i < order->count; i++) DF_TRY(visit(f, order->items[i]));
  for (int i = 0; i < results->count; i++) DF_TRY(materialise(f, &results->items[i]));
  f->graph->targets.count = 0;
  for (int i = 0; i < f->schedule.count; i++) {
    df_node *node = f->schedule.items[i];
    if (node->id >= f->count || !state_of(f, node)->absorbed) {
      DF_TRY(df_vec_push(&f->graph->targets, node));
    }
  }
  return DF_OK;
}

// A node that stands for a part of `update`, with one output like the tensor that is added.
static df_node *add_part_of(df_node *update, const df_op *op) {
  df_node *node = df_graph_add_node(update->graph, op, &(df_attr){0}, NULL);
  if (!node) return NULL;
  node->origin = update->origin;
  node->caller = update->caller;
  node->settled = true;
  df_output output = {.spec = *df_spec_of(df_input(update, 1))};
  return df_vec_push(&node->outputs, output) == DF_OK ? node : NULL;
}

// Turns `v += x` into `v = current + x`. The sum is lanewise and runs just before the assignment,
// so the two always end up in one fused node, which keeps the update atomic.
static df_status expand_update(df_node *node) {
  bool adds = node->op == &df_op_assign_add_variable;
  if (!adds && node->op != &df_op_assign_sub_variable) return DF_OK;
  if (!stores_whole_value(node) || df_plain_size(df_input(node, 1)) == 0) return DF_OK;
  df_node *current = add_part_of(node, &current_value);
  df_node *sum = current ? add_part_of(node, adds ? &df_op_add_v2 : &df_op_sub) : NULL;
  if (!sum) return df_error_code();
  DF_TRY(df_vec_push(&sum->inputs, df_result(current, 0)));
  DF_TRY(df_vec_push(&sum->inputs, df_input(node, 1)));
  node->op = &df_op_assign_variable;
  node->inputs.items[1] = df_result(sum, 0);
  return DF_OK;
}

df_status df_fuse(df_graph *function, df_module *module) {
  for (int i = function->nodes.count; i-- > 0;) DF_TRY(expand_update(function->nodes.items[i]));
  int count = function->nodes.count;
  fuser f = {.graph = function, .module = module, .states = df_new(state, count), .count = count};
  df_nodes order = {0};
  df_status status = f.states ? fuse_all(&f, &order) : df_error_code();
  df_vec_free(&order);
  df_vec_free(&f.schedule);
  df_free(f.states);
  return status;
}
