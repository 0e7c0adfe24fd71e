// The builder: the one way that nodes get into a graph. It checks each node, works out what is
// known of its outputs, captures inputs that belong to other graphs, and keeps effects in order.
//
// A builder keeps its first error and does nothing after it, so an expression needs one check, of
// `status`, at its end. Until then, failed steps give DF_NO_VALUE or NULL, which are safe to pass
// on. It borrows every argument.
#ifndef DF_GRAPH_BUILDER_H
#define DF_GRAPH_BUILDER_H

#include "graph/graph.h"

struct df_builder {
  df_graph *graph;
  df_status status;

  // Given to each new node. The builder owns the strings.
  df_string *source;
  df_string *device;
  df_nodes control;

  // Whether effects keep program order, as in a function; and what the next effect must follow.
  bool ordered;
  df_node *last_write;
  df_nodes reads;

  DF_VEC(void *) kept;
};

// A builder that adds to `graph`, which it retains, in program order.
df_builder df_builder_open(df_graph *graph);
void df_builder_close(df_builder *b);
// Makes the graph a function that gives `results` and has the effects built so far.
df_status df_builder_finish(df_builder *b, int count, const df_value *results);

// Records `status` unless it is DF_OK or an error came before. True while there is no error.
bool df_builder_ok(df_builder *b, df_status status);
// Takes a new object, and keeps it until the builder closes. NULL records its maker's error.
void *df_builder_keep(df_builder *b, void *object);

// These append to a list of values, unless there has been an error.
void df_append(df_builder *b, df_values *values, df_value value);
void df_append_outputs(df_builder *b, df_values *values, const df_node *node);

// Adds a node. `attrs` is in the order of the op's definitions; `name` may be NULL.
df_node *df_add_node(df_builder *b, const df_op *op, const df_attr *attrs, int input_count,
                     const df_value *inputs, const char *name);

// Attributes by name, for DF_SET(DF_INT("keep_dims", true), ...). The rest keep their defaults.
typedef struct df_setting {
  const char *name;
  df_attr value;
} df_setting;
#define DF_SET(...) ((const df_setting[]){__VA_ARGS__, {0}})
#define DF_INT(name, value)  \
  {                          \
    (name), { .i = (value) } \
  }
#define DF_FLOAT(name, value) \
  {                           \
    (name), { .f = (value) }  \
  }
#define DF_OBJECT(name, value)    \
  {                               \
    (name), { .object = (value) } \
  }

// Adds a node of the op called `op`. It takes the attributes of `like` that it has too, and then
// `settings`; either may be NULL.
df_node *df_build(df_builder *b, const char *op, const df_node *like, const df_setting *settings,
                  int input_count, const df_value *inputs);

// The same with the inputs written out, giving output 0: df_apply(b, "Mul", x, y).
#define DF_VALUES(...) \
  (int)(sizeof((df_value[]){__VA_ARGS__}) / sizeof(df_value)), ((df_value[]){__VA_ARGS__})
#define df_apply(b, op, ...) df_result(df_build(b, op, NULL, NULL, DF_VALUES(__VA_ARGS__)), 0)
#define df_apply_with(b, op, settings, ...) \
  df_result(df_build(b, op, NULL, settings, DF_VALUES(__VA_ARGS__)), 0)
#define df_apply_like(b, op, like, ...) \
  df_result(df_build(b, op, like, NULL, DF_VALUES(__VA_ARGS__)), 0)

df_value df_constant(df_builder *b, const df_tensor *tensor);
df_value df_placeholder(df_builder *b, const df_spec *spec, const char *name);
// A placeholder that is the function's next declared parameter.
df_value df_parameter(df_builder *b, const df_spec *spec, const char *name);

// The value that stands for a closed-over tensor or handle in this graph; the same each time.
df_value df_capture_tensor(df_builder *b, df_tensor *tensor, const char *name);
// Says that a declared parameter is `handle` in this trace, so that capturing it gives that value.
void df_alias_parameter(df_builder *b, df_value param, df_tensor *handle);
// The value that stands for `value` in this graph: itself, or a capture.
df_value df_capture_value(df_builder *b, df_value value);
// The value in this graph for capture `index` of `function`.
df_value df_capture_from(df_builder *b, const df_graph *function, int index);

// A call of `function` on its declared parameters. Its captures are passed too.
df_node *df_call(df_builder *b, df_graph *function, int count, const df_value *args);

#endif
