#include "gpu/plan/op.h"

#include <string.h>

#include "ops/elementwise/formula.h"
#include "ops/named.h"

bool df_is_named(const df_node *node, const char *op) { return strcmp(node->op->name, op) == 0; }

bool df_is_broadcast(const df_node *node) { return node->op == &df_op_broadcast_to; }

bool df_is_formula(const df_node *node) { return node->op->elementwise; }

const df_gpu_op *df_gpu_op_of(const df_node *node) {
  static const df_gpu_op none;
  const df_gpu_op *op = df_gpu_op_find(node->op);
  if (!op) return &none;
  const df_gpu_op *variant = op->variant && node->settled ? op->variant(node) : NULL;
  return variant ? variant : op;
}

bool df_is_setting(const df_node *node, int input) {
  if (df_is_view(node) || df_is_broadcast(node)) return input > 0;
  uint32_t settings = df_gpu_op_of(node)->settings;
  bool is_last = input == node->inputs.count - 1;
  return (input < 31 && (settings & DF_INPUT(input))) || (is_last && (settings & DF_LAST_INPUT));
}

bool df_is_literal(df_value value) { return df_elements_of(value) == 1 && df_constant_of(value); }

bool df_is_operand(const df_node *node, int input) {
  const df_gpu_op *op = df_gpu_op_of(node);
  if (df_is_setting(node, input) || (op->ignores && op->ignores(node, input))) return false;
  return !df_is_literal(df_input(node, input));
}

// An integer divisor or exponent that is not known to be positive.
static bool has_unchecked_integer(const df_node *node) {
  df_value last = df_input(node, node->inputs.count - 1);
  if (node->op->elementwise->rule == DF_ANY_INTEGER) return false;
  if (df_dtype_in(df_spec_of(last)->dtype, DF_INEXACT)) return false;
  return !df_is_literal(last) || df_tensor_int(df_constant_of(last), 0) <= 0;
}

bool df_can_fail(const df_node *node) {
  if (df_is_formula(node)) return has_unchecked_integer(node);
  const df_gpu_op *op = df_gpu_op_of(node);
  return op->checks && op->checks(node);
}

int64_t df_buffer_bytes(const df_spec *spec) {
  enum { WIDEST_VECTOR = 32 };
  int64_t width = spec->dtype == DF_BOOL ? 4 : (int64_t)df_dtype_size(spec->dtype);
  return (df_spec_size(spec) * width + WIDEST_VECTOR - 1) / WIDEST_VECTOR * WIDEST_VECTOR;
}

uint32_t df_reduced_axes(const df_node *node) {
  const df_spec *whole = df_spec_of(df_input(node, 0));
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  uint32_t reduced = 0;
  for (int i = 0; i < axes->size && whole->rank > 0; i++) {
    int axis = (int)((df_tensor_int(axes, i) + whole->rank) % whole->rank);
    if (whole->dims[axis] > 1) reduced |= 1U << axis;
  }
  return reduced;
}

bool df_reduced_span(const df_node *node, df_axis *span) {
  const df_spec *whole = df_spec_of(df_input(node, 0));
  uint32_t reduced = df_reduced_axes(node);
  *span = (df_axis){1, 1, 1};
  for (int axis = 0; axis < whole->rank; axis++) {
    bool is_reduced = reduced >> axis & 1;
    if (is_reduced && span->inner > 1) return false;
    *(is_reduced         ? &span->length
      : span->length > 1 ? &span->inner
                         : &span->outer) *= whole->dims[axis];
  }
  return true;
}
