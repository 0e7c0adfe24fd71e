// What each op's descriptor must say, given its kind.
#include "check.h"
#include "graph/op.h"

static bool takes_a_variable(const df_op *op) {
  return op->inputs && op->inputs[0].dtypes == DF_ONLY(DF_RESOURCE);
}

static bool fits_kind(const df_op *op) {
  bool awaited = op->storage == DF_OUTPUTS_AWAITED;
  switch (op->kind) {
    case DF_OP_CONSTANT:
    case DF_OP_PLACEHOLDER: return !op->inputs;
    case DF_OP_VIEW:
    case DF_OP_MOVEMENT:
    case DF_OP_GATHER: return op->moves && op->effects == DF_PURE && (op->grad || op->joint_grad);
    case DF_OP_CALL:
    case DF_OP_BRANCH:
    case DF_OP_LOOP:
    case DF_OP_HOST: return awaited && op->joint_grad;
    case DF_OP_READ: return takes_a_variable(op) && op->effects == DF_READS;
    case DF_OP_ASSIGN:
    case DF_OP_UPDATE:
      return takes_a_variable(op) && op->effects == DF_WRITES && !op->outputs &&
             (op->combiner != NULL) == (op->kind == DF_OP_UPDATE);
    case DF_OP_OTHER:
    case DF_OP_TABLE:
    case DF_OP_DATASET:
    case DF_OP_DISTRIBUTE: return true;
    default: return op->effects == DF_PURE && !awaited;
  }
}

TEST(each_descriptor_agrees_with_its_kind) {
  for (int i = 0; i < df_op_count; i++) {
    const df_op *op = df_ops[i];
    const char *kind = df_op_kind_name(op->kind);
    CHECK_MSG(fits_kind(op), "%s does not fit the kind %s", op->name, kind);
    CHECK_MSG((op->storage == DF_OUTPUTS_VIEW) == (op->kind == DF_OP_VIEW), "%s: %s", op->name,
              kind);
    CHECK_MSG(!op->elementwise || op->kind == DF_OP_ELEMENTWISE, "%s: %s", op->name, kind);
    CHECK_MSG(!op->reduction || op->kind == DF_OP_REDUCTION, "%s: %s", op->name, kind);
    CHECK_MSG(!op->grad || !op->joint_grad, "%s has two gradients", op->name);
  }
}

TEST(each_kind_has_a_name) {
  for (df_op_kind kind = DF_OP_OTHER; kind < DF_OP_KIND_COUNT; kind++) CHECK(df_op_kind_name(kind));
}
