// The rule for convolution, pooling and resizing.
#include "ops/array/common.h"
#include "vmap/batch.h"

// The images of all elements are one batch of images. A filter must be shared.
void df_batch_images(df_batch_context *c) {
  df_builder *b = c->b;
  df_value count = DF_NO_VALUE;
  for (int i = 0; i < c->node->inputs.count; i++) {
    int rank = df_require_element_rank(b, c->in[i]);
    if (df_input_is(c, i, "filter_sizes")) df_decline(b);
    if (rank < 4 || df_input_is(c, i, "filter")) {
      df_require_shared(b, c->in[i]);
      continue;
    }
    count = df_size_along(b, df_batch_input(c, i), df_int(b, 1));
    c->in[i].value = df_fold_batch(b, c->in[i].value);
  }
  // The gradient for the images is told their shape, unless it is told only a height and a width.
  bool has_shape = df_input_is(c, 0, "input_sizes") || df_input_is(c, 0, "orig_input_shape");
  if (has_shape && df_spec_size(df_spec_of(c->in[0].value)) != 2) {
    df_value shape = c->in[0].value, one = df_int_vector(b, 1);
    df_value first = df_apply(b, "Slice", shape, df_int_vector(b, 0), one);
    df_value total = df_mul(b, first, df_cast(b, c->job->size, df_spec_of(shape)->dtype));
    c->in[0].value = df_prepend(b, total, df_apply(b, "Slice", shape, one, df_int_vector(b, -1)));
  }
  const df_node *node = df_rebuild(c, NULL);
  for (int i = 0; node && i < node->outputs.count; i++) {
    df_give_batch(c, df_unfold_batch(b, c->job, df_result(node, i), count));
  }
}
