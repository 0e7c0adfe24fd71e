// Rules for the ops that compute: elementwise ops, products, images and random draws.
#include <string.h>

#include "ops/array/common.h"
#include "ops/elementwise/formula.h"
#include "ops/math/equation.h"
#include "ops/named.h"
#include "vmap/batch.h"

static df_value element_rank(df_builder *b, df_mapped x) {
  int rank = df_element_spec(x).rank;
  if (rank != DF_UNKNOWN) return df_int(b, rank);
  return df_sub(b, df_rank(b, x.value), df_int(b, df_is_batched(x)));
}

// Makes the first `count` inputs broadcast against each other as their elements did.
static void align_inputs(df_batch *c, int count) {
  df_builder *b = c->b;
  df_value rank = element_rank(b, c->in[0]);
  for (int i = 1; i < count; i++) rank = df_apply(b, "Maximum", rank, element_rank(b, c->in[i]));
  for (int i = 0; i < count; i++) {
    if (df_is_batched(c->in[i])) c->in[i].value = df_align(b, c->in[i].value, rank);
  }
}

// For an op that takes inputs of one shape, and perhaps scalars beside them.
static void match_inputs(df_batch *c) {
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

static void add_biases(df_batch *c) {
  df_spec x = df_element_spec(c->in[0]), bias = df_element_spec(c->in[1]);
  df_require_element_rank(c->b, c->in[0]);
  if (!df_is_batched(c->in[1])) {
    df_give_rebuilt(c, NULL);
    return;
  }
  // An addition would broadcast a size of 1, where BiasAdd refuses it.
  if (x.rank < 1 || df_spec_dim(&x, -1) == DF_UNKNOWN || !df_spec_is_defined(&bias))
    df_decline(c->b);
  align_inputs(c, 2);
  df_give_batch(c, df_add(c->b, c->in[0].value, c->in[1].value));
}

void df_batch_elementwise(df_batch *c) {
  const df_op *op = c->node->op;
  int count = c->node->inputs.count;
  int lenient = df_attrs_find(op->attrs, "incompatible_shape_error");
  if (lenient >= 0 && !c->node->attrs[lenient].i) df_decline(c->b);
  if (op == &df_op_bias_add) {
    add_biases(c);
    return;
  }
  if (count > 1 && op->elementwise && op->infer != df_infer_alike) {
    align_inputs(c, count);
  } else if (count > 1) {
    match_inputs(c);
  }
  df_give_rebuilt(c, NULL);
}

static df_value einsum(df_builder *b, const df_equation *e, const df_mapped *in) {
  df_setting settings[] = {DF_OBJECT("equation", df_builder_keep(b, df_equation_text(e))), {0}};
  df_value inputs[] = {in[0].value, in[e->operand_count - 1].value};
  return df_result(df_build(b, "Einsum", NULL, settings, e->operand_count, inputs), 0);
}

// The batch axis gets a label of its own.
static df_value batch_einsum(df_builder *b, df_equation e, const df_mapped *in) {
  char label = 'A';
  while (df_term_has(&e.terms[0], label) || df_term_has(&e.terms[1], label)) label++;
  for (int i = 0; i < DF_TERM_COUNT; i++) {
    if (i != DF_RESULT_TERM && (i >= e.operand_count || !df_is_batched(in[i]))) continue;
    char *labels = e.terms[i].labels;
    size_t length = strlen(labels);
    if (length >= DF_MAX_RANK) df_decline(b);
    if (b->status != DF_OK) return DF_NO_VALUE;
    memmove(labels + 1, labels, length + 1);
    labels[0] = label;
  }
  return einsum(b, &e, in);
}

void df_batch_einsum(df_batch *c) {
  df_equation e = {0};
  if (df_builder_ok(c->b, df_equation_parse(c->node->attrs[0].string, c->node->inputs.count, &e))) {
    df_give_batch(c, batch_einsum(c->b, e, c->in));
  }
}

// A column by a row, as the gradient of weights is for one example. It only writes its result.
static df_value outer_products(df_batch *c) {
  df_builder *b = c->b;
  df_value factors[2];
  for (int i = 0; i < 2; i++) {
    df_value x = c->in[i].value;
    if (c->node->attrs[i].i) {
      df_value length = df_size_along(b, x, df_int(b, i == 0 ? -1 : -2)), one = df_int(b, 1);
      df_value shape = i == 0 ? df_prepend(b, length, one) : df_prepend(b, one, length);
      if (df_is_batched(c->in[i])) shape = df_prepend(b, c->job->size, shape);
      x = df_apply(b, "Reshape", x, shape);
    }
    factors[i] = x;
  }
  return df_mul(b, factors[0], factors[1]);
}

// MatMul and BatchMatMulV2, whose first two attributes say whether to transpose each operand.
void df_batch_matmul(df_batch *c) {
  df_builder *b = c->b;
  bool transposes[] = {c->node->attrs[0].i, c->node->attrs[1].i};
  df_spec x = df_element_spec(c->in[0]), y = df_element_spec(c->in[1]);
  if (x.rank < 2 || y.rank < 2) {
    df_decline(b);
    return;
  }
  bool is_real = df_dtype_in(x.dtype, DF_SIGNED), is_plain = is_real && x.rank == 2 && y.rank == 2;
  if (is_plain && x.dims[!transposes[0]] == 1 && y.dims[transposes[1]] == 1) {
    df_give_batch(c, outer_products(c));
  } else if (is_plain && (df_is_batched(c->in[1]) || transposes[0])) {
    // Einsum makes one product of those that share an operand, and fuses a batch of dot products.
    df_equation e = {.operand_count = 2, .terms = {{"ij"}, {"jk"}, {"ik"}}};
    if (transposes[0]) e.terms[0] = (df_term){"ji"};
    if (transposes[1]) e.terms[1] = (df_term){"kj"};
    df_give_batch(c, batch_einsum(b, e, c->in));
  } else {
    align_inputs(c, 2);
    // Of complex operands, MatMul takes the transposes, and BatchMatMulV2 their conjugates.
    for (int i = 0; i < 2 && !is_real && df_node_is(c->node, &df_op_matmul); i++) {
      if (transposes[i]) c->in[i].value = df_apply(b, "Conj", c->in[i].value);
    }
    df_give_batch(
        c, df_apply_with(b, "BatchMatMulV2",
                         DF_SET(DF_INT("adj_x", transposes[0]), DF_INT("adj_y", transposes[1])),
                         c->in[0].value, c->in[1].value));
  }
}

static bool is_inexact(df_mapped x) { return df_dtype_in(df_spec_of(x.value)->dtype, DF_INEXACT); }

void df_batch_matrices(df_batch *c) {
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
static bool join_columns(df_batch *c) {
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

void df_batch_solve(df_batch *c) {
  if (join_columns(c)) return;
  for (int i = 0; i < 2; i++) df_batch_input(c, i);
  align_inputs(c, 2);
  df_batch_matrices(c);
}

// Each row of input 1 is searched for in that of input 0.
void df_batch_search(df_batch *c) {
  if (join_columns(c)) return;
  df_value rows = df_size_along(c->b, df_batch_input(c, 1), df_int(c->b, 1));
  for (int i = 0; i < 2; i++) c->in[i].value = df_fold_batch(c->b, df_batch_input(c, i));
  df_give_batch(c, df_unfold_batch(c->b, c->job, df_result(df_rebuild(c, NULL), 0), rows));
}

static bool is_named(const df_batch *c, int input, const char *name) {
  return strcmp(df_input_name(c, input), name) == 0;
}

// The images of all elements are one batch of images. A filter must be shared.
void df_batch_images(df_batch *c) {
  df_builder *b = c->b;
  df_value count = DF_NO_VALUE;
  for (int i = 0; i < c->node->inputs.count; i++) {
    int rank = df_require_element_rank(b, c->in[i]);
    if (is_named(c, i, "filter_sizes")) df_decline(b);
    if (rank < 4 || is_named(c, i, "filter")) {
      df_require_shared(b, c->in[i]);
      continue;
    }
    count = df_size_along(b, df_batch_input(c, i), df_int(b, 1));
    c->in[i].value = df_fold_batch(b, c->in[i].value);
  }
  // The gradient for the images is told their shape, unless it is told only a height and a width.
  bool has_shape = is_named(c, 0, "input_sizes") || is_named(c, 0, "orig_input_shape");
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

// One draw for the whole batch. With a seed of the user's, each element must get the very numbers
// that it would get alone, which takes the loop.
void df_batch_random(df_batch *c) {
  df_builder *b = c->b;
  df_value rows = DF_NO_VALUE, shape = DF_NO_VALUE;
  for (int i = 0; i < c->node->inputs.count; i++) {
    if (is_named(c, i, "seed")) {
      if (c->in[i].layout != DF_FRESH_SEED) df_decline(b);
    } else if (is_named(c, i, "shape")) {
      shape = c->in[i].value = df_prepend(b, c->job->size, df_require_shared(b, c->in[i]));
    } else if (is_named(c, i, "logits")) {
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
