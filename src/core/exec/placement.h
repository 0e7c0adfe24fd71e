// Running a plan whose nodes are on several devices. Each stretch of steps on one device is a task,
// which starts when those that it needs have ended, so independent stretches run side by side.
// Nodes with no device run where the call was made.
#ifndef DF_EXEC_PLACEMENT_H
#define DF_EXEC_PLACEMENT_H

#include "exec/run.h"

// Takes a frame from its start to its end, or to where it must wait. It keeps its state in the
// frame's `placement`.
df_status df_run_placed(df_frame *frame);

#endif
