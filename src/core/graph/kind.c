#include "graph/kind.h"

const char *df_op_kind_name(df_op_kind kind) {
  static const char *const names[DF_OP_KIND_COUNT] = {
      [DF_OP_OTHER] = "other",
      [DF_OP_CONSTANT] = "constant",
      [DF_OP_PLACEHOLDER] = "placeholder",
      [DF_OP_IDENTITY] = "identity",
      [DF_OP_VIEW] = "view",
      [DF_OP_MOVEMENT] = "movement",
      [DF_OP_GATHER] = "gather",
      [DF_OP_SHAPE] = "shape",
      [DF_OP_ELEMENTWISE] = "elementwise",
      [DF_OP_REDUCTION] = "reduction",
      [DF_OP_SCAN] = "scan",
      [DF_OP_ROWWISE] = "rowwise",
      [DF_OP_MATRIXWISE] = "matrixwise",
      [DF_OP_PRODUCT] = "product",
      [DF_OP_CONVOLUTION] = "convolution",
      [DF_OP_IMAGE] = "image",
      [DF_OP_SCATTER] = "scatter",
      [DF_OP_RANDOM] = "random",
      [DF_OP_CALL] = "call",
      [DF_OP_BRANCH] = "branch",
      [DF_OP_LOOP] = "loop",
      [DF_OP_HOST] = "host",
      [DF_OP_READ] = "read",
      [DF_OP_ASSIGN] = "assign",
      [DF_OP_UPDATE] = "update",
      [DF_OP_LIST] = "list",
      [DF_OP_TABLE] = "table",
      [DF_OP_DATASET] = "dataset",
      [DF_OP_DISTRIBUTE] = "distribute",
  };
  return names[kind];
}
