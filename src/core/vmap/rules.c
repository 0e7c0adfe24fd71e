// Which rule each op has: that of its kind, unless it is named here.
#include <string.h>

#include "ops/array/common.h"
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
  const char *op;
  df_batch_rule *rule;  // NULL to go by the roles
  uint8_t roles[MAX_ROLES];
} recipe;

static const recipe by_name[] = {
    {"Assert", .rule = df_batch_assert},
    {"BatchMatMulV2", .rule = df_batch_matmul},
    {"BroadcastTo", .rule = df_batch_broadcast},
    {"ConcatV2", .roles = {DATA, AXES}},
    {"Einsum", .rule = df_batch_einsum},
    {"EnsureShape", .rule = df_batch_identity},
    {"ExpandDims", .roles = {DATA, NEW_AXIS}},
    {"Fill", .rule = df_batch_broadcast},
    {"GatherNd", .rule = df_batch_gather_nd},
    {"GatherV2", .rule = df_batch_gather},
    {"LookupTableFindV2", .roles = {AS_IT_IS, DATA}},
    {"LowerBound", .rule = df_batch_search},
    {"MatMul", .rule = df_batch_matmul},
    {"MatrixBandPart", .roles = {DATA}},
    {"MatrixDiagPartV3", .roles = {DATA}},
    {"MatrixDiagV3", .roles = {DATA}},
    {"MatrixSetDiagV3", .roles = {DATA, DATA}},
    {"MatrixSolve", .rule = df_batch_solve},
    {"MatrixSolveLs", .rule = df_batch_solve},
    {"MatrixTriangularSolve", .rule = df_batch_solve},
    {"MirrorPad", .roles = {DATA, PADDINGS}},
    {"OneHot", .rule = df_batch_one_hot},
    {"Pack", .rule = df_batch_pack},
    {"Pad", .roles = {DATA, PADDINGS}},
    {"PadV2", .roles = {DATA, PADDINGS}},
    {"Reshape", .roles = {DATA, SHAPE}},
    {"ResourceGather", .rule = df_batch_variable_rows},
    {"ReverseV2", .roles = {DATA, AXES}},
    {"ScatterNd", .rule = df_batch_scatter_nd},
    {"Slice", .rule = df_batch_slice},
    {"Split", .roles = {AXES, DATA}},
    {"SplitV", .roles = {DATA, AS_IT_IS, AXES}},
    {"Squeeze", .rule = df_batch_squeeze},
    {"StridedSlice", .rule = df_batch_strided_slice},
    {"StridedSliceGrad", .rule = df_batch_strided_slice},
    {"TensorScatterAdd", .rule = df_batch_scatter_nd},
    {"TensorScatterMax", .rule = df_batch_scatter_nd},
    {"TensorScatterMin", .rule = df_batch_scatter_nd},
    {"TensorScatterUpdate", .rule = df_batch_scatter_nd},
    {"Tile", .roles = {DATA, MULTIPLES}},
    {"Transpose", .roles = {DATA, PERMUTATION}},
    {"Unpack", .rule = df_batch_pack},
    {"UnsortedSegmentMax", .rule = df_batch_segments},
    {"UnsortedSegmentMin", .rule = df_batch_segments},
    {"UnsortedSegmentProd", .rule = df_batch_segments},
    {"UnsortedSegmentSum", .rule = df_batch_segments},
    {"UpperBound", .rule = df_batch_search},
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
  for (size_t i = 0; i < sizeof by_name / sizeof *by_name; i++) {
    if (strcmp(by_name[i].op, op->name) == 0) return &by_name[i];
  }
  return &by_kind[op->kind];
}

df_batch_rule *df_batch_rule_for(const df_op *op) {
  const recipe *r = recipe_for(op);
  return r->rule ? r->rule : r->roles[0] || r->roles[1] ? df_batch_by_roles : NULL;
}

static role role_of(const df_batch *c, int input) {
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

static df_value adapt(df_batch *c, role r, df_value x, df_value data) {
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

void df_batch_by_roles(df_batch *c) {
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
