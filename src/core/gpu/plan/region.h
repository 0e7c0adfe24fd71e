// Regions: the stretches of a function that run on the GPU. A region is a pure function of its
// inputs, and one submission. It stands in its function as one node, and borrows its own nodes and
// values from that function.
#ifndef DF_GPU_PLAN_REGION_H
#define DF_GPU_PLAN_REGION_H

#include "gpu/plan/op.h"

// The most buffers that a shader binds, whatever the device allows.
enum { DF_MOST_BINDINGS = 16 };

typedef enum df_cluster_kind {
  // Each thread computes some elements of each member. All have one size.
  DF_CLUSTER_MAP,
  // The node of the first member has a `kernel`, and the other members are its epilogue.
  DF_CLUSTER_KERNEL,
  // Threads share a row. Members have an element for each row, or a whole row; some of the former
  // are reductions. This is how softmax, norms and their gradients come to be one dispatch.
  DF_CLUSTER_ROWS,
} df_cluster_kind;

// The values that one shader computes. What they read is a literal, another member, a value in a
// buffer, or a value that is inlined: computed by each shader that needs it, and never stored.
typedef struct df_cluster {
  df_cluster_kind kind;
  int32_t size;       // of a member that has whole rows
  int32_t length;     // of a row
  df_values members;  // each after those that it reads
  df_values stored;   // the members that are needed outside it
} df_cluster;

typedef struct df_port {
  df_value value;  // as the region's nodes know it
  bool is_needed_in_memory;
  bool is_returned;  // to JavaScript
} df_port;

typedef struct df_region {
  df_object object;
  df_nodes nodes;  // each after its inputs
  df_values inputs;
  DF_VEC(df_port) outputs;
  DF_VEC(df_cluster) clusters;  // in the order that they run
  bool may_defer_checks;        // see gpu/run/checks.h
  df_map homes;                 // see df_home_of
  struct df_gpu_code *code;     // owned; what the writer has made of it
} df_region;

enum { DF_INLINED = -2, DF_REGION_INPUT = -1 };

// The index of the cluster that `value` is a member of, or one of the two above.
static inline int df_home_of(const df_region *region, df_value value) {
  return (int)df_map_get_number(&region->homes, df_value_key(value)) + DF_INLINED;
}

df_region *df_region_new(void);
// Borrowed; NULL if `node` is of another op.
df_region *df_region_of(const df_node *node);

// The ops that only a plan for the GPU has. They are defined in gpu/run/.

// Runs the region that is its attribute. Its outputs stay on the GPU, unless they are read back.
extern const df_op df_gpu_region;
// Brings into memory the elements of its inputs, and of what those that are handles hold. With
// no inputs, it waits for the checks that have been deferred.
extern const df_op df_gpu_fetch;
// As ReadVariableOp and AssignVariableOp, wherever the elements are.
extern const df_op df_gpu_read, df_gpu_assign;
// As TensorListFromTensor and TensorListStack, by copies on the GPU if the rows are there. The
// shape of the tensor is known.
extern const df_op df_gpu_unstack, df_gpu_stack;

#endif
