#include "vmap/masks.h"

void df_require_maskable(df_builder *b, const df_node *node) {
  const df_graph *function;
  for (int i = 0; (function = df_node_function(node, i)); i++) {
    if (df_has_visible_effects(b, function)) df_decline(b);
  }
}

df_value df_as_mask(df_builder *b, df_mapped predicate) {
  df_spec spec = df_element_spec(predicate);
  if (!df_is_batched(predicate) || spec.dtype != DF_BOOL || spec.rank != 0) df_decline(b);
  return predicate.value;
}

df_value df_any(df_builder *b, df_value mask) { return df_apply(b, "Any", mask, df_int(b, 0)); }

df_value df_stand_ins(df_builder *b, const df_batching *job, df_value mask) {
  df_value own = df_batch_indices(b, job, 1), zero = df_int(b, 0);
  df_value last_marked = df_apply(b, "Max", df_where(b, mask, own, zero), zero);
  return df_where(b, mask, own, last_marked);
}

df_mapped df_substitute(df_builder *b, df_mapped x, df_value stand_ins) {
  if (!df_is_batched(x)) return x;
  return df_batched(df_apply(b, "GatherV2", x.value, stand_ins, df_int(b, 0)));
}

df_value df_select(df_builder *b, df_value mask, df_value marked, df_value other) {
  df_spec first = df_element_spec(df_batched(marked)), second = df_element_spec(df_batched(other));
  if (!df_spec_is_defined(&first) || !df_spec_equal(&first, &second)) df_decline(b);
  return df_where(b, df_align(b, mask, df_int(b, first.rank)), marked, other);
}
