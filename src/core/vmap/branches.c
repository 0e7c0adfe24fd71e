// The rule for If and Case. With a shared selector the node stays a branch. With a batched one,
// each branch runs if any element takes it, and the results are selected.
#include "graph/body.h"
#include "graph/control.h"
#include "ops/named.h"
#include "vmap/masks.h"

// A branch whose function is not yet finished, since its layouts must agree with the others'.
typedef struct open_branch {
  df_builder b;
  df_mapped_vec results;
} open_branch;

static int count_branches(const df_node *node) {
  int count = 0;
  while (df_node_function(node, count)) count++;
  return count;
}

static df_layout common_layout(const open_branch *branches, int count, int result) {
  df_layout layout = branches[0].results.items[result].layout;
  for (int i = 1; i < count; i++) {
    if (branches[i].results.items[result].layout != layout) return DF_BATCHED;
  }
  return layout;
}

static void add_shared_branch(df_batch_context *c, open_branch *branches, int count) {
  df_builder *b = c->b;
  for (int i = 0; i < count; i++) {
    const df_graph *function = df_node_function(c->node, i);
    branches[i].b = df_begin_body(b, function->name, "_vmap");
    df_batch_inline(&branches[i].b, c->job, function, c->in + 1, &branches[i].results);
    df_builder_ok(b, branches[i].b.status);
  }
  for (int r = 0; r < c->node->outputs.count && b->status == DF_OK; r++) {
    df_push_mapped(b, c->out, (df_mapped){.layout = common_layout(branches, count, r)});
  }
  df_graphs functions = {0};
  for (int i = 0; i < count; i++) {
    df_builder *inner = &branches[i].b;
    df_values results = {0};
    df_builder_ok(inner, b->status);
    for (int r = 0; r < c->out->count && inner->status == DF_OK; r++) {
      df_mapped y = branches[i].results.items[r];
      df_append(inner, &results,
                df_is_batched(c->out->items[r]) ? df_as_batch(inner, c->job, y) : y.value);
    }
    df_graph *function = df_end_body(b, inner, &results);
    df_builder_ok(b, df_vec_push(&functions, function));
    df_vec_free(&branches[i].results);
  }
  const df_node *node = NULL;
  df_graph **made = functions.items;
  if (made && b->status == DF_OK) {
    node = df_node_is(c->node, &df_op_if) ? df_if(b, c->in[0].value, made[0], made[1], 0, NULL)
                                          : df_case(b, c->in[0].value, count, made, 0, NULL);
  }
  for (int r = 0; r < c->out->count; r++) c->out->items[r].value = df_result(node, r);
  df_vec_free(&functions);
}

// Which elements take branch `index` of `count`. An index that is out of range takes the last.
static df_value mask_for(df_batch_context *c, int index, int count) {
  df_builder *b = c->b;
  df_value selector = c->in[0].value;
  if (df_node_is(c->node, &df_op_if)) {
    df_as_mask(b, c->in[0]);
    return index == 0 ? selector : df_apply(b, "LogicalNot", selector);
  }
  if (df_require_element_rank(b, c->in[0]) != 0) df_decline(b);
  if (index < count - 1) return df_apply(b, "Equal", selector, df_int(b, index));
  return df_apply(b, "LogicalOr", df_apply(b, "Less", selector, df_int(b, 0)),
                  df_apply(b, "GreaterEqual", selector, df_int(b, index)));
}

static df_graph *taken_branch(df_batch_context *c, const df_graph *function, df_value mask) {
  df_builder b = df_begin_body(c->b, function->name, "_vmap");
  df_mapped_vec args = {0}, out = {0};
  df_values results = {0};
  df_value stand_ins = df_stand_ins(&b, c->job, mask);
  for (int i = 1; i < c->node->inputs.count; i++) {
    df_push_mapped(&b, &args, df_substitute(&b, c->in[i], stand_ins));
  }
  df_batch_inline(&b, c->job, function, args.items, &out);
  for (int i = 0; i < out.count; i++)
    df_append(&b, &results, df_as_batch(&b, c->job, out.items[i]));
  df_vec_free(&args);
  df_vec_free(&out);
  return df_end_body(c->b, &b, &results);
}

// Zeros in the shapes of the results of `taken`.
static df_graph *skipped_branch(df_batch_context *c, const df_graph *taken) {
  df_builder b = df_begin_body(c->b, taken->name, "_skipped");
  df_values results = {0};
  for (int i = 0; i < taken->results.count; i++) {
    df_spec element = df_element_spec(df_batched(taken->results.items[i]));
    if (!df_dtype_in(element.dtype, DF_TENSORS) || !df_spec_is_defined(&element)) {
      df_decline(&b);
      break;
    }
    df_tensor *zero = df_builder_keep(&b, df_tensor_zeros(&(df_spec){.dtype = element.dtype}));
    df_value shape = df_prepend(&b, c->job->size, df_static_shape(&b, &element));
    df_append(&b, &results, df_apply(&b, "Fill", shape, df_constant(&b, zero)));
  }
  return df_end_body(c->b, &b, &results);
}

static void select_among_branches(df_batch_context *c, int count) {
  df_builder *b = c->b;
  df_require_maskable(b, c->node);
  for (int i = 0; i < count; i++) {
    df_value mask = mask_for(c, i, count);
    df_graph *taken = taken_branch(c, df_node_function(c->node, i), mask);
    if (!taken) return;
    df_graph *skipped = skipped_branch(c, taken);
    const df_node *node = df_if(b, df_any(b, mask), taken, skipped, 0, NULL);
    if (i == 0) df_push_outputs(b, c->out, node, DF_BATCHED);
    for (int r = 0; i > 0 && r < c->out->count; r++) {
      df_value *y = &c->out->items[r].value;
      *y = df_select(b, mask, df_result(node, r), *y);
    }
  }
}

void df_batch_branch(df_batch_context *c) {
  int count = count_branches(c->node);
  if (c->in[0].layout != DF_SHARED) {
    select_among_branches(c, count);
    return;
  }
  open_branch *branches = df_new(open_branch, count);
  if (df_builder_ok(c->b, branches ? DF_OK : df_error_code()))
    add_shared_branch(c, branches, count);
  df_free(branches);
}
