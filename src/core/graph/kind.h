// The kinds of op. A kind is a contract: it says how an op's outputs follow from its inputs, so
// that a pass or a transformation needs one rule for the kind, and not one for each op. An op has
// the kind whose contract it keeps in full, or else DF_OP_OTHER, about which nothing may be
// assumed.
//
// A rule must still read the attributes that bear on axes, such as `keep_dims`, `batch_dims` and
// the `incompatible_shape_error` of Equal.
#ifndef DF_GRAPH_KIND_H
#define DF_GRAPH_KIND_H

typedef enum df_op_kind {
  DF_OP_OTHER,

  // Sources, which have no inputs.
  DF_OP_CONSTANT,
  DF_OP_PLACEHOLDER,

  // Ops that compute nothing on elements. They are linear in the inputs that `moves` marks.
  DF_OP_IDENTITY,  // output i is input i
  DF_OP_VIEW,      // the elements of input 0 in their order, under another shape
  DF_OP_MOVEMENT,  // each element is a copy, or a zero; the other inputs are axes and sizes
  DF_OP_GATHER,    // slices of input 0, at the indices in input 1

  // Ops on tensors.
  DF_OP_SHAPE,        // depends on the shapes of its inputs alone, or on the length of a list
  DF_OP_ELEMENTWISE,  // an element depends on those at its position in the broadcast inputs
  DF_OP_REDUCTION,    // input 0 combined over the axes in input 1
  DF_OP_SCAN,         // a running reduction of input 0 along the axis in input 1
  DF_OP_ROWWISE,      // works on each row (last axis) of input 0; all other axes are batch axes
  DF_OP_MATRIXWISE,   // works on each matrix of its inexact inputs, whose leading axes are a batch
  DF_OP_PRODUCT,      // a contraction: linear in each of its float inputs
  DF_OP_CONVOLUTION,  // linear in each of two operands, with NHWC images or NDHWC volumes
  DF_OP_IMAGE,        // works on each image of an NHWC batch: pooling and resizing
  DF_OP_SCATTER,      // writes or combines slices at indices
  DF_OP_RANDOM,       // a pure function of a seed, and of a shape or a distribution

  // Control flow; see control.h.
  DF_OP_CALL,    // passes its inputs to its one function
  DF_OP_BRANCH,  // input 0 selects the function that the other inputs are passed to
  DF_OP_LOOP,    // its functions are a condition and a body; output i is the last value of input i
  DF_OP_HOST,    // passes its inputs to a JavaScript callback

  // Ops on the variable whose handle is input 0.
  DF_OP_READ,    // all of its value, or some rows
  DF_OP_ASSIGN,  // replaces its value by input 1
  DF_OP_UPDATE,  // changes it, so that the new value depends on the old

  // Ops on other handles, and on other threads.
  DF_OP_LIST,
  DF_OP_TABLE,
  DF_OP_DATASET,
  DF_OP_DISTRIBUTE,

  DF_OP_KIND_COUNT,
} df_op_kind;

// The name that JavaScript knows a kind by, such as "elementwise".
const char *df_op_kind_name(df_op_kind kind);

#endif
