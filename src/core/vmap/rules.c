// Which rule each op has: that of its kind, unless it is named here.
#include "ops/array/common.h"
#include "ops/named.h"
#include "vmap/batch.h"

// Many ops vectorise as they are, once each argument is adapted by its role. An argument that is
// not DATA must be shared.
typedef enum role {
  AS_IT_IS,
  DATA,      // gets a batch axis
  AXES,      // of the first DATA
  NEW_AXIS,  // an axis of the result, whose rank is one more
  SHAPE,
  PERMUTATION,
  PADDINGS,
  MULTIPLES,
} role;

enum { MAX_ROLES = 3 };

typedef struct recipe {
  const df_op *op;
  df_batch_rule *rule;  // NULL to go by the roles
  uint8_t roles[MAX_ROLES];
} recipe;

static const recipe by_op[] = {
    {&df_op_assert, .rule = df_batch_assert},
    {&df_op_batch_matmul, .rule = df_batch_matmul},
    {&df_op_broadcast_to, .rule = df_batch_broadcast},
    {&df_op_concat, .roles = {DATA, AXES}},
    {&df_op_einsum, .rule = df_batch_einsum},
    {&df_op_ensure_shape, .rule = df_batch_identity},
    {&df_op_expand_dims, .roles = {DATA, NEW_AXIS}},
    {&df_op_fill, .rule = df_batch_broadcast},
    {&df_op_gather_nd, .rule = df_batch_gather_nd},
    {&df_op_gather, .rule = df_batch_gather},
    {&df_op_lookup_table_find_v2, .roles = {AS_IT_IS, DATA}},
    {&df_op_lower_bound, .rule = df_batch_search},
    {&df_op_matmul, .rule = df_batch_matmul},
    {&df_op_matrix_band_part, .roles = {DATA}},
    {&df_op_matrix_diag_part, .roles = {DATA}},
    {&df_op_matrix_diag, .roles = {DATA}},
    {&df_op_matrix_set_diag, .roles = {DATA, DATA}},
    {&df_op_matrix_solve, .rule = df_batch_solve},
    {&df_op_matrix_solve_ls, .rule = df_batch_solve},
    {&df_op_matrix_triangular_solve, .rule = df_batch_solve},
    {&df_op_mirror_pad, .roles = {DATA, PADDINGS}},
    {&df_op_one_hot, .rule = df_batch_one_hot},
    {&df_op_pack, .rule = df_batch_pack},
    {&df_op_pad, .roles = {DATA, PADDINGS}},
    {&df_op_pad_v2, .roles = {DATA, PADDINGS}},
    {&df_op_quantized_gather, .roles = {DATA}},
    {&df_op_reshape, .roles = {DATA, SHAPE}},
    {&df_op_resource_gather, .rule = df_batch_variable_rows},
    {&df_op_reverse, .roles = {DATA, AXES}},
    {&df_op_scatter_nd, .rule = df_batch_scatter_nd},
    {&df_op_slice, .rule = df_batch_slice},
    {&df_op_split, .roles = {AXES, DATA}},
    {&df_op_split_v, .roles = {DATA, AS_IT_IS, AXES}},
    {&df_op_squeeze, .rule = df_batch_squeeze},
    {&df_op_strided_slice, .rule = df_batch_strided_slice},
    {&df_op_strided_slice_grad, .rule = df_batch_strided_slice},
    {&df_op_tensor_scatter_add, .rule = df_batch_scatter_nd},
    {&df_op_tensor_scatter_max, .rule = df_batch_scatter_nd},
    {&df_op_tensor_scatter_min, .rule = df_batch_scatter_nd},
    {&df_op_tensor_scatter_update, .rule = df_batch_scatter_nd},
    {&df_op_tile, .roles = {DATA, MULTIPLES}},
    {&df_op_transpose, .roles = {DATA, PERMUTATION}},
    {&df_op_unpack, .rule = df_batch_pack},
    {&df_op_unsorted_segment_max, .rule = df_batch_segments},
    {&df_op_unsorted_segment_min, .rule = df_batch_segments},
    {&df_op_unsorted_segment_prod, .rule = df_batch_segments},
    {&df_op_unsorted_segment_sum, .rule = df_batch_segments},
    {&df_op_upper_bound, .rule = df_batch_search},
};

static const recipe by_kind[DF_OP_KIND_COUNT] = {
    [DF_OP_IDENTITY] = {.rule = df_batch_identity},
    [DF_OP_SHAPE] = {.rule = df_batch_shape},
    [DF_OP_ELEMENTWISE] = {.rule = df_batch_elementwise},
    [DF_OP_REDUCTION] = {.roles = {DATA, AXES}},
    [DF_OP_SCAN] = {.roles = {DATA, AXES}},
    [DF_OP_ROWWISE] = {.roles = {DATA}},
    [DF_OP_MATRIXWISE] = {.rule = df_batch_matrices},
    [DF_OP_CONVOLUTION] = {.rule = df_batch_images},
    [DF_OP_IMAGE] = {.rule = df_batch_images},
    [DF_OP_RANDOM] = {.rule = df_batch_random},
    [DF_OP_CALL] = {.rule = df_batch_call},
    [DF_OP_BRANCH] = {.rule = df_batch_branch},
    [DF_OP_LOOP] = {.rule = df_batch_loop},
    [DF_OP_LIST] = {.rule = df_batch_list},
};

static const recipe *recipe_for(const df_op *op) {
  for (size_t i = 0; i < sizeof by_op / sizeof *by_op; i++) {
    if (by_op[i].op == op) return &by_op[i];
  }
  return &by_kind[op->kind];
}

df_batch_rule *df_batch_rule_for(const df_op *op) {
  const recipe *r = recipe_for(op);
  return r->rule ? r->rule : r->roles[0] || r->roles[1] ? df_batch_by_roles : NULL;
}

static role role_of(const df_batch_context *c, int input) {
  const df_op *op = c->node->op;
  ptrdiff_t arg = df_arg_at(op->inputs, c->node->inputs.count, input) - op->inputs;
  return arg < MAX_ROLES ? recipe_for(op)->roles[arg] : AS_IT_IS;
}

// The axes of a batch for those of its elements, which have `rank`. One that is out of range stays
// so, and does not come to mean the batch axis.
static df_value shift_axes(df_builder *b, df_value axes, df_value rank) {
  df_dtype dtype = df_spec_of(axes)->dtype;
  df_value up = df_apply(b, "GreaterEqual", axes, df_scalar(b, dtype, 0));
  df_value down = df_apply(b, "Less", axes, df_neg(b, df_cast(b, rank, dtype)));
  return df_add(b, axes, df_sub(b, df_cast(b, up, dtype), df_cast(b, down, dtype)));
}

static df_value adapt(df_batch_context *c, role r, df_value x, df_value data) {
  df_builder *b = c->b;
  switch (r) {
    case AXES: return shift_axes(b, x, df_sub(b, df_rank(b, data), df_int(b, 1)));
    case NEW_AXIS: return shift_axes(b, x, df_rank(b, data));
    case SHAPE: return df_prepend(b, c->job->size, x);
    case PERMUTATION: return df_prepend(b, df_int(b, 0), adapt(c, AXES, x, data));
    case PADDINGS: {
      df_value one_row_before =
          df_apply(b, "Reshape", df_int_vector(b, 1, 0, 0, 0), df_int_vector(b, 2, 2));
      return df_apply(b, "Pad", x, one_row_before);
    }
    case MULTIPLES: return df_prepend(b, df_int(b, 1), x);
    default: return x;
  }
}

void df_batch_by_roles(df_batch_context *c) {
  df_value data = DF_NO_VALUE;
  bool names_axes = false;
  for (int i = c->node->inputs.count - 1; i >= 0; i--) {
    role r = role_of(c, i);
    if (r == DATA) data = df_batch_input(c, i);
    names_axes |= r != DATA && r != AS_IT_IS;
  }
  // An op on the last axes might otherwise take the batch axis for one of them.
  if (!names_axes) df_require_element_rank(c->b, df_batched(data));
  for (int i = 0; i < c->node->inputs.count; i++) {
    role r = role_of(c, i);
    if (r == DATA) continue;
    df_value x = adapt(c, r, df_require_shared(c->b, c->in[i]), data);
    c->in[i].value = r == AS_IT_IS ? x : df_folded(c->b, x);
  }
  df_give_rebuilt(c, NULL);
}
