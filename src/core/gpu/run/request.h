// What a run asks of the driver (src/js/webgpu/). It suspends as for a host callback, with an int32
// vector as the one argument: a df_request_kind, the address of the code, and then a df_operand for
// each tensor. The driver knows a tensor by its tag, and is told when that goes.
#ifndef DF_GPU_RUN_REQUEST_H
#define DF_GPU_RUN_REQUEST_H

#include "exec/run.h"
#include "gpu/wgsl/code.h"

typedef enum df_request_kind {
  DF_REQUEST_LOAD,    // make the pipelines of the code
  DF_REQUEST_SUBMIT,  // run the code on the operands, which are its first buffers
  DF_REQUEST_FETCH,   // only read the operands back
} df_request_kind;

enum {
  DF_OPERAND_IS_OUTPUT = 1,
  DF_OPERAND_IS_READ_BACK = 2,
  DF_OPERAND_IS_LASTING = 4,
  DF_OPERAND_IS_STATUS = 8,  // it must start as zeros
  DF_OPERAND_IS_BOOL = 16,   // each byte of it is a word on the GPU
};

typedef struct df_operand {
  uint32_t tag;
  uint32_t data;
  int32_t bytes;         // in memory
  int32_t buffer_bytes;  // on the GPU
  int32_t flags;
} df_operand;

// Whether a suspended run waits for the driver.
bool df_awaits_driver(const df_run *run);

// Appends, borrowed, each tensor that is on the GPU alone: `t`, or what it holds if it is a handle.
df_status df_find_remote(df_tensor *t, df_tensors *remote);

// Where the driver is to put the elements of a tensor that it has read back; NULL if that has gone.
// From then on they are in memory.
void *df_receive(uint32_t tag);

#endif
