// The function is edited in place: a node that is replaced stays in it, and is not in the order.
#include "gpu/plan/planner.h"
#include "gpu/plan/sparse_updates.h"
#include "graph/expr.h"
#include "graph/order.h"
#include "ops/named.h"

typedef struct variable {
  int32_t number;
  df_value handle;
  df_value value;        // DF_NO_VALUE if it must be read
  const df_node *write;  // the last, if `value` has still to be assigned
} variable;

typedef struct rewriter {
  df_planner *p;
  df_builder b;
  df_map replaced;  // df_value_key -> one more than an index into `replacements`
  df_values replacements;
  DF_VEC(variable) variables;
  df_nodes deferred;  // they wait for the next effect, so that they do not end a region
} rewriter;

static void resolve(const rewriter *r, df_value *value) {
  for (uintptr_t at; (at = df_map_get_number(&r->replaced, df_value_key(*value)));) {
    *value = r->replacements.items[at - 1];
  }
}

static void replace(rewriter *r, df_value old, df_value value) {
  df_append(&r->b, &r->replacements, value);
  if (r->b.status != DF_OK) return;
  uintptr_t at = (uintptr_t)r->replacements.count;
  df_builder_ok(&r->b, df_map_put_number(&r->replaced, df_value_key(old), at));
}

static void replace_empty(rewriter *r, df_value value) {
  const df_tensor *empty = df_builder_keep(&r->b, df_tensor_new(df_spec_of(value)));
  if (empty) replace(r, value, df_constant(&r->b, empty));
}

static void keep(rewriter *r, df_node *node) {
  df_builder_ok(&r->b, df_vec_push(&r->p->order, node));
}

// NOLINTBEGIN(misc-no-recursion): each lowering is to simpler ops

static void add_lowered(rewriter *r, df_node *node);

// Takes in the nodes from `first` on, which were built to stand for `like`.
static void adopt(rewriter *r, int first, const df_node *like) {
  const df_nodes *nodes = &r->b.graph->nodes;
  for (int i = first, end = nodes->count; i < end && r->b.status == DF_OK; i++) {
    df_node *node = nodes->items[i];
    node->origin = like->origin;
    node->caller = like->caller;
    node->device = df_retain(like->device);
    for (int j = 0; j < node->inputs.count; j++) resolve(r, &node->inputs.items[j]);
    add_lowered(r, node);
  }
}

static void add_lowered(rewriter *r, df_node *node) {
  if (df_node_kind(node) == DF_OP_CONSTANT || df_is_placeholder(node)) return;
  const df_gpu_op *op = df_gpu_op_of(node);
  df_values outputs = {0};
  int first = r->b.graph->nodes.count;
  if (op->lower && df_is_meant_for_gpu(r->p, node) && !df_general_refusal(r->p, node)) {
    op->lower(&r->b, node, &outputs);
  }
  if (outputs.count == 0) {
    keep(r, node);
  } else {
    adopt(r, first, node);
  }
  for (int i = 0; i < outputs.count; i++) replace(r, df_result(node, i), outputs.items[i]);
  for (int i = 0; i < node->outputs.count; i++) {
    if (df_is_empty_part(df_result(node, i))) replace_empty(r, df_result(node, i));
  }
  df_vec_free(&outputs);
}

// NOLINTEND(misc-no-recursion)

// Afterwards the variable must be read again.
static void assign(rewriter *r, variable *v) {
  if (v->write) {
    int first = r->b.graph->nodes.count;
    df_node *node = df_build(&r->b, "AssignVariableOp", NULL, NULL, DF_VALUES(v->handle, v->value));
    adopt(r, first, v->write);
    if (node) {
      node->op = &df_gpu_assign;
      node->settled = true;
    }
  }
  *v = (variable){.number = v->number, .handle = v->handle};
}

static void keep_deferred(rewriter *r) {
  for (int i = 0; i < r->deferred.count; i++) keep(r, r->deferred.items[i]);
  r->deferred.count = 0;
}

// Makes all the effects so far happen.
static void flush(rewriter *r) {
  keep_deferred(r);
  for (int i = 0; i < r->variables.count; i++) assign(r, &r->variables.items[i]);
  r->variables.count = 0;
}

// NULL if it is not known which variable that is, or the GPU cannot hold it.
static variable *variable_behind(rewriter *r, df_value handle) {
  int32_t number = df_variable_number(r->p, handle);
  df_spec content = df_spec_content(df_spec_of(handle));
  if (!number || !df_spec_is_defined(&content) || !df_dtype_in(content.dtype, DF_GPU_WRITTEN)) {
    return NULL;
  }
  for (int i = 0; i < r->variables.count; i++) {
    if (r->variables.items[i].number == number) return &r->variables.items[i];
  }
  variable added = {.number = number, .handle = handle};
  if (!df_builder_ok(&r->b, df_vec_push(&r->variables, added))) return NULL;
  return &r->variables.items[r->variables.count - 1];
}

static df_value value_of(rewriter *r, variable *v) {
  if (!v->value.node) {
    df_dtype dtype = df_spec_of(v->handle)->held;
    v->value = df_apply_with(&r->b, "ReadVariableOp", DF_SET(DF_INT("dtype", dtype)), v->handle);
  }
  return v->value;
}

// Whether a node on a variable needs no check that only its own kernel would make.
static bool has_known_shapes(const df_node *node) {
  for (int i = 1; i < node->inputs.count; i++) {
    if (!df_spec_is_defined(df_spec_of(df_input(node, i)))) return false;
  }
  return true;
}

// What `node` reads from the variable, or leaves in it.
static df_value apply(rewriter *r, const df_node *node, variable *v) {
  df_builder *b = &r->b;
  if (df_node_kind(node) == DF_OP_ASSIGN) return df_input(node, 1);
  df_value old = value_of(r, v);
  if (node->op == &df_op_read_variable) return old;
  if (df_is_masked_write(node)) return df_apply_masked(b, node, old);
  if (node->op == &df_op_resource_gather) {
    return df_apply_like(b, "GatherV2", node, old, df_input(node, 1), df_int(b, node->attrs[0].i));
  }
  const df_op *combiner = node->op->combiner;
  if (combiner->kind == DF_OP_ELEMENTWISE)
    return df_apply(b, combiner->name, old, df_input(node, 1));
  df_value coordinates = df_apply(b, "ExpandDims", df_input(node, 1), df_int(b, -1));
  return df_apply(b, combiner->name, old, coordinates, df_input(node, 2));
}

static bool add_access(rewriter *r, const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  if (kind != DF_OP_READ && kind != DF_OP_ASSIGN && kind != DF_OP_UPDATE) return false;
  if (!df_is_meant_for_gpu(r->p, node) || !has_known_shapes(node)) return false;
  variable *v = variable_behind(r, df_input(node, 0));
  if (!v) return false;
  int first = r->b.graph->nodes.count;
  df_value value = apply(r, node, v);
  adopt(r, first, node);
  if (kind == DF_OP_READ) {
    replace(r, df_result(node, 0), value);
  } else {
    v->value = value;
    v->write = node;
  }
  return true;
}

// A draw of a seed changes the random state alone.
static bool add_draw(rewriter *r, df_node *node) {
  bool draws = node->op == &df_op_read_and_add_variable;
  variable *v = draws ? variable_behind(r, df_input(node, 0)) : NULL;
  if (!v) return false;
  assign(r, v);
  keep(r, node);
  return true;
}

// An assertion, or a write of a variable that the GPU cannot hold, such as the sum of a metric.
static bool can_wait(const df_node *node) {
  if (node->op == &df_op_assert) return true;
  df_op_kind kind = df_node_kind(node);
  if (kind != DF_OP_ASSIGN && kind != DF_OP_UPDATE) return false;
  df_dtype held = df_spec_of(df_input(node, 0))->held;
  return held != DF_NO_DTYPE && !df_dtype_in(held, DF_GPU_WRITTEN);
}

static bool is_host(const df_node *node) { return df_node_kind(node) == DF_OP_HOST; }

// Whether it may see a variable. Even a pure callback may, and lets other runs go on meanwhile.
static bool may_see_variables(rewriter *r, const df_node *node) {
  if (node->effects == DF_READS) return df_node_kind(node) != DF_OP_TABLE;
  bool found = node->effects == DF_WRITES || is_host(node);
  const df_graph *function;
  for (int at = 0; !found && (function = df_node_function(node, at)); at++) {
    df_builder_ok(&r->b, df_reaches(function, is_host, &found));
  }
  return found;
}

static void add(rewriter *r, df_node *node) {
  for (int i = 0; i < node->inputs.count; i++) resolve(r, &node->inputs.items[i]);
  if (!df_keeps_its_place(node)) {
    add_lowered(r, node);
  } else if (can_wait(node)) {
    df_builder_ok(&r->b, df_vec_push(&r->deferred, node));
  } else if (!add_access(r, node) && !add_draw(r, node)) {
    (may_see_variables(r, node) ? flush : keep_deferred)(r);
    keep(r, node);
  }
}

df_status df_rewrite_for_gpu(df_planner *p) {
  df_graph *function = p->function;
  rewriter r = {.p = p, .b = df_builder_open(function)};
  r.b.ordered = false;
  df_nodes order = {0};
  df_demand demand = df_function_demand(function);
  df_builder_ok(&r.b, df_graph_order(function, &demand, &order));
  for (int i = 0; i < order.count && r.b.status == DF_OK; i++) {
    int first = function->nodes.count;
    if (df_mask_sparse_update(p, &r.b, &order, i)) {
      adopt(&r, first, order.items[i]);
    } else {
      add(&r, order.items[i]);
    }
  }
  flush(&r);
  for (int i = 0; i < function->results.count; i++) resolve(&r, &function->results.items[i]);
  df_status status = r.b.status;
  df_vec_free(&order);
  df_vec_free(&r.deferred);
  df_vec_free(&r.variables);
  df_vec_free(&r.replacements);
  df_map_free(&r.replaced);
  df_builder_close(&r.b);
  return status;
}
