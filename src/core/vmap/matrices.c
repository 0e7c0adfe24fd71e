// Rules for the ops that work on each matrix of a batch.
#include "ops/array/common.h"
#include "vmap/batch.h"

static bool is_inexact(df_mapped x) { return df_dtype_in(df_spec_of(x.value)->dtype, DF_INEXACT); }

void df_batch_matrices(df_batch_context *c) {
  for (int i = 0; i < c->node->inputs.count; i++) {
    if (is_inexact(c->in[i]) && df_require_element_rank(c->b, c->in[i]) > 0) {
      df_batch_input(c, i);
    } else {
      df_require_shared(c->b, c->in[i]);
    }
  }
  df_give_rebuilt(c, NULL);
}

// For an op that treats each column of a matrix, input 1, by itself. If input 0 is a shared matrix,
// the columns of all elements go side by side, so that it is factorised once.
static bool join_columns(df_batch_context *c) {
  df_builder *b = c->b;
  if (df_is_batched(c->in[0]) || df_element_spec(c->in[0]).rank != 2 ||
      df_element_spec(c->in[1]).rank != 2) {
    return false;
  }
  for (int i = 2; i < c->node->inputs.count; i++) df_require_shared(b, c->in[i]);
  df_value blocks = df_move_to_front(b, df_batch_input(c, 1), 1), zero = df_int(b, 0);
  df_value columns = df_sizes_from(b, blocks, 1);
  df_value shape =
      df_prepend(b, df_size_along(b, blocks, zero), df_apply(b, "Prod", columns, zero));
  c->in[1].value = df_apply(b, "Reshape", blocks, shape);
  df_value y = df_result(df_rebuild(c, NULL), 0);
  y = df_apply(b, "Reshape", y, df_prepend(b, df_size_along(b, y, zero), columns));
  df_give_batch(c, df_move_to_front(b, y, 1));
  return true;
}

void df_batch_solve(df_batch_context *c) {
  if (join_columns(c)) return;
  for (int i = 0; i < 2; i++) df_batch_input(c, i);
  df_align_inputs(c, 2);
  df_batch_matrices(c);
}

// Each row of input 1 is searched for in that of input 0.
void df_batch_search(df_batch_context *c) {
  if (join_columns(c)) return;
  df_value rows = df_size_along(c->b, df_batch_input(c, 1), df_int(c->b, 1));
  for (int i = 0; i < 2; i++) c->in[i].value = df_fold_batch(c->b, df_batch_input(c, i));
  df_give_batch(c, df_unfold_batch(c->b, c->job, df_result(df_rebuild(c, NULL), 0), rows));
}
