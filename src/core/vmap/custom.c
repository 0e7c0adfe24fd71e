// Rules for identities, custom gradients and assertions.
#include "graph/body.h"
#include "graph/control.h"
#include "ops/named.h"
#include "vmap/batch.h"

// The gradient function for a batch. `c->in` has the results, the arguments, and then what
// `gradient` captures. An argument that is shared gets the sum over the batch.
static df_graph *batch_gradient(df_batch_context *c, df_graph *gradient) {
  int result_count = gradient->params.count, argument_count = gradient->results.count;
  df_builder b = df_begin_body(c->b, gradient->name, "");
  df_mapped_vec in = {0}, out = {0};
  df_values results = {0};
  for (int i = 0; i < result_count; i++) {
    df_push_mapped(&b, &in, df_batched(df_parameter(&b, df_spec_of(c->in[i].value), "upstream")));
  }
  for (int i = result_count + argument_count; i < c->node->inputs.count; i++) {
    df_push_mapped(&b, &in, c->in[i]);
  }
  df_batch_function(&b, c->job, gradient, in.items, &out);
  for (int i = 0; i < out.count; i++) {
    df_value each = df_as_batch(&b, c->job, out.items[i]);
    bool is_shared = !df_is_batched(c->in[result_count + i]);
    df_append(&b, &results, is_shared ? df_sum(&b, each, df_int(&b, 0), false) : each);
  }
  df_vec_free(&in);
  df_vec_free(&out);
  return df_end_body(c->b, &b, &results);
}

static void batch_custom_gradient(df_batch_context *c, df_graph *gradient) {
  df_builder *b = c->b;
  int result_count = gradient->params.count, count = result_count + gradient->results.count;
  if (count + gradient->captures.count != c->node->inputs.count) {
    df_decline(b);
    return;
  }
  for (int i = 0; i < result_count; i++) df_batch_input(c, i);
  df_graph *batched = batch_gradient(c, gradient);
  df_values inputs = {0};
  for (int i = 0; i < count; i++) df_append(b, &inputs, c->in[i].value);
  for (int i = 0; batched && i < batched->captures.count; i++) {
    df_append(b, &inputs, df_capture_from(b, batched, i));
  }
  const df_node *node = df_add_node(b, &df_op_identity_n, &(df_attr){.function = batched},
                                    inputs.count, inputs.items, NULL);
  for (int i = 0; i < c->node->outputs.count; i++) {
    df_push_mapped(b, c->out, i < result_count ? df_batched(df_result(node, i)) : c->in[i]);
  }
  df_vec_free(&inputs);
}

// It serves EnsureShape too, since every output of a rule is made to fit that of its node.
void df_batch_identity(df_batch_context *c) {
  df_graph *gradient = df_node_function(c->node, 0);
  if (gradient) {
    batch_custom_gradient(c, gradient);
    return;
  }
  const df_node *node = df_node_kind(c->node) == DF_OP_IDENTITY ? df_rebuild(c, NULL) : NULL;
  for (int i = 0; i < c->node->outputs.count; i++) {
    df_mapped y = c->in[i];
    if (node) y.value = df_result(node, i);
    df_push_mapped(c->b, c->out, y);
  }
}

// Only if some element fails does a loop look for it, for the sake of the message.
void df_batch_assert(df_batch_context *c) {
  df_builder *b = c->b;
  if (df_require_element_rank(b, c->in[0]) != 0) df_decline(b);
  df_value holds = df_apply(b, "All", df_batch_input(c, 0), df_int(b, 0));
  df_graph *branches[2];
  for (int fails = 0; fails < 2; fails++) {
    df_builder inner = df_begin_body(b, c->node->name, fails ? "_fails" : "_holds");
    if (fails) {
      df_loop_over_batch(&inner, c->job, c->node->op, c->node->attrs, c->node->inputs.count, c->in,
                         true, c->out);
    }
    branches[fails] = df_end_body(b, &inner, &(df_values){0});
  }
  df_if(b, holds, branches[0], branches[1], 0, NULL);
}
