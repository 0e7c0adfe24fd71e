// What a kernel sees: one activation of an op.
//
// The caller owns a reference to each entry of `in` and `out`, and releases those that are not NULL
// afterwards, on failure too. So a kernel that supplies its outputs just stores them, and a kernel
// may take an input for itself by leaving NULL in its place. A failed kernel's message gets the
// op's label in front and the source line behind.
#ifndef DF_GRAPH_KERNEL_H
#define DF_GRAPH_KERNEL_H

#include "graph/infer.h"
#include "value/host.h"

struct df_kernel {
  const df_op *op;
  const df_attr *attrs;
  df_tensor **in;
  int input_count;
  df_tensor **out;
  int output_count;
  const df_spec *specs;  // of the outputs; not for DF_OUTPUTS_AWAITED

  struct df_epilogue *epilogue;  // or NULL; a kernel may ignore it

  // The rest is for DF_OUTPUTS_AWAITED. Such a kernel puts arguments in `transfer` and returns
  // df_kernel_call or df_kernel_ask_host. It is then entered again, with the results in `transfer`.
  // If the request fails, so does the kernel, without being entered. It may also wait for tasks;
  // see task.h.
  df_tensors transfer;
  int phase;  // 0 at first, then the kernel's own
  df_graph *callee;
  df_host *host;

  // For a kernel that runs the nodes of other functions: the one whose error it gives.
  const df_node *failed;
};

// A view of the activation for the functions that a kernel shares with its shape rule.
static inline df_infer df_kernel_inputs(const df_kernel *k) {
  return (df_infer){
      .op = k->op, .attrs = k->attrs, .input_count = k->input_count, .tensors = k->in};
}

// Stores a new tensor as output `index`. A NULL tensor passes on its maker's error.
static inline df_status df_kernel_give(df_kernel *k, int index, df_tensor *t) {
  k->out[index] = t;
  return t ? DF_OK : df_error_code();
}

// Moves `count` tensors to the end of `transfer`, leaving NULL behind.
df_status df_kernel_send(df_kernel *k, df_tensor **tensors, int count);
// Moves all of `transfer` to the outputs. Fails if their numbers differ.
df_status df_kernel_receive(df_kernel *k);

static inline df_status df_kernel_call(df_kernel *k, df_graph *function) {
  k->callee = function;
  return DF_SUSPENDED;
}

static inline df_status df_kernel_ask_host(df_kernel *k, df_host *host) {
  k->host = host;
  return DF_SUSPENDED;
}

// Provides the outputs that are NULL as the op's `storage` says, from the specs that its rule gave
// for these inputs, and enters the kernel.
df_status df_kernel_launch(df_kernel *k, const df_spec *specs);

// Applies an op that does not suspend to tensors, with all the checks of a node, and appends its
// outputs to `outputs`. `attrs` may be NULL for the defaults. The inputs are the caller's, on the
// terms above: one that nobody else holds may be overwritten or taken.
df_status df_evaluate(const df_op *op, const df_attr *attrs, int input_count, df_tensor **inputs,
                      df_tensors *outputs);

#endif
