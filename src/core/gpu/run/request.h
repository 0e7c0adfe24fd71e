// What a run asks of the driver (src/js/webgpu/). It suspends as for a host callback, with an int32
// vector as the one argument: a df_request_kind, the address of the code, and then a df_operand for
// each tensor. The driver knows a tensor by its tag, and is told when that goes.
#ifndef DF_GPU_RUN_REQUEST_H
#define DF_GPU_RUN_REQUEST_H

#include "exec/run.h"
#include "gpu/wgsl/code.h"

typedef enum df_request_kind {
  DF_REQUEST_LOAD,    // make the pipelines of the code
  DF_REQUEST_SUBMIT,  // run the code; its first buffers are the first operands
  DF_REQUEST_FETCH,   // only read the operands back
  DF_REQUEST_SPLIT,   // copy the rows of the first operand to the others
  DF_REQUEST_JOIN,    // copy all but the last operand to the rows of that
} df_request_kind;

enum {
  DF_OPERAND_IS_OUTPUT = 1,
  DF_OPERAND_IS_READ_BACK = 2,
  DF_OPERAND_IS_ONLY_RETURNED = 4,  // JavaScript may keep what it reads back, and not give it to us
  DF_OPERAND_IS_NEW_STATUS = 8,     // it must start as zeros
  DF_OPERAND_IS_BOOL = 16,          // each byte of it is a word on the GPU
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

// Gives a tensor a tag, unless it has one.
df_status df_ensure_tag(df_tensor *t);

// The tensor that has the buffer for `t`: for all of another under a new shape, that one.
static inline df_tensor *df_buffer_owner(df_tensor *t) {
  df_tensor *base = t->base;
  return base && base->size == t->size && base->spec.dtype == t->spec.dtype ? base : t;
}

// For kernels.

static inline df_frame *df_frame_of(df_kernel *k) {
  return (df_frame *)((char *)k - offsetof(df_frame, kernel));
}

static inline const df_node *df_running_node(df_kernel *k) { return df_frame_of(k)->step->node; }

// A new tensor whose elements will be on the GPU alone.
df_tensor *df_remote_tensor(const df_spec *spec);

// Gives the `count` operands to describe before df_ask_driver; NULL on failure.
df_operand *df_begin_request(df_kernel *k, df_request_kind kind, const df_gpu_code *code,
                             int count);
df_status df_describe_operand(df_operand *operand, df_tensor *t, int flags);
df_status df_ask_driver(df_kernel *k);

// DF_OK if all the inputs are in memory. Otherwise it asks for them, and must be called again.
df_status df_fetch_inputs(df_kernel *k);

#endif
