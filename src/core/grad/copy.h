// Copying nodes from one graph into another, with their names, lines, devices and control edges.
// The builder must not be ordered: the edges that are copied state the order of effects.
#ifndef DF_GRAD_COPY_H
#define DF_GRAD_COPY_H

#include "graph/builder.h"

// Start with (df_copier){.b = b}. It borrows the builder and the nodes.
typedef struct df_copier {
  df_builder *b;
  df_map nodes;   // a node -> its copy
  df_map values;  // df_value_key -> one more than its place in `replacements`
  df_values replacements;
} df_copier;

// Says what stands for a value whose node is not copied.
void df_copier_replace(df_copier *c, df_value value, df_value replacement);
// What stands for `value`; DF_NO_VALUE if nothing does yet.
df_value df_copier_find(const df_copier *c, df_value value);
// Copies a node after its inputs. A control edge from a node that was not copied is left out.
void df_copier_add(df_copier *c, const df_node *node);
// Makes the copy of `node` an effect of the new function.
void df_copier_add_target(df_copier *c, const df_node *node);
void df_copier_free(df_copier *c);

// A builder for a new function, called `name` and then `suffix`. It is not ordered.
df_builder df_begin_function(const df_string *name, const char *suffix);
// Finishes the function and closes the builder; NULL on failure.
df_graph *df_end_function(df_builder *b, const df_values *results);

// A new parameter of which as much is known as of `model`.
df_value df_parameter_like(df_builder *b, df_value model);
// Appends such a parameter for each of `function`.
void df_parameters_like(df_builder *b, const df_graph *function, df_values *params);

// Copies what `function` needs for its effects and for the values `wanted`, which may be NULL for
// its results, on `args`. Appends what stands for those values to `results`.
void df_inline(df_builder *b, const df_graph *function, const df_value *args,
               const df_values *wanted, df_values *results);

// Appends unless there has been an error.
static inline void df_append(df_builder *b, df_values *values, df_value value) {
  if (b->status == DF_OK) b->status = df_vec_push(values, value);
}

// Gives `node` other functions, and `added` as further inputs. They must leave its outputs as they
// were, and may give more.
df_status df_extend_node(df_node *node, const df_attr *attrs, const df_values *added);

#endif
