// The graph copier, on which every graph-to-graph transformation is built. It visits nodes after
// their inputs, and asks a rule what each becomes in the graph of a builder. The source is never
// changed. Errors go to the builder, and after one the copier does nothing.
//
// A copier borrows the builder and the source nodes, which must outlive it.
#ifndef DF_GRAPH_COPY_H
#define DF_GRAPH_COPY_H

#include "graph/builder.h"
#include "graph/order.h"

typedef struct df_copier df_copier;

// Builds what stands for `node`, and appends a value to `outputs` for each of its outputs. `inputs`
// stand for its inputs. Meanwhile the builder has the source line and the device of `node`.
typedef void df_copy_rule(df_copier *c, const df_node *node, const df_value *inputs,
                          df_values *outputs);

// Start with (df_copier){.b = b, .rule = rule}.
struct df_copier {
  df_builder *b;
  df_copy_rule *rule;
  void *context;  // for the rule

  df_values values;     // what stands for each output of each node that was copied or bound
  df_map first_output;  // such a node -> one more than the index of its output 0 in `values`
  df_map verbatim;      // a node -> the copy that df_copy_verbatim made
};

// The rule that keeps a node's op, attributes and name, and its control edges from nodes that were
// copied so too. It refuses a placeholder, which must be bound.
df_copy_rule df_copy_verbatim;
// The error for a placeholder that a rule meets.
df_status df_refuse_unbound(const df_node *placeholder);
// Makes the verbatim copy of `node`, if there is one, a target of the new function.
void df_copier_add_target(df_copier *c, const df_node *node);

// Says what stands for a value, so that its node need not be copied.
void df_copier_bind(df_copier *c, df_value value, df_value replacement);
// What stands for `value`; DF_NO_VALUE if nothing does yet.
df_value df_copier_find(const df_copier *c, df_value value);

// Copies one node, whose inputs have been copied or bound.
void df_copier_add(df_copier *c, const df_node *node);
// Copies the nodes of `graph` that `demand` needs, except those that are copied or bound already.
void df_copier_add_needed(df_copier *c, const df_graph *graph, const df_demand *demand);

void df_copier_free(df_copier *c);

// Copies verbatim what `function` needs for its effects and for the values `wanted` (NULL for its
// results), given `args` for its parameters and captures. Appends those values to `results`.
void df_inline(df_builder *b, const df_graph *function, const df_value *args,
               const df_values *wanted, df_values *results);

#endif
