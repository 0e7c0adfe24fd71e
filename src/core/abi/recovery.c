// Recovery from an interruption. The core never throws, but the engine does when JavaScript's stack
// runs out inside it, and that unwinds C's frames without running any of their code. What those
// frames owned is left alone and never freed; what other calls depend on is put right here.
#include "abi/abi.h"
#include "base/alloc.h"
#include "base/parallel.h"
#include "exec/task.h"

// Call before any other export, and reset the stack pointer only afterwards: until then, workers
// may be using what lies on the stack. It can be interrupted too, and called again.
void DF_EXPORT(recover)(void) {
  df_void_owner_locks();
  df_parallel_join();
  df_graphs_recover();
  df_tasks_recover();
  df_jobs_recover();
  df_marshal_clear();
  df_waive_memory_limit(false);
}
