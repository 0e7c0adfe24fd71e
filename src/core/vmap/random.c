// The rule for random ops.
#include "ops/array/common.h"
#include "vmap/batch.h"

// One draw for the whole batch. With a seed of the user's, each element must get the very numbers
// that it would get alone, which takes the loop.
void df_batch_random(df_batch_context *c) {
  df_builder *b = c->b;
  df_value rows = DF_NO_VALUE, shape = DF_NO_VALUE;
  for (int i = 0; i < c->node->inputs.count; i++) {
    if (df_input_is(c, i, "seed")) {
      if (c->in[i].layout != DF_FRESH_SEED) df_decline(b);
    } else if (df_input_is(c, i, "shape")) {
      shape = c->in[i].value = df_prepend(b, c->job->size, df_require_shared(b, c->in[i]));
    } else if (df_input_is(c, i, "logits")) {
      rows = df_size_along(b, df_batch_input(c, i), df_int(b, 1));
      c->in[i].value = df_fold_batch(b, c->in[i].value);
    } else if (shape.node && df_is_batched(c->in[i])) {
      // A parameter of the distribution.
      df_value aligned = df_align(b, c->in[i].value, df_sub(b, df_size(b, shape), df_int(b, 1)));
      c->in[i].value = df_apply(b, "BroadcastTo", aligned, shape);
    } else {
      df_require_shared(b, c->in[i]);
    }
  }
  if (!shape.node && !rows.node) df_decline(b);
  df_value drawn = df_result(df_rebuild(c, NULL), 0);
  df_give_batch(c, rows.node ? df_unfold_batch(b, c->job, drawn, rows) : drawn);
}
