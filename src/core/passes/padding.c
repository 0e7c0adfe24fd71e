// Takes a Pad into the convolution or the pooling that reads it, so that no padded copy is written.
#include "passes/padding.h"

#include <math.h>

#include "ops/named.h"
#include "ops/nn/sliding.h"

enum { SIDES = 8 };  // two for each axis of the images

// Images with a border around their height and width.
typedef struct padded {
  df_value inside;
  const df_node *expansion;  // makes images of `inside`, if that is a batch of sequences
  int64_t sizes[SIDES];
  double element;
} padded;

static bool find_padding(df_value images, padded *p) {
  *p = (padded){.expansion = df_node_is(images.node, &df_op_expand_dims) ? images.node : NULL};
  const df_node *pad = p->expansion ? df_input(p->expansion, 0).node : images.node;
  if (!df_node_is(pad, &df_op_pad) && !df_node_is(pad, &df_op_pad_v2)) return false;
  p->inside = df_input(pad, 0);
  const df_spec *spec = df_spec_of(p->inside);
  const df_tensor *sizes = df_constant_of(df_input(pad, 1));
  if (!pad->settled || !images.node->settled || !sizes || df_spec_of(images)->rank != SIDES / 2 ||
      spec->dtype != DF_FLOAT32 || df_spec_size(spec) <= 0) {
    return false;
  }
  const df_tensor *axis = p->expansion ? df_constant_of(df_input(p->expansion, 1)) : NULL;
  int64_t added = axis ? (df_tensor_int(axis, 0) + SIDES / 2) % (SIDES / 2) : SIDES;
  for (int i = 0; i < sizes->size; i++)
    p->sizes[i + 2 * (i / 2 >= added)] = df_tensor_int(sizes, i);
  if (pad->inputs.count > 2) {
    const df_tensor *element = df_constant_of(df_input(pad, 2));
    p->element = element ? df_tensor_number(element, 0) : NAN;
  }
  return !(p->sizes[0] | p->sizes[1] | p->sizes[SIDES - 2] | p->sizes[SIDES - 1]);
}

// The op that does what `op` does to images that are padded with `element`, or NULL.
static const df_op *op_for(const df_op *op, double element) {
  if (op == &df_op_max_pool && element == -INFINITY) return op;
  if (element != 0 || signbit(element)) return NULL;
  return op == &df_op_max_pool   ? &df_max_pool_of_padded
         : op == &df_op_avg_pool ? &df_avg_pool_of_padded
                                 : op;
}

df_value df_fold_padding(df_rewriter *r, const df_node *node, const df_value *in) {
  padded p;
  const df_op *op = find_padding(in[0], &p) ? op_for(node->op, p.element) : NULL;
  if (!op || node->attrs[DF_SLIDING_PADDING].i != DF_PAD_VALID) return DF_NO_VALUE;
  // A node that would fail keeps its own message.
  df_value plain = df_rewriter_value(r, node->op->name, node->attrs, node->inputs.count, in);
  if (!plain.node || !plain.node->settled || plain.node->op != node->op) return plain;

  // Pooling needs part of the image in each window.
  int window = df_attrs_find(node->op->attrs, "ksize");
  for (int i = 0; window >= 0 && i < SIDES; i++) {
    if (p.sizes[i] >= df_tensor_int(node->attrs[window].tensor, i / 2)) return plain;
  }
  df_attr attrs[DF_MAX_ATTRS] = {0};
  for (int i = 0; node->op->attrs[i].name; i++) {
    attrs[df_attrs_find(op->attrs, node->op->attrs[i].name)] = node->attrs[i];
  }
  attrs[DF_SLIDING_PADDING].i = DF_PAD_EXPLICIT;
  attrs[DF_SLIDING_EXPLICIT_PADDINGS].tensor =
      df_builder_keep(&r->b, df_tensor_ints(DF_INT64, SIDES, p.sizes));
  if (p.expansion)
    p.inside = df_rewriter_apply(r, "ExpandDims", p.inside, df_input(p.expansion, 1));
  df_value operands[] = {p.inside, in[node->inputs.count - 1]};
  return df_result(df_add_node(&r->b, op, attrs, node->inputs.count, operands, NULL), 0);
}
