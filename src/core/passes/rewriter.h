// What the passes share. They are all one rule for the copier (graph/copy.h): as each node is
// copied into a new graph it is inlined, simplified, folded or merged with an equal one. Nodes that
// nothing needs are never visited, which removes dead code.
//
// Like its builder, a rewriter keeps its first error, in `b.status`. It borrows every argument.
#ifndef DF_PASSES_REWRITER_H
#define DF_PASSES_REWRITER_H

#include "graph/expr.h"

// The settings and the budget for a function and all its bodies. The limits keep time and memory
// linear.
typedef struct df_rewriting {
  // The copy is for users: its ops are not simplified, and it does not point at its source.
  bool freezing;
  bool keeps_devices;
  int depth;
  int64_t nodes_left;  // once these are used up, functions are called and not copied
  int64_t folded_bytes_left;
} df_rewriting;

typedef struct df_rewriter {
  df_builder b;
  df_rewriting *job;
  df_map merged;          // hash -> node
  df_map list_writers;    // a parameter -> its df_list_writer
  df_map counter_bounds;  // a parameter -> its df_counter_bound
  const df_node *caller;  // the marker of the call that is being inlined; see df_node
} df_rewriter;

// Starts an empty function with the name of `source`.
df_rewriter df_rewriter_open(df_rewriting *job, const df_graph *source);
// Closes the rewriter and frees `results`. Gives the function, or NULL after an error.
df_graph *df_rewriter_finish(df_rewriter *r, df_values *results);

// Copies the body of `function` for `args`, one for each parameter and capture, and appends its
// results.
void df_rewriter_copy(df_rewriter *r, const df_graph *function, const df_value *args,
                      df_values *results);
// The same in the place of `node`, which calls the function.
void df_rewriter_inline(df_rewriter *r, const df_node *node, const df_graph *function,
                        const df_value *args, df_values *results);
// Whether the limits allow a copy of `function`, and each argument is sure to fit its parameter.
bool df_rewriter_may_copy(const df_rewriter *r, const df_graph *function, const df_value *args);

// Adds a node, unless it can be folded or exists already, and appends its outputs.
void df_rewriter_add(df_rewriter *r, const df_op *op, const df_attr *attrs, int count,
                     const df_value *inputs, const char *name, df_values *outputs);
// The same for the op called `name`, which has one output. `attrs` may be NULL for the defaults.
df_value df_rewriter_value(df_rewriter *r, const char *name, const df_attr *attrs, int count,
                           const df_value *inputs);
#define df_rewriter_apply(r, op, ...) df_rewriter_value(r, op, NULL, DF_VALUES(__VA_ARGS__))
df_value df_rewriter_constant(df_rewriter *r, const df_tensor *tensor);

// Each of these gives false, with nothing appended, if `node` is better copied as it is.

// Puts something cheaper in the place of `node`, whose inputs are now `inputs`.
bool df_simplify(df_rewriter *r, const df_node *node, const df_value *inputs, df_values *outputs);
// Inlines a call, or gives a branch or a loop bodies that are made for these inputs.
bool df_rewrite_control(df_rewriter *r, const df_node *node, const df_value *inputs,
                        df_values *outputs);

// A variable that is being frozen is passed around as a constant in the place of its handle.
static inline bool df_is_frozen(df_value source, df_value copy) {
  return df_spec_of(source)->dtype == DF_RESOURCE && df_spec_of(copy)->dtype != DF_RESOURCE;
}

#endif
