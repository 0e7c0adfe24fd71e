// The op descriptor. An op is one of TensorFlow's, with its name, arguments and attributes, and is
// defined once, in ops/, on a line that starts `const df_op df_op_`: the build collects those into
// the table below. Descriptors are static, and nobody owns them.
#ifndef DF_GRAPH_OP_H
#define DF_GRAPH_OP_H

#include "graph/attr.h"
#include "graph/kind.h"

typedef struct df_node df_node;
typedef struct df_infer df_infer;
typedef struct df_kernel df_kernel;
typedef struct df_builder df_builder;
typedef struct df_backprop df_backprop;

// One output of a node. A zeroed value is none: a failed step of a builder, or a zero gradient.
typedef struct df_value {
  df_node *node;
  int index;
} df_value;
#define DF_NO_VALUE ((df_value){0})

// An input or output of an op, as TensorFlow declares it. Arguments that name the same type
// attribute have the same dtype. Type and count attributes that follow from the inputs or outputs
// are not stored, and so are not among the op's `attrs`.
typedef struct df_arg {
  const char *name;
  const char *type;  // NULL if the dtype is fixed
  df_dtypes dtypes;
  const char *count;  // for a list of one dtype: the attribute that gives its length
  bool mixed;         // a list with a dtype for each item
} df_arg;

// An op's arguments, ended by a zeroed one. All the lists among its inputs have the same length.
#define DF_ARGS(...) ((const df_arg[]){__VA_ARGS__, {0}})
#define DF_ARG(name_, type_, dtypes_) \
  { .name = (name_), .type = (type_), .dtypes = (dtypes_) }
#define DF_ARG_FIXED(name_, dtype_) \
  { .name = (name_), .dtypes = DF_ONLY(dtype_) }
#define DF_ARG_LIST(name_, type_, dtypes_, count_) \
  { .name = (name_), .type = (type_), .dtypes = (dtypes_), .count = (count_) }
#define DF_ARG_MIXED(name_, type_, dtypes_) \
  { .name = (name_), .type = (type_), .dtypes = (dtypes_), .mixed = true }

// What a node does to state. A traced function keeps writes in program order, and each read between
// the writes around it.
typedef enum df_effects { DF_PURE, DF_READS, DF_WRITES } df_effects;

// Where the outputs come from.
typedef enum df_outputs {
  // They are allocated from the shape rule before the kernel runs.
  DF_OUTPUTS_FRESH,
  // The same, but output 0 may be an input of its spec that nobody else holds. The kernel must read
  // each element of any input before it writes that element.
  DF_OUTPUTS_IN_PLACE,
  // Output 0 is input 0 under another shape, and there is no kernel.
  DF_OUTPUTS_VIEW,
  // The kernel supplies them: they exist already, or their shapes depend on the data.
  DF_OUTPUTS_OWN,
  // The kernel supplies them and may suspend. The shape rule is applied only to nodes.
  DF_OUTPUTS_AWAITED,
} df_outputs;

// The gradient for input `input` of an op with one differentiable output, the first. It is asked
// only for the float inputs that need one, and has the input's shape; DF_NO_VALUE means zero.
typedef df_value df_grad(df_builder *b, const df_node *node, df_value upstream, int input);
// The gradients for all inputs at once, which it adds to `bp`; see grad/backprop.h. `upstream` has
// an entry for each output, DF_NO_VALUE for zero.
typedef void df_joint_grad(df_backprop *bp, df_node *node, const df_value *upstream);

typedef struct df_op {
  const char *name;
  const char *label;  // what errors call the op: the public function that makes it; default `name`
  df_op_kind kind;
  const df_arg *inputs;
  const df_arg *outputs;
  const df_attr_def *attrs;
  df_effects effects;  // a node also has those of the functions that it calls
  df_outputs storage;
  // Bit i is set if the elements of input i are only moved to the output, never computed on, so
  // that a partly known shape can pass through. The bit of a list covers all its items.
  uint32_t moves;
  // Set if the kernel gives a slice of its one output from the same slice of its inputs, along any
  // axis but the last `inner_axes`. Threads can then share the work.
  struct {
    uint8_t nanoseconds_for_four;  // the rough cost of four elements
    uint8_t inner_axes;
  } parallel;
  // For DF_OP_UPDATE: the pure op that gives the new value, from the old one and the other inputs.
  const struct df_op *combiner;
  // Where several ops share their functions: what tells this one apart, in a type of theirs.
  const void *variant;

  // Checks the inputs and declares the outputs; see infer.h.
  df_status (*infer)(df_infer *c);
  // Computes the outputs; see kernel.h.
  df_status (*kernel)(df_kernel *k);

  // What the compiler needs to fuse the op; NULL or false if it cannot.
  const struct df_elementwise *elementwise;  // see ops/elementwise/formula.h
  const struct df_reduction *reduction;      // see ops/math/reduce.h
  bool takes_epilogue;                       // see kernels/epilogue.h

  // Only the shape and dtype of its input matter, although its kind does not say so.
  bool ignores_elements;
  // It is linear in its inexact inputs together, although its kind does not say so.
  bool linear;
  // At most one of these. With neither, asking for a gradient is an error.
  df_grad *grad;
  df_joint_grad *joint_grad;
} df_op;

// The gradient of an op whose outputs do not vary smoothly with its inputs.
df_grad df_zero_grad;
// The gradient of an op whose output is its one input, or the content of that.
df_grad df_identity_grad;

static inline bool df_stops_gradient(const df_op *op) { return op->grad == df_zero_grad; }

// Every op. JavaScript knows an op by its index.
extern const df_op *const df_ops[];
extern const int df_op_count;

// Fails with DF_UNIMPLEMENTED if there is no such op.
const df_op *df_op_find(const char *name);

static inline const char *df_op_label(const df_op *op) { return op->label ? op->label : op->name; }

// Which of `args` holds item `index` of `count`; NULL if they cannot have that many items.
const df_arg *df_arg_at(const df_arg *args, int count, int index);
// Whether `args` can have `count` items.
bool df_args_allow(const df_arg *args, int count);

#endif
