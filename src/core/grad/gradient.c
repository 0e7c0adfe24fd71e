#include "grad/gradient.h"

static bool is_list(df_value value) { return df_spec_of(value)->dtype == DF_VARIANT; }

bool df_is_differentiable(const df_spec *spec) {
  if (spec->dtype == DF_VARIANT && (spec->held == DF_VARIANT || !spec->held)) return true;
  return df_dtype_in(spec->held ? spec->held : spec->dtype, DF_INEXACT);
}

df_spec df_gradient_spec(const df_spec *primal) {
  if (primal->dtype != DF_VARIANT) {
    return primal->dtype == DF_RESOURCE ? df_spec_content(primal) : *primal;
  }
  df_spec list = df_spec_of_rank(DF_VARIANT, DF_UNKNOWN);
  list.held = primal->held;
  return list;
}

df_value df_zero_list(df_builder *b, df_value list) {
  df_dtype held = df_spec_of(list)->held;
  if (!df_dtype_in(held, DF_INEXACT)) return df_zeros_like(b, list);
  return df_apply_with(b, "TensorListReserve", DF_SET(DF_INT("element_dtype", held)), df_int(b, -1),
                       df_apply(b, "TensorListLength", list));
}

df_value df_item_shape(df_builder *b, df_value item) {
  return is_list(item) ? df_int(b, -1) : df_shape(b, item);
}

df_value df_list_item(df_builder *b, df_value list, df_value index, df_value like) {
  return df_apply_with(b, "TensorListGetItem",
                       DF_SET(DF_INT("element_dtype", df_spec_of(like)->dtype)), list, index,
                       df_item_shape(b, like));
}

// The shape of a tensor, or of the content of a variable.
static df_value shape_of(df_builder *b, df_value primal) {
  df_spec spec = df_gradient_spec(df_spec_of(primal));
  if (df_spec_is_defined(&spec)) return df_static_shape(b, &spec);
  if (df_spec_of(primal)->dtype != DF_RESOURCE) return df_shape(b, primal);
  return df_shape(b,
                  df_apply_with(b, "ReadVariableOp", DF_SET(DF_INT("dtype", spec.dtype)), primal));
}

static df_value zeros_for(df_builder *b, df_value primal) {
  if (is_list(primal)) return df_zero_list(b, primal);
  df_spec spec = df_gradient_spec(df_spec_of(primal));
  df_value zero = df_scalar(b, spec.dtype, 0);
  if (spec.rank == 0) return zero;
  return df_ensure_shape(b, df_apply(b, "Fill", shape_of(b, primal), zero), &spec);
}

static df_value plus(df_builder *b, df_value x, df_value y) {
  return is_list(x) ? df_apply(b, "AddN", x, y) : df_add(b, x, y);
}

void df_gradient_add(df_builder *b, df_gradient *g, df_value primal, df_value dense) {
  if (!dense.node) return;
  df_spec spec = df_gradient_spec(df_spec_of(primal));
  dense = df_ensure_shape(b, dense, &spec);
  g->dense = g->dense.node ? plus(b, g->dense, dense) : dense;
}

// `shape`, with `count` in place of its first `dropped` sizes.
static df_value with_first_size(df_builder *b, df_value shape, df_value dropped, df_value count) {
  df_value rest = df_apply(b, "Slice", shape, df_flatten(b, dropped), df_int_vector(b, -1));
  return df_apply(b, "ConcatV2", df_flatten(b, count), rest, df_int(b, 0));
}

df_indexed_slices df_gathered_slices(df_builder *b, df_value indices, df_value rows) {
  if (df_spec_of(indices)->rank != 1) {
    df_value shape =
        with_first_size(b, df_shape(b, rows), df_rank(b, indices), df_size(b, indices));
    rows = df_apply(b, "Reshape", rows, shape);
  }
  return (df_indexed_slices){df_cast(b, df_flatten(b, indices), DF_INT32), rows};
}

df_indexed_slices df_empty_slices(df_builder *b, df_value primal) {
  df_value shape = with_first_size(b, shape_of(b, primal), df_int(b, 1), df_int(b, 0));
  df_value zero = df_scalar(b, df_gradient_spec(df_spec_of(primal)).dtype, 0);
  return (df_indexed_slices){df_int_array(b, 0, NULL), df_apply(b, "Fill", shape, zero)};
}

static df_value concat_slices(df_builder *b, const df_gradient *g, bool indices) {
  df_values inputs = {0};
  for (int i = 0; i < g->slices.count; i++) {
    df_indexed_slices slices = g->slices.items[i];
    df_builder_ok(b, df_vec_push(&inputs, indices ? slices.indices : slices.values));
  }
  df_builder_ok(b, df_vec_push(&inputs, df_int(b, 0)));
  df_node *joined = df_build(b, "ConcatV2", NULL, NULL, inputs.count, inputs.items);
  df_vec_free(&inputs);
  return df_result(joined, 0);
}

void df_gradient_concat_slices(df_builder *b, df_gradient *g, df_value primal) {
  if (g->slices.count < 2 || is_list(primal)) return;
  df_indexed_slices joined = {concat_slices(b, g, true), concat_slices(b, g, false)};
  g->slices.items[0] = joined;
  g->slices.count = 1;
}

static df_value add_item(df_builder *b, df_value list, df_indexed_slices slices) {
  df_value before = df_list_item(b, list, slices.indices, slices.values);
  return df_apply(b, "TensorListSetItem", list, slices.indices, plus(b, before, slices.values));
}

static df_value add_rows(df_builder *b, df_value dense, df_indexed_slices slices, df_value primal) {
  if (dense.node) {
    df_value coordinates = df_apply(b, "ExpandDims", slices.indices, df_int(b, -1));
    return df_apply(b, "TensorScatterAdd", dense, coordinates, slices.values);
  }
  df_value zero = df_int(b, 0);
  df_value count = df_apply(b, "GatherV2", shape_of(b, primal), zero, zero);
  df_spec spec = df_gradient_spec(df_spec_of(primal));
  return df_ensure_shape(b, df_apply(b, "UnsortedSegmentSum", slices.values, slices.indices, count),
                         &spec);
}

df_value df_gradient_to_dense(df_builder *b, df_gradient *g, df_value primal) {
  df_value total = g->dense;
  if (!total.node && (is_list(primal) || g->slices.count == 0)) total = zeros_for(b, primal);
  for (int i = 0; i < g->slices.count; i++) {
    df_indexed_slices slices = g->slices.items[i];
    total = is_list(primal) ? add_item(b, total, slices) : add_rows(b, total, slices, primal);
  }
  return total;
}
