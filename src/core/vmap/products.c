// Rules for matrix products and Einsum.
#include <string.h>

#include "ops/array/common.h"
#include "ops/math/equation.h"
#include "ops/named.h"
#include "vmap/batch.h"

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

void df_batch_einsum(df_batch_context *c) {
  df_equation e = {0};
  if (df_builder_ok(c->b, df_equation_parse(c->node->attrs[0].string, c->node->inputs.count, &e))) {
    df_give_batch(c, batch_einsum(c->b, e, c->in));
  }
}

// A column by a row, as the gradient of weights is for one example. It only writes its result.
static df_value outer_products(df_batch_context *c) {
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
void df_batch_matmul(df_batch_context *c) {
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
    df_align_inputs(c, 2);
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
