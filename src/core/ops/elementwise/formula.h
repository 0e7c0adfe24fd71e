// What an elementwise op is to the rest of the core: for each dtype, a formula on vectors, and the
// loop made from it. The executor runs the loop; a compiler can chain the formulas instead.
// Everything here is static. To define such an op, see define.h.
#ifndef DF_OPS_ELEMENTWISE_FORMULA_H
#define DF_OPS_ELEMENTWISE_FORMULA_H

#include "graph/kernel.h"
#include "kernels/broadcast.h"
#include "kernels/simd.h"

// The bits of a vector of elements: two if any dtype of the variant has 64 bits, else four. Those
// of 32 bits fill the lanes from the first; a uint8 is held as an int32; and a bool is a mask, of
// 64 bits among two elements and of 32 among four.
typedef i32x4 df_lanes;

// A pure function, which ignores the operands that the op does not have. Only a few
// call anything, and none traps.
typedef df_lanes df_formula(df_lanes first, df_lanes second, df_lanes third);

// An op on one choice of dtypes.
typedef struct df_variant {
  uint8_t operands[DF_MAX_OPERANDS];  // dtypes, DF_NO_DTYPE past the last
  uint8_t result;
  df_formula *formula;  // NULL for strings
  df_flat_loop *loop;
} df_variant;

// What must hold of each element of the second operand, if it is an integer.
typedef enum df_integer_rule {
  DF_ANY_INTEGER,
  DF_NONZERO_DIVISOR,
  DF_NATURAL_EXPONENT
} df_integer_rule;

typedef struct df_elementwise {
  const df_variant *variants;  // ended by a zeroed one
  df_integer_rule rule;
  // The first attribute, rounded to float32 as TensorFlow holds it, is one more scalar operand.
  bool attr_is_operand;
  // If set, it takes the place of this where the last operand is a scalar of floats.
  const struct df_elementwise *if_scalar;
  // If set, the attributes choose among sets of variants, and `variants` is NULL.
  const struct df_elementwise *(*choose)(const df_attr *attrs);
} df_elementwise;

// What an elementwise op computes, given its attributes.
static inline const df_elementwise *df_elementwise_of(const df_op *op, const df_attr *attrs) {
  return op->elementwise->choose ? op->elementwise->choose(attrs) : op->elementwise;
}

// The same for a node whose last input has the spec `last`.
static inline const df_elementwise *df_elementwise_on(const df_op *op, const df_attr *attrs,
                                                      const df_spec *last) {
  const df_elementwise *usual = df_elementwise_of(op, attrs);
  bool is_special = usual->if_scalar && last->rank == 0 && df_dtype_in(last->dtype, DF_FLOATS);
  return is_special ? usual->if_scalar : usual;
}

// The variant for the dtypes of an op's last input and of its output. There is one for whatever the
// op's shape rule accepts.
const df_variant *df_variant_for(const df_elementwise *op, df_dtype last_input, df_dtype output);

// Runs a variant on `count` tensors that broadcast to `out`.
void df_variant_run(const df_variant *variant, int count, df_tensor *const *in, df_tensor *out);

// The kernel of an op that has `elementwise`.
df_status df_elementwise_kernel(df_kernel *k);

// Shape rules. The output has the shape that the inputs broadcast to, and the dtype of the last
// input or bool; or it is like the inputs, which must all be alike.
df_status df_infer_broadcast(df_infer *c);
df_status df_infer_broadcast_bool(df_infer *c);
df_status df_infer_alike(df_infer *c);

// Sums a gradient of the shape of the node's output down to the shape of one of its inputs.
df_value df_operand_gradient(df_builder *b, const df_node *node, df_value gradient, int input);

#endif
