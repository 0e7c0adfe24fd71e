#include "compile/plan/loop.h"

#include "compile/plan/loop_places.h"
#include "compile/plan/patterns.h"
#include "graph/control.h"
#include "graph/order.h"
#include "ops/array/slice.h"
#include "ops/named.h"
#include "passes/fusible.h"
#include "value/list.h"

enum {
  MOST_NESTING = 16,
  // In about vector operations. An engine takes long to optimise more code than this, so past the
  // second, sums and products are left to their kernels.
  MOST_CODE = 8000,
  ROOMY_CODE = 1500,
  // A product of more terms is better off with threads and packed weights.
  MOST_TERMS = 128 * 1024,
  // Estimates of time, which say how many iterations may run between two pauses.
  KERNEL_WORK = 32,
  ELEMENTS_PER_NANOSECOND = 8,
};

static void empty_step(df_loop_step *step) {
  df_free(step->elements);
  df_vec_free(&step->shifts);
  *step = (df_loop_step){.node = step->node};
}

static void clear_plan(void *object) {
  df_loop_plan *plan = object;
  for (int i = 0; i < plan->steps.count; i++) empty_step(&plan->steps.items[i]);
  for (int i = 0; i < plan->places.count; i++) df_free(plan->places.items[i]);
  df_vec_free(&plan->steps);
  df_vec_free(&plan->places);
  df_map_free(&plan->place_of);
  df_free(plan->variables);
}

static const df_class plan_class = {.name = "loop plan", .clear = clear_plan};

// Moves `step` into the plan. It goes through this many `elements`.
static bool add_step(df_loop_planner *p, df_loop_step *step, int elements) {
  int unrolled = elements <= DF_MOST_UNROLLED || step->kind == DF_STEP_FOLD ? elements
                 : step->elements                                           ? 2 * DF_MOST_UNROLLED
                                                                            : 32;
  p->code += 2 + (step->kind == DF_STEP_KERNEL ? 0 : unrolled / 4);
  p->plan->work +=
      1 + elements / ELEMENTS_PER_NANOSECOND + (step->kind == DF_STEP_KERNEL ? KERNEL_WORK : 0);
  if (p->code << p->plan->is_wide > MOST_CODE || df_vec_push(&p->plan->steps, *step) != DF_OK) {
    return false;
  }
  *step = (df_loop_step){.node = step->node};
  return true;
}

static bool plan_list_op(df_loop_planner *p, const df_node *node) {
  const df_op *op = node->op;
  bool pops = op == &df_op_tensor_list_pop_back, gets = op == &df_op_tensor_list_get_item;
  bool puts = op == &df_op_tensor_list_push_back || op == &df_op_tensor_list_set_item;
  bool edits = pops || puts || op == &df_op_tensor_list_resize;
  if (!edits && !gets && op != &df_op_tensor_list_length) return false;
  df_loop_variable *list = &p->plan->variables[df_place_of(p->plan, df_input(node, 0))->slot];
  df_value item = puts ? df_input(node, node->inputs.count - 1) : df_result(node, pops);
  if (puts || pops || gets) {
    const df_spec *spec = df_spec_of(item);
    if (!df_fits_scratch(item) || (list->content && !df_spec_equal(list->content, spec)) ||
        df_count_of(item) * df_dtype_size(spec->dtype) > DF_MOST_FLAT_BYTES) {
      return false;
    }
    list->content = spec;
    df_note_width(p, item);
  }
  if (edits && !df_place_over_input(p, node)) return false;
  if ((pops || !edits) && !df_add_fresh_place(p, item, true)) return false;
  return add_step(p, &(df_loop_step){DF_STEP_LIST, .node = node}, (int)df_plain_size(item));
}

static bool is_computable(const df_node *node) {
  int count = df_fusible_operands(node);
  int64_t size = count > 0 ? df_plain_size(df_result(node, 0)) : 0;
  for (int i = 0; i < count && size > DF_MOST_UNROLLED; i++) {
    int64_t given = df_plain_size(df_input(node, i));
    if (given != 1 && given != size) return false;
  }
  return count > 0;
}

// Not for control flow, nor for the kinds after those of variables, which are on other handles.
static bool may_call_kernel(const df_node *node) {
  if (node->op->storage == DF_OUTPUTS_AWAITED || node->op->kind > DF_OP_UPDATE ||
      df_node_function(node, 0)) {
    return false;
  }
  if (node->op->kind != DF_OP_PRODUCT && node->op->kind != DF_OP_CONVOLUTION) return true;
  // For a product of two matrices, this is the square of its number of terms.
  double terms = df_count_of(df_result(node, 0));
  for (int i = 0; i < node->inputs.count; i++) terms *= df_count_of(df_input(node, i));
  return terms <= (double)MOST_TERMS * MOST_TERMS;
}

// Gives places to the outputs from `first` on, and leaves them to the node's kernel.
static bool plan_kernel(df_loop_planner *p, const df_node *node, int first) {
  int elements = 0;
  for (int i = first; i < node->outputs.count; i++) {
    if (!df_add_fresh_place(p, df_result(node, i), false)) return false;
    elements += df_count_of(df_result(node, i));
  }
  // A kernel that does more than move elements is taken to read all its inputs.
  bool reads_all = !node->op->moves && node->op->storage != DF_OUTPUTS_OWN;
  for (int i = 0; i < node->inputs.count && reads_all; i++) {
    p->plan->work += df_plain_size(df_input(node, i)) / ELEMENTS_PER_NANOSECOND;
  }
  return may_call_kernel(node) &&
         add_step(p, &(df_loop_step){DF_STEP_KERNEL, .node = node}, elements);
}

// The caller empties `step`, which has only its node.
static bool plan_arithmetic(df_loop_planner *p, df_loop_step *step) {
  const df_node *node = step->node;
  df_value result = df_result(node, 0);
  bool updates = node->op->storage == DF_OUTPUTS_OWN &&
                 (node->op->kind == DF_OP_SCATTER || node->op == &df_slice_add);
  bool in_place = updates && df_plain_size(result) && df_place_over_input(p, node);
  if (node->outputs.count == 0 || !(in_place || df_fits_scratch(result))) {
    return plan_kernel(p, node, 0);
  }
  int count = df_count_of(result);
  if (is_computable(node)) {
    for (int i = df_fusible_operands(node); i-- > 0;) df_note_width(p, df_input(node, i));
    return df_add_fresh_place(p, result, true) && add_step(p, step, count);
  }
  for (int i = 0; i < node->outputs.count && !in_place; i++) {
    df_value output = df_result(node, i);
    step->which = i;
    if (!df_fits_scratch(output) || !df_match_move(step)) break;
    if (!df_place_within_input(p, step, output) &&
        !(df_add_fresh_place(p, output, true) && add_step(p, step, df_count_of(output)))) {
      return false;
    }
    if (i + 1 == node->outputs.count) return true;
    empty_step(step);
  }
  empty_step(step);
  if (df_match_write(step)) {
    return (in_place || df_add_fresh_place(p, result, false)) &&
           add_step(p, step, df_count_of(df_input(node, step->which)));
  }
  empty_step(step);
  if (p->code < ROOMY_CODE && df_match_fold(step)) {
    return df_add_fresh_place(p, result, true) &&
           add_step(p, step, count * step->depth * step->factors);
  }
  return plan_kernel(p, node, in_place);
}

// NOLINTBEGIN(misc-no-recursion): no deeper than MOST_NESTING

static bool plan_function(df_loop_planner *p, df_graph *function, const df_node *caller);

// The slot that every function of a branch gives for an output; -1 if there is none.
static int common_slot(const df_loop_planner *p, const df_node *node, int output) {
  int slot = -1;
  const df_graph *function;
  for (int i = 0; (function = df_node_function(node, i)); i++) {
    const df_place *place = df_place_of(p->plan, function->results.items[output]);
    if (place->storage != DF_IN_SLOT || (i > 0 && place->slot != slot)) return -1;
    slot = place->slot;
  }
  return slot;
}

static bool plan_branch(df_loop_planner *p, const df_node *node) {
  const df_spec *selector = df_spec_of(df_input(node, 0));
  if (selector->rank != 0 || (selector->dtype != DF_BOOL && selector->dtype != DF_INT32)) {
    return false;
  }
  df_slot_versions before = p->current, after = before;
  df_graph *function;
  for (int i = 0; (function = df_node_function(node, i)); i++) {
    p->current = before;
    for (int j = 1; j < node->inputs.count && function->specialised; j++) {
      df_value param = df_result(df_graph_param(function, j - 1), 0);
      if (!df_share_place(p, param, df_place_of(p->plan, df_input(node, j)))) return false;
    }
    df_loop_step step = {DF_STEP_ENTER, node, .which = i};
    if (!df_use_place(p, df_input(node, 0)) || !add_step(p, &step, 0)) return false;
    if (!plan_function(p, function, node)) return false;
    step = (df_loop_step){DF_STEP_LEAVE, node, .which = i};
    if (!add_step(p, &step, 0)) return false;
    for (int j = 0; j < DF_MOST_LOOP_VARIABLES; j++) {
      if (p->current.of[j] != before.of[j]) after.of[j] = (int16_t)p->plan->steps.count;
    }
  }
  p->current = after;
  for (int i = 0; i < node->outputs.count; i++) {
    df_value output = df_result(node, i);
    int slot = common_slot(p, node, i);
    if (!(slot < 0 ? df_add_fresh_place(p, output, true)
                   : df_add_place(p, output, DF_IN_SLOT, slot))) {
      return false;
    }
  }
  return true;
}

static bool plan_node(df_loop_planner *p, const df_node *node) {
  df_value result = df_result(node, 0);
  if (df_node_kind(node) == DF_OP_CONSTANT) return df_add_place(p, result, DF_IN_CONSTANT, 0);
  if (df_vec_push(&p->fusion->members, (df_node *)node) != DF_OK) return false;
  if (df_node_kind(node) == DF_OP_BRANCH) return plan_branch(p, node);
  if (node->inputs.count + node->outputs.count > DF_MOST_STEP_OPERANDS) return false;
  df_place *first = NULL;
  for (int i = node->inputs.count; i-- > 0;) {
    const df_spec *spec = df_spec_of(df_input(node, i));
    if (!(first = df_use_place(p, df_input(node, i)))) return false;
    if (i == 0 && spec->dtype == DF_VARIANT) return plan_list_op(p, node);
    if (spec->dtype == DF_VARIANT || (spec->dtype != DF_RESOURCE && !df_spec_is_defined(spec))) {
      return false;
    }
  }
  if (node->op->storage == DF_OUTPUTS_VIEW && node->settled)
    return df_share_place(p, result, first);
  if (node->op == &df_op_read_variable && p->plan->node->effects != DF_WRITES && first &&
      df_plain_size(result)) {
    p->plan->variables[first->slot].content = df_spec_of(result);
    return df_add_place(p, result, DF_IN_VARIABLE, first->slot);
  }
  df_loop_step step = {.node = node};
  bool planned = plan_arithmetic(p, &step);
  empty_step(&step);
  return planned;
}

// Whether a node gives the same in each iteration, and cannot fail. It is asked before any other
// has been planned.
static bool is_invariant(const df_loop_planner *p, const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  bool is_safe = node->op == &df_op_read_variable
                     ? p->plan->node->effects != DF_WRITES
                     : kind == DF_OP_CONSTANT || df_fusible_operands(node) ||
                           (node->settled && (kind == DF_OP_VIEW || kind == DF_OP_MOVEMENT));
  for (int i = 0; i < node->inputs.count && is_safe; i++) {
    const df_place *place = df_place_of(p->plan, df_input(node, i));
    is_safe = place && (!df_is_placeholder(place->value.node) ||
                        p->plan->variables[place->slot].is_invariant);
  }
  return is_safe;
}

static bool plan_invariants(df_loop_planner *p, const df_graph *body) {
  df_demand demand = df_function_demand(body);
  df_nodes order = {0};
  bool planned = df_graph_order(body, &demand, &order) == DF_OK;
  for (int i = 0; i < order.count && planned; i++) {
    planned = !is_invariant(p, order.items[i]) || plan_node(p, order.items[i]);
  }
  df_vec_free(&order);
  return planned;
}

static bool plan_function(df_loop_planner *p, df_graph *function, const df_node *caller) {
  df_demand demand = df_function_demand(function);
  df_nodes order = {0};
  bool planned = function->specialised && p->nesting++ < MOST_NESTING &&
                 df_graph_order(function, &demand, &order) == DF_OK;
  for (int i = 0; i < order.count && planned; i++) {
    df_node *node = order.items[i];
    planned = df_place_of(p->plan, df_result(node, 0)) || plan_node(p, node);
    // So that an error finds the whole chain of calls.
    while (node->caller && node->caller->graph == function) node = (df_node *)node->caller;
    node->caller = caller;
  }
  df_vec_free(&order);
  p->nesting--;
  for (int i = 0; i < function->results.count && planned; i++) {
    planned = df_use_place(p, function->results.items[i]);
  }
  return planned;
}

// Gives the functions of `node` a plain schedule, with which the executor can run it after all.
static bool schedule_functions(const df_node *node) {
  df_graph *function;
  for (int i = 0; (function = df_node_function(node, i)); i++) {
    df_demand demand = df_function_demand(function);
    df_nodes order = {0};
    bool scheduled = df_graph_order(function, &demand, &order) == DF_OK &&
                     df_vec_reserve(&function->targets, order.count) == DF_OK;
    if (scheduled) function->targets.count = 0;
    for (int j = 0; j < order.count && scheduled; j++) {
      df_node *member = order.items[j];
      if (!df_is_placeholder(member)) function->targets.items[function->targets.count++] = member;
    }
    for (int j = 0; j < order.count && scheduled; j++)
      scheduled = schedule_functions(order.items[j]);
    df_vec_free(&order);
    if (!scheduled) return false;
  }
  return true;
}

// NOLINTEND(misc-no-recursion)

static bool plan_steps(df_loop_planner *p, const df_node *loop) {
  df_graph *cond = df_node_function(loop, 0), *body = df_node_function(loop, 1);
  int count = loop->inputs.count;
  df_loop_plan *plan = p->plan = p->fusion->loop = df_object_new(df_loop_plan, &plan_class);
  if (!plan || !(plan->variables = df_new(df_loop_variable, count))) return false;
  plan->node = loop;
  if (!df_place_state(p, cond, body) || !plan_invariants(p, body)) return false;
  plan->condition_start = plan->steps.count;
  if (!plan_function(p, cond, loop)) return false;
  plan->body_start = plan->steps.count;
  for (int i = 0; i < count; i++) {
    if (p->current.of[i] != 0) return false;
  }
  if (!plan_function(p, body, loop)) return false;
  for (int i = 0; i < count; i++) {
    if (!df_place_next_state(p, body, i)) return false;
  }
  return schedule_functions(loop);
}

bool df_plan_loop(df_node *loop, df_fusion *fusion) {
  const df_graph *cond = df_node_function(loop, 0), *body = df_node_function(loop, 1);
  if (!body->specialised || loop->inputs.count > DF_MOST_LOOP_VARIABLES ||
      !df_spec_equal(df_spec_of(cond->results.items[0]), &(df_spec){.dtype = DF_BOOL})) {
    return false;
  }
  fusion->consumer = loop;
  df_loop_planner p = {.fusion = fusion};
  if (plan_steps(&p, loop)) return true;
  if (!p.read_overwritten) return false;
  df_release(fusion->loop);
  fusion->members.count = 0;
  return plan_steps(&(df_loop_planner){.fusion = fusion, .prefers_copies = true}, loop);
}
