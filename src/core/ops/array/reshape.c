// Ops that give the same elements another shape.
#include "ops/array/common.h"
#include "ops/named.h"

static df_value reshape_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  return df_reshape_like(b, upstream, df_input(node, input));
}

static bool made_by(df_value value, const df_op *op) { return df_node_is(value.node, op); }

// If item `index` of the vector `sizes` was read from the shape of `x`, the axis that it is the
// size of; else DF_UNKNOWN. It knows the usual spelling: Pack(..., Shape(x)[axis], ...).
static int axis_measured(df_value sizes, int index, df_value x) {
  if (!made_by(sizes, &df_op_pack)) return DF_UNKNOWN;
  df_value item = df_input(sizes.node, index);
  if (!made_by(item, &df_op_strided_slice)) return DF_UNKNOWN;
  df_value shape = df_input(item.node, 0);
  const df_tensor *begin = df_constant_of(df_input(item.node, 1));
  if (!made_by(shape, &df_op_shape) || !df_same_value(df_input(shape.node, 0), x))
    return DF_UNKNOWN;
  if (!begin || begin->size != 1) return DF_UNKNOWN;
  int rank = df_spec_of(x)->rank;
  int64_t axis = df_tensor_int(begin, 0);
  return axis < -rank || axis >= rank ? DF_UNKNOWN : (int)(axis < 0 ? axis + rank : axis);
}

// Takes out of both shapes the unknown sizes that are sure to be the same, so that [null,3,4] as
// [its first size, -1] is known to be [null,12].
static void cancel_unknown_sizes(const df_infer *c, df_spec *from, df_spec *to) {
  for (int i = 0; c->values && i < to->rank; i++) {
    if (to->dims[i] != DF_UNKNOWN) continue;
    int axis = axis_measured(c->values[1], i, c->values[0]);
    if (axis != DF_UNKNOWN && from->dims[axis] == DF_UNKNOWN) from->dims[axis] = to->dims[i] = 1;
  }
}

typedef struct product {
  int64_t known;  // of the positive sizes
  bool zero;
  int unknowns;
  int last_unknown;
} product;

static product product_of(const df_spec *spec) {
  product p = {.known = 1, .unknowns = spec->rank == DF_UNKNOWN};
  for (int i = 0; i < spec->rank; i++) {
    if (spec->dims[i] > 0) p.known *= spec->dims[i];
    if (spec->dims[i] == 0) p.zero = true;
    if (spec->dims[i] == DF_UNKNOWN) p.unknowns++, p.last_unknown = i;
  }
  return p;
}

static df_status refuse_sizes(const df_spec *x, const df_ints *sizes) {
  df_error_set(DF_INVALID_ARGUMENT, "the elements of %s do not fit the shape [", df_spec_text(x));
  for (int i = 0; i < sizes->count; i++) {
    if (i > 0) df_error_append(",");
    if (sizes->items[i] == DF_UNKNOWN_INT) {
      df_error_append("null");
    } else {
      df_error_append("%lld", (long long)sizes->items[i]);
    }
  }
  df_error_append("]");
  return DF_INVALID_ARGUMENT;
}

// Checks that the element counts can agree, and works out the size that is missing from `out`.
static bool solve_sizes(const df_infer *c, bool has_wildcard, df_spec *out) {
  df_spec from = *df_in(c, 0);
  df_spec to = *out;
  if (has_wildcard && from.rank != DF_UNKNOWN && !product_of(&from).zero) {
    cancel_unknown_sizes(c, &from, &to);
  }
  product have = product_of(&from);
  product want = product_of(&to);
  if (have.unknowns > 0) {
    return want.unknowns > 0 || want.zero || (!have.zero && want.known % have.known == 0);
  }
  if (want.unknowns == 0) return have.zero == want.zero && (have.zero || have.known == want.known);
  if (want.zero && !have.zero) return false;
  if (!have.zero && have.known % want.known != 0) return false;
  if (want.unknowns == 1 && (has_wildcard || !want.zero)) {
    // As in TensorFlow, zeros on both sides cancel: [0,3,4] as [0,-1] is [0,12].
    out->dims[want.last_unknown] = have.zero && !want.zero ? 0 : (int32_t)(have.known / want.known);
  }
  return true;
}

static df_status reshape_infer(df_infer *c) {
  df_ints sizes;
  DF_TRY(df_require_rank(c, 1, 0, 1));
  DF_TRY(df_in_ints(c, 1, &sizes));
  df_spec out = df_spec_of_rank(df_in(c, 0)->dtype, sizes.count == DF_UNKNOWN ? DF_UNKNOWN : 0);
  if (sizes.count == DF_UNKNOWN) return df_out(c, &out);
  int wildcards = 0;
  for (int i = 0; i < sizes.count; i++) {
    wildcards += sizes.items[i] == -1;
    DF_TRY(df_spec_append(&out, df_size_of_int(sizes.items[i])));
  }
  if (wildcards > 1) return df_invalid("only one size can be -1, got %d", wildcards);
  if (df_spec_check_size(&out) != DF_OK || !solve_sizes(c, wildcards > 0, &out)) {
    return refuse_sizes(df_in(c, 0), &sizes);
  }
  return df_out(c, &out);
}

const df_op df_op_reshape = {
    .name = "Reshape",
    .label = "reshape",
    .kind = DF_OP_VIEW,
    .inputs = DF_ARGS(DF_ARG("tensor", "T", DF_TENSORS), DF_ARG("shape", "Tshape", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .storage = DF_OUTPUTS_VIEW,
    .moves = 1,
    .infer = reshape_infer,
    .grad = reshape_grad,
};

static df_status expand_dims_infer(df_infer *c) {
  df_spec out = *df_in(c, 0);
  df_ints dim;
  DF_TRY(df_in_ints(c, 1, &dim));
  if (dim.count != DF_UNKNOWN && dim.count != 1) {
    return df_invalid("the axis must be one integer, got %s", df_spec_text(df_in(c, 1)));
  }
  if (out.rank == DF_UNKNOWN) return df_out(c, &out);
  int axis = 0;
  if (dim.complete) DF_TRY(df_normalize_axis(dim.items[0], out.rank + 1, &axis));
  DF_TRY(df_spec_insert(&out, axis, 1));
  if (!dim.complete && out.rank > 1) out = df_spec_of_rank(out.dtype, out.rank);
  return df_out(c, &out);
}

const df_op df_op_expand_dims = {
    .name = "ExpandDims",
    .label = "expandDims",
    .kind = DF_OP_VIEW,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS), DF_ARG("dim", "Tdim", DF_INDICES)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .storage = DF_OUTPUTS_VIEW,
    .moves = 1,
    .infer = expand_dims_infer,
    .grad = reshape_grad,
};

static df_status squeeze_infer(df_infer *c) {
  const df_spec *x = df_in(c, 0);
  const df_tensor *axes = c->attrs[0].tensor;
  bool all = !axes || axes->size == 0;
  df_spec out = *x;
  if (x->rank == DF_UNKNOWN || (all && !df_spec_is_defined(x))) {
    out.rank = DF_UNKNOWN;
    return df_out(c, &out);
  }
  bool named[DF_MAX_RANK] = {false};
  for (int32_t i = 0; !all && i < axes->size; i++) {
    int axis;
    DF_TRY(df_normalize_axis(df_tensor_int(axes, i), x->rank, &axis));
    if (!df_dim_refine(&out.dims[axis], 1)) {
      return df_invalid("axis %d of %s does not have size 1", axis, df_spec_text(x));
    }
    named[axis] = true;
  }
  for (int i = x->rank - 1; i >= 0; i--) {
    if (all ? x->dims[i] == 1 : named[i]) df_spec_remove(&out, i);
  }
  return df_out(c, &out);
}

const df_op df_op_squeeze = {
    .name = "Squeeze",
    .label = "squeeze",
    .kind = DF_OP_VIEW,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("squeeze_dims", DF_ATTR_INTS, 0)),
    .storage = DF_OUTPUTS_VIEW,
    .moves = 1,
    .infer = squeeze_infer,
    .grad = reshape_grad,
};
