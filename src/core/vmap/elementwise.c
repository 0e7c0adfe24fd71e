// The rule for elementwise ops.
#include "ops/elementwise/formula.h"
#include "ops/named.h"
#include "vmap/batch.h"

// For an op that takes inputs of one shape, and perhaps scalars beside them.
static void match_inputs(df_batch_context *c) {
  df_builder *b = c->b;
  int count = c->node->inputs.count, widest = 0;
  for (int i = 0; i < count && !df_is_list(c->in[i].value); i++) {
    if (df_require_element_rank(b, c->in[i]) > df_element_spec(c->in[widest]).rank) widest = i;
  }
  df_value model = df_batch_input(c, widest);
  for (int i = 0; i < count; i++) {
    df_value x = df_batch_input(c, i);
    if (df_is_list(x) || df_spec_of(x)->rank == df_spec_of(model)->rank) continue;
    if (df_spec_of(x)->rank != 1) df_decline(b);
    x = df_align(b, x, df_int(b, df_spec_of(model)->rank - 1));
    c->in[i].value = df_broadcast_like(b, x, model);
  }
}

static void add_biases(df_batch_context *c) {
  df_spec x = df_element_spec(c->in[0]), bias = df_element_spec(c->in[1]);
  df_require_element_rank(c->b, c->in[0]);
  if (!df_is_batched(c->in[1])) {
    df_give_rebuilt(c, NULL);
    return;
  }
  // An addition would broadcast a size of 1, where BiasAdd refuses it.
  if (x.rank < 1 || df_spec_dim(&x, -1) == DF_UNKNOWN || !df_spec_is_defined(&bias))
    df_decline(c->b);
  df_align_inputs(c, 2);
  df_give_batch(c, df_add(c->b, c->in[0].value, c->in[1].value));
}

void df_batch_elementwise(df_batch_context *c) {
  const df_op *op = c->node->op;
  int count = c->node->inputs.count;
  int lenient = df_attrs_find(op->attrs, "incompatible_shape_error");
  if (lenient >= 0 && !c->node->attrs[lenient].i) df_decline(c->b);
  if (op == &df_op_bias_add) {
    add_biases(c);
    return;
  }
  if (count > 1 && op->elementwise && op->infer != df_infer_alike) {
    df_align_inputs(c, count);
  } else if (count > 1) {
    match_inputs(c);
  }
  df_give_rebuilt(c, NULL);
}
