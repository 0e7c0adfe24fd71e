// Running a program whose nodes are placed on several devices. Consecutive steps on one device form
// a partition. Each partition is a task, which starts when those that it depends on have ended, so
// independent ones run side by side. Nodes with no device run where the call was made.
#ifndef DF_EXEC_PLACEMENT_H
#define DF_EXEC_PLACEMENT_H

#include "exec/run.h"

// Takes a frame from its start to its end, or to where it must wait. It keeps its state in the
// frame's `placement`.
df_status df_run_placed(df_frame *frame);

#endif
