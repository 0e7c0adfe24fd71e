// The checks that shaders make. To wait for those of each step of a loop would stall it, so a run
// keeps the status of such code on the GPU, where failures gather. It reads all its statuses with
// whatever it next reads back, and before any effect. So nothing that follows from a failure is
// seen.
#ifndef DF_GPU_RUN_CHECKS_H
#define DF_GPU_RUN_CHECKS_H

#include "gpu/run/request.h"

// The status of `code` in the run of `k`, borrowed. If it `is_new`, it must start as zeros.
df_tensor *df_status_for(df_kernel *k, const df_gpu_code *code, bool *is_new);

// Appends, borrowed, the statuses that the run has yet to read.
df_status df_find_statuses(df_kernel *k, df_tensors *found);

// Drops the statuses that have been read back, and gives the first failure among them.
df_status df_read_statuses(df_kernel *k);

#endif
