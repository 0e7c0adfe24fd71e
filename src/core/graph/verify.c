#include "graph/verify.h"

#include <stdio.h>

#include "graph/infer.h"
#include "graph/order.h"

static df_status check_member(const df_graph *graph, const df_node *node, const char *role) {
  bool member = node && node->graph == graph && node->id < graph->nodes.count &&
                graph->nodes.items[node->id] == node;
  return member ? DF_OK : df_invalid("%s is not a node of this graph", role);
}

static df_status check_value(const df_graph *graph, df_value value, const char *role) {
  DF_TRY(check_member(graph, value.node, role));
  if (value.index >= 0 && value.index < value.node->outputs.count) return DF_OK;
  return df_invalid("%s is output %d of %s, which has %d", role, value.index,
                    value.node->name->bytes, value.node->outputs.count);
}

// The compiler's fused ops have no rule, and a recursive call lacks its captures until its group is
// closed.
static bool can_infer(const df_node *node) {
  const df_graph *callee = df_node_kind(node) == DF_OP_CALL ? df_node_function(node, 0) : NULL;
  return node->op->infer && !(callee && callee->declared_results && !callee->group);
}

static df_status check_inference(const df_node *node, df_spec_vec *specs) {
  df_infer c = df_node_inputs(node, specs);
  df_status status = df_infer_run(&c);
  df_release(c.constant);
  DF_TRY(status);
  if (specs->count != node->outputs.count) {
    return df_invalid("it has %d outputs, not %d", node->outputs.count, specs->count);
  }
  for (int i = 0; i < specs->count; i++) {
    const df_spec *claimed = &node->outputs.items[i].spec;
    // The compiler may prove more than a rule can. The executor checks that, unless it is settled.
    if (node->graph->specialised && !node->settled && df_spec_fits(claimed, &specs->items[i]))
      continue;
    if (!df_spec_fits(&specs->items[i], claimed)) {
      return df_invalid("output %d is %s, not %s", i, df_spec_text(claimed),
                        df_spec_text(&specs->items[i]));
    }
  }
  return DF_OK;
}

static df_status check_node(const df_graph *graph, const df_node *node, df_spec_vec *specs) {
  DF_TRY(check_member(graph, node, "it"));
  for (int i = 0; i < node->inputs.count; i++) {
    DF_TRY(check_value(graph, df_input(node, i), "an input"));
  }
  for (int i = 0; i < node->control.count; i++) {
    DF_TRY(check_member(graph, node->control.items[i], "a control input"));
  }
  for (int i = 0; i < node->outputs.count; i++) {
    const df_output *output = &node->outputs.items[i];
    if (output->constant && !df_spec_fits(&output->constant->spec, &output->spec)) {
      return df_invalid("output %d is %s, but its constant is %s", i, df_spec_text(&output->spec),
                        df_spec_text(&output->constant->spec));
    }
  }
  if (node->effects > graph->effects) return df_invalid("its function does not have its effects");
  return can_infer(node) ? check_inference(node, specs) : DF_OK;
}

static df_status check_nodes(const df_graph *graph) {
  df_spec_vec specs = {0};
  df_status status = DF_OK;
  for (int i = 0; i < graph->nodes.count && status == DF_OK; i++) {
    status = check_node(graph, graph->nodes.items[i], &specs);
    if (status != DF_OK) df_error_prepend("node %s: ", graph->nodes.items[i]->name->bytes);
  }
  df_vec_free(&specs);
  return status;
}

static df_status check_interface(const df_graph *graph) {
  for (int i = 0; i < df_graph_arity(graph); i++) {
    const df_node *param = df_graph_param(graph, i);
    DF_TRY(check_member(graph, param, "a parameter"));
    if (!df_is_placeholder(param)) {
      return df_invalid("the parameter %s is no placeholder", param->name->bytes);
    }
  }
  for (int i = 0; i < graph->results.count; i++) {
    DF_TRY(check_value(graph, graph->results.items[i], "a result"));
  }
  for (int i = 0; i < graph->targets.count; i++) {
    DF_TRY(check_member(graph, graph->targets.items[i], "a target"));
  }
  return DF_OK;
}

df_status df_graph_verify(const df_graph *graph) {
  df_demand everything = {.nodes = graph->nodes.items, .node_count = graph->nodes.count};
  df_nodes order = {0};
  df_status status = check_nodes(graph);
  if (status == DF_OK) status = check_interface(graph);
  if (status == DF_OK) status = df_graph_order(graph, &everything, &order);
  df_vec_free(&order);
  if (status != DF_OK) df_error_prepend("%s: ", df_string_bytes(graph->name));
  return status;
}

bool df_verifying;

// Only the owner thread builds graphs.
static char fault[512];
static bool has_fault;

static df_status report(const char *pass, df_status status) {
  if (status == DF_OK || status == DF_RESOURCE_EXHAUSTED) return status;
  df_error_prepend("malformed graph after %s: ", pass);
  if (!has_fault) (void)snprintf(fault, sizeof fault, "%s", df_error_message());
  has_fault = true;
  return status;
}

df_status df_verify_after(const char *pass, const df_graph *graph) {
  return df_verifying ? report(pass, df_graph_verify(graph)) : DF_OK;
}

df_status df_verify_schedule_after(const char *pass, const df_graph *function) {
  return df_verifying ? report(pass, df_schedule_verify(function)) : DF_OK;
}

const char *df_take_verifier_fault(void) {
  const char *taken = has_fault ? fault : NULL;
  has_fault = false;
  return taken;
}
