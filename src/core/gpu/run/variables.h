// Variables whose elements may be on the GPU.
#ifndef DF_GPU_RUN_VARIABLES_H
#define DF_GPU_RUN_VARIABLES_H

#include "exec/run.h"
#include "value/variable.h"

// Calls `visit` on each place where a run holds the handle of a variable.
void df_visit_variables(const df_run *run, void (*visit)(df_tensor **handle, void *context),
                        void *context);

#endif
