// Fusible nodes of one size gather in groups, which may mix in nodes that lack their channels. A
// group stays open, and unscheduled, until a node outside it needs one of its values. An open group
// never depends on another, so any two can be merged, and closing one cannot make a cycle.
#include "compile/plan/fuse.h"

#include "compile/plan/channels.h"
#include "compile/plan/domain.h"
#include "compile/plan/loop.h"
#include "compile/plan/updates.h"
#include "graph/order.h"
#include "passes/fusible.h"

// Of a mixed group: the size of the members that have channels, and how many those are. Otherwise
// both are zero.
typedef struct mixture {
  int32_t size, channels;
} mixture;

typedef struct state {
  int uses;  // of its outputs; once its group is closed, only those from outside
  bool scheduled;
  bool absorbed;    // it became the producer of a fusion after it was scheduled
  df_node *leader;  // the first node of its open group
  df_node *next;    // in that group
  df_node *last;    // for a leader
  int members;      // for a leader
  mixture mixture;  // for a leader
  df_node *fused;   // the fused node that makes its outputs,
  int output;       // from this output on
} state;

typedef struct fuser {
  df_graph *graph;
  state *states;  // by node id, for the nodes that are not fused ones
  int count;
  df_nodes schedule;
} fuser;

static state *state_of(const fuser *f, const df_node *node) { return &f->states[node->id]; }

static df_node *leader_of(const fuser *f, df_value value) {
  return value.node->id < f->count ? state_of(f, value.node)->leader : NULL;
}

static df_status close_group(fuser *f, df_node *leader, df_node *user);

// Schedules whatever computes `value`, and redirects it to the fused node, if one does.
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

// A node with no inputs or outputs yet, whose errors give the line of `like`.
static df_node *add_fused(fuser *f, const df_op *op, df_fusion *fusion, const df_node *like) {
  df_node *node = df_graph_add_node(f->graph, op, &(df_attr){.object = fusion}, NULL);
  if (!node) return NULL;
  node->origin = like->origin;
  node->caller = like->caller;
  node->effects = op->effects;
  node->settled = true;
  return node;
}

static df_status add_output(df_node *node, const df_spec *spec) {
  return df_vec_push(&node->outputs, (df_output){.spec = *spec});
}

// `shape` is that of the member that reads or makes the value.
static df_status add_operand_once(df_fused_operands *operands, df_value value,
                                  const df_spec *shape) {
  uint32_t spans = df_axes_among(df_spec_of(value), shape);
  for (int i = 0; i < operands->count; i++) {
    if (df_same_value(operands->items[i].value, value) && operands->items[i].spans == spans)
      return DF_OK;
  }
  return df_vec_push(operands, (df_fused_operand){.value = value, .spans = spans});
}

static df_status add_whole_operand(df_fused_operands *operands, df_value value) {
  return add_operand_once(operands, value, df_spec_of(value));
}

// Makes a group the members of `fusion`, and what they read from outside its inputs.
static df_status take_members(fuser *f, df_node *leader, df_fusion *fusion) {
  df_value current = DF_NO_VALUE;
  fusion->is_mixed = state_of(f, leader)->mixture.channels > 0;
  for (df_node *node = leader; node; node = state_of(f, node)->next) {
    DF_TRY(df_vec_push(&fusion->members, node));
    for (int i = 0; i < df_member_operands(node); i++) {
      df_value operand = df_input(node, i);
      if (leader_of(f, operand)) {
        state_of(f, operand.node)->uses--;
      } else if (df_is_current_value(operand.node)) {
        current = operand;
      } else if (!df_single_constant(operand)) {
        DF_TRY(add_operand_once(&fusion->inputs, operand, df_member_shape(node)));
      }
    }
  }
  for (int i = 0; i < fusion->members.count; i++) {
    state_of(f, fusion->members.items[i])->leader = NULL;
  }
  fusion->accumulates = current.node != NULL;
  return fusion->accumulates ? add_whole_operand(&fusion->inputs, current) : DF_OK;
}

// The values that are used outside the group. `first` leads them, unless it is DF_NO_VALUE.
static df_status list_outputs(const fuser *f, df_fusion *fusion, df_value first) {
  if (first.node) DF_TRY(add_whole_operand(&fusion->outputs, first));
  for (int i = 0; i < fusion->members.count; i++) {
    const df_node *node = fusion->members.items[i];
    if (state_of(f, node)->uses > 0)
      DF_TRY(add_whole_operand(&fusion->outputs, df_result(node, 0)));
  }
  return DF_OK;
}

static int uses_by(const df_nodes *members, df_value value) {
  int uses = 0;
  for (int i = 0; i < members->count; i++) {
    const df_values *inputs = &members->items[i]->inputs;
    for (int j = 0; j < inputs->count; j++) uses += df_same_value(inputs->items[j], value);
  }
  return uses;
}

// Looks among the inputs for a large product or convolution that only the members use, and that
// fits the first output. It becomes the producer, and the first input.
static bool fuse_product(const fuser *f, df_fusion *fusion) {
  enum { LARGE = 8192 };
  const df_spec *spec = df_spec_of(fusion->outputs.items[0].value);
  if (spec->dtype != DF_FLOAT32 || df_spec_size(spec) < LARGE) return false;
  df_fused_operand *inputs = fusion->inputs.items;
  for (int i = 0; i < fusion->inputs.count; i++) {
    df_fused_operand input = inputs[i];
    df_node *node = input.value.node;
    if (node->op->takes_epilogue && node->settled && df_spec_equal(df_spec_of(input.value), spec) &&
        uses_by(&fusion->members, input.value) == state_of(f, node)->uses) {
      inputs[i] = inputs[0];
      inputs[0] = input;
      fusion->producer = node;
      state_of(f, node)->absorbed = true;
      return true;
    }
  }
  return false;
}

// Gives a fused node the inputs that fusion.h lists for its op.
static df_status connect_inputs(df_node *node, const df_fusion *fusion) {
  const df_node *producer = fusion->producer;
  for (int i = 0; producer && i < producer->inputs.count; i++) {
    DF_TRY(df_vec_push(&node->inputs, df_input(producer, i)));
  }
  for (int i = producer ? 1 : 0; i < fusion->inputs.count - fusion->accumulates; i++) {
    DF_TRY(df_vec_push(&node->inputs, fusion->inputs.items[i].value));
  }
  if (node->op != &df_fused_assign) return DF_OK;
  return df_vec_push(&node->inputs, df_input(fusion->consumer, 0));
}

// Likewise the outputs, from which later nodes will take those values.
static df_status connect_outputs(const fuser *f, df_node *node, const df_fusion *fusion) {
  for (int i = 0; i < fusion->outputs.count; i++) {
    bool is_reduced = i == 0 && node->op == &df_fused_reduce;
    df_value value = is_reduced ? df_result(fusion->consumer, 0) : fusion->outputs.items[i].value;
    state_of(f, value.node)->fused = node;
    state_of(f, value.node)->output = i;
    DF_TRY(add_output(node, df_spec_of(value)));
    // The shapes of later nodes may follow from a partly known constant.
    const df_output *known = df_output_of(value);
    node->outputs.items[i].partial = known->partial;
    if (known->partial) node->outputs.items[i].constant = df_retain(known->constant);
  }
  return DF_OK;
}

static df_status fuse_group(fuser *f, df_node *leader, df_node *user, df_fusion *fusion) {
  bool assigns = user && df_is_fusible_assignment(user);
  df_value used = user ? df_input(user, assigns ? 1 : 0) : DF_NO_VALUE;
  DF_TRY(take_members(f, leader, fusion));
  DF_TRY(list_outputs(f, fusion, used));
  df_find_domain(fusion);

  const df_op *op = &df_fused;
  int32_t scratch = 0;
  if (assigns && !fusion->is_mixed) {
    fusion->consumer = user;
    op = &df_fused_assign;
  } else if (user && state_of(f, used.node)->uses == 1 &&
             (scratch = df_fuse_reduction(fusion, user)) > 0) {
    op = &df_fused_reduce;
  } else if (fusion->is_mixed) {
    op = &df_fused_mixed;
  } else if (fuse_product(f, fusion)) {
    op = &df_fused_product;
  }

  df_node *node = add_fused(f, op, fusion, df_fusion_node(fusion, 0));
  if (!node) return df_error_code();
  DF_TRY(connect_inputs(node, fusion));
  DF_TRY(connect_outputs(f, node, fusion));
  if (scratch > 0) {
    df_spec spec = df_spec_vector(df_spec_of(used)->dtype, scratch);
    DF_TRY(add_output(node, &spec));
  }
  if (fusion->consumer) state_of(f, fusion->consumer)->scheduled = true;
  return schedule(f, node);
}

// `user` is NULL, or a node that needs the group now, and that becomes its consumer if it can.
static df_status close_group(fuser *f, df_node *leader, df_node *user) {
  df_fusion *fusion = df_fusion_new();
  df_status status = fusion ? fuse_group(f, leader, user, fusion) : df_error_code();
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

static mixture mixture_of(const df_spec *shape) {
  return (mixture){(int32_t)df_spec_size(shape), df_channels_of(shape)};
}

// Makes `a` the mixture of both, if there is one.
static bool blend(mixture *a, mixture b) {
  if (a->channels == 0) *a = b;
  return b.channels == 0 || (a->size == b.size && a->channels == b.channels);
}

// Whether the open `group` of an operand can take in `node`. If so, `mixed` is what it would
// become.
static bool can_join(const state *group, const df_node *node, df_value operand, mixture *mixed) {
  const df_spec *shape = df_member_shape(node);
  *mixed = group->mixture;
  // An update must stay with its assignment, which no mixed group takes.
  if (df_is_current_value(df_input(node, 0).node) && mixed->channels > 0) return false;
  if (df_spec_size(df_spec_of(operand)) == df_spec_size(shape)) return true;
  return df_lacks_only_channels(df_spec_of(operand), shape) && blend(mixed, mixture_of(shape));
}

// Puts a node in one group with those of its operands that it can, and closes the others. Those
// that cannot take it in at all are closed first, since one group can hold several of its operands.
static df_status join(fuser *f, df_node *node) {
  df_node *leader = NULL;
  const df_spec *with_channels = df_side_with_channels(node);
  mixture mixed = with_channels ? mixture_of(with_channels) : (mixture){0}, theirs;
  // It counts as a member for every three operands, so that those stay within their limit too.
  int weight = (df_member_operands(node) + 2) / 3;
  for (int merging = 0; merging < 2; merging++) {
    for (int i = 0; i < df_member_operands(node); i++) {
      df_value *operand = &node->inputs.items[i];
      df_node *other = leader_of(f, *operand);
      if (df_single_constant(*operand) || df_is_current_value(operand->node)) continue;
      if (other && other == leader) continue;
      int members = leader ? state_of(f, leader)->members : 0;
      if (!other || !can_join(state_of(f, other), node, *operand, &theirs) ||
          weight + members + state_of(f, other)->members > DF_MOST_FUSED ||
          !blend(&theirs, mixed)) {
        DF_TRY(materialise(f, operand));
      } else if (merging) {
        if (leader) merge(f, leader, other);
        leader = leader ? leader : other;
        mixed = theirs;
      }
    }
  }
  state *s = state_of(f, node);
  s->leader = s->last = node;
  s->members = weight;
  if (leader) merge(f, leader, node);
  state_of(f, s->leader)->mixture = mixed;
  return DF_OK;
}

// A view costs nothing by itself, so it is a member only to keep a mixed group together.
static bool is_member(const fuser *f, const df_node *node) {
  if (df_fusible_operands(node) > 0 || df_side_with_channels(node)) return true;
  const df_node *leader = df_keeps_axes(node) ? leader_of(f, df_input(node, 0)) : NULL;
  return leader && state_of(f, leader)->mixture.channels > 0;
}

static df_status add_fused_loop(fuser *f, df_node *loop, df_fusion *fusion) {
  df_node *node = add_fused(f, &df_fused_loop, fusion, loop);
  if (!node) return df_error_code();
  for (int i = 0; i < loop->inputs.count; i++) {
    DF_TRY(df_vec_push(&node->inputs, df_input(loop, i)));
    DF_TRY(add_output(node, df_spec_of(df_result(loop, i))));
  }
  state_of(f, loop)->fused = node;
  state_of(f, loop)->scheduled = true;
  return schedule(f, node);
}

static df_status fuse_loop(fuser *f, df_node *loop) {
  df_fusion *fusion = df_fusion_new();
  if (!fusion) return df_error_code();
  df_status status = df_plan_loop(loop, fusion) ? add_fused_loop(f, loop, fusion) : DF_OK;
  df_release(fusion);
  return status;
}

static df_status visit(fuser *f, df_node *node) {
  if (is_member(f, node)) return join(f, node);
  if (df_is_placeholder(node) || df_is_current_value(node)) return DF_OK;
  // A constant is scheduled only if a node needs it as a tensor.
  if (df_node_kind(node) == DF_OP_CONSTANT) return DF_OK;
  if (df_node_kind(node) == DF_OP_LOOP) {
    DF_TRY(fuse_loop(f, node));
  } else if (node->inputs.count == 2) {
    // It may be a reduction of its first input, or an assignment of its second.
    df_node *leader = leader_of(f, df_input(node, df_is_fusible_assignment(node) ? 1 : 0));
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
  for (int i = 0, closed = 0; i < order->count; i++) {
    // An open group may read a variable, whose rows could then not be written in place.
    const df_op *combiner = order->items[i]->op->combiner;
    for (; combiner && combiner->kind == DF_OP_SCATTER && closed < i; closed++) {
      df_node *leader = state_of(f, order->items[closed])->leader;
      if (leader) DF_TRY(close_group(f, leader, NULL));
    }
    DF_TRY(visit(f, order->items[i]));
  }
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

df_status df_fuse(df_graph *function) {
  int count = function->nodes.count;
  fuser f = {.graph = function, .states = df_new(state, count), .count = count};
  df_nodes order = {0};
  df_status status = f.states ? fuse_all(&f, &order) : df_error_code();
  df_vec_free(&order);
  df_vec_free(&f.schedule);
  df_free(f.states);
  return status;
}
