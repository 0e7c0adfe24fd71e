// What the rest of the executor, and JavaScript, know of tasks beyond graph/task.h. A task's host
// callbacks run on the owner thread, to which it sends requests.
#ifndef DF_EXEC_TASK_H
#define DF_EXEC_TASK_H

#include "exec/run.h"
#include "graph/task.h"

// A task that runs `run`, which it takes. NULL passes on its maker's error.
df_task *df_task_of(df_run *run, int device);

// For the owner, after it was interrupted: forgets the tasks that it was inside.
void df_tasks_recover(void);

int df_request_count(void);
// The host of the waiting request that has `index` older ones; NULL if there are not so many.
const df_host_key *df_request_host(int index);
// Gives the task of that request, with the arguments in its outcome. Leave the callback's results
// or error there, and call df_request_answer, which takes the reference back.
df_task *df_request_take(int index);
void df_request_answer(df_task *task);

#endif
