// The gradients that users supply: for host callbacks, and through customGradient.
#include "base/text.h"
#include "ops/control/grads.h"
#include "ops/named.h"
#include "value/host.h"

static bool is_inexact(df_value value) { return df_dtype_in(df_spec_of(value)->dtype, DF_INEXACT); }

static void append_upstream(df_builder *b, df_values *args, df_value upstream, df_value output) {
  df_append(b, args, df_gradient_to_dense(b, &(df_gradient){.dense = upstream}, output));
}

static df_host *gradient_host(const df_host *host) {
  df_text text = {0};
  if (df_string_length(host->name) > 0) df_text_print(&text, "%s_gradient", host->name->bytes);
  df_string *name = df_text_finish(&text);
  df_host_key key = {host->key.id, host->key.order + 1};
  df_host *next = name ? df_host_new(key, name, true) : NULL;
  df_release(name);
  return next;
}

// Another host op. It takes the inputs and then a gradient for each inexact output, and gives one
// for each inexact input.
void df_host_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  const df_host *host = node->attrs[0].host;
  if (host->key.order >= DF_MAX_HOST_ORDER) {
    b->status = df_fail(DF_RESOURCE_EXHAUSTED,
                        "a gradient through a host op can be of order %d at most; write the "
                        "callback as ops of the graph",
                        DF_MAX_HOST_ORDER);
    return;
  }
  if (host->is_kernel) {
    b->status =
        df_fail(DF_UNIMPLEMENTED, "%s has no gradient; pass its result through stopGradient",
                df_string_bytes(host->name));
    return;
  }
  if (!host->differentiable) {
    b->status = df_fail(DF_UNIMPLEMENTED,
                        "host%s%s has no gradient; give it the option gradient, or pass its "
                        "result through stopGradient",
                        df_string_length(host->name) > 0 ? " " : "", df_string_bytes(host->name));
    return;
  }
  df_values args = {0};
  df_spec_vec specs = {0};
  for (int i = 0; i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    df_append(b, &args, input);
    if (is_inexact(input)) df_builder_ok(b, df_vec_push(&specs, *df_spec_of(input)));
  }
  for (int i = 0; i < node->outputs.count; i++) {
    if (is_inexact(df_result(node, i))) append_upstream(b, &args, upstream[i], df_result(node, i));
  }
  df_attr attrs[] = {{.host = df_builder_keep(b, gradient_host(host))},
                     {.specs = df_builder_keep(b, df_specs_new(specs.count, specs.items))}};
  df_node *backward = df_add_node(b, node->op, attrs, args.count, args.items, NULL);
  for (int i = 0, next = 0; i < node->inputs.count; i++) {
    if (is_inexact(df_input(node, i)))
      df_backprop_add(bp, df_input(node, i), df_result(backward, next++));
  }
  df_vec_free(&args);
  df_vec_free(&specs);
}

typedef struct search {
  const df_activity *activity;
  df_map met;
  df_values pending;
} search;

// Notes that `value` has been met. If it varies and is new, `follows` has it searched in turn.
static df_status meet(search *s, df_value value, bool follows) {
  if (!df_activity_varies(s->activity, value) || df_map_get(&s->met, df_value_key(value))) {
    return DF_OK;
  }
  DF_TRY(df_map_put(&s->met, df_value_key(value), value.node));
  return follows ? df_vec_push(&s->pending, value) : DF_OK;
}

static df_status search_closure(search *s, const df_node *node) {
  const df_graph *gradient = node->attrs[0].function;
  int result_count = gradient->params.count, end = result_count + gradient->results.count;
  if (end > node->inputs.count) {
    return df_invalid("customGradient: the gradient does not fit the node");
  }
  for (int i = end - 1; i >= 0; i--) DF_TRY(meet(s, df_input(node, i), i < result_count));
  while (s->pending.count > 0) {
    const df_node *maker = s->pending.items[--s->pending.count].node;
    bool is_source = true;
    for (int i = 0; i < maker->inputs.count; i++) {
      is_source = is_source && !df_activity_varies(s->activity, df_input(maker, i));
      DF_TRY(meet(s, df_input(maker, i), true));
    }
    if (!is_source) continue;
    return df_invalid(
        "customGradient: the function closes over a tensor or variable that needs a gradient; "
        "make that an argument, or pass it through stopGradient");
  }
  return DF_OK;
}

df_status df_check_closure(const df_activity *activity, const df_node *node) {
  search s = {.activity = activity};
  df_status status = search_closure(&s, node);
  df_map_free(&s.met);
  df_vec_free(&s.pending);
  return status;
}

void df_custom_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  df_graph *gradient = node->attrs[0].function;
  int result_count = gradient ? gradient->params.count : 0;
  for (int i = result_count; i < node->inputs.count; i++) {
    df_backprop_add(bp, df_input(node, i), upstream[i]);
  }
  if (!gradient) return;
  int argument_count = gradient->results.count;
  if (!df_builder_ok(b, df_check_closure(&bp->activity, node))) return;
  df_values args = {0};
  for (int i = 0; i < result_count; i++) append_upstream(b, &args, upstream[i], df_result(node, i));
  for (int i = result_count + argument_count; i < node->inputs.count; i++) {
    df_append(b, &args, df_input(node, i));
  }
  df_node *backward = df_add_node(b, &df_op_stateful_partitioned_call, node->attrs, args.count,
                                  args.items, df_string_bytes(gradient->name));
  for (int i = 0; i < argument_count; i++) {
    df_backprop_add(bp, df_input(node, result_count + i), df_result(backward, i));
  }
  df_vec_free(&args);
}
