// The code of a region: its dispatches, and the buffers that they bind. Buffers are numbered: first
// the inputs of the region's node, then its outputs, any status, and the temporaries.
#ifndef DF_GPU_WGSL_CODE_H
#define DF_GPU_WGSL_CODE_H

#include "gpu/plan/plan.h"

// If any dispatch checks, the code has a status: a buffer that starts as zeros, of
// which each such dispatch binds a part of this size, with a df_failure for each of its checks.
// Every device can bind at multiples of 256 bytes.
enum { DF_STATUS_BYTES = 1024 };

// What the first thread to fail a check writes; see df_wgsl_fail.
typedef struct df_failure {
  int32_t has_failed;
  int32_t detail;
  int64_t culprit;
} df_failure;

#define DF_STATUS_KEY UINT64_MAX

typedef struct df_check {
  const df_node *node;
  df_string *message;
  df_status code;
} df_check;

typedef struct df_binding {
  uint64_t key;  // a df_value_key, or one for scratch memory or the status
  int64_t bytes;
  df_value value;  // none for those two
  int buffer;
  bool is_written;
} df_binding;

typedef struct df_dispatch {
  const char *name;  // of an op, for users
  df_string *wgsl;
  int32_t grid[2];
  int cluster;
  df_nodes nodes;  // all that it computes
  DF_VEC(df_binding) bindings;
  DF_VEC(df_check) checks;
  int32_t status_offset;  // in bytes
} df_dispatch;

typedef struct df_gpu_code {
  df_object object;
  DF_VEC(df_dispatch) dispatches;
  int port_count;               // the buffers before the temporaries
  DF_VEC(int32_t) temporaries;  // the bytes of each
  int32_t status_bytes;
  bool is_loaded;  // the driver has made its pipelines
} df_gpu_code;

// Gives each region of a planned function, and of its bodies, its code.
df_status df_emit_wgsl(df_graph *function, const df_gpu_limits *limits);

// If set, is told of code that goes.
extern void (*df_on_unload)(const df_gpu_code *code);

#endif
