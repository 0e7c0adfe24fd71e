#include "ops/elementwise/formula.h"

#include "graph/expr.h"

_Static_assert((int)DF_MAX_RANK <= (int)DF_BROADCAST_MAX_RANK, "any tensor can be an operand");

const df_variant *df_variant_for(const df_elementwise *op, df_dtype last_input, df_dtype output) {
  const df_variant *variant = op->variants;
  int last = DF_MAX_OPERANDS - 1;
  while (variant->operands[last] == DF_NO_DTYPE) last--;
  while (variant->result != output || variant->operands[last] != last_input) variant++;
  return variant;
}

static df_operand operand_of(const df_tensor *t) {
  return (df_operand){t->data, df_dtype_size(t->spec.dtype), (size_t)t->size, t->spec.rank,
                      t->spec.dims};
}

void df_variant_run(const df_variant *variant, int count, df_tensor *const *in, df_tensor *out) {
  df_operand operands[DF_MAX_OPERANDS];
  for (int i = 0; i < count; i++) operands[i] = operand_of(in[i]);
  df_operand result = operand_of(out);
  df_broadcast_loop(variant->loop, &result, count, operands);
}

static df_status check_integers(df_integer_rule rule, const df_tensor *t) {
  for (int32_t i = 0; i < t->size; i++) {
    int64_t value = t->spec.dtype == DF_INT32 ? ((const int32_t *)t->data)[i] : df_tensor_int(t, i);
    if (rule == DF_NONZERO_DIVISOR && value == 0) return df_invalid("integer division by zero");
    if (rule == DF_NATURAL_EXPONENT && value < 0) {
      return df_invalid(
          "an integer cannot be raised to the negative power %lld; cast it to a float",
          (long long)value);
    }
  }
  return DF_OK;
}

static void run_with_attr(const df_variant *variant, const df_kernel *k) {
  float narrow = (float)k->attrs[0].f;
  double wide = narrow;
  df_tensor attr = {.spec = df_spec_scalar(variant->result), .size = 1};
  attr.data = variant->result == DF_FLOAT32 ? (void *)&narrow : (void *)&wide;
  df_tensor *in[DF_MAX_OPERANDS] = {k->in[0], k->in[k->input_count - 1]};
  in[k->input_count] = &attr;
  df_variant_run(variant, k->input_count + 1, in, k->out[0]);
}

df_status df_elementwise_kernel(df_kernel *k) {
  df_tensor *last = k->in[k->input_count - 1];
  const df_elementwise *op = df_elementwise_on(k->op, k->attrs, &last->spec);
  df_tensor *out = k->out[0];
  if (op->rule != DF_ANY_INTEGER && out->size > 0 && !df_dtype_in(last->spec.dtype, DF_INEXACT)) {
    DF_TRY(check_integers(op->rule, last));
  }
  const df_variant *variant = df_variant_for(op, last->spec.dtype, out->spec.dtype);
  if (op->attr_is_operand) {
    run_with_attr(variant, k);
  } else {
    df_variant_run(variant, k->input_count, k->in, out);
  }
  if (out->spec.dtype == DF_STRING) df_tensor_retain_elements(out);
  return DF_OK;
}

static df_status infer_broadcast_as(df_infer *c, df_dtype dtype) {
  df_spec spec = *df_in(c, 0);
  for (int i = 1; i < c->input_count; i++) {
    df_spec so_far = spec;
    DF_TRY(df_spec_broadcast(&so_far, df_in(c, i), &spec));
  }
  spec.dtype = dtype;
  return df_out(c, &spec);
}

df_status df_infer_broadcast(df_infer *c) {
  return infer_broadcast_as(c, df_in(c, c->input_count - 1)->dtype);
}

df_status df_infer_broadcast_bool(df_infer *c) { return infer_broadcast_as(c, DF_BOOL); }

df_status df_infer_alike(df_infer *c) {
  df_spec spec = *df_in(c, 0);
  for (int i = 1; i < c->input_count; i++) {
    if (!spec.held) spec.held = df_in(c, i)->held;
    if (!df_spec_refine(&spec, df_in(c, i))) {
      return df_invalid("shapes differ, %s and %s", df_spec_text(&spec), df_spec_text(df_in(c, i)));
    }
  }
  return df_out(c, &spec);
}

// Whether broadcasting `spec` against `other` might give a shape other than its own.
static bool may_stretch(const df_spec *spec, const df_spec *other) {
  if (other->rank == 0) return false;
  if (other->rank == DF_UNKNOWN || spec->rank < other->rank) return true;
  for (int axis = -other->rank; axis < 0; axis++) {
    int32_t size = df_spec_dim(spec, axis);
    if ((size == 1 || size == DF_UNKNOWN) && df_spec_dim(other, axis) != 1) return true;
  }
  return false;
}

df_value df_operand_gradient(df_builder *b, const df_node *node, df_value gradient, int input) {
  if (!gradient.node || node->op->infer == df_infer_alike) return gradient;
  df_value operand = df_input(node, input);
  for (int i = 0; i < node->inputs.count; i++) {
    df_value other = df_input(node, i);
    if (!df_same_value(other, operand) && may_stretch(df_spec_of(operand), df_spec_of(other))) {
      return df_unbroadcast(b, gradient, operand);
    }
  }
  return gradient;
}
