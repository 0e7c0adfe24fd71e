// Which thread runs an op.
#include "graph/kernel.h"

static df_status worker_id_infer(df_infer *c) { return df_out(c, &(df_spec){.dtype = DF_INT32}); }

static df_status worker_id_kernel(df_kernel *k) {
  *(int32_t *)k->out[0]->data = df_thread;
  return DF_OK;
}

const df_op df_op_worker_id = {
    .name = "_WorkerId",
    .label = "workerId",
    .kind = DF_OP_DISTRIBUTE,
    .outputs = DF_ARGS(DF_ARG_FIXED("id", DF_INT32)),
    .effects = DF_READS,
    .infer = worker_id_infer,
    .kernel = worker_id_kernel,
};
