// What the exports that run an op or a graph share.
#ifndef DF_ABI_RUNNING_H
#define DF_ABI_RUNNING_H

#include "abi/abi.h"
#include "exec/run.h"

enum { DF_PARCEL_WORDS = 256 };

// See parcel.c.
typedef struct df_parcel {
  df_status status;
  int32_t count;  // of the results
  _Alignas(int64_t) int32_t words[DF_PARCEL_WORDS];
} df_parcel;

// See running.c.
df_status df_abi_evaluate(int op, int first);
df_run *df_abi_startCall(df_graph *function, bool watched);
df_status df_abi_resume(df_run *run, int32_t budget);

#endif
