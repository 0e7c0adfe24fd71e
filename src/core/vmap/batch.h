// What a batching rule sees, and what the rules share. Every argument is borrowed.
//
// A rule that cannot vectorise its node leaves an error in the builder, having added no visible
// effect. The node then runs in a loop over the batch. If the loop's results could not be stacked,
// as their shapes might differ by element, the error stands, and so the enclosing function runs in
// a loop.
#ifndef DF_VMAP_BATCH_H
#define DF_VMAP_BATCH_H

#include "graph/expr.h"

// How one value of the new graph stands for the values of all elements.
typedef enum df_layout {
  DF_SHARED,   // it is the value of each
  DF_BATCHED,  // they are stacked along its first axis; of a list, along that of each item
  // It is a seed from the random state, and each element is to have another. A random op can then
  // draw for the whole batch at once. That gives other numbers than a seed for each element does,
  // so a value has this layout only if it has one use.
  DF_FRESH_SEED,
} df_layout;

typedef struct df_mapped {
  df_value value;
  df_layout layout;
} df_mapped;
typedef DF_VEC(df_mapped) df_mapped_vec;

// One run of the transformation.
typedef struct df_batching {
  df_value size;  // of the batch: an int32 scalar
  bool shares_effects;
  df_nodes *looped;
  const df_node *culprit;  // the innermost node whose rule has failed, until a loop makes up for it
  uint32_t loop_serial;    // that of the innermost loop body that is being built, or 0
  int depth;
  int nodes_left;
} df_batching;

// One node that is being vectorised.
typedef struct df_batch_context {
  df_builder *b;
  df_batching *job;
  const df_node *node;
  df_mapped *in;  // for its inputs; a rule may change them
  df_mapped_vec *out;
} df_batch_context;

// Appends an operand to `c->out` for each output of the node.
typedef void df_batch_rule(df_batch_context *c);

// NULL if the op has none.
df_batch_rule *df_batch_rule_for(const df_op *op);

// Rules in the files of their families. Those of the first row are also given fresh seeds.
df_batch_rule df_batch_call, df_batch_identity, df_batch_random;
df_batch_rule df_batch_branch, df_batch_loop, df_batch_assert, df_batch_list, df_batch_by_roles,
    df_batch_shape, df_batch_pack, df_batch_one_hot, df_batch_squeeze, df_batch_broadcast,
    df_batch_slice, df_batch_strided_slice, df_batch_gather, df_batch_gather_nd,
    df_batch_variable_rows, df_batch_scatter_nd, df_batch_segments, df_batch_elementwise,
    df_batch_matmul, df_batch_einsum, df_batch_images, df_batch_matrices, df_batch_solve,
    df_batch_search;

// Whole functions; see vmap.c. `args` has an operand for each parameter and capture.

// Adds the vectorised nodes of `function`, and appends its results.
void df_batch_inline(df_builder *b, df_batching *job, const df_graph *function,
                     const df_mapped *args, df_mapped_vec *results);
// The same as a call, which is a loop of calls if need be.
void df_batch_function(df_builder *b, df_batching *job, df_graph *function, const df_mapped *args,
                       df_mapped_vec *results);
// Whether running `function` once more for an element could be noticed.
bool df_has_visible_effects(df_builder *b, const df_graph *function);

// The fallback; see fallback.c. Runs an op for each element, and appends its stacked outputs. With
// `if_alike` it fails unless they are sure to have the same shapes for all elements.
void df_loop_over_batch(df_builder *b, df_batching *job, const df_op *op, const df_attr *attrs,
                        int count, const df_mapped *inputs, bool if_alike, df_mapped_vec *outputs);

// Operands; see operands.c.

static inline df_mapped df_shared(df_value value) { return (df_mapped){value, DF_SHARED}; }
static inline df_mapped df_batched(df_value value) { return (df_mapped){value, DF_BATCHED}; }
static inline bool df_is_batched(df_mapped x) { return x.layout == DF_BATCHED; }
static inline bool df_is_list(df_value x) { return df_spec_of(x)->dtype == DF_VARIANT; }

void df_push_mapped(df_builder *b, df_mapped_vec *operands, df_mapped x);
void df_push_outputs(df_builder *b, df_mapped_vec *operands, const df_node *node, df_layout layout);

// Says that the rule does not apply.
void df_decline(df_builder *b);
// The value of `x`; it declines unless that is shared.
df_value df_require_shared(df_builder *b, df_mapped x);
// The value of `x` in the batched layout.
df_value df_as_batch(df_builder *b, const df_batching *job, df_mapped x);
// The same for a shared list; see lists.c.
df_value df_list_as_batch(df_builder *b, const df_batching *job, df_value list);

// The spec of one element of `x`, and that of a batch of `element`.
df_spec df_element_spec(df_mapped x);
df_spec df_batch_spec(const df_batching *job, const df_spec *element);
// The rank of an element; it declines if that is not known.
int df_require_element_rank(df_builder *b, df_mapped x);

// Shapes and axes.

// `value`, as one node if its elements are known.
df_value df_folded(df_builder *b, df_value value);
// The integers of `first` and then those of `rest`, as a vector of the dtype of `rest`.
df_value df_prepend(df_builder *b, df_value first, df_value rest);
// The sizes of `x` from axis `first` on.
df_value df_sizes_from(df_builder *b, df_value x, int first);
// 0, 1, ... up to the size of the batch, along the first of `rank` axes.
df_value df_batch_indices(df_builder *b, const df_batching *job, int rank);
// A batch with axes of size 1 after the first, so that its elements have `rank`, an int32 scalar.
df_value df_align(df_builder *b, df_value batch, df_value rank);
// `x` with `axis` before the axes that precede it.
df_value df_move_to_front(df_builder *b, df_value x, int axis);
// `x` with its first two axes merged, and the reverse, for a second axis of `count`.
df_value df_fold_batch(df_builder *b, df_value x);
df_value df_unfold_batch(df_builder *b, const df_batching *job, df_value x, df_value count);

// A batch of gathers along `axis` of the elements, of which one operand at least is batched.
df_value df_gather_batch(df_builder *b, const df_batching *job, df_mapped params, df_mapped indices,
                         int axis, int batch_dims);

// For rules.

// Gives one batched output.
static inline void df_give_batch(df_batch_context *c, df_value value) {
  df_push_mapped(c->b, c->out, df_batched(value));
}
// Puts input `index` in the batched layout, and gives it.
static inline df_value df_batch_input(df_batch_context *c, int index) {
  c->in[index] = df_batched(df_as_batch(c->b, c->job, c->in[index]));
  return c->in[index].value;
}
// The node again, on the values of `c->in`, with `settings` (or NULL) for some of its attributes.
df_node *df_rebuild(df_batch_context *c, const df_setting *settings);
// The same, whose outputs are given as batches.
static inline void df_give_rebuilt(df_batch_context *c, const df_setting *settings) {
  df_push_outputs(c->b, c->out, df_rebuild(c, settings), DF_BATCHED);
}
// The attribute of the node that is called `name`.
static inline df_attr df_attr_named(const df_batch_context *c, const char *name) {
  return c->node->attrs[df_attrs_find(c->node->op->attrs, name)];
}
// Whether the argument that holds input `index` is called `name`.
bool df_input_is(const df_batch_context *c, int index, const char *name);
// Makes the first `count` inputs broadcast against each other as their elements did.
void df_align_inputs(df_batch_context *c, int count);

#endif
