// What a shape rule sees. One rule serves twice: when a node is built, on whatever is known then,
// and before a kernel runs, when everything is. So a rule makes every check that it can, skips
// those that need something unknown, and a kernel never meets inputs that its rule would refuse.
//
// The number and dtypes of the inputs have been checked against the descriptor before the rule
// runs. Its message gets the op's label in front and the source line behind. A rule borrows all
// that it sees, and the caller owns `outputs` and `constant`.
#ifndef DF_GRAPH_INFER_H
#define DF_GRAPH_INFER_H

#include "graph/graph.h"

struct df_infer {
  const df_op *op;
  const df_attr *attrs;
  int input_count;
  // The inputs: tensors at run time, else values.
  df_tensor *const *tensors;
  const df_value *values;

  df_spec_vec *outputs;
  df_tensor *constant;  // see df_infer_constant
  bool guessed;         // the rule asked for elements that are not known
};

// What the rule sees of a node. It will declare the outputs in `outputs`.
static inline df_infer df_node_inputs(const df_node *node, df_spec_vec *outputs) {
  return (df_infer){.op = node->op,
                    .attrs = node->attrs,
                    .input_count = node->inputs.count,
                    .values = node->inputs.items,
                    .outputs = outputs};
}

static inline const df_spec *df_in(const df_infer *c, int input) {
  return c->values ? df_spec_of(c->values[input]) : &c->tensors[input]->spec;
}

// Declares the next output.
df_status df_out(df_infer *c, const df_spec *spec);

// The elements of an input, borrowed; NULL unless all are known.
const df_tensor *df_in_tensor(df_infer *c, int input);

// The elements of a small integer input (axes, sizes, paddings), flattened, as far as they are
// known.
#define DF_UNKNOWN_INT INT64_MIN
typedef struct df_ints {
  int count;                       // or DF_UNKNOWN
  bool complete;                   // the count and every item are known
  int64_t items[2 * DF_MAX_RANK];  // each may be DF_UNKNOWN_INT
} df_ints;
df_status df_in_ints(df_infer *c, int input, df_ints *ints);
// The same for an input that must be a scalar.
df_status df_in_int(df_infer *c, int input, int64_t *value);
// An integer vector input, read as the shape of a tensor of `dtype`.
df_status df_in_shape(df_infer *c, int input, df_dtype dtype, df_spec *spec);

// Fails if the rank of an input is known and outside `least` to `most`.
df_status df_require_rank(const df_infer *c, int input, int least, int most);

// Says what is known of the elements of output 0, an integer scalar or vector that has been
// declared: for ops like Shape, whose result follows from specs alone. Other ops need not, since
// the builder runs their kernels on small known integers.
df_status df_infer_constant(df_infer *c, const df_ints *ints);

// The rule of an op whose one output is like its first input.
df_status df_infer_same_as_input(df_infer *c);

// Checks the attributes and inputs against the descriptor, applies the rule, and checks its
// outputs.
df_status df_infer_run(df_infer *c);

#endif
