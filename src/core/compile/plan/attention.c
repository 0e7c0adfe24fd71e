#include "compile/plan/attention.h"

#include "compile/plan/axis_roles.h"
#include "graph/order.h"
#include "kernels/tile.h"
#include "ops/math/equation.h"
#include "ops/named.h"
#include "ops/nn/attention.h"

// With at most three operands for each of these nodes, the steps are sure to fit.
enum { LONGEST_PATH = 8, MOST_MASK_NODES = 12 };

typedef struct usage {
  int count;
  df_node *last;  // NULL for a result
} usage;

typedef struct matcher {
  const usage *uses;  // by node id
  int node_count;
  df_attention *plan;
  df_value inputs[DF_MOST_ATTENTION_STEPS];
  int input_count;
  // From the weights back to the first product.
  df_node *path[LONGEST_PATH + 1];
  int length, mask_nodes;
  bool failed;
} matcher;

static const df_spec *spec_of(const df_node *node) { return df_spec_of(df_result(node, 0)); }

static bool is_used_once(const matcher *m, const df_node *node) {
  return node->id < m->node_count && m->uses[node->id].count == 1;
}

static bool is_product(const df_node *node) {
  bool is_einsum = df_node_is(node, &df_op_einsum) && node->inputs.count == 2;
  return is_einsum || df_node_is(node, &df_op_matmul) || df_node_is(node, &df_op_batch_matmul);
}

// The loop of an elementwise node that needs nothing but its operands, and cannot fail; or NULL.
static const df_variant *variant_of(const df_node *node) {
  if (!node->op->elementwise) return NULL;
  const df_elementwise *op = df_elementwise_of(node->op, node->attrs);
  df_dtype last = df_spec_of(df_input(node, node->inputs.count - 1))->dtype;
  if (op->attr_is_operand || !df_dtype_in(last, DF_PLAIN) || spec_of(node)->rank < 2) return NULL;
  return op->rule == DF_ANY_INTEGER ? df_variant_for(op, last, spec_of(node)->dtype) : NULL;
}

static void add_member(matcher *m, df_node *node) {
  m->failed |= df_vec_push(&m->plan->members, node) != DF_OK;
}

static bool find_path(matcher *m, df_node *node, int at, bool is_past_softmax) {
  if (at > LONGEST_PATH || !is_used_once(m, node)) return false;
  m->path[at] = node;
  m->length = at;
  if (!df_spec_equal(spec_of(node), spec_of(m->path[0]))) return false;
  if (is_product(node)) return is_past_softmax;
  bool is_softmax = df_node_is(node, &df_op_softmax);
  if (is_softmax ? is_past_softmax : !variant_of(node)) return false;
  for (int i = 0; i < node->inputs.count; i++) {
    if (find_path(m, df_input(node, i).node, at + 1, is_past_softmax || is_softmax)) return true;
  }
  return false;
}

static int add_input(matcher *m, const df_labelled *v) {
  const df_spec *spec = df_spec_of(v->value);
  m->failed |= spec->rank == DF_UNKNOWN;
  for (int i = 0; i < spec->rank; i++) {
    m->failed |= spec->dims[i] <= 0 && v->roles.of[i] != DF_KEY_AXIS;
  }
  m->plan->inputs[m->input_count] = v->roles;
  m->inputs[m->input_count] = v->value;
  return m->input_count++;
}

static bool is_zero(df_value value) {
  const df_tensor *t = df_constant_of(value);
  return t && t->size == 1 && df_tensor_number(t, 0) == 0;
}

// Whether a node of the path keeps `is_monotonic` true, with the scores as this input.
static bool keeps_order(const matcher *m, const df_node *node, int input) {
  const df_op *op = node->op;
  if (op == &df_op_select_v2) return !m->plan->softmax || is_zero(df_input(node, 3 - input));
  return !m->plan->softmax && (op == &df_op_add_v2 || op == &df_op_sub || op == &df_op_mul ||
                               (op == &df_op_real_div && input == 0));
}

// Adds the steps that compute a value, which is at this place of the path if it is on it. Gives the
// index of the last.
static int add_steps(matcher *m, df_labelled v, int at) {
  df_attention *plan = m->plan;
  bool has_scores = v.value.node == m->path[at];
  if (has_scores && at == m->length) return 0;
  for (df_node *node = v.value.node; !has_scores; node = v.value.node) {
    if (df_node_is(node, &df_op_broadcast_to) && node->settled) {
      v = df_label_operand(&v, 0);
    } else if (!df_cross_transpose(&v, node, false) && !df_cross_squeeze(&v)) {
      break;
    }
    add_member(m, node);
  }
  df_node *node = v.value.node;
  df_attention_step step = {.width = (uint8_t)df_dtype_size(df_spec_of(v.value)->dtype),
                            .has_scores = has_scores};
  bool is_matrix =
      (df_varying_roles(&v) & (DF_QUERY_BIT | DF_KEY_BIT)) == (DF_QUERY_BIT | DF_KEY_BIT);
  if (has_scores || (is_matrix && variant_of(node) && m->mask_nodes++ < MOST_MASK_NODES)) {
    step.variant = variant_of(node);
    step.operand_count = (uint8_t)node->inputs.count;
    for (int i = 0; i < node->inputs.count; i++) {
      step.operands[i] = (uint8_t)add_steps(m, df_label_operand(&v, i), at + has_scores);
      if (step.variant && plan->steps[step.operands[i]].has_scores) {
        plan->is_monotonic &= keeps_order(m, node, i);
      }
    }
    if (!step.variant) plan->softmax = plan->step_count;
    add_member(m, node);
  } else {
    step.input = (uint8_t)add_input(m, &v);
  }
  plan->steps[plan->step_count] = step;
  return plan->step_count++;
}

// Adds the queries, the keys or the values, from before any transposes that leave the kernel rows.
static void add_operand(matcher *m, df_labelled *v, int last_roles) {
  for (df_labelled source = *v; df_cross_transpose(&source, v->value.node, false) &&
                                1 << df_last_role(&source) & last_roles;) {
    add_member(m, v->value.node);
    *v = source;
  }
  m->failed |= !(1 << df_last_role(v) & last_roles);
  add_input(m, v);
}

// Whether a value is the filled part of a cache: a Slice that cuts only the end off its first
// axis, which is of the keys.
static bool is_cached(const matcher *m, const df_labelled *v) {
  const df_node *node = v->value.node;
  if (!df_node_is(node, &df_op_slice) || !is_used_once(m, node)) return false;
  df_spec whole = *df_spec_of(df_input(node, 0));
  const df_tensor *begin = df_constant_of(df_input(node, 1));
  if (!begin || df_tensor_int(begin, 0) != 0 || whole.dims[0] == DF_UNKNOWN) return false;
  whole.dims[0] = DF_UNKNOWN;
  return v->roles.of[0] == DF_KEY_AXIS && df_spec_equal(&whole, spec_of(node));
}

// Whether there are sure to be as many keys as values. If they are cached, they are not copied.
static bool match_lengths(const matcher *m, const df_labelled *keys, const df_labelled *values) {
  int32_t count = df_role_size(keys, DF_KEY_AXIS);
  if (count != df_role_size(values, DF_KEY_AXIS) || count == 0) return false;
  if (count != DF_UNKNOWN) return true;
  df_node *a = keys->value.node, *b = values->value.node;
  if (!is_cached(m, keys) || !is_cached(m, values) ||
      !df_same_value(df_input(a, 2), df_input(b, 2)) ||
      df_spec_of(df_input(a, 0))->dims[0] != df_spec_of(df_input(b, 0))->dims[0]) {
    return false;
  }
  a->op = b->op = &df_leading_rows;
  return true;
}

// Fills in the plan for the product with the values, whose weights are the input `side`. Gives the
// node whose result the attention's is, or NULL.
static df_node *match(matcher *m, df_node *product, int side) {
  df_labelled scores = {.value = df_input(product, side)}, first[DF_TERM_COUNT],
              second[DF_TERM_COUNT];
  const df_spec *spec = df_spec_of(scores.value);
  if (spec->rank < 2 || spec->dtype != DF_FLOAT32) return NULL;
  for (int i = 0; i < spec->rank; i++)
    scores.roles.of[i] = (uint8_t)(DF_KEY_AXIS + 1 - spec->rank + i);
  if (!df_label_product(m->path[m->length], DF_RESULT_TERM, &scores.roles, first) ||
      !df_label_product(product, side, &scores.roles, second)) {
    return NULL;
  }
  bool swapped =
      df_varying_roles(&first[0]) & DF_KEY_BIT || df_varying_roles(&first[1]) & DF_QUERY_BIT;
  df_labelled *queries = &first[swapped], *keys = &first[!swapped], *values = &second[!side];
  df_labelled *result = &second[DF_RESULT_TERM];
  int32_t depth = df_role_size(queries, DF_FEATURE_AXIS);
  if (df_varying_roles(queries) & DF_KEY_BIT ||
      (df_varying_roles(keys) | df_varying_roles(values)) & DF_QUERY_BIT ||
      depth != df_role_size(keys, DF_FEATURE_AXIS) || depth > DF_BLOCK_DEPTH ||
      df_role_size(keys, DF_KEY_AXIS) != df_role_size(&scores, DF_KEY_AXIS) ||
      df_spec_size(spec_of(product)) <= 0 || df_last_role(result) != DF_FEATURE_AXIS) {
    return NULL;
  }
  for (int role = 0; role <= DF_KEY_AXIS; role++) {
    if (df_role_size(result, role) != (role == DF_KEY_AXIS ? 1 : df_role_size(&scores, role)))
      return NULL;
  }
  add_operand(m, queries, DF_FEATURE_BIT);
  add_operand(m, keys, DF_FEATURE_BIT | DF_KEY_BIT);
  add_operand(m, values, DF_FEATURE_BIT | DF_KEY_BIT);
  add_member(m, m->path[m->length]);
  m->plan->steps[m->plan->step_count++] = (df_attention_step){.width = 4, .has_scores = true};
  m->plan->is_monotonic = true;
  add_steps(m, scores, 0);
  add_member(m, product);
  df_labelled merged = *result;
  if (is_used_once(m, product) && df_cross_transpose(&merged, m->uses[product->id].last, true) &&
      df_last_role(&merged) == DF_FEATURE_AXIS) {
    add_member(m, merged.value.node);
    result = &merged;
  }
  m->plan->result = result->roles;
  return !m->failed && match_lengths(m, keys, values) ? result->value.node : NULL;
}

static void redirect(df_values *values, const df_node *from, df_node *to) {
  for (int i = 0; i < values->count; i++) {
    if (values->items[i].node == from) values->items[i].node = to;
  }
}

static df_status replace(const matcher *m, const df_node *old, const df_node *product) {
  df_graph *graph = old->graph;
  df_node *node =
      df_graph_add_node(graph, &df_fused_attention, &(df_attr){.object = m->plan}, NULL);
  if (!node) return df_error_code();
  node->origin = product->origin;
  node->caller = product->caller;
  node->settled = true;
  for (int i = 0; i < m->input_count; i++) DF_TRY(df_vec_push(&node->inputs, m->inputs[i]));
  DF_TRY(df_vec_push(&node->outputs, (df_output){.spec = *spec_of(old)}));
  for (int i = 0; i < graph->nodes.count; i++) redirect(&graph->nodes.items[i]->inputs, old, node);
  redirect(&graph->results, old, node);
  return DF_OK;
}

static df_status fuse_product(const usage *uses, int node_count, df_node *product, int side) {
  matcher m = {.uses = uses, .node_count = node_count};
  if (!find_path(&m, df_input(product, side).node, 0, false)) return DF_OK;
  m.plan = df_attention_new();
  if (!m.plan) return df_error_code();
  const df_node *old = match(&m, product, side);
  df_status status = old ? replace(&m, old, product) : DF_OK;
  df_release(m.plan);
  return status;
}

static void count_uses(usage *uses, const df_values *values, df_node *user) {
  for (int i = 0; i < values->count; i++) {
    usage *use = &uses[values->items[i].node->id];
    *use = (usage){use->count + 1, user};
  }
}

df_status df_fuse_attention(df_graph *function) {
  int count = function->nodes.count;
  usage *uses = df_new(usage, count);
  df_nodes order = {0};
  df_demand demand = df_function_demand(function);
  df_status status = uses ? df_graph_order(function, &demand, &order) : df_error_code();
  for (int i = 0; i < order.count; i++) count_uses(uses, &order.items[i]->inputs, order.items[i]);
  if (uses) count_uses(uses, &function->results, NULL);
  for (int i = 0; i < 2 * order.count && status == DF_OK; i++) {
    df_node *node = order.items[i / 2];
    if (is_product(node)) status = fuse_product(uses, count, node, i % 2);
  }
  df_vec_free(&order);
  df_free(uses);
  return status;
}
