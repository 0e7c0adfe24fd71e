// Follows what each axis of a value runs over in attention (a batch, the queries, the keys or the
// features) through the nodes around it. Every pointer is borrowed.
#ifndef DF_COMPILE_PLAN_AXIS_ROLES_H
#define DF_COMPILE_PLAN_AXIS_ROLES_H

#include "graph/graph.h"
#include "ops/nn/attention.h"

// In a set of roles.
enum {
  DF_QUERY_BIT = 1 << DF_QUERY_AXIS,
  DF_KEY_BIT = 1 << DF_KEY_AXIS,
  DF_FEATURE_BIT = 1 << DF_FEATURE_AXIS,
};

// A value of a known rank, with a role for each axis.
typedef struct df_labelled {
  df_value value;
  df_axis_roles roles;
} df_labelled;

// The set of the roles of the axes whose size is not 1.
int df_varying_roles(const df_labelled *v);
// 1 if no axis has that role.
int32_t df_role_size(const df_labelled *v, int role);
int df_last_role(const df_labelled *v);

// Labels the three `terms` of a product, its operands and its result, from the `roles` of the one
// that is `known`. False unless that lacks just one axis, of the features, which both others have.
bool df_label_product(const df_node *node, int known, const df_axis_roles *roles,
                      df_labelled *terms);

// An input of the node that makes `v`, which is broadcast to it.
df_labelled df_label_operand(const df_labelled *v, int input);

// If `node` is a Transpose, moves `v` from its result to its input, or `forwards` the other way.
bool df_cross_transpose(df_labelled *v, df_node *node, bool forwards);
// If the node that makes `v` only adds or drops axes of size 1, moves `v` to its input.
bool df_cross_squeeze(df_labelled *v);

#endif
