#include "compile/plan/axis_roles.h"

#include <string.h>

#include "ops/math/equation.h"
#include "ops/named.h"

int df_varying_roles(const df_labelled *v) {
  const df_spec *spec = df_spec_of(v->value);
  int set = 0;
  for (int i = 0; i < spec->rank; i++) set |= (spec->dims[i] != 1) << v->roles.of[i];
  return set;
}

int32_t df_role_size(const df_labelled *v, int role) {
  const df_spec *spec = df_spec_of(v->value);
  for (int i = 0; i < spec->rank; i++) {
    if (v->roles.of[i] == role && spec->dims[i] != 1) return spec->dims[i];
  }
  return 1;
}

int df_last_role(const df_labelled *v) { return v->roles.of[df_spec_of(v->value)->rank - 1]; }

bool df_label_product(const df_node *node, int known, const df_axis_roles *roles,
                      df_labelled *terms) {
  df_equation e;
  if (!df_equation_of(node, &e)) return false;
  const char *given = e.terms[known].labels;
  char feature = 0;
  for (int term = 0; term < DF_TERM_COUNT; term++) {
    df_labelled *v = &terms[term];
    v->value = term == DF_RESULT_TERM ? df_result(node, 0) : df_input(node, term);
    int set = 0;
    for (int axis = 0; axis < df_spec_of(v->value)->rank; axis++) {
      char label = e.terms[term].labels[axis];
      const char *found = strchr(given, label);
      if (!found && !feature) feature = label;
      int role = found ? roles->of[found - given] : DF_FEATURE_AXIS;
      if ((!found && label != feature) || set >> role & 1) return false;
      set |= 1 << role;
      v->roles.of[axis] = (uint8_t)role;
    }
    if (term != known && !(set & DF_FEATURE_BIT)) return false;
  }
  return true;
}

bool df_cross_transpose(df_labelled *v, df_node *node, bool forwards) {
  const df_tensor *order =
      df_node_is(node, &df_op_transpose) ? df_constant_of(df_input(node, 1)) : NULL;
  if (!order) return false;
  df_axis_roles roles = v->roles;
  for (int i = 0; i < order->size; i++) {
    int from = ((int)df_tensor_int(order, i) + order->size) % order->size;
    v->roles.of[forwards ? i : from] = roles.of[forwards ? from : i];
  }
  v->value = forwards ? df_result(node, 0) : df_input(node, 0);
  return true;
}

df_labelled df_label_operand(const df_labelled *v, int input) {
  df_labelled operand = {.value = df_input(v->value.node, input)};
  int missing = df_spec_of(v->value)->rank - df_spec_of(operand.value)->rank;
  for (int i = 0; missing >= 0 && i < df_spec_of(operand.value)->rank; i++) {
    operand.roles.of[i] = v->roles.of[i + missing];
  }
  return operand;
}

bool df_cross_squeeze(df_labelled *v) {
  const df_node *node = v->value.node;
  const df_tensor *steps =
      df_node_is(node, &df_op_strided_slice) ? df_constant_of(df_input(node, 3)) : NULL;
  if (!node->settled || (!steps && df_node_kind(node) != DF_OP_VIEW)) return false;
  for (int i = 0; steps && i < steps->size; i++) {
    if (df_tensor_int(steps, i) != 1) return false;
  }
  df_labelled source = {.value = df_input(node, 0)};
  const df_spec *from = df_spec_of(source.value), *to = df_spec_of(v->value);
  for (int i = 0, j = 0; i < from->rank; i++) {
    if (from->dims[i] == 1) continue;
    while (j < to->rank && to->dims[j] == 1) j++;
    if (j == to->rank || to->dims[j] != from->dims[i]) return false;
    source.roles.of[i] = v->roles.of[j++];
  }
  *v = source;
  return true;
}
