#include "passes/hoist.h"

#include "graph/body.h"
#include "graph/control.h"
#include "graph/copy.h"
#include "graph/expr.h"
#include "graph/function.h"
#include "ops/named.h"
#include "passes/fusible.h"

// Each sequence becomes a variable of the loop, and too many of those would keep it from fusing.
enum { LEAST_SIZE = 65, MOST_SEQUENCES = 8 };

typedef struct hoisting {
  df_builder *b;
  df_graph *body;
  const df_value *state;
  bool *is_invariant;  // by node id
  df_value sequences[MOST_SEQUENCES];
  int count;
  df_nodes readers;
} hoisting;

// What a loop from `state` first passes for parameter `index` of one of its functions.
static df_value first_argument(const hoisting *h, const df_graph *function, int index) {
  int declared = function->params.count;
  return index < declared ? h->state[index] : df_capture_from(h->b, function, index - declared);
}

// Whether `node` may run before the loop, if its inputs are there. What could fail, or see a write,
// must keep its place among the writes.
static bool can_move(const df_node *node, bool loop_writes) {
  df_op_kind kind = df_node_kind(node);
  if (df_is_placeholder(node) || node->control.count > 0 || node->device ||
      node->op->storage == DF_OUTPUTS_AWAITED || df_node_function(node, 0)) {
    return false;
  }
  return !loop_writes || kind == DF_OP_CONSTANT || df_fusible_operands(node) ||
         (node->settled && (kind == DF_OP_VIEW || kind == DF_OP_MOVEMENT));
}

// The index of `value` among the sequences, or their count.
static int find_sequence(const hoisting *h, df_value value) {
  int index = 0;
  while (index < h->count && !df_same_value(h->sequences[index], value)) index++;
  return index;
}

// Notes `node`, which varies, if it reads a part of a large value that is computed and invariant.
static void note_reader(hoisting *h, df_node *node) {
  if (df_node_kind(node) != DF_OP_GATHER && node->op != &df_op_slice &&
      node->op != &df_op_strided_slice) {
    return;
  }
  df_value whole = df_input(node, 0);
  const df_node *maker = df_skip_identities(whole).node;
  int index = find_sequence(h, whole);
  if (!h->is_invariant[whole.node->id] || df_plain_size(whole) < LEAST_SIZE ||
      maker->inputs.count == 0 || maker->op == &df_op_read_variable || index == MOST_SEQUENCES) {
    return;
  }
  if (index == h->count) h->sequences[h->count++] = whole;
  df_builder_ok(h->b, df_vec_push(&h->readers, node));
}

static void find_sequences(hoisting *h) {
  const df_graph *body = h->body;
  for (int i = 0; i < df_graph_arity(body); i++) {
    const df_node *param = df_graph_param(body, i);
    h->is_invariant[param->id] =
        i >= body->params.count ||
        (df_is_loop_invariant(body, i) &&
         df_spec_equal(df_spec_of(h->state[i]), &param->outputs.items[0].spec));
  }
  df_demand demand = df_function_demand(body);
  df_nodes order = {0};
  df_builder_ok(h->b, df_graph_order(body, &demand, &order));
  for (int at = 0; at < order.count; at++) {
    df_node *node = order.items[at];
    bool moves = can_move(node, body->effects == DF_WRITES);
    for (int i = 0; i < node->inputs.count; i++) {
      moves &= h->is_invariant[df_input(node, i).node->id];
    }
    h->is_invariant[node->id] |= moves;
    if (!moves) note_reader(h, node);
  }
  df_vec_free(&order);
}

// The nodes under a custom gradient must stay together, and the effects of a recursive function are
// not known before it is finished.
static bool pins_nodes(const df_node *node) {
  const df_graph *function = df_node_function(node, 0);
  return function && (node->op == &df_op_identity_n || !function->finished);
}

// The branch that computes the sequences, or the one that gives zeros in their place.
static df_graph *make_branch(const hoisting *h, bool computes) {
  df_builder b = df_begin_body(h->b, h->body->name, computes ? "_invariants" : "_skipped");
  df_copier c = {.b = &b, .rule = df_copy_verbatim};
  for (int i = 0; computes && i < df_graph_arity(h->body); i++) {
    df_copier_bind(&c, df_result(df_graph_param(h->body, i), 0), first_argument(h, h->body, i));
  }
  df_copier_add_needed(&c, h->body,
                       &(df_demand){.values = h->sequences, .value_count = computes * h->count});
  df_values results = {0};
  for (const df_value *each = h->sequences; each < h->sequences + h->count; each++) {
    df_append(&b, &results,
              computes ? df_copier_find(&c, *each)
                       : df_apply(&b, "Fill", df_static_shape(&b, df_spec_of(*each)),
                                  df_scalar_like(&b, *each, 0)));
  }
  df_copier_free(&c);
  return df_end_body(h->b, &b, &results);
}

static void move_sequences(const hoisting *h, const df_graph *cond) {
  df_builder *b = h->b;
  df_values args = {0}, runs = {0};
  for (int i = 0; i < df_graph_arity(cond); i++) df_append(b, &args, first_argument(h, cond, i));
  df_inline(b, cond, args.items, NULL, &runs);
  df_graph *computing = make_branch(h, true), *skipping = make_branch(h, false);
  df_node *branch = runs.count > 0 ? df_if(b, runs.items[0], computing, skipping, 0, NULL) : NULL;
  df_builder body = df_builder_open(h->body);
  for (int i = 0; branch && i < h->readers.count; i++) {
    df_value *whole = &h->readers.items[i]->inputs.items[0];
    df_value moved = df_capture_value(&body, df_result(branch, find_sequence(h, *whole)));
    if (moved.node) *whole = moved;
  }
  df_graph_edited(h->body);
  df_builder_ok(b, body.status);
  df_builder_close(&body);
  df_vec_free(&args);
  df_vec_free(&runs);
}

void df_hoist_sequences(df_builder *b, const df_graph *cond, df_graph *body, int count,
                        const df_value *state) {
  if (b->status != DF_OK || b->control.count > 0 || b->device || cond->effects == DF_WRITES ||
      cond->params.count != count || body->params.count != count || body->results.count != count) {
    return;
  }
  hoisting h = {b, body, state, .is_invariant = df_new(bool, body->nodes.count)};
  if (h.is_invariant) {
    find_sequences(&h);
  } else {
    df_builder_ok(b, df_error_code());
  }
  if (h.count > 0 && !df_find_node(b, body, pins_nodes) && !df_find_node(b, cond, pins_nodes)) {
    move_sequences(&h, cond);
  }
  df_free(h.is_invariant);
  df_vec_free(&h.readers);
}
