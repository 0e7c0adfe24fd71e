// What an op is on the GPU. It takes one of five forms:
//
// - Elementwise ops and views need no descriptor; see gpu/wgsl/formulas.h.
// - `lower`: it is rewritten as other ops.
// - `element` or `elements`: any element of an output can be computed alone. Such code is fused.
// - `reducer`: it combines elements along adjacent axes.
// - `kernel`: it writes a whole shader. Its inputs are still read through whatever is fused before
//   it, and its output is stored through its epilogue.
//
// A node reaches these only if its shapes are known, no tensor of it is empty, and its dtypes are
// among those below. Descriptors are static, and are defined in gpu/kernels/.
#ifndef DF_GPU_PLAN_OP_H
#define DF_GPU_PLAN_OP_H

#include "graph/builder.h"
#include "kernels/reduce.h"

enum {
  DF_GPU_WRITTEN = DF_ONLY(DF_FLOAT32) | DF_INDICES | DF_ONLY(DF_BOOL),
  DF_GPU_READ = DF_GPU_WRITTEN | DF_ONLY(DF_UINT8),
};

// For `settings`.
#define DF_INPUT(i) (1U << (i))
#define DF_LAST_INPUT (1U << 31)

// For `refusal`.
#define DF_NOT_FOR_DTYPE "it has no GPU kernel for its dtype"

typedef struct df_shader df_shader;

typedef struct df_gpu_op {
  const char *name;
  // Where the best form depends on shapes: the descriptor to use instead for a node that is
  // `settled`, or NULL for this one. May be NULL.
  const struct df_gpu_op *(*variant)(const df_node *node);
  // The inputs that must be constants, such as axes. A shader does not read them.
  uint32_t settings;
  // Other inputs that a shader does not read. May be NULL.
  bool (*ignores)(const df_node *node, int input);
  // Why this node cannot run on the GPU, as a static clause such as "its strides differ"; else
  // NULL. May be NULL.
  const char *(*refusal)(const df_node *node);
  // Whether it can fail, by df_wgsl_fail. Then it is run for each element even if few are used,
  // and its node need not be `settled`. May be NULL.
  bool (*checks)(const df_node *node);

  // Appends a value for each output, or nothing if the node stays as it is. What it builds is
  // lowered in turn.
  void (*lower)(df_builder *b, const df_node *node, df_values *outputs);

  // Writes the body of `fn(i: u32) -> T`, which gives element `i` of `output`.
  void (*element)(df_shader *s, df_value output);
  // In its place, for an op that can also give the four elements from `i` on; see `width` in
  // shader.h. It gives false, having written nothing, if these shapes do not suit a width of 4.
  bool (*elements)(df_shader *s, df_value output, int width);
  // An element costs about as much as reading one, so it is computed wherever it is needed.
  bool is_cheap;
  // For such an op: whether neighbours along the last axis come from neighbours in the inputs, so
  // that even a product can read through it. May be NULL, for false.
  bool (*keeps_rows)(const df_node *node);

  // The name of the elementwise op that combines. It has a `kernel` too, for what is not a row
  // reduction.
  const char *reducer;

  // Writes the body of `main`, and calls df_wgsl_launch. Each pass is a dispatch of its own.
  void (*kernel)(df_shader *s, const df_node *node, int pass);
  int (*passes)(const df_node *node);  // NULL for one
  int scratch_buffers;                 // the most that one pass binds
  // It writes its outputs by df_wgsl_output, and so has no epilogue.
  bool stores_directly;

  // It reads each element of an input many times, so nothing costly is fused before it.
  bool rereads;
} df_gpu_op;

static inline bool df_is_by_element(const df_gpu_op *op) { return op->element || op->elements; }

// NULL if `op` has no descriptor.
const df_gpu_op *df_gpu_op_find(const df_op *op);

// Whether there is a formula for an elementwise node, and whether its op has one for any dtype.
bool df_has_wgsl(const df_node *node);
bool df_op_has_wgsl(const df_op *op);

// The descriptor of any node that is on the GPU. It is empty for views and elementwise nodes.
const df_gpu_op *df_gpu_op_of(const df_node *node);

// Asking by name spares the core an export for each op.
bool df_is_named(const df_node *node, const char *op);
static inline bool df_is_view(const df_node *node) { return node->op->kind == DF_OP_VIEW; }
bool df_is_broadcast(const df_node *node);
// Whether a formula computes it.
bool df_is_formula(const df_node *node);

bool df_is_setting(const df_node *node, int input);
// Whether a value is a constant of one element, which a shader has as a literal.
bool df_is_literal(df_value value);
// Whether a shader for `node` reads that input from other nodes or from a buffer.
bool df_is_operand(const df_node *node, int input);
bool df_can_fail(const df_node *node);

static inline int32_t df_elements_of(df_value value) {
  return (int32_t)df_spec_size(df_spec_of(value));
}

// The bytes of the buffer for a tensor. A bool takes a word, and the end is padded for vectors.
int64_t df_buffer_bytes(const df_spec *spec);

// The axes that a node of DF_OP_REDUCTION reduces, a bit for each, but for those of size 1.
uint32_t df_reduced_axes(const df_node *node);
// Its input as [outer, length, inner]. False if a kept axis lies between two that are reduced.
bool df_reduced_span(const df_node *node, df_axis *span);

#endif
