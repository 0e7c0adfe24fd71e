// Variables whose elements may be on the GPU, or that calls are waiting to use.
#ifndef DF_GPU_RUN_VARIABLES_H
#define DF_GPU_RUN_VARIABLES_H

#include "exec/run.h"
#include "value/variable.h"

// Calls `visit` on each place where a run holds the handle of a variable.
void df_visit_variables(const df_run *run, void (*visit)(df_tensor **handle, void *context),
                        void *context);

// An eager assignment cannot wait for the calls that were made before it. So those go on with a
// shadow: a variable of their own, that starts with the old value. Take it before the assignment.
// After that, give it the claim of the step that is under way, and give it to each run that waits.
df_tensor *df_shadow_of(const df_tensor *handle);
void df_move_claim(const df_tensor *shadow);
void df_use_shadow(const df_run *run, const df_tensor *handle, df_tensor *shadow);

#endif
