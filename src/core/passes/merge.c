// Adding a node: constant folding, and the merging of common subexpressions.
#include <string.h>

#include "graph/kernel.h"
#include "ops/named.h"
#include "passes/counters.h"

// Tensors of this size are compared by their elements, and may come of folding smaller ones.
enum { SMALL_BYTES = 256 };

static bool is_small(const df_tensor *t) {
  return t && !df_dtype_is_boxed(t->spec.dtype) && df_tensor_bytes(t) <= SMALL_BYTES;
}

static bool same_attr(df_attr_kind kind, df_attr a, df_attr b) {
  if (!df_attr_is_boxed(kind)) return a.i == b.i;
  if (a.object == b.object) return true;
  return (kind == DF_ATTR_INTS || kind == DF_ATTR_TENSOR) && is_small(a.tensor) && b.tensor &&
         df_spec_equal(&a.tensor->spec, &b.tensor->spec) &&
         memcmp(a.tensor->data, b.tensor->data, df_tensor_bytes(a.tensor)) == 0;
}

static uint64_t hash_of(const df_op *op, const df_attr *attrs, int count, const df_value *inputs) {
  uint64_t hash = df_pointer_key(op);
  for (int i = 0; i < count; i++) hash = (hash ^ df_value_key(inputs[i])) * 0x9e3779b97f4a7c15U;
  for (int i = 0; i < df_attrs_count(op->attrs); i++) {
    df_attr_kind kind = op->attrs[i].kind;
    const df_tensor *t = kind == DF_ATTR_TENSOR ? attrs[i].tensor : NULL;
    hash *= 31;
    if (is_small(t)) {
      hash += df_hash(t->data, df_tensor_bytes(t)) + (uint64_t)t->spec.rank * 16 + t->spec.dtype;
    } else {
      hash += df_attr_is_boxed(kind) ? df_pointer_key(t) : (uint64_t)attrs[i].i;
    }
  }
  return hash;
}

static bool is_same(const df_node *node, const df_op *op, const df_attr *attrs, int count,
                    const df_value *inputs) {
  if (!node || node->op != op || node->inputs.count != count) return false;
  for (int i = 0; i < count; i++) {
    if (!df_same_value(df_input(node, i), inputs[i])) return false;
  }
  for (int i = 0; i < df_attrs_count(op->attrs); i++) {
    if (!same_attr(op->attrs[i].kind, node->attrs[i], attrs[i])) return false;
  }
  return true;
}

// Whether a node is a pure function that gives tensors. Lists are not merged: a shared one could
// not be changed in place.
static bool is_arithmetic(const df_node *node) {
  if (node->effects != DF_PURE || node->op->storage == DF_OUTPUTS_AWAITED) return false;
  for (int i = 0; i < node->outputs.count; i++) {
    if (!df_dtype_in(node->outputs.items[i].spec.dtype, DF_TENSORS)) return false;
  }
  return !df_node_function(node, 0);
}

// Whether the inputs are known, and the outputs would not take much more room than they do.
static bool is_worth_folding(df_rewriter *r, const df_node *node) {
  int64_t given = SMALL_BYTES, made = 0;
  for (int i = 0; i < node->inputs.count; i++) {
    const df_tensor *input = df_constant_of(df_input(node, i));
    if (!input) return false;
    given += 8 * (int64_t)input->size;
  }
  for (int i = 0; i < node->outputs.count; i++) {
    const df_spec *spec = &node->outputs.items[i].spec;
    if (!df_spec_is_defined(spec)) return false;
    made += df_spec_size(spec) * (int64_t)df_dtype_size(spec->dtype);
  }
  if (node->op->storage == DF_OUTPUTS_VIEW || made <= SMALL_BYTES) return true;
  if (made > given || made > r->job->folded_bytes_left) return false;
  r->job->folded_bytes_left -= made;
  return true;
}

// A node that fails here is kept, to fail when it runs, if it ever does.
static void fold(df_rewriter *r, df_node *node) {
  df_tensors inputs = {0}, outputs = {0};
  for (int i = 0; i < node->inputs.count; i++) {
    df_builder_ok(&r->b, df_tensors_take(&inputs, df_retain(df_constant_of(df_input(node, i)))));
  }
  if (r->b.status == DF_OK)
    df_evaluate(node->op, node->attrs, inputs.count, inputs.items, &outputs);
  for (int i = 0; i < outputs.count; i++) {
    df_output *output = &node->outputs.items[i];
    df_release(output->constant);
    output->constant = df_retain(outputs.items[i]);
    output->partial = false;
  }
  df_tensors_free(&inputs);
  df_tensors_free(&outputs);
}

void df_rewriter_add(df_rewriter *r, const df_op *op, const df_attr *attrs, int count,
                     const df_value *inputs, const char *name, df_values *outputs) {
  if (r->b.status != DF_OK) return;
  uint64_t hash = hash_of(op, attrs, count, inputs);
  df_node *node = df_map_get(&r->merged, hash);
  if (!is_same(node, op, attrs, count, inputs)) {
    node = df_add_node(&r->b, op, attrs, count, inputs, name);
    if (!node) return;
    if (op == &df_op_strided_slice && !r->job->freezing) df_settle_slice(r, node);
    if (node->outputs.count == 0 && node->effects == DF_PURE) {
      // Only a control edge can have asked for it.
      df_builder_ok(&r->b, df_vec_push(&r->b.graph->targets, node));
    } else if (is_arithmetic(node)) {
      df_builder_ok(&r->b, df_map_put(&r->merged, hash, node));
      if (count > 0 && is_worth_folding(r, node)) fold(r, node);
    }
  }
  for (int i = 0; i < node->outputs.count; i++) {
    const df_tensor *known = count > 0 ? df_constant_of(df_result(node, i)) : NULL;
    df_append(&r->b, outputs, known ? df_rewriter_constant(r, known) : df_result(node, i));
  }
}

df_value df_rewriter_value(df_rewriter *r, const char *name, const df_attr *attrs, int count,
                           const df_value *inputs) {
  const df_op *op = df_op_find(name);
  df_attr defaults[DF_MAX_ATTRS];
  df_attrs_default(op->attrs, defaults);
  df_values outputs = {0};
  df_rewriter_add(r, op, attrs ? attrs : defaults, count, inputs, NULL, &outputs);
  df_value value = outputs.count > 0 ? outputs.items[0] : DF_NO_VALUE;
  df_vec_free(&outputs);
  return value;
}

df_value df_rewriter_constant(df_rewriter *r, const df_tensor *tensor) {
  return df_rewriter_value(r, "Const", &(df_attr){.tensor = (df_tensor *)tensor}, 0, NULL);
}
