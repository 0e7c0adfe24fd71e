// Programs: a graph in the form that the executor runs, a list of steps over numbered slots. A slot
// is emptied by the last step that reads it, which frees each tensor as early as can be and lets
// that step overwrite it.
#ifndef DF_EXEC_PROGRAM_H
#define DF_EXEC_PROGRAM_H

#include "graph/order.h"

// For a value that nothing reads.
enum { DF_NO_SLOT = -1 };

// A step's read or write of a slot.
typedef struct df_access {
  int slot;
  bool last;  // a read that takes the tensor out of the slot
  // A compiled function has no steps for its constants: a read of one gets this, and has no slot.
  const df_tensor *constant;
} df_access;

typedef struct df_step {
  const df_node *node;
  const df_access *accesses;  // of the inputs, then of the outputs
  bool settled;               // the shape rule need not be applied
} df_step;

// It borrows the nodes: whoever runs a program must hold its graph too.
typedef struct df_program {
  df_object object;
  df_values feeds;
  df_values fetches;
  df_nodes targets;
  const df_access *feed_writes;
  const df_access *fetch_reads;
  df_step *steps;
  int step_count;
  int slot_count;
  int widest;  // the most inputs and outputs of one step
  bool is_call;
  bool is_placed;            // some node has a device
  bool needs_gpu;            // some node has that device
  struct df_program *whole;  // owned; the program whose steps this one borrows, or NULL
  df_access *accesses;
  df_object *versions;         // see tiering.h
  df_functions *gpu_versions;  // see gpu/run/versions.h
  void *spare_frame;           // of a compiled function, with its arena
} df_program;

// The program for a call of `function`, borrowed from it: it is fed the parameters, then the
// captures.
df_program *df_program_of_function(df_graph *function);

// The program for `demand`, borrowed from `graph`: it is fed `feeds`, then the graph's captures. It
// is kept until another is asked for. Fails, naming it, if a placeholder is needed and not fed.
df_program *df_program_of_demand(df_graph *graph, const df_demand *demand, int feed_count,
                                 const df_value *feeds);

// A new program for some of the steps of `whole`, over the same slots, with no feeds or fetches
// yet.
df_program *df_program_slice(df_program *whole, const df_step *steps, int count);

#endif
